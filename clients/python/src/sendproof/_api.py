"""The clients of the HTTP API, for hosts that have no transaction to join."""

import asyncio
import ssl
import time
import uuid
from collections.abc import AsyncIterator, Iterator, Mapping
from dataclasses import replace
from typing import Any, Unpack
from urllib.parse import urlencode

from . import _events
from ._arguments import (
    IntentId,
    Key,
    Payload,
    SendOptions,
    check_timeout,
    duration,
    encode_json,
    encode_options,
    id_of,
    payload_field,
    text_of,
)
from ._endpoints import AsyncEndpoints, Endpoints
from ._errors import NotFound, Refused, Unavailable
from ._events import Published, PublishOptions
from ._records import Change, Intent, Stored
from ._transport import Transport

# Under the idle limit of common proxies. It also bounds how long a cancelled task's thread lives on.
_LONGEST_POLL_SECONDS = 10.0


class HttpClient:
    """Has the methods of `Client`, and can be shared between threads.

    `timeout` bounds each call in seconds, repeats included, on top of any time that the call was asked to wait.
    """

    def __init__(self, url: str, token: str, *, timeout: float = 10, tls: ssl.SSLContext | None = None) -> None:
        self._transport = Transport(url, token, timeout, tls)

    def send(self, route: str, payload: Payload, **options: Unpack[SendOptions]) -> Stored:
        """Stores an intent. Where you give no key it makes one, so that a lost reply is safe to ask for again."""
        body = {**encode_options(options), "route": text_of("route", route), **payload_field(payload)}
        stored = Stored._from_json(self._store("/v1/intents", body))
        # Only this call can have stored a key that it made.
        return stored if "key" in body else replace(stored, result="stored")

    def publish(
        self, route: str, tenant: Key | None, event_type: str, payload: Payload, **options: Unpack[PublishOptions]
    ) -> list[Published]:
        """As `Client.publish`, and makes a key as `send` does. `tenant` may be None if the token has one."""
        body = {**_events.arguments(route, tenant, event_type, options), **payload_field(payload)}
        published = [Published._from_json(row) for row in self._store("/v1/events", body)["intents"]]
        return published if "key" in body else [replace(each, result="stored") for each in published]

    def endpoints(self, route: str) -> Endpoints:
        """Manages the endpoints of a route of the webhooks kind."""
        return Endpoints(self._transport, route)

    def get(self, intent: IntentId) -> Intent:
        """Reads an intent, or raises NotFound."""
        return Intent._from_json(self._transport.request("GET", f"/v1/intents/{id_of(intent)}", repeat=True))

    def cancel(self, intent: IntentId) -> bool:
        """Withdraws a pending, queued or held intent, and says whether it did. After Unavailable, ask `get`."""
        try:
            answer = self._transport.request("POST", f"/v1/intents/{id_of(intent)}/cancel", repeat=False)
        except (NotFound, Refused):
            return False
        return bool(answer["result"] == "recorded")

    def changes(self, after: str | None = None, *, limit: int = 100) -> list[Change]:
        """Reads the changes that follow a cursor, without waiting. Raises CursorExpired if it is too old."""
        return self._page(after, limit, 0)[0]

    def wait(self, intent: IntentId, *, timeout: float = 30) -> Intent:
        """Returns the intent once it is closed, held or unresolved, or as it is after `timeout` seconds."""
        deadline = time.monotonic() + check_timeout(timeout)
        while True:
            seconds = min(max(deadline - time.monotonic(), 0), _LONGEST_POLL_SECONDS)
            path = f"/v1/intents/{id_of(intent)}" + (f"?wait={duration(seconds)}" if seconds else "")
            found = Intent._from_json(self._transport.request("GET", path, repeat=True, wait=seconds))
            if not found.is_in_progress or time.monotonic() >= deadline:
                return found

    def follow(self, after: str | None = None) -> Iterator[Change]:
        """Yields each change that follows a cursor, for ever."""
        while True:
            changes, after = self._page(after, 100, _LONGEST_POLL_SECONDS)
            yield from changes

    def _store(self, path: str, body: Mapping[str, object]) -> Any:
        keyed = {"key": f"minted-{uuid.uuid4()}", **body}
        try:
            return self._transport.request("POST", path, encode_json(keyed).encode(), repeat=True)
        except Unavailable as error:
            error.key = str(keyed["key"])
            raise

    def _page(self, after: str | None, limit: int, wait: float) -> tuple[list[Change], str | None]:
        query = {"after": after, "limit": limit, "wait": duration(wait) if wait else None}
        path = "/v1/changes?" + urlencode({name: value for name, value in query.items() if value is not None})
        answer = self._transport.request("GET", path, repeat=True, wait=wait)
        return [Change._from_json(row) for row in answer["changes"]], answer["next"] or after


class AsyncHttpClient:
    """`HttpClient` for asyncio. Each request runs in a thread, and goes on to its end if the task is cancelled."""

    def __init__(self, url: str, token: str, *, timeout: float = 10, tls: ssl.SSLContext | None = None) -> None:
        self._client = HttpClient(url, token, timeout=timeout, tls=tls)

    async def send(self, route: str, payload: Payload, **options: Unpack[SendOptions]) -> Stored:
        """As `HttpClient.send`."""
        return await asyncio.to_thread(self._client.send, route, payload, **options)

    async def publish(
        self, route: str, tenant: Key | None, event_type: str, payload: Payload, **options: Unpack[PublishOptions]
    ) -> list[Published]:
        """As `HttpClient.publish`."""
        return await asyncio.to_thread(self._client.publish, route, tenant, event_type, payload, **options)

    def endpoints(self, route: str) -> AsyncEndpoints:
        """As `HttpClient.endpoints`."""
        return AsyncEndpoints(self._client.endpoints(route))

    async def get(self, intent: IntentId) -> Intent:
        """As `HttpClient.get`."""
        return await asyncio.to_thread(self._client.get, intent)

    async def cancel(self, intent: IntentId) -> bool:
        """As `HttpClient.cancel`."""
        return await asyncio.to_thread(self._client.cancel, intent)

    async def changes(self, after: str | None = None, *, limit: int = 100) -> list[Change]:
        """As `HttpClient.changes`."""
        return await asyncio.to_thread(self._client.changes, after, limit=limit)

    async def wait(self, intent: IntentId, *, timeout: float = 30) -> Intent:
        """As `HttpClient.wait`."""
        deadline = time.monotonic() + check_timeout(timeout)
        while True:
            seconds = min(max(deadline - time.monotonic(), 0), _LONGEST_POLL_SECONDS)
            found = await asyncio.to_thread(self._client.wait, intent, timeout=seconds)
            if not found.is_in_progress or time.monotonic() >= deadline:
                return found

    async def follow(self, after: str | None = None) -> AsyncIterator[Change]:
        """As `HttpClient.follow`."""
        while True:
            changes, after = await asyncio.to_thread(self._client._page, after, 100, _LONGEST_POLL_SECONDS)
            for change in changes:
                yield change
