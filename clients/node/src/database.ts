import { CursorExpiredError, InvalidArgumentError, KeyConflictError, NotFoundError, TransactionError } from "./errors.js";
import { type PublishOptions, type Published, publishArguments } from "./events.js";
import { pause, readFeed } from "./feed.js";
import type { Change, ChangesOptions, Client, Enqueued, Intent, Key, Payload, SendOptions, WaitOptions } from "./types.js";
import { type Argument, type Row, changeOf, encodePayload, integer, intentOf, isUnderWay, sendArguments, text, uuid } from "./values.js";

const POLL_MS = 250;

/** Runs one statement and returns its rows. It uses `$1`, `$2`, … once each and in order, and every value is a string. */
export type Execute = (sql: string, values: string[]) => PromiseLike<Iterable<unknown>>;

const ERRORS = new Map([["SP001", KeyConflictError], ["SP003", CursorExpiredError], ["22023", InvalidArgumentError]]);

interface Refusal {
  code?: string;
  message?: string;
  /** Where Prisma keeps the server's error. */
  meta?: { code?: string; message?: string; driverAdapterError?: { cause?: { originalCode?: string; originalMessage?: string } } };
}

/** The server's SQLSTATE and message, from any driver's error. */
export function refusalOf(error: unknown): { code: string; message: string } {
  const { code, message, meta } = (error ?? {}) as Refusal;
  const adapter = meta?.driverAdapterError?.cause;
  return { code: adapter?.originalCode ?? meta?.code ?? code ?? "", message: adapter?.originalMessage ?? meta?.message ?? message ?? "" };
}

/** A client on the caller's own connection. It never begins, commits or closes anything. */
export class DatabaseClient implements Client {
  readonly #execute: Execute;
  readonly #beforeWrite: (() => void) | undefined;

  /** For a driver that has no adapter here. `beforeWrite` may throw to stop `send`, `publish` and `cancel`. */
  constructor(execute: Execute, beforeWrite?: () => void) {
    this.#execute = execute;
    this.#beforeWrite = beforeWrite;
  }

  /**
   * Values go in as text and rows come back as JSON text, so that no driver's conversions or renaming apply.
   * @internal
   */
  async rows(select: string, values: string[] = []): Promise<Row[]> {
    try {
      const rows = await this.#execute(`select to_json(r)::text as json from (${select}) r`, values);
      return Array.from(rows, (row) => JSON.parse((row as { json: string }).json) as Row);
    } catch (error) {
      const { code, message } = refusalOf(error);
      const Typed = ERRORS.get(code);
      throw Typed ? new Typed(message, { cause: error }) : error;
    }
  }

  async send(route: string, payload: Payload, options: SendOptions = {}): Promise<Enqueued> {
    const [row] = await this.#store("send", payload, sendArguments(route, options));
    return row as unknown as Enqueued;
  }

  async publish(route: string, tenant: Key, eventType: string, payload: Payload, options: PublishOptions = {}): Promise<Published[]> {
    const given = publishArguments(route, text(tenant, "tenant"), eventType, options);
    return (await this.#store("publish", payload, given)) as unknown as Published[];
  }

  async get(id: string): Promise<Intent | null> {
    const [row] = await this.rows("select * from sendproof.intents where id = $1::text::uuid", [uuid(id, "id")]);
    return row ? intentOf(row) : null;
  }

  async getByKey(scope: Key, key: Key): Promise<Intent | null> {
    const select = "select * from sendproof.intents where scope = $1::text and key = $2::text";
    const [row] = await this.rows(select, [text(scope, "scope"), text(key, "key")]);
    return row ? intentOf(row) : null;
  }

  async cancel(id: string): Promise<boolean> {
    this.#beforeWrite?.();
    const [row] = await this.rows("select sendproof.cancel($1::text::uuid) as cancelled", [uuid(id, "id")]);
    return row?.cancelled === true;
  }

  async wait(id: string, { timeoutMs = 30_000, signal }: WaitOptions = {}): Promise<Intent> {
    const deadline = performance.now() + integer(timeoutMs, "timeoutMs");
    for (let polls = 0; ; polls++) {
      signal?.throwIfAborted();
      const intent = await this.get(id);
      if (!intent) throw new NotFoundError(`there is no intent ${id}; has the transaction that sent it committed?`);
      const left = deadline - performance.now();
      if (!isUnderWay(intent.state) || left <= 0) return intent;
      if (polls === 0) await this.#refuseTransaction("nothing is sent before the commit, so call wait after it");
      await pause(Math.min(20 * 2 ** polls, POLL_MS, left), signal);
    }
  }

  changes(options: ChangesOptions = {}): AsyncGenerator<Change, void> {
    let isChecked = false;
    const read = async (after: string | null, limit: number) => {
      const rows = after === null
        ? await this.rows("select * from sendproof.changes(null, $1::text::integer)", [String(limit)])
        : await this.rows("select * from sendproof.changes($1::text, $2::text::integer)", [after, String(limit)]);
      const changes = rows.map(changeOf);
      return { changes, next: changes.at(-1)?.cursor ?? after };
    };
    return readFeed(options, read, async () => {
      if (!isChecked) await this.#refuseTransaction("follow changes outside it, or pass { follow: false }");
      isChecked = true;
      await pause(POLL_MS, options.signal);
    });
  }

  #store(call: "send" | "publish", payload: Payload, given: Argument[]): Promise<Row[]> {
    this.#beforeWrite?.();
    const content = encodePayload(payload);
    const values = ["text" in content ? content.text : content.base64];
    const list = ["text" in content ? "payload => $1::text" : "payload => decode($1::text, 'base64')"];
    for (const { name, sqlType, value } of given) {
      values.push(typeof value === "object" ? JSON.stringify(value) : String(value));
      list.push(`"${name}" => $${values.length}::text::${sqlType}`);
    }
    return this.rows(`select * from sendproof.${call}(${list.join(", ")})`, values);
  }

  /** `now()` is when the transaction began, so two statements see the same one only inside one transaction. */
  async #refuseTransaction(advice: string): Promise<void> {
    const began = async () => (await this.rows("select now() as began"))[0]?.began;
    if ((await began()) === (await began())) throw new TransactionError(`this connection has an open transaction: ${advice}`);
  }
}
