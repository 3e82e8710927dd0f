"""Drives the REPL: as a script, or through a pseudo-terminal as a person would."""

import os
import re
import time
from pathlib import Path

from harness import HEDDLE, heddle

INPUTS = Path(__file__).parent / "inputs"
KERNELS = INPUTS / "kernels.mlir"
PROMPT = "heddle> "


def script(text, *flags, device="cpu", **options):
    return heddle("--device", device, *flags, stdin=text, **options)


def lines(text, **options):
    return script(text, **options).stdout.splitlines()


def error_of(text, **options):
    return script(text, status=1, **options).stderr


def children(pid):
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            state, parent = stat.read_text().rpartition(")")[2].split()[:2]
        except OSError:
            continue
        if int(parent) == pid and state != "Z":
            found.append(int(stat.parent.name))
    return found


def wait_until_gone(pid):
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        try:
            status = Path(f"/proc/{pid}/status").read_text()
        except OSError:
            return
        if "zombie" in status and "Threads:\t1\n" in status:
            return
        time.sleep(0.02)
    raise AssertionError(f"process {pid} is still running")


class Terminal:
    def __init__(self, *flags, device="cpu", rows=200, cwd=None, **environment):
        import pexpect

        self.child = pexpect.spawn(
            str(HEDDLE),
            ["--device", device, *flags],
            env={**os.environ, "TERM": "xterm", "NO_COLOR": "1", "PAGER": "cat", **environment},
            encoding="utf-8",
            timeout=120,
            dimensions=(rows, 200),
            cwd=cwd,
        )
        self.child.delaybeforesend = None
        self.wait()

    def wait(self, prompt=PROMPT):
        """What is printed up to the next prompt, which by then is ready for keys."""
        self.child.expect(r"(?:^|\n)(?:\x1b\[[0-9;]*m)?" + re.escape(prompt.rstrip()))
        printed = self.child.before.replace("\r", "")
        assert self.child.waitnoecho()
        return printed

    def type(self, keys, prompt=PROMPT):
        """Presses the keys and Enter, and returns the answer without the echoed line."""
        self.child.send(keys + "\n")
        self.child.expect("\n")
        return self.wait(prompt)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.child.close(force=True)
