// Refreshes a page that has the element `freshness`, keeping what is selected. Every page works without this.

const EVERY_MS = 5000;
const GIVE_UP_MS = 20_000;
const PARTS = ["unreachable", "live"];

let readAt = Date.now();
let fault = "";
let dropped = 0;

/**
 * What names a control across two readings. A row's box is named after its intent and step, so one that has moved loses
 * its tick.
 * @param {Element} element
 */
function identity(element) {
  const { form } = /** @type {HTMLInputElement} */ (element);
  const group = form ? ["route", "reason", "from"].map((name) => new FormData(form).get(name)) : [];
  return JSON.stringify([group, ...["name", "value", "href"].map((name) => element.getAttribute(name))]);
}

/**
 * @param {Element} part
 * @param {Element} fresh
 */
function replace(part, fresh) {
  const checked = new Set([...part.querySelectorAll("input:checked")].map(identity));
  const ticks = part.querySelectorAll("[type=checkbox]:checked").length;
  const focused = document.activeElement && part.contains(document.activeElement) && identity(document.activeElement);
  part.replaceChildren(...fresh.childNodes);
  for (const input of part.querySelectorAll("input")) {
    if (checked.has(identity(input))) input.checked = true;
  }
  dropped += ticks - part.querySelectorAll("[type=checkbox]:checked").length;
  const again = [...part.querySelectorAll("a, button, input")].find((element) => identity(element) === focused);
  if (again instanceof HTMLElement) again.focus({ preventScroll: true });
}

async function refresh() {
  const reply = await fetch(location.href, { redirect: "manual", signal: AbortSignal.timeout(GIVE_UP_MS) });
  if (!reply.ok) {
    fault = reply.type === "opaqueredirect" ? "your session has ended" : `the console answers ${reply.status}`;
    return;
  }
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  // A press of the mouse, or text that is being copied, would be lost with its element.
  if (document.querySelector("#live :active") || getSelection()?.isCollapsed === false) return;
  for (const id of PARTS) {
    const [part, fresh] = [document.getElementById(id), page.getElementById(id)];
    // What is unchanged stays, so that a screen reader does not announce it again.
    if (part && fresh && !part.isEqualNode(fresh)) replace(part, fresh);
  }
  [readAt, fault] = [Date.now(), ""];
}

/** @param {HTMLElement} label */
function tell(label) {
  const seconds = Math.round((Date.now() - readAt) / 1000);
  const age = seconds < 120 ? `${seconds} s` : `${Math.round(seconds / 60)} min`;
  const lost = dropped > 0 ? ` ${dropped} that you selected changed, and ${dropped === 1 ? "is" : "are"} no longer selected.` : "";
  label.textContent = (fault ? `Not updated for ${age}: ${fault}.` : `Updated ${age} ago.`) + lost;
  label.classList.toggle("stale", Boolean(fault || lost));
}

/** @param {HTMLElement} label */
async function keepFresh(label) {
  setInterval(tell, 1000, label);
  document.addEventListener("change", () => (dropped = 0));
  for (;;) {
    tell(label);
    await new Promise((resolve) => {
      const waiting = new AbortController();
      const end = () => resolve(waiting.abort());
      setTimeout(end, EVERY_MS);
      document.addEventListener("visibilitychange", end, { signal: waiting.signal });
    });
    if (!document.hidden) await refresh().catch(() => (fault = "the console cannot be reached"));
  }
}

const label = document.getElementById("freshness");
if (label) await keepFresh(label);
