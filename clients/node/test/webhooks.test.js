import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { after, before, beforeEach, test } from "node:test";
import { fromApi, fromPg } from "sendproof";
import { Webhook } from "standardwebhooks";
import { DRIVERS } from "./drivers.js";
import { ACME_TOKEN, Lab, TOKEN, collect, listen } from "./support.js";

const lab = new Lab();
let api, endpoints, url, tenant, received;
before(async () => {
  await lab.migrate();
  const receiver = await listen(({ headers }, body, response) => (received.push({ headers, body }), response.end()));
  lab.defer(receiver.close);
  await lab.run(`
    [routes.hooks]
    kind = "webhooks"
    secrets_key = "${randomBytes(32).toString("base64")}"
    allow_networks = ["127.0.0.1/32"]
    allow_http = true`);
  url = `${receiver.url}/in`;
  api = fromApi({ url: lab.url, token: TOKEN });
  endpoints = api.endpoints("hooks");
});
beforeEach(() => {
  [lab.faults, received, tenant] = [[], [], `it's é & ${crypto.randomUUID()}`];
});
after(() => lab.close());

/** The bodies that the receiver has once these intents are acknowledged, in order of their bytes. */
async function deliver(...intents) {
  for (const { id } of intents) assert.equal((await api.wait(id)).state, "acknowledged");
  return received.map(({ body }) => body).sort(Buffer.compare);
}

for (const [name, connect] of Object.entries(DRIVERS)) {
  test(`${name} publishes with the caller's commit`, async (t) => {
    const driver = connect(lab.databaseUrl);
    t.after(() => driver.close());
    const publish = (...given) => driver.transaction((tx) => tx.publish("hooks", tenant, ...given));
    assert.deepEqual(await publish("user.left", "nobody subscribes"), []);
    const all = await endpoints.create({ tenant, url });
    const invoices = await endpoints.create({ tenant, url, eventTypes: ["invoice.*"] });
    let lost;
    await assert.rejects(driver.transaction(async (tx) => {
      [lost] = await tx.publish("hooks", tenant, "invoice.paid", "rolled back", { key: 1 });
      throw new Error("roll back");
    }), /roll back/);
    assert.equal(await api.get(lost.id), null);

    const paid = await publish("invoice.paid", { é: 1 }, { key: 1 });
    assert.deepEqual(paid.map((each) => [each.endpoint, each.result]).sort(), [[all.id, "stored"], [invoices.id, "stored"]].sort());
    const again = await publish("invoice.paid", { é: 1 }, { key: "1" });
    assert.deepEqual(again.map((each) => [each.id, each.result]), paid.map((each) => [each.id, "already_stored"]));
    const [left] = await publish("user.left", Buffer.from([255, 0]), { sender: "a", senderEvidence: "b" });
    assert.deepEqual(await deliver(...paid, left), ['{"é":1}', '{"é":1}', [255, 0]].map((each) => Buffer.from(each)));
    const found = await api.get(left.id);
    assert.deepEqual([found.tenant, found.operation, found.sender, found.senderEvidence], [tenant, "user.left", "a", "b"]);
    await assert.rejects(publish("invoice.paid", "other", { key: 1 }), { name: "KeyConflictError" });
    await assert.rejects(publish("two words", "x"), { name: "InvalidArgumentError", message: /event_type/ });
  });
}

test("a pool does not publish outside a transaction", () =>
  assert.rejects(fromPg(lab.pool).publish("hooks", tenant, "a", "x"), { name: "TransactionError" }));

test("an event over HTTP is delivered once, though replies are lost", async () => {
  const publish = (...given) => api.publish("hooks", tenant, "a", ...given);
  assert.deepEqual(await publish("nobody subscribes"), []);
  const { id } = await endpoints.create({ tenant, url });
  lab.faults = ["lose reply", undefined, "lose reply"];
  const [[minted], [keyed]] = [await publish(Buffer.from([255])), await publish("text", { key: 1 })];
  assert.deepEqual([minted.endpoint, minted.result, keyed.result], [id, "stored", "already_stored"]);
  lab.faults = Array(4).fill("lose reply");
  const { name, key } = await publish([1]).catch((error) => error);
  assert.equal(name, "UnavailableError");
  const [resumed] = await publish([1], { key });
  assert.deepEqual(await deliver(minted, keyed, resumed), ["[1]", "text", [255]].map((each) => Buffer.from(each)));
  await assert.rejects(publish("other", { key: 1 }), { name: "KeyConflictError" });
});

test("manages an endpoint", async () => {
  const settings = { tenant, url, description: "CRM", eventTypes: ["a.*"], rate: "10/s", deduplicatesFor: "2h" };
  const { secret, ...made } = await endpoints.create({ ...settings, headers: { "x-team": "blue" } });
  assert.deepEqual(made, { ...made, ...settings, rate: "10/1s", headerNames: ["x-team"], health: "healthy", failingSince: null });
  assert(made.createdAt instanceof Date);
  assert.deepEqual([await endpoints.get(made.id), await endpoints.secret(made.id)], [made, secret]);

  await deliver({ id: await endpoints.sendTest(made.id) });
  const [{ body, headers }] = received;
  assert.deepEqual([new Webhook(secret).verify(body, headers).type, headers["x-team"]], ["sendproof.test", "blue"]);

  const changed = await endpoints.change(made.id, { description: undefined, rate: null, deduplicatesFor: null, enabled: false });
  assert.deepEqual(changed, { ...changed, description: "CRM", rate: null, deduplicatesFor: null, disabledReason: "requested" });
  assert.deepEqual(await collect(endpoints.list({ tenant, health: "disabled" })), [changed]);
  assert.deepEqual(await collect(endpoints.list({ tenant, health: "healthy" })), []);

  await endpoints.delete(made.id);
  assert.equal(await endpoints.get(made.id), null);
  for (const call of ["change", "delete", "secret", "rotate", "sendTest"]) {
    await assert.rejects(endpoints[call](made.id, {}), { name: "NotFoundError" });
  }
});

test("a token can name the tenant", async () => {
  const acme = fromApi({ url: lab.url, token: ACME_TOKEN });
  const made = await acme.endpoints("hooks").create({ url });
  const [intent] = await acme.publish("hooks", null, "a", "x");
  assert.deepEqual([made.tenant, intent.endpoint, await deliver(intent)], ["acme", made.id, [Buffer.from("x")]]);
  assert.match((await acme.endpoints("hooks").portalLink()).url, /\/portal\/hooks\//);
});

test("a list goes past a page", async () => {
  const made = [await endpoints.create({ tenant: 42n, url })];
  for (let count = 0; count < 100; count++) made.push(await endpoints.create({ tenant, url }));
  await assert.rejects(endpoints.create({ tenant, url }), { name: "ApiError", status: 409, message: /at most 100 endpoints/ });
  const ids = made.map(({ id }) => id).sort();
  assert.deepEqual((await collect(endpoints.list())).map(({ id }) => id).filter((id) => ids.includes(id)).sort(), ids);
});

test("a portal link opens the portal", async () => {
  await endpoints.create({ tenant, url: `${url}/shown-in-the-portal` });
  const link = await endpoints.portalLink({ tenant, expiresIn: "5m" });
  assert.equal(Math.ceil((link.expiresAt.getTime() - Date.now()) / 60_000), 5);
  assert.match(await (await fetch(link.url)).text(), /shown-in-the-portal/);
});

test("standardwebhooks verifies before, during and after a rotation", async () => {
  async function verifiers(...versions) {
    await deliver(...(await api.publish("hooks", tenant, "a", { é: 1 })));
    const { body, headers } = received.pop();
    return versions.map(({ secret }) => {
      try {
        assert.deepEqual(new Webhook(secret).verify(body, headers), { é: 1 });
        return true;
      } catch (error) {
        assert.match(error.message, /No matching signature/);
        return false;
      }
    });
  }
  const first = await endpoints.create({ tenant, url });
  assert.deepEqual(await verifiers(first), [true]);
  const second = await endpoints.rotate(first.id);
  assert.deepEqual(await verifiers(first, second), [true, true]);
  const third = await endpoints.rotate(first.id, { overlap: "0s" });
  assert.deepEqual(await verifiers(first, second, third), [false, false, true]);
});

test("bad arguments are refused", async () => {
  const invalid = (message) => ({ name: "InvalidArgumentError", message });
  for (const [name, value] of Object.entries({ eventTypes: "a.*", headers: null, enabled: 0, rate: "fast", url: null, events: [] })) {
    await assert.rejects(endpoints.create({ tenant, url, [name]: value }), invalid(new RegExp(name)));
  }
  await assert.rejects(endpoints.delete("../x"), invalid(/endpoint's id/));
  await assert.rejects(api.publish("hooks", tenant, "a", "x", { kye: 1 }), invalid(/"kye"/));
  await assert.rejects(api.endpoints("chat").get(crypto.randomUUID()), { name: "ApiError", status: 404, message: /no such route/ });
});

// Last, since its test event may reach the receiver after it ends.
test("what is unsafe to repeat is tried once", async () => {
  lab.faults = ["lose reply"];
  await assert.rejects(endpoints.create({ tenant, url }), { name: "UnavailableError" });
  const [{ id }, ...others] = await collect(endpoints.list({ tenant }));
  assert.deepEqual(others, []);
  for (const call of ["rotate", "sendTest", "delete"]) {
    lab.faults = ["lose reply"];
    await assert.rejects(endpoints[call](id), { name: "UnavailableError" });
  }
  assert.equal(await endpoints.get(id), null);
});
