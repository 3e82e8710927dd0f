"""python -m heddle.triton: runs a script with Heddle as Triton's back end."""

import argparse
import os
import runpy
import sys
import traceback

from .._diagnostics import Error
from . import use


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m heddle.triton", description="Runs a script's Triton kernels through Heddle."
    )
    add = parser.add_argument
    add("--device", default="auto", help="auto, cpu, cuda[:N], hip[:N] or ssh://HOST")
    add("--target", help="the GPU that the CPU device plays, such as sm_80 or gfx942")
    add("--sanitize", action="store_true", help="find bad accesses, races and undefined values")
    add("--profile", action="store_true", help="count what each line does")
    add(
        "--capture", metavar="DIR", help="save each kernel's first launch, as a script for the REPL"
    )
    add("script")
    add("arguments", nargs=argparse.REMAINDER)
    return parser


def _report(error: Error, script: str) -> None:
    print(error, file=sys.stderr)
    frames = [
        frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == script
    ]
    if frames:
        print(f"{script}:{frames[-1].lineno}: note: launched from here", file=sys.stderr)


def main() -> int:
    parser = _parser()
    options = parser.parse_args()
    if not os.path.isfile(options.script):
        parser.error(f"there is no file {options.script}")
    script = os.path.abspath(options.script)
    sys.argv = [options.script, *options.arguments]
    sys.path[0] = os.path.dirname(script)
    try:
        use(
            options.device,
            options.target,
            sanitize=options.sanitize,
            profile=options.profile,
            capture=options.capture,
        )
        runpy.run_path(script, run_name="__main__")
    except Error as error:
        _report(error, script)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
