"""The sanitizer, the profile and captures, from a Triton user's side."""

import os
import subprocess
import sys
import textwrap

import heddle
import numpy as np
import pytest
import triton
import triton.language as tl
from harness import HEDDLE, ROOT


def finding(kernel, grid, *arguments):
    with pytest.raises(heddle.Error) as caught:
        kernel[grid](*arguments)
    first = caught.value.diagnostics[0]
    assert first.range.file == __file__
    return first


@triton.jit
def copy_rows(x, out, rows, stride, GATHERS: tl.constexpr):
    i, j = tl.arange(0, 8)[:, None], tl.arange(0, 16)[None, :]
    at = (i * i if GATHERS else i) * stride + j
    tl.store(out + i * 16 + j, tl.load(x + at, i <= rows, 0.0))


@pytest.mark.parametrize("gathers", [False, True])
def test_an_access_outside_its_tensor(sanitized, gathers):
    view, out = np.zeros((99, 16), np.float32)[:4], np.zeros(128, np.float32)
    found = finding(copy_rows, (1,), view, out, 4, 16, gathers)
    assert found.code == "out-of-bounds" and "of 'x', but it has 64 elements" in found.message
    assert "tl.load(x + at" in found.excerpt


@triton.jit
def total_of(x, total):
    tl.store(total, tl.load(total) + tl.sum(tl.load(x + tl.program_id(0) * 32 + tl.arange(0, 32))))


def test_a_race_between_programs(sanitized):
    found = finding(total_of, (2,), np.ones(64, np.float32), np.zeros(1, np.float32))
    assert found.code == "race" and "'total'" in found.message


@triton.jit
def mean_of(x, out, n, CLEANS: tl.constexpr):
    i = tl.arange(0, 64)
    values = tl.sigmoid(tl.load(x + i, i < n))
    tl.store(out, tl.sum(tl.where(i < n, values, 0) if CLEANS else values) / n)


def test_a_masked_value_is_a_finding_only_if_it_reaches_a_result(sanitized):
    x, out = np.zeros(50, np.float32), np.zeros(1, np.float32)
    mean_of[(1,)](x, out, 50, True)
    assert out == 0.5
    found = finding(mean_of, (1,), x, out, 50, False)
    assert found.code == "uninitialized" and "no 'other'" in found.message
    assert "tl.load" in found.excerpt and found.notes[0].range.line == found.range.line + 1


@triton.jit
def far_rows(x, out, stride, back, rows, WIDE: tl.constexpr):
    i = tl.arange(0, 8)
    offsets = i.to(tl.int64) * stride if WIDE else i * stride
    tl.store(out + i, tl.load(x + offsets - i.to(tl.int64) * back, i < rows, 0.0))


def test_an_offset_that_overflows(sanitized):
    x, out = np.arange(8, dtype=np.float32), np.zeros(8, np.float32)
    far_rows[(1,)](x, out, 2**30 + 1, 2**30, 8, True)
    assert (out == x).all()
    far_rows[(1,)](x, out, 2**30 + 1, 2**30, 2, False)
    found = finding(far_rows, (1,), x, out, 2**30 + 1, 2**30, 3, False)
    assert found.code == "overflow" and "means element 2," in found.message


SCRIPT = """
    import sys
    import ml_dtypes, numpy as np, triton, triton.language as tl

    @triton.jit
    def scale(x, out, factor, n):
        i = tl.program_id(0) * 128 + tl.arange(0, 128)
        values = tl.load(x + 2 * i, i < n, 0.0)
        tl.store(out + i, values * factor, i <= n - SLACK)

    SLACK = tl.constexpr(int(sys.argv[1]))
    x, out = np.arange(400).astype(ml_dtypes.bfloat16), np.zeros(200, np.float32)
    scale[(2,)](x, out, 0.5, 200)
    print(out[3])
"""


def run(folder, *words):
    (folder / "my script.py").write_text(textwrap.dedent(SCRIPT))
    path = os.pathsep.join([str(ROOT / "capi/bindings/python"), *sys.path])
    command = [
        sys.executable,
        "-m",
        "heddle.triton",
        "--device",
        "cpu",
        *words[:-1],
        "my script.py",
        words[-1],
    ]
    return subprocess.run(
        command, cwd=folder, env={**os.environ, "PYTHONPATH": path}, capture_output=True, text=True
    )


def test_a_script_is_profiled_by_line(tmp_path):
    done = run(tmp_path, "--profile", "--target", "gfx942", "1")
    assert (done.returncode, done.stdout) == (0, "3.0\n")
    (store,) = [
        line.split("|")[0].split() for line in done.stderr.splitlines() if "tl.store" in line
    ]
    assert "scale as gfx942: 1 launch" in done.stderr and "800" in store and store[-1] == "9"


def test_a_script_with_a_finding_fails_and_is_captured(tmp_path):
    done = run(tmp_path, "--sanitize", "--capture", "saved", "0")
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert (
        "my script.py:9:" in done.stderr
        and "my script.py:13: note: launched from here" in done.stderr
    )
    script = (
        (tmp_path / "saved/001-scale/launch.hd")
        .read_text()
        .replace("scale<<<", ":sanitize scale<<<")
    )
    again = subprocess.run(
        [HEDDLE], input=script, cwd=tmp_path / "saved/001-scale", capture_output=True, text=True
    )
    assert "my script.py:9:" in again.stderr and "[out-of-bounds]" in again.stderr


def test_a_capture_replays_elsewhere_and_checks_itself(tmp_path):
    assert run(tmp_path, "--capture", "saved", "1").returncode == 0
    script = (tmp_path / "saved/001-scale").rename(tmp_path / "moved") / "launch.hd"
    assert ":compare out" in script.read_text()
    subprocess.run([HEDDLE, "--target", "sm_80", script], check=True)


def test_importing_heddle_leaves_triton_alone():
    code = (
        "import heddle.triton, triton.backends as b; assert sorted(b.backends) == ['amd', 'nvidia']"
    )
    path = os.pathsep.join([str(ROOT / "capi/bindings/python"), *sys.path])
    subprocess.run([sys.executable, "-c", code], env={**os.environ, "PYTHONPATH": path}, check=True)
