import type { PublishOptions, Published } from "./events.js";

export type State =
  | "pending" | "queued" | "held" | "attempted" | "unresolved"
  | "acknowledged" | "confirmed" | "undelivered" | "failed" | "cancelled" | "abandoned";

/** A string goes as UTF-8, bytes as they are, and anything else through `JSON.stringify`. */
export type Payload = string | Uint8Array | ArrayBuffer | object | number | boolean;

/** Text, such as a UUID, or a whole number. `42`, `42n` and `"42"` are the same. */
export type Key = string | number | bigint;

/** The arguments of `sendproof.send`. Null and undefined both mean "not given". */
export interface SendOptions {
  /** The event's stable identity. Without one, every call is a new intent. */
  key?: Key | null | undefined;
  /** What the key is unique within: the route, by default. */
  scope?: Key | null | undefined;
  destination?: Key | null | undefined;
  /** What to do when the key is known with other content. The default throws `KeyConflictError`. */
  onConflict?: "error" | "keep_first" | "replace" | null | undefined;
  reopenFailed?: boolean | null | undefined;
  headers?: Record<string, string> | null | undefined;
  notBefore?: Date | null | undefined;
  expiresAt?: Date | null | undefined;
  maxAttempts?: number | null | undefined;
  orderingKey?: Key | null | undefined;
  /** 0 goes first and 9 last. The default is 5. */
  priority?: number | null | undefined;
  tenant?: Key | null | undefined;
  operation?: string | null | undefined;
  /** The id of an intent that must be accepted first. */
  after?: string | null | undefined;
  sender?: Key | null | undefined;
  senderEvidence?: string | null | undefined;
  approval?: Key | null | undefined;
}

/** What `send` did. It says nothing of delivery. */
export interface Enqueued {
  id: string;
  result: "stored" | "already_stored" | "reopened" | "conflict" | "replaced";
  state: State;
  /** Over HTTP, for a route that no process has registered. */
  warning?: string;
}

/** A row of `sendproof.intents`. */
export interface Intent {
  id: string;
  route: string;
  scope: string;
  key: string | null;
  destination: string | null;
  state: State;
  reason: string;
  attempts: number;
  receipt: string | null;
  /** The parts of the provider's reply that the route keeps. */
  reply: Record<string, unknown> | null;
  httpStatus: number | null;
  seq: number;
  fingerprint: string;
  sender: string | null;
  senderEvidence: string | null;
  approval: string | null;
  routeVersion: string | null;
  orderingKey: string | null;
  priority: number;
  tenant: string | null;
  operation: string | null;
  after: string | null;
  createdAt: Date;
  updatedAt: Date;
  expiresAt: Date | null;
}

/** A step that closed an intent, changed a closed one, or made it `held` or `unresolved`. */
export interface Change {
  /** Store it with your own work, and pass it as `after` to resume. */
  cursor: string;
  id: string;
  route: string;
  tenant: string | null;
  scope: string;
  key: string | null;
  seq: number;
  state: State;
  reason: string;
  receipt: string | null;
  at: Date;
}

export interface WaitOptions {
  /** 30 seconds by default. */
  timeoutMs?: number | undefined;
  /** Aborting it rejects the call with the signal's reason. */
  signal?: AbortSignal | undefined;
}

export interface ChangesOptions {
  /** The last cursor that you stored. Without one, the feed starts at its oldest change. */
  after?: string | null | undefined;
  /** With false, the loop ends once it has caught up. */
  follow?: boolean | undefined;
  /** How many changes are fetched at a time: 100 by default. */
  batchSize?: number | undefined;
  /** Aborting it ends the loop without an error. */
  signal?: AbortSignal | undefined;
}

/** What every client does, over a database connection or the HTTP API. */
export interface Client {
  /** Stores an intent. */
  send(route: string, payload: Payload, options?: SendOptions): Promise<Enqueued>;
  /** Stores an intent for each of the tenant's endpoints that subscribes to the event. */
  publish(route: string, tenant: Key, eventType: string, payload: Payload, options?: PublishOptions): Promise<Published[]>;
  get(id: string): Promise<Intent | null>;
  /** The intent that holds a key. `scope` is the route, unless `send` or the token named another. */
  getByKey(scope: Key, key: Key): Promise<Intent | null>;
  /** Withdraws a `pending`, `queued` or `held` intent, and says whether this call did. */
  cancel(id: string): Promise<boolean>;
  /** Returns the intent once it is closed, `held` or `unresolved`, or as it stands when the time is up. */
  wait(id: string, options?: WaitOptions): Promise<Intent>;
  /** The feed of outcomes, for `for await`. */
  changes(options?: ChangesOptions): AsyncGenerator<Change, void>;
}
