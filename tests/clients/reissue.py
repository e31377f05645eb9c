"""Calls `sendproof mcp` with the official client, and kills the server before it issues each call again.

Usage: reissue.py SENDPROOF PLAN, where PLAN is a JSON list of {route, turns, message}.
Prints a line of JSON for each turn, which tests/integration/clients.rs judges.
"""

import asyncio
import json
import os
import signal
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters, stdio_client

# The client keeps its child to itself, so a shell notes the process id and then becomes the server.
NOTE_PID = 'echo $$ >server.pid && exec "$@"'


async def turn(program: str, route: str, message: dict[str, str | None]) -> None:
    server = StdioServerParameters(command="sh", args=["-c", NOTE_PID, "sh", program, "mcp", "--route", route])
    async with Client(stdio_client(server), read_timeout_seconds=60) as client:
        tools = sorted(tool.name for tool in (await client.list_tools()).tools)
        stored = (await client.call_tool("send_message", message)).structured_content
        status = (await client.call_tool("message_status", {"id": stored["id"]})).structured_content
        os.kill(int(Path("server.pid").read_text()), signal.SIGKILL)
    print(json.dumps({"tools": tools, "stored": stored, "status": status}))


def main() -> None:
    program, plan = sys.argv[1:]
    for step in json.loads(plan):
        for _ in range(step["turns"]):
            asyncio.run(turn(program, step["route"], step["message"]))


if __name__ == "__main__":
    main()
