// The arguments and the answer of `publish`, for SQL and HTTP.
import type { Key, State } from "./types.js";
import { type Argument, refuse, snakeCase, text } from "./values.js";

/** The optional arguments of `sendproof.publish`. Null and undefined both mean "not given". */
export interface PublishOptions {
  /** The event's stable identity, within its tenant. Without one, every call is a new event. */
  key?: Key | null | undefined;
  sender?: Key | null | undefined;
  senderEvidence?: string | null | undefined;
}

/** The intent that carries an event to one endpoint. It says nothing of delivery. */
export interface Published {
  id: string;
  /** Null once the intent is erased. */
  endpoint: string | null;
  result: "stored" | "already_stored";
  state: State;
}

const OPTIONS = new Set<string>(["key", "sender", "senderEvidence"] satisfies (keyof PublishOptions)[]);

/** All but the payload, under the server's names. */
export function publishArguments(route: string, tenant: Key | null, eventType: string, options: PublishOptions): Argument[] {
  for (const name of Object.keys(options)) {
    if (!OPTIONS.has(name)) refuse(`publish has no option ${JSON.stringify(name)}`);
  }
  const given = Object.entries({ tenant, ...options }).filter(([, value]) => value != null);
  return [...Object.entries({ route, eventType }), ...given]
    .map(([name, value]) => ({ name: snakeCase(name), sqlType: "text", value: text(value, name) }));
}
