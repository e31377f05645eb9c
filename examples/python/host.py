"""A host in Python: writes an order and its intent in one transaction, then reads the outcome.

DATABASE_URL=postgres://app@localhost/app python host.py order-42
"""

import json
import os
import sys
import time
from uuid import UUID

import psycopg

UNDER_WAY = {"pending", "queued", "attempted"}


def place_order(connection: psycopg.Connection, order: str) -> UUID:
    """Safe to repeat: the key names the event, so a second call finds the first one's intent."""
    with connection.transaction():
        connection.execute("insert into orders (id) values (%s) on conflict do nothing", [order])
        [stored] = connection.execute(
            "select id from sendproof.send('orders', %s::text, key => %s)",
            [json.dumps({"order": order}), f"placed-{order}"],
        )
    intent: UUID = stored[0]
    return intent


def outcome(connection: psycopg.Connection, intent: UUID) -> str:
    """Waits a minute at most. Whatever the state is then, sending again is not the host's job."""
    state: str
    for _ in range(300):
        [(state,)] = connection.execute("select state from sendproof.intents where id = %s", [intent])
        if state not in UNDER_WAY:
            break
        time.sleep(0.2)
    return state


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit("usage: host.py ORDER")
    # Without autocommit, an earlier statement would make transaction() a savepoint, which commits nothing.
    with psycopg.connect(os.environ["DATABASE_URL"], autocommit=True) as connection:
        intent = place_order(connection, sys.argv[1])
        print(intent, outcome(connection, intent))


if __name__ == "__main__":
    main()
