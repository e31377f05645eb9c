// Turns the caller's values into the server's and back, the same way for SQL and HTTP.
import { InvalidArgumentError } from "./errors.js";
import type { Change, Intent, Payload, SendOptions, State } from "./types.js";

const LARGEST_PAYLOAD = 1024 * 1024;

export function refuse(message: string): never {
  throw new InvalidArgumentError(message);
}

export function text(value: unknown, name: string): string {
  // Past 2^53, two ids can round to one number, and so to one key.
  if (typeof value === "bigint" || Number.isSafeInteger(value)) return String(value);
  if (typeof value !== "string") refuse(`${name} must be a string, a safe integer or a bigint`);
  if (!value.isWellFormed() || value.includes("\0")) refuse(`${name} has a NUL or half of a surrogate pair`);
  return value;
}

export function uuid(value: unknown, name: string, owner = "an intent"): string {
  const isUuid = typeof value === "string" && /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i.test(value);
  return isUuid ? value : refuse(`${name} must be ${owner}'s id, which is a UUID`);
}

export function integer(value: unknown, name: string, least = 0): number {
  const fits = typeof value === "number" && Number.isInteger(value) && value >= least && value < 2 ** 31;
  return fits ? value : refuse(`${name} must be a whole number from ${least} to ${2 ** 31 - 1}`);
}

export function boolean(value: unknown, name: string): boolean {
  return typeof value === "boolean" ? value : refuse(`${name} must be true or false`);
}

function time(value: unknown, name: string): string {
  const isValid = value instanceof Date && value.getUTCFullYear() >= 1 && value.getUTCFullYear() <= 9999;
  return isValid ? value.toISOString() : refuse(`${name} must be a valid Date, with a year from 1 to 9999`);
}

function kindOf(value: unknown): string {
  return Object.prototype.toString.call(value).slice("[object ".length, -1);
}

export function strings(value: unknown, name: string): object {
  const isValid = kindOf(value) === "Object" && Object.values(value as object).every((each) => typeof each === "string");
  return isValid ? (value as object) : refuse(`${name} must be a plain object of strings`);
}

/** Each option's SQL type, and what checks it. */
const OPTIONS = {
  key: ["text", text], scope: ["text", text], destination: ["text", text], onConflict: ["text", text],
  reopenFailed: ["boolean", boolean], headers: ["jsonb", strings],
  notBefore: ["timestamptz", time], expiresAt: ["timestamptz", time], maxAttempts: ["integer", integer],
  orderingKey: ["text", text], priority: ["integer", integer], tenant: ["text", text], operation: ["text", text],
  after: ["uuid", uuid], sender: ["text", text], senderEvidence: ["text", text], approval: ["text", text],
} as const satisfies Record<keyof SendOptions, unknown>;

export interface Argument {
  name: string;
  sqlType: string;
  value: string | number | boolean | object;
}

export function snakeCase(name: string): string {
  return name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
}

/** The route and the options that were given, under the server's names. */
export function sendArguments(route: string, options: SendOptions): Argument[] {
  const given: Argument[] = [{ name: "route", sqlType: "text", value: text(route, "route") }];
  for (const [name, value] of Object.entries(options)) {
    // Ignoring a misspelt `key` would send twice.
    if (!Object.hasOwn(OPTIONS, name)) refuse(`send has no option ${JSON.stringify(name)}`);
    const [sqlType, check] = OPTIONS[name as keyof SendOptions];
    if (value != null) given.push({ name: snakeCase(name), sqlType, value: check(value, name) });
  }
  return given;
}

function json(payload: unknown): string {
  // A Map, a Blob or a Promise would quietly become `{}`, and NaN `null`.
  const kind = kindOf(payload);
  if (!["Object", "Array", "Boolean"].includes(kind) && !Number.isFinite(payload)) {
    refuse(`the payload must be a string, bytes or JSON data, and this ${kind} is none of them`);
  }
  try {
    return JSON.stringify(payload);
  } catch {
    // The engine's own message quotes parts of the payload.
    refuse("the payload cannot be written as JSON: look for a bigint or a cycle in it");
  }
}

/** The payload as text where PostgreSQL can store it as text, and otherwise as base64. */
export function encodePayload(payload: Payload): { text: string } | { base64: string } {
  const given = payload instanceof ArrayBuffer ? new Uint8Array(payload) : payload;
  const content = typeof given === "string" || ArrayBuffer.isView(given) ? given : json(given);
  const size = typeof content === "string" ? Buffer.byteLength(content) : content.byteLength;
  if (size > LARGEST_PAYLOAD) refuse(`the payload is ${size} bytes, over the limit of 1 MiB (${LARGEST_PAYLOAD})`);
  if (typeof content !== "string") {
    return { base64: Buffer.from(content.buffer, content.byteOffset, size).toString("base64") };
  }
  if (!content.isWellFormed()) refuse("the payload has half of a surrogate pair, which UTF-8 cannot hold");
  return content.includes("\0") ? { base64: Buffer.from(content).toString("base64") } : { text: content };
}

export type Row = Record<string, unknown>;

const TIMES = new Set(["at", "created_at", "updated_at", "expires_at", "failing_since"]);

export function decode(row: Row): unknown {
  return Object.fromEntries(Object.entries(row).map(([name, value]) => [
    name.replace(/_([a-z])/g, (_, letter: string) => letter.toUpperCase()),
    TIMES.has(name) && typeof value === "string" ? new Date(value) : value,
  ]));
}

export function intentOf(row: Row): Intent {
  // Only the HTTP API adds the history.
  const columns = { ...row };
  delete columns.history;
  return decode(columns) as Intent;
}

export function changeOf(row: Row): Change {
  return decode(row) as Change;
}

/** Whether `wait` goes on waiting in this state. */
export function isUnderWay(state: State): boolean {
  return state === "pending" || state === "queued" || state === "attempted";
}
