"""Kernels that others wrote, and the oldest Triton that is supported."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from harness import ROOT

HERE = Path(__file__).parent
pytestmark = pytest.mark.triton


def run(*arguments, before=()):
    path = os.pathsep.join(
        map(str, [*before, os.environ["PYTHONPATH"], ROOT / "capi/bindings/python"])
    )
    done = subprocess.run(
        [sys.executable, *arguments],
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-5000:] + done.stderr[-5000:]
    return done.stdout


@pytest.mark.parametrize("flags", [[], ["--sanitize"]], ids=["plain", "sanitized"])
def test_liger_fla_and_inductor(flags):
    summary = run(
        HERE / "libraries.py", "--references", ROOT / "build/triton-references", *flags
    ).splitlines()[-1]
    assert int(summary.split()[0]) >= 100, summary


def test_triton_3_6():
    run("-m", "pytest", "-q", HERE, before=[ROOT / "build/triton-3.6"])
