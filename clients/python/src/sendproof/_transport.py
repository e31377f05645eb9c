"""Requests to the HTTP API. http.client follows no redirect and uses no proxy, so the token goes to one host only."""

import http.client
import json
import random
import re
import socket
import ssl
import threading
import time
from contextlib import closing, suppress
from typing import Any
from urllib.parse import urlsplit

from ._arguments import check_timeout
from ._errors import ApiError, CursorExpired, InvalidArgument, KeyConflict, NotFound, Refused, Unavailable

_LARGEST_REPLY = 64 * 1024 * 1024
_TRANSIENT = (408, 429, 500, 502, 503, 504)
_TRIES = 4
_ERRORS = {400: InvalidArgument, 404: NotFound, 409: Refused, 410: CursorExpired, 413: InvalidArgument}


def _hang_up(sock: socket.socket) -> None:
    # SSLSocket's own method drops TLS first, and the other thread could then write in the clear.
    with suppress(OSError):
        socket.socket.shutdown(sock, socket.SHUT_RDWR)


class Transport:
    def __init__(self, url: str, token: str, timeout: float, tls: ssl.SSLContext | None) -> None:
        self._url = urlsplit(url)
        if self._url.scheme not in ("http", "https") or not self._url.hostname:
            raise InvalidArgument("url must begin with http:// or https://, and name a host")
        if "@" in self._url.netloc or self._url.query or self._url.fragment:
            raise InvalidArgument("url must have no credentials, query or fragment")
        try:
            _ = self._url.port
        except ValueError:
            raise InvalidArgument("url's port must be a number up to 65535") from None
        self._token = token.strip()
        # http.client would quote a malformed header in its error.
        if not re.fullmatch(r"[!-~]+", self._token):
            raise InvalidArgument("token must be printable ASCII without spaces, and not empty")
        self._timeout = check_timeout(timeout)
        self._tls = (tls or ssl.create_default_context()) if self._url.scheme == "https" else None

    def request(self, method: str, path: str, body: bytes | None = None, *, repeat: bool, wait: float = 0) -> Any:
        """Gives the answer's JSON within the timeout plus `wait`, which is how long the server was asked to wait."""
        deadline = time.monotonic() + self._timeout + wait
        tries = _TRIES if repeat else 1
        for done in range(tries):
            # A try that meets silence leaves half of the remaining time to the others.
            left = deadline - time.monotonic()
            seconds = left if done == tries - 1 else min(left, max(left / 2, wait + self._timeout / 4))
            try:
                status, answer = self._exchange(method, path, body, max(seconds, 0.001))
            except (OSError, http.client.HTTPException) as error:
                # The words of an HTTPException can be the server's own bytes.
                cause = str(error) if isinstance(error, OSError) else type(error).__name__
            else:
                if (200 <= status < 300 and answer is not None) or (status == 204 and method == "DELETE"):
                    return answer
                if status >= 300 and status not in _TRANSIENT:
                    raise self._error(status, answer, has_key=path in ("/v1/intents", "/v1/events"))
                cause = f"status {status}" if status >= 300 else "the answer is not a JSON object"
            pause = 0.2 * 3**done * random.uniform(0.5, 1)
            if done == tries - 1 or time.monotonic() + pause >= deadline:
                break
            time.sleep(pause)
        raise Unavailable(f"no answer from {self._url.netloc} ({cause}); the request may or may not have taken effect")

    def _exchange(self, method: str, path: str, body: bytes | None, seconds: float) -> tuple[int, Any]:
        deadline = time.monotonic() + seconds
        connection = (
            http.client.HTTPSConnection(self._url.netloc, timeout=seconds, context=self._tls)
            if self._tls
            else http.client.HTTPConnection(self._url.netloc, timeout=seconds)
        )
        with closing(connection):
            connection.connect()
            # The socket's own timeout is for each read, so it would not end a reply that trickles in.
            watchdog = threading.Timer(deadline - time.monotonic(), _hang_up, [connection.sock])
            watchdog.daemon = True
            watchdog.start()
            try:
                connection.request(
                    method,
                    self._url.path.rstrip("/") + path,
                    body,
                    {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"},
                )
                with connection.getresponse() as reply:
                    status, data = reply.status, reply.read(_LARGEST_REPLY)
            finally:
                watchdog.cancel()
                if time.monotonic() >= deadline:
                    raise TimeoutError("timed out")
        try:
            answer = json.loads(data)
        except (ValueError, RecursionError):
            return status, None
        return status, answer if isinstance(answer, dict) else None

    def _error(self, status: int, answer: Any, *, has_key: bool) -> Exception:
        if answer is None or "detail" not in answer:
            # Something in between answered, so even a 404 says nothing of the intent.
            return ApiError(f"status {status}" + (": redirects are not followed" if status < 400 else ""), status)
        detail = str(answer["detail"]).replace(self._token, "[token]")[:1000]
        if status == 409 and has_key:
            return KeyConflict(detail)
        return _ERRORS[status](detail) if status in _ERRORS else ApiError(f"status {status}: {detail}", status)
