"""Runs the built programs. HEDDLE_PREFIX points the tests at an install, such as the bundle."""

import functools
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
EXAMPLES = ROOT / "examples"
PREFIX = Path(os.environ.get("HEDDLE_PREFIX", ROOT / "build"))
HEDDLE = PREFIX / "bin/heddle"


def heddle(*arguments, stdin="", status=0, timeout=300, **options):
    """Runs `heddle` and checks its exit status, unless that is None."""
    done = subprocess.run(
        [HEDDLE, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        text=True,
        timeout=timeout,
        **options,
    )
    assert status in (None, done.returncode), f"exit {done.returncode}\n{done.stderr}{done.stdout}"
    return done


@functools.cache
def has_device(name):
    empty = "func.func @main() { return }"
    return heddle("run", "-", "--device", name, stdin=empty, status=None).returncode == 0
