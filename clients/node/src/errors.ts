/** The base of this package's errors. */
export class SendproofError extends Error {
  override name = "SendproofError";
}

/** The key is taken by an intent or an event with other content. */
export class KeyConflictError extends SendproofError {
  override name = "KeyConflictError";
}

/** The cursor is from before a restore, or behind retention, so changes may have been missed. */
export class CursorExpiredError extends SendproofError {
  override name = "CursorExpiredError";
}

/** This package or the server refused an argument. */
export class InvalidArgumentError extends SendproofError {
  override name = "InvalidArgumentError";
}

/** There is no intent or endpoint with that id, or the token may not see it. */
export class NotFoundError extends SendproofError {
  override name = "NotFoundError";
}

/** The call needs a transaction and has none, or would wait inside one. */
export class TransactionError extends SendproofError {
  override name = "TransactionError";
}

/** The HTTP API refused the request for another reason, such as the token. */
export class ApiError extends SendproofError {
  override name = "ApiError";

  constructor(message: string, readonly status: number) {
    super(message);
  }
}

export type ConnectFailure = Error & { code: string; syscall: "connect" | "getaddrinfo" };

/** The HTTP API gave no usable answer. The request may or may not have taken effect. */
export class UnavailableError extends SendproofError {
  override name = "UnavailableError";
  /** After `send` or `publish`: the key that it used. Sending again with this key is safe. */
  key?: string;
  /** Set only if no try got as far as a connection, which proves that the request took no effect. */
  declare cause?: ConnectFailure;
}
