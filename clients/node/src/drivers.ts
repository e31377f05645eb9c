// One adapter for each driver. The types name only the method that is called, so that no driver need be installed.
import { DatabaseClient } from "./database.js";
import { TransactionError } from "./errors.js";

/**
 * node-postgres: pass the client that ran `begin`. A pool can read, wait and follow changes. It would run `send`,
 * `publish` and `cancel` outside your transaction, so they are refused unless you ask for that with `autocommit`.
 */
export function fromPg(
  client: { query(sql: string, values: string[]): Promise<{ rows: unknown[] }> },
  { autocommit = false }: { autocommit?: boolean } = {},
): DatabaseClient {
  return new DatabaseClient(async (sql, values) => (await client.query(sql, values)).rows, () => {
    if ("totalCount" in client && !autocommit) {
      throw new TransactionError(
        "a pool would run this outside your transaction: pass the client from pool.connect(), or { autocommit: true }",
      );
    }
  });
}

/** postgres.js: pass the `sql` that `sql.begin` gives you. */
export function fromPostgres(tx: { unsafe(sql: string, values: string[]): PromiseLike<Iterable<unknown>> }): DatabaseClient {
  return new DatabaseClient((sql, values) => tx.unsafe(sql, values));
}

/** Prisma: pass the `tx` that `$transaction` gives you. */
export function fromPrisma(tx: { $queryRawUnsafe(sql: string, ...values: string[]): PromiseLike<unknown> }): DatabaseClient {
  return new DatabaseClient(async (sql, values) => (await tx.$queryRawUnsafe(sql, ...values)) as unknown[]);
}

/** Drizzle: pass the `tx` that `db.transaction` gives you, and the `sql` tag of `drizzle-orm`. */
export function fromDrizzle<Query>(
  tx: { execute(query: NoInfer<Query>): PromiseLike<unknown> },
  sqlTag: (strings: TemplateStringsArray, ...values: string[]) => Query,
): DatabaseClient {
  return new DatabaseClient(async (sql, values) => {
    const strings = sql.split(/\$\d+/);
    try {
      const result = await tx.execute(sqlTag(Object.assign(strings, { raw: strings }), ...values));
      // Drizzle hands on its driver's result: an array from postgres.js, an object from node-postgres.
      return Array.isArray(result) ? result : (result as { rows: unknown[] }).rows;
    } catch (error) {
      // Drizzle's wrapper has every value in its message, the payload included.
      throw error instanceof Error && "params" in error ? error.cause : error;
    }
  });
}

/** Kysely: pass the `trx` that `db.transaction().execute` gives you. */
export function fromKysely(trx: { executeQuery(query: never): Promise<{ rows: unknown[] }> }): DatabaseClient {
  return new DatabaseClient(async (sql, parameters) => {
    const query = { kind: "RawNode", sqlFragments: [sql], parameters: [] };
    const compiled = { sql, parameters, query, queryId: { queryId: crypto.randomUUID() } };
    return (await trx.executeQuery(compiled as never)).rows;
  });
}
