"""What the tests share."""

import asyncio
import inspect
import os
import subprocess
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import psycopg

BINARY = os.environ.get("SENDPROOF_BIN", "sendproof")


def command(database: str, *arguments: str) -> None:
    subprocess.run([BINARY, *arguments], env={"DATABASE_URL": database, "PATH": os.environ["PATH"]}, check=True)


@contextmanager
def new_database(*migrate_flags: str) -> Iterator[str]:
    server, name = os.environ["DATABASE_URL"], f"python_{uuid.uuid4().hex}"
    url = urlsplit(server)._replace(scheme="postgresql", path=f"/{name}").geturl()
    with psycopg.connect(server, autocommit=True) as admin:
        admin.execute(f"create database {name}")
        try:
            command(url, "migrate", *migrate_flags)
            yield url
        finally:
            admin.execute(f"drop database {name} with (force)")


class Blocking:
    """Gives an asynchronous object blocking methods, so that one test serves both kinds of client."""

    def __init__(self, inner: object, loop: asyncio.AbstractEventLoop) -> None:
        self.inner, self.loop = inner, loop

    def __getattr__(self, name: str) -> Any:
        def call(*arguments: object, **options: object) -> object:
            result = getattr(self.inner, name)(*arguments, **options)
            if inspect.isasyncgen(result):
                return iter(lambda: self.loop.run_until_complete(anext(result, None)), None)
            return self.loop.run_until_complete(result) if inspect.isawaitable(result) else result

        return call
