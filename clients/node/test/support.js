// A database, a provider, a sendproof process and a lossy proxy for each test file, all on loopback.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import http from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import pg from "pg";

export const TOKEN = "test-token-0123456789abcdef0123456789";
export const ACME_TOKEN = "acme-token-0123456789abcdef0123456789";
const { SENDPROOF_BIN, DATABASE_URL } = process.env;
assert(SENDPROOF_BIN && DATABASE_URL, "these tests need SENDPROOF_BIN and DATABASE_URL: run ./dev check-node");

export async function until(condition) {
  for (const deadline = Date.now() + 20_000; !(await condition()); await setTimeout(25)) {
    assert(Date.now() < deadline, `timed out waiting for ${condition}`);
  }
}

export async function collect(iterator) {
  const items = [];
  for await (const item of iterator) items.push(item);
  return items;
}

export async function listen(handler) {
  const server = http.createServer(async (request, response) => handler(request, await buffer(request), response));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => new Promise((resolve) => server.close(resolve).closeAllConnections());
  const { port } = server.address();
  return { url: `http://127.0.0.1:${port}`, address: `127.0.0.1:${port}`, close, reopen: () => once(server.listen(port, "127.0.0.1"), "listening") };
}

export class Lab {
  /** What the provider received: `{ id, destination, headers, body }`. */
  received = [];
  /** What reached the proxy: `{ method, url, body }`. */
  proxied = [];
  /** What the proxy does to its next requests: "lose reply", "lose request", "hang", or a function that answers. */
  faults = [];
  #cleanups = [];

  /** `close` must be called, even if this fails. */
  async migrate(...flags) {
    const name = `node_${crypto.randomUUID().replaceAll("-", "")}`;
    const admin = new pg.Pool({ connectionString: DATABASE_URL });
    this.defer(() => admin.end());
    await admin.query(`create database ${name}`);
    this.defer(() => admin.query(`drop database ${name} with (force)`));
    this.databaseUrl = Object.assign(new URL(DATABASE_URL), { pathname: name }).href;
    this.folder = mkdtempSync(join(tmpdir(), "sendproof-node-"));
    this.defer(() => rmSync(this.folder, { recursive: true }));
    this.command("migrate", ...flags);
    // Dropping the database can cut a connection that the pool is still closing.
    this.pool = new pg.Pool({ connectionString: this.databaseUrl }).on("error", () => {});
    this.defer(() => this.pool.end());
  }

  /** Starts `sendproof run`. The provider of the route `chat` rejects the destination "nobody", and accepts the rest. */
  async run(moreRoutes = "") {
    const provider = await listen((request, body, response) => {
      const destination = decodeURIComponent(request.url.slice(1));
      this.received.push({ id: request.headers["idempotency-key"], destination, headers: request.headers, body });
      response.writeHead(destination === "nobody" ? 400 : 200).end('{"id": "receipt-1"}');
    });
    this.defer(provider.close);
    const [api, metrics] = [await listen(), await listen()];
    await Promise.all([api.close(), metrics.close()]);
    writeFileSync(join(this.folder, "sendproof.toml"), `
      metrics = { listen = "${metrics.address}" }
      api.listen = "${api.address}"
      api.tokens = [
        { name = "test", role = "host", token = "${TOKEN}" },
        { name = "acme", role = "host", token = "${ACME_TOKEN}", tenant = "acme" },
      ]
      routes.chat = { kind = "http", url = "${provider.url}/{destination}" }
      ${moreRoutes}`);
    const child = spawn(SENDPROOF_BIN, ["run"], { ...this.#launch(), stdio: ["ignore", "ignore", "pipe"] });
    const log = buffer(child.stderr);
    const exited = once(child, "exit");
    this.defer(() => (child.kill("SIGKILL"), exited));
    await until(async () => {
      if (child.exitCode !== null) assert.fail(`sendproof run ended: ${await log}`);
      return fetch(`${metrics.url}/readyz`).then((answer) => answer.ok, () => false);
    });
    const proxy = await listen((request, body, response) => this.#relay(api.url, request, body, response));
    this.defer(proxy.close);
    this.proxy = proxy;
    this.url = proxy.url;
  }

  command(...words) {
    execFileSync(SENDPROOF_BIN, words, this.#launch());
  }

  #launch() {
    return { cwd: this.folder, env: { SENDPROOF_DATABASE_URL: this.databaseUrl }, stdio: "pipe" };
  }

  #relay(api, request, body, response) {
    const { method, url, headers } = request;
    this.proxied.push({ method, url, body: body.toString() });
    const fault = this.faults.shift();
    if (typeof fault === "function") return fault(request, response);
    if (fault === "hang") return;
    if (fault === "lose request") return response.destroy();
    const upstream = http.request(api + url, { method, headers, agent: false }, (answer) => {
      if (fault === "lose reply") response.destroy();
      else answer.pipe(response.writeHead(answer.statusCode, answer.headers));
    });
    response.on("close", () => upstream.destroy());
    upstream.on("error", () => response.destroy()).end(body);
  }

  async countIntents(destination) {
    return (await this.pool.query("select from sendproof.intents where destination = $1", [destination])).rowCount;
  }

  receivedBy(destination) {
    return this.received.filter((request) => request.destination === destination).map(({ body }) => body.toString());
  }

  defer(cleanup) {
    this.#cleanups.unshift(cleanup);
  }

  async close() {
    for (const cleanup of this.#cleanups) await cleanup();
  }
}
