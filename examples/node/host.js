// A host in Node: writes an order and its intent in one transaction, then reads the outcome.
//
// DATABASE_URL=postgres://app@localhost/app node host.js order-42

import process from "node:process";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";

const UNDER_WAY = new Set(["pending", "queued", "attempted"]);

/**
 * Safe to repeat: the key names the event, so a second call finds the first one's intent.
 * @param {pg.ClientBase} client One connection. A pool would spread the statements over several.
 * @param {string} order
 * @returns {Promise<string>} The intent's id.
 */
async function placeOrder(client, order) {
  await client.query("begin");
  try {
    await client.query("insert into orders (id) values ($1) on conflict do nothing", [order]);
    /** @type {pg.QueryResult<{ id: string }>} */
    const stored = await client.query("select id from sendproof.send('orders', $1::text, key => $2)", [
      JSON.stringify({ order }),
      `placed-${order}`,
    ]);
    await client.query("commit");
    return stored.rows[0].id;
  } catch (error) {
    await client.query("rollback");
    throw error;
  }
}

/**
 * Waits a minute at most. Whatever the state is then, sending again is not the host's job.
 * @param {pg.ClientBase} client
 * @param {string} id
 * @returns {Promise<string>}
 */
async function outcome(client, id) {
  for (let looks = 1; ; looks++) {
    /** @type {pg.QueryResult<{ state: string }>} */
    const intent = await client.query("select state from sendproof.intents where id = $1", [id]);
    const { state } = intent.rows[0];
    if (!UNDER_WAY.has(state) || looks === 300) return state;
    await sleep(200);
  }
}

const order = process.argv[2];
if (!order) throw new Error("usage: node host.js ORDER");
const client = new pg.Client({ connectionString: process.env.DATABASE_URL });
await client.connect();
try {
  const id = await placeOrder(client, order);
  process.stdout.write(`${id} ${await outcome(client, id)}\n`);
} finally {
  await client.end();
}
