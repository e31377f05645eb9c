"""A real `sendproof run`, with a provider behind it and a faulty proxy before it, all on loopback."""

import http.client
import json
import os
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from support import BINARY, new_database

TOKEN = "a-token-for-the-python-tests-0123456789"
ACME_TOKEN = "a-token-for-the-tenant-acme-0123456789"


@dataclass
class Site:
    database: str
    url: str = ""
    """The proxy's."""
    delivered: list[bytes] = field(default_factory=list)
    """The provider's own record."""
    proxied: list[bytes] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    """What the proxy does to the next replies, once sendproof has given them."""


def reply(request: BaseHTTPRequestHandler, status: int, body: bytes, **headers: str) -> None:
    request.send_response(status)
    for name, value in {"Content-Length": str(len(body)), **headers}.items():
        request.send_header(name, value)
    request.end_headers()
    request.wfile.write(body)


@contextmanager
def serve(handle: Callable[[BaseHTTPRequestHandler, bytes], None]) -> Iterator[str]:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            with suppress(ConnectionError):
                handle(self, self.rfile.read(int(self.headers.get("Content-Length", 0))))

        do_GET = do_PATCH = do_DELETE = do_POST

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def await_listener(port: int, process: subprocess.Popen) -> None:
    deadline = time.monotonic() + 30
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.02)
    raise AssertionError("sendproof did not start")


@contextmanager
def run_site(folder: Path, more_routes: str = "") -> Iterator[Site]:
    api_port = free_port()

    def provider(request: BaseHTTPRequestHandler, body: bytes) -> None:
        site.delivered.append(body)
        reply(request, 200, b'{"id": "receipt-1"}')

    def proxy(request: BaseHTTPRequestHandler, body: bytes) -> None:
        site.proxied.append(body)
        fault = site.faults.pop(0) if site.faults else None
        with closing(http.client.HTTPConnection("127.0.0.1", api_port)) as upstream:
            upstream.request(request.command, request.path, body, dict(request.headers))
            answer = upstream.getresponse()
            data = answer.read()
        match fault:
            case None:
                reply(request, answer.status, data)
            case "lose":
                request.connection.shutdown(socket.SHUT_RDWR)
            case "cut":
                reply(request, answer.status, data[:10], **{"Content-Length": str(len(data))})
            case "502":
                reply(request, 502, b"<h1>Bad Gateway</h1>")
            case "redirect":
                reply(request, 307, b"", Location=site.url + request.path)
            case "echo":
                reply(request, 403, json.dumps({"detail": request.headers["Authorization"]}).encode())
            case "trickle":
                for byte in b"HTTP/1.1 200 OK\r\nSlow: " + b"." * 200:
                    request.wfile.write(bytes([byte]))
                    time.sleep(0.05)

    with ExitStack() as stack:
        site = Site(stack.enter_context(new_database()))
        site.url = stack.enter_context(serve(proxy))
        (folder / "sendproof.toml").write_text(f"""
            metrics.listen = "127.0.0.1:{free_port()}"
            api.listen = "127.0.0.1:{api_port}"
            api.tokens = [
                {{ name = "tests", role = "host", token = "{TOKEN}" }},
                {{ name = "acme", role = "host", token = "{ACME_TOKEN}", tenant = "acme" }},
            ]
            routes.orders = {{ kind = "http", url = "{stack.enter_context(serve(provider))}" }}
            {more_routes}
        """)
        environment = {"DATABASE_URL": site.database, "PATH": os.environ["PATH"]}
        process = stack.enter_context(subprocess.Popen([BINARY, "run"], cwd=folder, env=environment))
        stack.callback(process.kill)
        await_listener(api_port, process)
        yield site
