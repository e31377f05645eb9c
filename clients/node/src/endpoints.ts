// Managing customers' endpoints over the HTTP API.
import { NotFoundError } from "./errors.js";
import { type Http, type Request, isMissing } from "./http.js";
import type { Key } from "./types.js";
import { type Row, boolean, decode, refuse, snakeCase, strings, text, uuid } from "./values.js";

export type Health = "healthy" | "failing" | "disabled";

/** What is left out stays as it is, and null clears it. */
export interface EndpointSettings {
  url?: string | undefined;
  description?: string | null | undefined;
  /** Patterns, in which `*` is any text. A new endpoint has all events. */
  eventTypes?: readonly string[] | undefined;
  /** They take the place of all that it had. */
  headers?: Record<string, string> | undefined;
  /** Such as `"10/s"`. */
  rate?: string | null | undefined;
  /** Its owner's declaration that it drops a repeated `webhook-id` for this long, such as `"24h"`. */
  deduplicatesFor?: string | null | undefined;
  enabled?: boolean | undefined;
}

export interface NewEndpoint extends EndpointSettings {
  /** Required, unless the token has one. */
  tenant?: Key | undefined;
  url: string;
}

/** A customer's receiver of webhooks. */
export interface Endpoint {
  id: string;
  route: string;
  tenant: string;
  url: string;
  description: string | null;
  eventTypes: string[];
  rate: string | null;
  deduplicatesFor: string | null;
  /** Who set `deduplicatesFor`. */
  declaredBy: string | null;
  headerNames: string[];
  health: Health;
  failingSince: Date | null;
  disabledReason: "requested" | "gone" | "failing" | null;
  createdAt: Date;
  updatedAt: Date;
}

export interface EndpointWithSecret extends Endpoint {
  /** What its receiver verifies requests with. */
  secret: string;
}

export interface PortalLink {
  /** Whoever has it acts as the tenant. */
  url: string;
  expiresAt: Date;
}

type Check = (value: unknown, name: string) => unknown;

const textOrNull: Check = (value, name) => (value === null ? null : text(value, name));
const texts: Check = (value, name) => (Array.isArray(value) ? value.map((each) => text(each, name)) : refuse(`${name} must be an array of strings`));

const SETTINGS = {
  url: text, description: textOrNull, eventTypes: texts, headers: strings, rate: textOrNull, deduplicatesFor: textOrNull, enabled: boolean,
} satisfies Record<keyof EndpointSettings, Check>;

/** The options that were given, under the server's names. */
function encode(call: string, options: object, checks: Record<string, Check>): Row {
  const row: Row = {};
  for (const [name, value] of Object.entries(options)) {
    const check = (Object.hasOwn(checks, name) && checks[name]) || refuse(`${call} has no option ${JSON.stringify(name)}`);
    if (value !== undefined) row[snakeCase(name)] = check(value, name);
  }
  return row;
}

/** The endpoints of one route, from `ApiClient.endpoints`. */
export class Endpoints {
  readonly #http: Http;
  readonly #base: string;

  /** @internal */
  constructor(http: Http, route: string) {
    this.#http = http;
    this.#base = `/v1/routes/${encodeURIComponent(text(route, "route"))}`;
  }

  /** After an `UnavailableError`, ask `list`: a repeat would add a second endpoint. */
  async create(endpoint: NewEndpoint): Promise<EndpointWithSecret> {
    const body = encode("create", endpoint, { ...SETTINGS, tenant: text });
    return decode(await this.#http.request(`${this.#base}/endpoints`, "secret", { body, once: true })) as EndpointWithSecret;
  }

  /** The endpoints that the token may see and the filter matches. */
  async *list(filter: { tenant?: Key | undefined; health?: Health | undefined } = {}): AsyncGenerator<Endpoint, void> {
    const query = encode("list", filter, { tenant: text, health: text }) as Record<string, string>;
    let after: string | null = null;
    do {
      const page: Row = await this.#http.request(`${this.#base}/endpoints`, "endpoints", { query: { ...query, after, limit: 100 } });
      yield* (page.endpoints as Row[]).map(decode) as Endpoint[];
      after = page.next as string | null;
    } while (after);
  }

  async get(id: string): Promise<Endpoint | null> {
    try {
      return decode(await this.#request(id, "", "health")) as Endpoint;
    } catch (error) {
      if (error instanceof NotFoundError) return null;
      throw error;
    }
  }

  /** Changes, disables or enables it. */
  async change(id: string, settings: EndpointSettings): Promise<Endpoint> {
    return decode(await this.#request(id, "", "health", { method: "PATCH", body: encode("change", settings, SETTINGS) })) as Endpoint;
  }

  /** Its intents that still wait then fail. */
  async delete(id: string): Promise<void> {
    await this.#request(id, "", null, { method: "DELETE", once: true });
  }

  /** Its newest secret. */
  async secret(id: string): Promise<string> {
    return (await this.#request(id, "/secret", "secret")).secret as string;
  }

  /** Gives it a new secret. The old one also signs for `overlap`, which is `"24h"` by default. */
  async rotate(id: string, options: { overlap?: string | undefined } = {}): Promise<EndpointWithSecret> {
    const body = encode("rotate", options, { overlap: text });
    return decode(await this.#request(id, "/rotate", "secret", { body, once: true })) as EndpointWithSecret;
  }

  /** Sends it a test event, and returns the id of that intent. */
  async sendTest(id: string): Promise<string> {
    return (await this.#request(id, "/test", "id", { body: {}, once: true })).id as string;
  }

  /** `tenant` is required, unless the token has one. `expiresIn` is `"1h"` by default. */
  async portalLink(options: { tenant?: Key | undefined; expiresIn?: string | undefined } = {}): Promise<PortalLink> {
    const body = encode("portalLink", options, { tenant: text, expiresIn: text });
    return decode(await this.#http.request(`${this.#base}/portal-links`, "url", { body })) as PortalLink;
  }

  async #request(id: string, suffix: string, expected: string | null, request: Request = {}): Promise<Row> {
    const path = `${this.#base}/endpoints/${uuid(id, "id", "an endpoint")}${suffix}`;
    try {
      return await this.#http.request(path, expected, request);
    } catch (error) {
      throw isMissing(error, id) ? new NotFoundError(`there is no endpoint ${id} that this token may see`) : error;
    }
  }
}
