"""A stand-in provider for the tutorial, on loopback. It keeps a ledger, and can lose a request or a reply.

POST /orders        accepts every request, a repeat too
POST /v1/refunds    like Stripe, answers a known Idempotency-Key with its first answer
POST /lose/request  hangs up on the next request, before accepting it
POST /lose/reply    hangs up on the next request, after accepting it
GET  /ledger        lists what was accepted: receipt, sendproof's id, body
"""

import json
from base64 import b64encode
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import NamedTuple
from urllib.parse import unquote

ADDRESS = ("127.0.0.1", 8099)
STRIPE_LOGIN = "Basic " + b64encode(b"sk_test_tutorial:").decode()


class Entry(NamedTuple):
    receipt: str
    intent_id: str
    body: str


ledger: list[Entry] = []
losses: list[str] = []


def accept(intent_id: str, body: str) -> Entry:
    ledger.append(Entry(f"re_{len(ledger) + 1}", intent_id, body))
    return ledger[-1]


def accept_once(intent_id: str, body: str) -> Entry:
    for entry in ledger:
        if entry.intent_id == intent_id:
            return entry
    return accept(intent_id, body)


class Provider(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        if self.path == "/ledger":
            self.answer(200, "".join("  ".join(entry) + "\n" for entry in ledger))
        else:
            self.answer(404, "No such path.\n")

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode(errors="replace")
        if self.path in ("/lose/request", "/lose/reply"):
            losses.append(self.path.removeprefix("/lose/"))
            self.answer(200, f"The next {losses[-1]} will be lost.\n")
        elif self.path not in ("/orders", "/v1/refunds"):
            self.answer(404, "No such path.\n")
        elif self.path == "/v1/refunds" and self.headers["Authorization"] != STRIPE_LOGIN:
            self.answer(401, "Wrong key.\n")
        else:
            self.refund(body)

    def refund(self, body: str) -> None:
        # Returning without an answer closes the connection.
        loss = losses.pop(0) if losses else None
        if loss == "request":
            return
        intent_id = self.headers.get("Idempotency-Key", "-")
        entry = accept(intent_id, body) if self.path == "/orders" else accept_once(intent_id, unquote(body))
        if loss != "reply":
            self.answer(200, json.dumps({"id": entry.receipt}))

    def answer(self, status: int, text: str) -> None:
        self.send_response(status)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, format: str, *args: object) -> None:
        """Keeps the reader's terminal quiet."""


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        HTTPServer(ADDRESS, Provider).serve_forever()
