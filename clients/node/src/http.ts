// Requests to the HTTP API: the token, time limits, repeats and errors.
import { ApiError, type ConnectFailure, CursorExpiredError, InvalidArgumentError, UnavailableError } from "./errors.js";
import { pause } from "./feed.js";
import { type Row, integer, refuse } from "./values.js";

const LARGEST_ANSWER = 64 * 1024 * 1024;
const LONGEST_PAUSE_MS = 5000;

export interface ApiOptions {
  /** Where the API listens, such as `http://127.0.0.1:8464`. It may have a path. */
  url: string | URL;
  token: string;
  /** The limit for each request, beyond the time that it asks the server to wait: 10 seconds by default. */
  timeoutMs?: number | undefined;
  /** How often a request that got no answer is repeated: 3 times by default. */
  retries?: number | undefined;
}

export interface Request {
  query?: Record<string, string | number | null>;
  /** By default POST with a body, and GET without. */
  method?: "PATCH" | "DELETE";
  body?: Row;
  /** How long the server may hold the request. */
  waitMs?: number;
  /** For a request that must not be repeated. */
  once?: boolean;
  signal?: AbortSignal | undefined;
}

type Answer =
  | { status: number; body: Row | null; retryAfterMs: number }
  | { status: null; cause: string; connectFailure: ConnectFailure | undefined };

/** A host with several addresses fails with one error for each. */
function connectFailureOf(cause: unknown): ConnectFailure | undefined {
  const failures = (cause instanceof AggregateError ? cause.errors : [cause]) as (ConnectFailure | undefined)[];
  return failures.every((each) => each?.syscall === "connect" || each?.syscall === "getaddrinfo") ? failures[0] : undefined;
}

async function bodyOf(response: Response): Promise<Row | null> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of response.body ?? []) {
    size += chunk.length;
    if (size > LARGEST_ANSWER) return null;
    chunks.push(chunk);
  }
  try {
    const body: unknown = JSON.parse(Buffer.concat(chunks).toString());
    return typeof body === "object" ? (body as Row | null) : null;
  } catch {
    return null;
  }
}

export function hasStatus(error: unknown, status: number): error is ApiError {
  return error instanceof ApiError && error.status === status;
}

/** A wrong `url` gives a 404 too, but only the answer about an intent or an endpoint names its id. */
export function isMissing(error: unknown, id: string): boolean {
  return hasStatus(error, 404) && error.message.includes(id.toLowerCase());
}

export class Http {
  readonly #base: string;
  readonly #token: string;
  readonly #timeoutMs: number;
  readonly #retries: number;

  constructor({ url, token, timeoutMs = 10_000, retries = 3 }: ApiOptions) {
    // `fetch` would quote a bad URL or header in its error.
    const base = URL.canParse(String(url)) ? new URL(url) : null;
    if (!base || !/^https?:$/.test(base.protocol) || base.username || base.password || base.search || base.hash) {
      refuse("url must be an http or https URL with no credentials, query or fragment");
    }
    if (typeof token !== "string" || !/^[!-~]+$/.test(token.trim())) refuse("token must be printable ASCII with no spaces");
    this.#base = base.origin + base.pathname.replace(/\/$/, "");
    this.#token = token.trim();
    this.#timeoutMs = integer(timeoutMs, "timeoutMs", 1);
    this.#retries = integer(retries, "retries");
  }

  /** Returns the body of a 2xx that has the field `expected`. With null, it expects a 204. */
  async request(path: string, expected: string | null, request: Request = {}): Promise<Row> {
    let mayHaveArrived = false;
    for (let tries = 0; ; tries++) {
      const answer = await this.#exchange(path, request);
      if (answer.status !== null) {
        const { status, body } = answer;
        if (expected === null ? status === 204 : status < 300 && body && expected in body) return body ?? {};
        if (status >= 300 && status < 500 && status !== 408 && status !== 429) {
          const refusal = this.#refusal(status, body);
          // Refusing a repeat says nothing of the request before it, unless the server looked at the key.
          if (!mayHaveArrived || !request.body || status === 409) throw refusal;
          throw new UnavailableError(`a request got no answer, and its repeat was refused: ${refusal.message}`);
        }
      }
      const connectFailure = answer.status === null ? answer.connectFailure : undefined;
      mayHaveArrived ||= !connectFailure;
      if (request.once || tries >= this.#retries) {
        const cause = answer.status === null ? answer.cause : `status ${answer.status}`;
        throw new UnavailableError(`no usable answer from ${this.#base} (${cause})`, mayHaveArrived ? {} : { cause: connectFailure });
      }
      const backoff = 200 * 2 ** tries * (0.5 + Math.random() / 2);
      await pause(Math.min(Math.max(backoff, answer.status === null ? 0 : answer.retryAfterMs), LONGEST_PAUSE_MS), request.signal);
    }
  }

  async #exchange(path: string, { method, query = {}, body, waitMs = 0, signal }: Request): Promise<Answer> {
    signal?.throwIfAborted();
    const url = new URL(this.#base + path);
    for (const [name, value] of Object.entries(query)) if (value !== null) url.searchParams.set(name, String(value));
    if (waitMs > 0) url.searchParams.set("wait", `${waitMs}ms`);
    // Node 20's `AbortSignal.any` keeps memory for each request under a long-lived signal.
    const controller = new AbortController();
    const abort = () => controller.abort();
    const timer = setTimeout(abort, Math.min(this.#timeoutMs + waitMs, 2 ** 31 - 1));
    signal?.addEventListener("abort", abort);
    try {
      const response = await fetch(url, {
        method: method ?? (body ? "POST" : "GET"),
        headers: { authorization: `Bearer ${this.#token}`, "content-type": "application/json" },
        body: body ? JSON.stringify(body) : null,
        redirect: "manual",
        signal: controller.signal,
      });
      const retryAfterMs = Number(response.headers.get("retry-after")) * 1000 || 0;
      return { status: response.status, body: await bodyOf(response), retryAfterMs };
    } catch (error) {
      signal?.throwIfAborted();
      // Past the connect, only the code is kept, since the error itself can hold bytes of the exchange.
      const { cause } = error as { cause?: { code?: string } };
      const summary = controller.signal.aborted ? "timed out" : cause?.code ?? "the request failed";
      return { status: null, cause: summary, connectFailure: connectFailureOf(cause) };
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
    }
  }

  #refusal(status: number, body: Row | null): Error {
    if (status < 400) return new ApiError(`status ${status}: redirects are not followed, so give the final url`, status);
    // A proxy may echo the request's headers.
    const detail = typeof body?.detail === "string" ? body.detail.replaceAll(this.#token, "[token]").slice(0, 1000) : null;
    if (detail === null) return new ApiError(`status ${status}, which did not come from sendproof's API`, status);
    if (status === 400) return new InvalidArgumentError(detail);
    return status === 410 ? new CursorExpiredError(detail) : new ApiError(detail, status);
  }
}
