"""Verifies webhooks, and prints each event once.

Usage: WEBHOOK_SECRET=whsec_... python3 receiver.py [PORT]
"""

import os
import sqlite3
import sys
from contextlib import closing
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from standardwebhooks import Webhook, WebhookVerificationError

WEBHOOK = Webhook(os.environ["WEBHOOK_SECRET"])
LARGEST_BODY = 1024 * 1024


def store(webhook_id: str, body: bytes) -> bool:
    """Commits the event, and says whether it is new. The primary key is what drops a repeat."""
    with closing(sqlite3.connect("received.db")) as database, database:
        database.execute("create table if not exists events (id text primary key, body blob not null)")
        return database.execute("insert or ignore into events values (?, ?)", (webhook_id, body)).rowcount == 1


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.send_response(self.receive())
        self.send_header("Content-Length", "0")
        self.end_headers()

    def receive(self) -> HTTPStatus:
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal():
            return HTTPStatus.LENGTH_REQUIRED
        if int(length) > LARGEST_BODY:
            return HTTPStatus.REQUEST_ENTITY_TOO_LARGE
        body = self.rfile.read(int(length))
        try:
            WEBHOOK.verify(body, dict(self.headers), json_parse=False)
        except WebhookVerificationError:
            return HTTPStatus.UNAUTHORIZED
        webhook_id = self.headers["webhook-id"]
        if store(webhook_id, body):
            print("verified", webhook_id, body.decode(errors="replace"), flush=True)
        # A repeat is accepted too, which is what settles the sender's doubt.
        return HTTPStatus.OK


if __name__ == "__main__":
    port = int(sys.argv[1]) if len(sys.argv) > 1 else 8080
    ThreadingHTTPServer(("127.0.0.1", port), Receiver).serve_forever()
