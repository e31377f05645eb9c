"""Types the `sh` blocks of each page into one shell, and checks what they print.

    run_page.py PAGE...

A `text` block shows what the `sh` block before it prints. Its lines must be printed in that order, among any others.
`…` stands for any text, and runs of spaces count as one. A comment just above an `sh` block changes how it is run:

    <!-- check: repeat -->  It only looks, so it is typed again until it prints that.
    <!-- check: exact -->   It must print no other lines.
    <!-- check: skip -->    Another check runs it.

The shell starts in a copy of the files that the pages use, with free ports in place of the printed ones.
"""

import os
import re
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

PATIENCE_SECONDS = 60
PRINTED_PORTS = ["8099", "8464", "9099", "9464"]
USED_FOLDERS = ["scripts", "examples/tutorial", "charts/sendproof/files"]
BLOCK = re.compile(r"^(?:<!-- check: ([a-z ]+) -->\n)?```(\w+)\n(.*?)^```$", re.M | re.S)
# The binary under test is on PATH already. `./dev check-install` tries the real installation.
PRELUDE = """
set -o pipefail
trap 'failed=1' ERR
cargo() { [[ $* == 'install --locked --path .' ]]; }
"""


class Step(NamedTuple):
    place: str
    marks: list[str]
    commands: str
    expected: list[str]


def read_steps(page: str, text: str) -> list[Step]:
    steps: list[Step] = []
    for block in BLOCK.finditer(text):
        marks, language, body = block.groups("")
        if language == "sh":
            line = text.count("\n", 0, block.start()) + 1
            steps.append(Step(f"{page}:{line}", marks.split(), body, []))
        elif language == "text":
            steps[-1].expected.extend(plain_lines(body))
    return [step for step in steps if "skip" not in step.marks]


def plain_lines(text: str) -> list[str]:
    return [" ".join(line.split()) for line in text.splitlines() if line.strip()]


def mismatch(step: Step, output: str) -> str | None:
    printed = plain_lines(output)
    remaining = iter(printed)
    for expected in step.expected:
        pattern = re.compile(".*".join(map(re.escape, expected.split("…"))))
        if not any(pattern.fullmatch(line) for line in remaining):
            return f"it did not print: {expected}"
    if "exact" in step.marks and len(printed) != len(step.expected):
        return "it printed more than the page shows"
    return None


def free_ports() -> dict[str, str]:
    with ExitStack() as stack:
        held = {port: stack.enter_context(socket.create_server(("127.0.0.1", 0))) for port in PRINTED_PORTS}
        return {port: str(server.getsockname()[1]) for port, server in held.items()}


def with_ports(text: str, ports: dict[str, str]) -> str:
    return re.sub(rf"\b({'|'.join(ports)})\b", lambda port: ports[port[0]], text)


def copy_clone(clone: Path, ports: dict[str, str]) -> None:
    for folder in USED_FOLDERS:
        shutil.copytree(folder, clone / folder, ignore=shutil.ignore_patterns("__pycache__", "*.log"))
    shutil.copy("dev", clone)
    for file in (clone / "examples/tutorial").iterdir():
        file.write_text(with_ports(file.read_text(), ports))


@contextmanager
def open_shell(folder: Path) -> Iterator[subprocess.Popen[str]]:
    pipe = subprocess.PIPE
    with subprocess.Popen(["bash"], cwd=folder, stdin=pipe, stdout=pipe, text=True, start_new_session=True) as shell:
        try:
            yield shell
        finally:
            # A page that fails halfway leaves its background jobs running.
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)


def type_in(shell: subprocess.Popen[str], commands: str, scratch: Path) -> tuple[bool, str]:
    """Returns whether every command succeeded, and what they printed."""
    assert shell.stdin and shell.stdout
    folder = Path(tempfile.mkdtemp(dir=scratch))
    (folder / "in").write_text(PRELUDE + commands)
    shell.stdin.write(f"failed=0; source '{folder}/in' </dev/null >'{folder}/out' 2>&1; echo $failed\n")
    shell.stdin.flush()
    has_ended = bool(select.select([shell.stdout], [], [], PATIENCE_SECONDS)[0])
    return has_ended and shell.stdout.readline() == "0\n", (folder / "out").read_text()


def run_step(shell: subprocess.Popen[str], step: Step, scratch: Path) -> None:
    deadline = time.monotonic() + (PATIENCE_SECONDS if "repeat" in step.marks else 0)
    while True:
        succeeded, output = type_in(shell, step.commands, scratch)
        problem = mismatch(step, output) if succeeded else "a command failed, or did not end"
        if not problem:
            return
        if time.monotonic() >= deadline:
            sys.exit(f"{step.place}: {problem}\n\n{step.commands}\nIt printed:\n\n{output}")
        time.sleep(0.25)


def run_page(page: str) -> None:
    ports = free_ports()
    steps = read_steps(page, with_ports(Path(page).read_text(encoding="utf-8"), ports))
    if not any(step.expected for step in steps):
        sys.exit(f"{page} shows no output to check")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        copy_clone(scratch / "clone", ports)
        with open_shell(scratch / "clone") as shell:
            for step in steps:
                run_step(shell, step, scratch)
    print(f"{page}: its commands ran, and printed what the page shows")


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        run_page(argument)
