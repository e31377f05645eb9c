"""What the clients return. The database and the HTTP API both give it as JSON."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any, Literal, Self
from uuid import UUID

State = Literal[
    "pending",
    "queued",
    "held",
    "attempted",
    "unresolved",
    "acknowledged",
    "confirmed",
    "undelivered",
    "failed",
    "cancelled",
    "abandoned",
]
Result = Literal["stored", "already_stored", "reopened", "replaced", "conflict"]

_PARSERS: dict[str, Callable[[str], object]] = {
    "id": UUID,
    "after": UUID,
    "endpoint": UUID,
    "at": datetime.fromisoformat,
    "created_at": datetime.fromisoformat,
    "updated_at": datetime.fromisoformat,
    "expires_at": datetime.fromisoformat,
    "failing_since": datetime.fromisoformat,
    "payload": bytes.fromhex,
}


@dataclass(frozen=True)
class Row:
    @classmethod
    def _from_json(cls, row: Mapping[str, Any]) -> Self:
        """Ignores the fields that a later release adds."""
        values = {each.name: row.get(each.name) for each in fields(cls)}
        parsed = {name: parse(text) for name, parse in _PARSERS.items() if (text := values.get(name)) is not None}
        arguments: dict[str, Any] = values | parsed
        return cls(**arguments)


@dataclass(frozen=True)
class Record(Row):
    id: UUID
    state: State

    @property
    def is_accepted(self) -> bool:
        """Whether the provider is known to have accepted it. False is no proof that it did not."""
        return self.state in ("acknowledged", "confirmed", "undelivered")

    @property
    def is_in_progress(self) -> bool:
        """Whether `wait` would go on waiting: it is not closed, held or unresolved."""
        return self.state in ("pending", "queued", "attempted")


@dataclass(frozen=True)
class Stored(Record):
    """The answer of `send`. It says nothing of delivery."""

    result: Result
    warning: str | None
    """From the HTTP API, for an unknown route. In the database that is a PostgreSQL warning."""


@dataclass(frozen=True)
class Intent(Record):
    """A row of `sendproof.intents`."""

    route: str
    scope: str
    key: str | None
    destination: str | None
    operation: str | None
    reason: str
    attempts: int
    receipt: str | None
    reply: dict[str, Any] | None = field(repr=False)
    http_status: int | None
    seq: int
    after: UUID | None
    ordering_key: str | None
    priority: int
    tenant: str | None
    sender: str | None
    sender_evidence: str | None
    approval: str | None
    fingerprint: str
    route_version: str | None
    created_at: datetime
    updated_at: datetime
    expires_at: datetime | None


@dataclass(frozen=True)
class Change(Record):
    """A row of the feed. Store its `cursor` in the same transaction as its effect."""

    cursor: str
    route: str
    tenant: str | None
    scope: str
    key: str | None
    seq: int
    reason: str
    receipt: str | None
    at: datetime
