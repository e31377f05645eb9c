"""Turns the arguments of `send` into the form that both the database and the HTTP API take."""

import base64
import json
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any, Literal, TypedDict
from uuid import UUID

from ._errors import InvalidArgument
from ._records import Record

Payload = str | bytes | bytearray | memoryview | Mapping[str, Any] | Sequence[Any] | float
"""Text and bytes are sent as they are, and anything else as JSON."""
Key = str | int | UUID
IntentId = UUID | str | Record
"""An id, or anything that a client returned."""

LARGEST_PAYLOAD = 1024 * 1024


class SendOptions(TypedDict, total=False):
    """The optional arguments of `sendproof.send`. None leaves one out, and a timedelta counts from now."""

    destination: Key | None
    key: Key | None
    scope: Key | None
    on_conflict: Literal["error", "keep_first", "replace"] | None
    reopen_failed: bool | None
    headers: Mapping[str, str] | None
    not_before: datetime | timedelta | None
    expires_at: datetime | timedelta | None
    max_attempts: int | None
    ordering_key: Key | None
    sender: str | None
    sender_evidence: str | None
    approval: Key | None
    priority: int | None
    tenant: Key | None
    operation: str | None
    after: IntentId | None


_NOT_TEXT = {
    "reopen_failed": "boolean",
    "headers": "jsonb",
    "not_before": "timestamptz",
    "expires_at": "timestamptz",
    "max_attempts": "integer",
    "priority": "integer",
    "after": "uuid",
}
SQL_TYPES = {name: _NOT_TEXT.get(name, "text") for name in SendOptions.__annotations__}


def encode_json(value: object) -> str:
    """Equal values give equal text, since a repeat of a key must bring the same bytes."""
    try:
        return json.dumps(
            value, sort_keys=True, separators=(",", ":"), ensure_ascii=False, allow_nan=False, default=_as_json
        )
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidArgument(f"cannot encode as JSON: {error}") from None


def _as_json(value: object) -> object:
    if isinstance(value, Decimal) and not value.is_finite():
        raise ValueError("a Decimal is not finite")
    if isinstance(value, UUID | Decimal):
        return str(value)
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"it holds a value of type {type(value).__name__}")


def encode_payload(payload: Payload) -> str | bytes:
    if payload is None:
        raise InvalidArgument("payload is required")
    if isinstance(payload, bytes | bytearray | memoryview):
        text, data = None, bytes(payload)
    else:
        text = payload if isinstance(payload, str) else encode_json(payload)
        data = _utf8("payload", text)
    if len(data) > LARGEST_PAYLOAD:
        raise InvalidArgument(f"the payload is {len(data)} bytes, over the limit of 1 MiB ({LARGEST_PAYLOAD})")
    # Text is the server's quicker path, but PostgreSQL's text cannot hold a NUL.
    return data if text is None or "\0" in text else text


def payload_field(payload: Payload) -> dict[str, str]:
    """The payload as the HTTP API takes it."""
    body = encode_payload(payload)
    return {"payload": body} if isinstance(body, str) else {"payload_base64": base64.b64encode(body).decode()}


def _utf8(name: str, text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError:
        raise InvalidArgument(f"{name} holds a lone surrogate, which UTF-8 cannot encode") from None


def text_of(name: str, value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | UUID):
        raise InvalidArgument(f"{name} must be a str, an int or a UUID, not {type(value).__name__}")
    # Goes past an enum's own __str__, which would give the member's name.
    text = str.__str__(value) if isinstance(value, str) else str(int(value) if isinstance(value, int) else value)
    if b"\0" in _utf8(name, text):
        raise InvalidArgument(f"{name} holds a NUL character")
    return text


def id_of(intent: object) -> str:
    try:
        return str(intent.id if isinstance(intent, Record) else UUID(str(intent)))
    except ValueError:
        raise InvalidArgument("an intent's id must be a UUID") from None


def encode_options(options: Mapping[str, object]) -> dict[str, object]:
    """Gives JSON values, and leaves out what is None."""
    if unknown := options.keys() - SQL_TYPES.keys():
        raise TypeError(f"send() got an unexpected keyword argument {min(unknown)!r}")
    return {name: _encode_option(name, value) for name, value in options.items() if value is not None}


def _encode_option(name: str, value: object) -> object:
    match SQL_TYPES[name], value:
        case "text", _:
            return text_of(name, value)
        case "uuid", _:
            return id_of(value)
        case "timestamptz", timedelta() as delay:
            return (datetime.now(UTC) + delay).isoformat()
        case "timestamptz", datetime() as time if time.utcoffset() is not None:
            return time.isoformat()
        case "jsonb", Mapping() as headers:
            return {text_of(name, header): text_of(name, text) for header, text in headers.items()}
        case "boolean", bool():
            return value
        case "integer", int() as number if not isinstance(number, bool) and abs(number) < 2**31:
            return number
    wanted = {
        "timestamptz": "a datetime with a time zone, or a timedelta",
        "jsonb": "a mapping of strings",
        "boolean": "a bool",
        "integer": "an int of at most 32 bits",
    }
    raise InvalidArgument(f"{name} must be {wanted[SQL_TYPES[name]]}")


def duration(seconds: float) -> str:
    return f"{round(seconds * 1000)}ms"


def check_timeout(seconds: float) -> float:
    if not 0 <= seconds < float("inf"):
        raise InvalidArgument("a time must be a finite number of seconds, and not negative")
    return seconds
