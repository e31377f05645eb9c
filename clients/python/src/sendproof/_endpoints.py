"""Managing customers' endpoints over the HTTP API."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, Literal, TypedDict, Unpack
from urllib.parse import quote, urlencode
from uuid import UUID

from ._arguments import Key, check_timeout, duration, encode_json, text_of
from ._errors import InvalidArgument
from ._records import Row
from ._transport import Transport

Health = Literal["healthy", "failing", "disabled"]
Duration = timedelta | str
"""Text is a number and a unit, such as "24h"."""

_PAGE = 100


class EndpointSettings(TypedDict, total=False):
    """What is left out stays as it is, and None clears it."""

    url: str
    description: str | None
    event_types: Sequence[str]
    """Patterns, in which `*` is any text. A new endpoint has all events."""
    headers: Mapping[str, str]
    """They take the place of all that it had."""
    rate: str | None
    """Such as "10/s"."""
    deduplicates_for: Duration | None
    """Its owner's declaration that it drops a repeated `webhook-id` for this long."""
    enabled: bool


@dataclass(frozen=True)
class Endpoint(Row):
    """A customer's receiver of webhooks."""

    id: UUID
    route: str
    tenant: str
    url: str = field(repr=False)
    """It may hold a token."""
    description: str | None
    event_types: list[str]
    rate: str | None
    deduplicates_for: str | None
    declared_by: str | None
    """Who set `deduplicates_for`."""
    header_names: list[str]
    health: Health
    failing_since: datetime | None
    disabled_reason: Literal["requested", "gone", "failing"] | None
    created_at: datetime
    updated_at: datetime


@dataclass(frozen=True)
class EndpointWithSecret(Endpoint):
    secret: str = field(repr=False)
    """What its receiver verifies requests with."""


@dataclass(frozen=True)
class PortalLink(Row):
    url: str = field(repr=False)
    """Whoever has it acts as the tenant."""
    expires_at: datetime


EndpointId = UUID | str | Endpoint


def _path_of(endpoint: EndpointId) -> str:
    try:
        return f"endpoints/{endpoint.id if isinstance(endpoint, Endpoint) else UUID(str(endpoint))}"
    except ValueError:
        raise InvalidArgument("an endpoint's id must be a UUID") from None


def _texts(**values: object) -> dict[str, str]:
    """Leaves out what is None."""
    return {name: text_of(name, _as_text(value)) for name, value in values.items() if value is not None}


def _as_text(value: object) -> object:
    return duration(check_timeout(value.total_seconds())) if isinstance(value, timedelta) else value


def _encode_settings(settings: Mapping[str, object]) -> dict[str, object]:
    if unknown := settings.keys() - EndpointSettings.__annotations__.keys():
        raise TypeError(f"an endpoint has no setting {min(unknown)!r}")
    return {name: _encode_setting(name, value) for name, value in settings.items()}


def _encode_setting(name: str, value: object) -> object:
    match name, value:
        case ("description" | "rate" | "deduplicates_for", None) | ("enabled", bool()):
            return value
        case "event_types", [*patterns]:
            return [text_of(name, pattern) for pattern in patterns]
        case "headers", Mapping() as headers:
            return {text_of(name, header): text_of(name, text) for header, text in headers.items()}
    wanted = {"event_types": "a list of strings", "headers": "a mapping of strings", "enabled": "a bool"}
    if name in wanted:
        raise InvalidArgument(f"{name} must be {wanted[name]}")
    return text_of(name, _as_text(value))


class Endpoints:
    """The endpoints of one route, from `HttpClient.endpoints`. `tenant` may be None if the token has one."""

    def __init__(self, transport: Transport, route: str) -> None:
        self._transport = transport
        self._base = f"/v1/routes/{quote(text_of('route', route), safe='')}"

    def create(self, tenant: Key | None, **settings: Unpack[EndpointSettings]) -> EndpointWithSecret:
        """Adds an endpoint, which needs a `url`. After Unavailable, ask `list`: a repeat would add a second."""
        body = {**_texts(tenant=tenant), **_encode_settings(settings)}
        return EndpointWithSecret._from_json(self._request("POST", "endpoints", body, repeat=False))

    def list(self, *, tenant: Key | None = None, health: Health | None = None) -> Iterator[Endpoint]:
        """Yields the endpoints that match and that the token may see."""
        after = None
        while True:
            page = self._page(tenant, health, after)
            yield from map(Endpoint._from_json, page["endpoints"])
            if not (after := page["next"]):
                return

    def get(self, endpoint: EndpointId) -> Endpoint:
        """Reads an endpoint, or raises NotFound."""
        return Endpoint._from_json(self._request("GET", _path_of(endpoint), repeat=True))

    def change(self, endpoint: EndpointId, **settings: Unpack[EndpointSettings]) -> Endpoint:
        """Changes, disables or enables an endpoint."""
        return Endpoint._from_json(self._request("PATCH", _path_of(endpoint), _encode_settings(settings), repeat=True))

    def delete(self, endpoint: EndpointId) -> None:
        """Deletes an endpoint. Its intents that still wait then fail."""
        self._request("DELETE", _path_of(endpoint), repeat=False)

    def secret(self, endpoint: EndpointId) -> str:
        """Reads its newest secret."""
        return str(self._request("GET", f"{_path_of(endpoint)}/secret", repeat=True)["secret"])

    def rotate(self, endpoint: EndpointId, *, overlap: Duration | None = None) -> EndpointWithSecret:
        """Gives it a new secret. The old one also signs for `overlap`, which is 24 hours by default."""
        answer = self._request("POST", f"{_path_of(endpoint)}/rotate", _texts(overlap=overlap), repeat=False)
        return EndpointWithSecret._from_json(answer)

    def send_test(self, endpoint: EndpointId) -> UUID:
        """Sends it a test event, and returns the id of that intent."""
        return UUID(self._request("POST", f"{_path_of(endpoint)}/test", repeat=False)["id"])

    def portal_link(self, tenant: Key | None, *, expires_in: Duration | None = None) -> PortalLink:
        """Makes a link to the tenant's portal, which lasts an hour by default."""
        body = _texts(tenant=tenant, expires_in=expires_in)
        return PortalLink._from_json(self._request("POST", "portal-links", body, repeat=True))

    def _page(self, tenant: Key | None, health: Health | None, after: str | None) -> Any:
        query = urlencode(_texts(tenant=tenant, health=health, after=after, limit=_PAGE))
        return self._request("GET", f"endpoints?{query}", repeat=True)

    def _request(self, method: str, path: str, body: Mapping[str, object] | None = None, *, repeat: bool) -> Any:
        data = None if body is None else encode_json(body).encode()
        return self._transport.request(method, f"{self._base}/{path}", data, repeat=repeat)


class AsyncEndpoints:
    """`Endpoints` for asyncio, from `AsyncHttpClient.endpoints`."""

    def __init__(self, endpoints: Endpoints) -> None:
        self._endpoints = endpoints

    async def create(self, tenant: Key | None, **settings: Unpack[EndpointSettings]) -> EndpointWithSecret:
        """As `Endpoints.create`."""
        return await asyncio.to_thread(self._endpoints.create, tenant, **settings)

    async def list(self, *, tenant: Key | None = None, health: Health | None = None) -> AsyncIterator[Endpoint]:
        """As `Endpoints.list`."""
        after = None
        while True:
            page = await asyncio.to_thread(self._endpoints._page, tenant, health, after)
            for row in page["endpoints"]:
                yield Endpoint._from_json(row)
            if not (after := page["next"]):
                return

    async def get(self, endpoint: EndpointId) -> Endpoint:
        """As `Endpoints.get`."""
        return await asyncio.to_thread(self._endpoints.get, endpoint)

    async def change(self, endpoint: EndpointId, **settings: Unpack[EndpointSettings]) -> Endpoint:
        """As `Endpoints.change`."""
        return await asyncio.to_thread(self._endpoints.change, endpoint, **settings)

    async def delete(self, endpoint: EndpointId) -> None:
        """As `Endpoints.delete`."""
        await asyncio.to_thread(self._endpoints.delete, endpoint)

    async def secret(self, endpoint: EndpointId) -> str:
        """As `Endpoints.secret`."""
        return await asyncio.to_thread(self._endpoints.secret, endpoint)

    async def rotate(self, endpoint: EndpointId, *, overlap: Duration | None = None) -> EndpointWithSecret:
        """As `Endpoints.rotate`."""
        return await asyncio.to_thread(self._endpoints.rotate, endpoint, overlap=overlap)

    async def send_test(self, endpoint: EndpointId) -> UUID:
        """As `Endpoints.send_test`."""
        return await asyncio.to_thread(self._endpoints.send_test, endpoint)

    async def portal_link(self, tenant: Key | None, *, expires_in: Duration | None = None) -> PortalLink:
        """As `Endpoints.portal_link`."""
        return await asyncio.to_thread(self._endpoints.portal_link, tenant, expires_in=expires_in)
