"""The clients that work through the caller's database connection."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from typing import Any, Unpack

from . import _events, _queries
from ._arguments import IntentId, Key, Payload, SendOptions, check_timeout, id_of
from ._drivers import async_driver_for, driver_for
from ._errors import NotFound, TransactionOpen
from ._events import Published, PublishOptions
from ._records import Change, Intent, Stored

_WAIT_POLL_SECONDS = 0.1
_FEED_POLL_SECONDS = 0.25


def _the_intent(rows: list[Any], wanted: IntentId) -> Intent:
    if not rows:
        raise NotFound(f"there is no intent {id_of(wanted)}")
    return Intent._from_json(rows[0])


def _refuse_to_wait_if(in_transaction: bool) -> None:
    if in_transaction:
        raise TransactionOpen(
            "commit before waiting: no worker sees what an open transaction wrote, and its snapshot may never change"
        )


class Client:
    """Joins the transaction of a psycopg or Django connection, or of a SQLAlchemy Connection or Session.

    It never ends a transaction of yours. An error from the server aborts the transaction, as any SQL error does.
    """

    def __init__(self, connection: object) -> None:
        self._driver = driver_for(connection)

    def send(self, route: str, payload: Payload, **options: Unpack[SendOptions]) -> Stored:
        """Stores an intent, which goes once you commit. Raises KeyConflict if the key has other content."""
        return Stored._from_json(self._driver.run(_queries.send(route, payload, options))[0])

    def publish(
        self, route: str, tenant: Key, event_type: str, payload: Payload, **options: Unpack[PublishOptions]
    ) -> list[Published]:
        """Stores an intent for each of the tenant's endpoints that subscribes to the event. They go once you commit."""
        query = _events.query(route, tenant, event_type, payload, options)
        return [Published._from_json(row) for row in self._driver.run(query)]

    def get(self, intent: IntentId) -> Intent:
        """Reads an intent, or raises NotFound."""
        return _the_intent(self._driver.run(_queries.get(intent)), intent)

    def cancel(self, intent: IntentId) -> bool:
        """Withdraws a pending, queued or held intent, and says whether it did."""
        return bool(self._driver.run(_queries.cancel(intent))[0])

    def changes(self, after: str | None = None, *, limit: int = 100) -> list[Change]:
        """Reads the changes that follow a cursor, without waiting. Raises CursorExpired if it is too old."""
        return [Change._from_json(row) for row in self._driver.run(_queries.changes(after, limit))]

    def wait(self, intent: IntentId, *, timeout: float = 30) -> Intent:
        """Returns the intent once it is closed, held or unresolved, or as it is after `timeout` seconds.

        Raises TransactionOpen if it would have to wait inside a transaction.
        """
        deadline = time.monotonic() + check_timeout(timeout)
        while True:
            found = _the_intent(self._poll(_queries.get(intent)), intent)
            left = deadline - time.monotonic()
            if not found.is_in_progress or left <= 0:
                return found
            self._sleep(min(left, _WAIT_POLL_SECONDS))

    def follow(self, after: str | None = None) -> Iterator[Change]:
        """Yields each change that follows a cursor, for ever. Commit after each, or it raises TransactionOpen."""
        while True:
            rows = self._poll(_queries.changes(after, 100))
            for change in map(Change._from_json, rows):
                after = change.cursor
                yield change
            if not rows:
                self._sleep(_FEED_POLL_SECONDS)

    def _poll(self, query: _queries.Query) -> list[Any]:
        return self._driver.run(query) if self._driver.in_transaction() else self._driver.run_alone(query)

    def _sleep(self, seconds: float) -> None:
        _refuse_to_wait_if(self._driver.in_transaction())
        time.sleep(seconds)


class AsyncClient:
    """`Client` for asyncpg, for the AsyncConnection of psycopg or SQLAlchemy, and for an AsyncSession."""

    def __init__(self, connection: object) -> None:
        self._driver = async_driver_for(connection)

    async def send(self, route: str, payload: Payload, **options: Unpack[SendOptions]) -> Stored:
        """As `Client.send`."""
        return Stored._from_json((await self._driver.run(_queries.send(route, payload, options)))[0])

    async def publish(
        self, route: str, tenant: Key, event_type: str, payload: Payload, **options: Unpack[PublishOptions]
    ) -> list[Published]:
        """As `Client.publish`."""
        query = _events.query(route, tenant, event_type, payload, options)
        return [Published._from_json(row) for row in await self._driver.run(query)]

    async def get(self, intent: IntentId) -> Intent:
        """As `Client.get`."""
        return _the_intent(await self._driver.run(_queries.get(intent)), intent)

    async def cancel(self, intent: IntentId) -> bool:
        """As `Client.cancel`."""
        return bool((await self._driver.run(_queries.cancel(intent)))[0])

    async def changes(self, after: str | None = None, *, limit: int = 100) -> list[Change]:
        """As `Client.changes`."""
        return [Change._from_json(row) for row in await self._driver.run(_queries.changes(after, limit))]

    async def wait(self, intent: IntentId, *, timeout: float = 30) -> Intent:
        """As `Client.wait`."""
        deadline = time.monotonic() + check_timeout(timeout)
        while True:
            found = _the_intent(await self._poll(_queries.get(intent)), intent)
            left = deadline - time.monotonic()
            if not found.is_in_progress or left <= 0:
                return found
            await self._sleep(min(left, _WAIT_POLL_SECONDS))

    async def follow(self, after: str | None = None) -> AsyncIterator[Change]:
        """As `Client.follow`."""
        while True:
            rows = await self._poll(_queries.changes(after, 100))
            for change in map(Change._from_json, rows):
                after = change.cursor
                yield change
            if not rows:
                await self._sleep(_FEED_POLL_SECONDS)

    async def _poll(self, query: _queries.Query) -> list[Any]:
        return await (self._driver.run(query) if self._driver.in_transaction() else self._driver.run_alone(query))

    async def _sleep(self, seconds: float) -> None:
        _refuse_to_wait_if(self._driver.in_transaction())
        await asyncio.sleep(seconds)
