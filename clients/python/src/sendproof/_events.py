"""The arguments and the answer of `publish`, for the database and the HTTP API."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, TypedDict
from uuid import UUID

from ._arguments import Key, Payload, encode_payload, text_of
from ._queries import Query, parameter, payload_parameter, rows
from ._records import Record


class PublishOptions(TypedDict, total=False):
    """The optional arguments of `sendproof.publish`. None leaves one out."""

    key: Key | None
    """The event's stable identity, within its tenant."""
    sender: str | None
    sender_evidence: str | None


@dataclass(frozen=True)
class Published(Record):
    """The intent that carries an event to one endpoint. It says nothing of delivery."""

    endpoint: UUID | None
    """None once the intent is erased."""
    result: Literal["stored", "already_stored"]


def arguments(route: str, tenant: Key | None, event_type: str, options: Mapping[str, object]) -> dict[str, str]:
    """All but the payload, under the server's names."""
    if unknown := options.keys() - PublishOptions.__annotations__.keys():
        raise TypeError(f"publish() got an unexpected keyword argument {min(unknown)!r}")
    given = {name: value for name, value in {"tenant": tenant, **options}.items() if value is not None}
    return {name: text_of(name, value) for name, value in {"route": route, "event_type": event_type, **given}.items()}


def query(route: str, tenant: Key, event_type: str, payload: Payload, options: Mapping[str, object]) -> Query:
    body = encode_payload(payload)
    texts = arguments(route, text_of("tenant", tenant), event_type, options)
    named = ", ".join(f"{name} => {parameter('text')}" for name in texts)
    return rows(f"sendproof.publish(payload => {payload_parameter(body)}, {named})", body, *texts.values())
