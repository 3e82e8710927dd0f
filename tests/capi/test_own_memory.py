"""Calls that run in the caller's process, on memory that it says is a GPU's."""

import os
import subprocess
import sys

import heddle
import pytest
from benchmarks.gpu import variations
from harness import ROOT

STAND_IN = ROOT / "build/tests/hip"
CLIENT = """
import ctypes as c
from benchmarks.gpu.variations import vector_add
from capi.c_library import Session, attempt, call_of, vector

SPEAKER = '''func.func @speak(%x: memref<?xf32>) {
  %c1 = arith.constant 1 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%nx = %c1, %ny = %c1, %nz = %c1) {
    gpu.printf "got %d", %tx : index
    gpu.terminator
  }
  return
}'''
HIP_MEMORY = 10
memory = (c.c_float * 1024)()
with Session("hip") as session:
    add = session.function(vector_add(2), "add")
    for count in 1024, 512:
        array = session.borrow(vector(c.addressof(memory), count, HIP_MEMORY))
        attempt("function_call", add, c.byref(call_of(array, array, array, stream=77)), None)
    speaker = session.function(SPEAKER, "speak")
    attempt("function_call", speaker, c.byref(call_of(array, stream=77)), None)
"""


def test_host_code_from_the_worker_launches_on_the_callers_stream():
    if not STAND_IN.exists():
        pytest.skip("the stand-in for HIP is not built")
    environment = os.environ | {"LD_LIBRARY_PATH": str(STAND_IN), "PYTHONPATH": str(ROOT / "tests")}
    done = subprocess.run(
        [sys.executable, "-c", CLIENT], env=environment, capture_output=True, text=True, timeout=60
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout == "got 42"
    assert [line for line in done.stderr.splitlines() if "LaunchKernel" in line][:2] == [
        f"hipModuleLaunchKernel grid={blocks},1,1 block=256,1,1 shared=0 stream=77"
        for blocks in (4, 2)
    ]


def test_each_call_takes_the_kernel_and_the_maps_that_suit_its_arrays(gpu):
    torch = pytest.importorskip("torch")
    matmul = heddle.default_session(gpu).compile(variations.matmul()).function("matmul")
    for m, n, k in (200, 264, 72), (130, 67, 77), (200, 264, 72), (64, 520, 136):
        a, b = (torch.randint(-4, 5, size, device=gpu).bfloat16() for size in [(m, k), (k, n)])
        c = torch.zeros(m, n, device=gpu, dtype=torch.bfloat16)
        matmul(a, b, c)
        assert torch.equal(c, (a.float() @ b.float()).bfloat16())
