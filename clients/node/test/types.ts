// Compiled and never run: each driver's own transaction type must fit its adapter.
import { sql } from "drizzle-orm";
import type { NodePgDatabase } from "drizzle-orm/node-postgres";
import type { PostgresJsDatabase } from "drizzle-orm/postgres-js";
import type { Transaction } from "kysely";
import type { Pool, PoolClient } from "pg";
import type { TransactionSql } from "postgres";
import { type ApiClient, type Client, fromDrizzle, fromKysely, fromPg, fromPostgres } from "sendproof";

export function adapt(pool: Pool, client: PoolClient, tx: TransactionSql, trx: Transaction<{ orders: { id: number } }>): Client[] {
  return [fromPg(pool), fromPg(client), fromPostgres(tx), fromKysely(trx)];
}

export async function adaptDrizzle(onPg: NodePgDatabase, onPostgres: PostgresJsDatabase): Promise<void> {
  await onPg.transaction((tx) => fromDrizzle(tx, sql).send("orders", { n: 1 }, { key: 1n }));
  // @ts-expect-error: the option is called `key`.
  await onPostgres.transaction((tx) => fromDrizzle(tx, sql).send("orders", "text", { idempotencyKey: 1 }));
}

export async function manage(api: ApiClient): Promise<string> {
  const { id, secret } = await api.endpoints("hooks").create({ tenant: 1n, url: "https://example.com", rate: null });
  // @ts-expect-error: a tenant cannot be changed.
  await api.endpoints("hooks").change(id, { tenant: 2n });
  return secret;
}
