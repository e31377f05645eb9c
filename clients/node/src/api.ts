import { Endpoints } from "./endpoints.js";
import { KeyConflictError, NotFoundError, UnavailableError } from "./errors.js";
import { type PublishOptions, type Published, publishArguments } from "./events.js";
import { pause, readFeed } from "./feed.js";
import { type ApiOptions, Http, hasStatus, isMissing } from "./http.js";
import type { Change, ChangesOptions, Client, Enqueued, Intent, Key, Payload, SendOptions, WaitOptions } from "./types.js";
import { type Argument, type Row, changeOf, encodePayload, integer, intentOf, isUnderWay, sendArguments, text, uuid } from "./values.js";

/** Under the idle limit of most proxies. */
const LONGEST_POLL_MS = 25_000;
/** Keeps a loop from spinning when the server answers early, as it does while it shuts down. */
const BETWEEN_POLLS_MS = 50;

/** A client of the HTTP API, for hosts that have no transaction to join. */
export class ApiClient implements Client {
  readonly #http: Http;

  constructor(options: ApiOptions) {
    this.#http = new Http(options);
  }

  async send(route: string, payload: Payload, options: SendOptions = {}): Promise<Enqueued> {
    const answer = (await this.#store("/v1/intents", "result", payload, sendArguments(route, options))) as unknown as Enqueued;
    // Only this call can have stored a key that it minted.
    return options.key == null && answer.result === "already_stored" ? { ...answer, result: "stored" } : answer;
  }

  /** `tenant` may be null if the token has one. */
  async publish(route: string, tenant: Key | null, eventType: string, payload: Payload, options: PublishOptions = {}): Promise<Published[]> {
    const answer = await this.#store("/v1/events", "intents", payload, publishArguments(route, tenant, eventType, options));
    const intents = answer.intents as Published[];
    return options.key == null ? intents.map((intent) => ({ ...intent, result: "stored" })) : intents;
  }

  /** Manages the endpoints of a route of the webhooks kind. */
  endpoints(route: string): Endpoints {
    return new Endpoints(this.#http, route);
  }

  get(id: string): Promise<Intent | null> {
    return this.#read(id, 0);
  }

  async getByKey(scope: Key, key: Key): Promise<Intent | null> {
    const wanted = text(scope, "scope");
    for await (const intent of this.list({ key })) {
      if (intent.scope === wanted) return intent;
    }
    return null;
  }

  /** The intents that the token may see and the filter matches, oldest first. */
  async *list(filter: { route?: string; key?: Key; destination?: Key; since?: Date } = {}): AsyncGenerator<Intent, void> {
    const given = Object.entries(filter).filter(([, value]) => value !== undefined);
    const query = Object.fromEntries(given.map(([name, value]) => [name, value instanceof Date ? value.toISOString() : text(value, name)]));
    let after: string | null = null;
    do {
      const page: Row = await this.#http.request("/v1/intents", "intents", { query: { ...query, after, limit: 1000 } });
      yield* (page.intents as Row[]).map(intentOf);
      after = page.next as string | null;
    } while (after);
  }

  async cancel(id: string): Promise<boolean> {
    try {
      // A repeat could not tell whether this call had cancelled it.
      const answer = await this.#http.request(`/v1/intents/${uuid(id, "id")}/cancel`, "result", { body: {}, once: true });
      return answer.result === "recorded";
    } catch (error) {
      if (hasStatus(error, 409) || isMissing(error, id)) return false;
      throw error;
    }
  }

  async wait(id: string, { timeoutMs = 30_000, signal }: WaitOptions = {}): Promise<Intent> {
    const deadline = performance.now() + integer(timeoutMs, "timeoutMs");
    for (;;) {
      const intent = await this.#read(id, Math.min(Math.ceil(deadline - performance.now()), LONGEST_POLL_MS), signal);
      if (!intent) throw new NotFoundError(`there is no intent ${id} that this token may see`);
      if (!isUnderWay(intent.state) || performance.now() >= deadline) return intent;
      await pause(BETWEEN_POLLS_MS, signal);
    }
  }

  changes(options: ChangesOptions = {}): AsyncGenerator<Change, void> {
    const { follow = true, signal } = options;
    const read = async (after: string | null, limit: number) => {
      const request = { query: { after, limit }, waitMs: follow ? LONGEST_POLL_MS : 0, signal };
      const page = await this.#http.request("/v1/changes", "changes", request);
      return { changes: (page.changes as Row[]).map(changeOf), next: page.next as string | null };
    };
    return readFeed(options, read, () => pause(BETWEEN_POLLS_MS, signal));
  }

  async #store(path: string, expected: string, payload: Payload, given: Argument[]): Promise<Row> {
    const content = encodePayload(payload);
    const body: Row = "text" in content ? { payload: content.text } : { payload_base64: content.base64 };
    for (const { name, value } of given) body[name] = value;
    // The key is what makes it safe to repeat the request.
    body.key ??= crypto.randomUUID();
    try {
      return await this.#http.request(path, expected, { body });
    } catch (error) {
      if (error instanceof UnavailableError) error.key = body.key as string;
      throw hasStatus(error, 409) ? new KeyConflictError(error.message) : error;
    }
  }

  async #read(id: string, waitMs: number, signal?: AbortSignal): Promise<Intent | null> {
    try {
      return intentOf(await this.#http.request(`/v1/intents/${uuid(id, "id")}`, "state", { waitMs: Math.max(waitMs, 0), signal }));
    } catch (error) {
      if (isMissing(error, id)) return null;
      throw error;
    }
  }
}

/** The HTTP API. `send` returns once the intent is committed. */
export function fromApi(options: ApiOptions): ApiClient {
  return new ApiClient(options);
}
