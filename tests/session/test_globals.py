"""Mutable globals keep their values for as long as a user would expect."""

import os
import signal

import heddle
import numpy as np
import pytest
from repl.driving import children, lines, wait_until_gone

STEP = """
  %g = memref.get_global @n : memref<i32>
  %x = memref.load %g[] : memref<i32>
  %one = arith.constant 1 : i32
  %y = arith.addi %x, %one : i32
  memref.store %y, %g[] : memref<i32>
"""
GLOBAL = 'memref.global "private" @n : memref<i32> = dense<10>\n'
ONE_THREAD = """%c1 = arith.constant 1 : index
  gpu.launch blocks(%i, %j, %k) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %u, %v) in (%sx = %c1, %sy = %c1, %sz = %c1)"""


def returning(work):
    return f"""func.func @next() -> i32 {{
      %out = memref.alloc() : memref<i32>
      {work}
      %r = memref.load %out[] : memref<i32>
      return %r : i32
    }}\n"""


# In each, @next counts from 11.
COUNTERS = {
    "host": GLOBAL + f"func.func @next() -> i32 {{ {STEP} return %y : i32 }}\n",
    "llvm": """llvm.mlir.global internal @n(10 : i32) : i32
      func.func @next() -> i32 {
        %g = llvm.mlir.addressof @n : !llvm.ptr
        %x = llvm.load %g : !llvm.ptr -> i32
        %one = arith.constant 1 : i32
        %y = arith.addi %x, %one : i32
        llvm.store %y, %g : i32, !llvm.ptr
        return %y : i32
      }\n""",
    "launch": GLOBAL
    + returning(f"{ONE_THREAD} {{ {STEP} memref.store %y, %out[] : memref<i32> gpu.terminator }}"),
    "module": f"""module attributes {{gpu.container_module}} {{
      gpu.module @m {{
        {GLOBAL}
        func.func @step() -> i32 {{ {STEP} return %y : i32 }}
        gpu.func @count(%out: memref<i32>) kernel {{
          %y = func.call @step() : () -> i32
          memref.store %y, %out[] : memref<i32>
          gpu.return
        }}
      }}"""
    + returning("""%c1 = arith.constant 1 : index
      gpu.launch_func @m::@count blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
        args(%out : memref<i32>)""")
    + "}\n",
}
UNRELATED = "func.func @unrelated() { return }\n"


def kill_workers(others):
    for worker in set(children(os.getpid())) - others:
        os.kill(worker, signal.SIGKILL)
        wait_until_gone(worker)


@pytest.mark.parametrize("kind", COUNTERS)
def test_a_value_outlasts_all_but_its_redefinition(device, kind):
    others = set(children(os.getpid()))
    session = heddle.Session(device)
    module, twin = (session.compile(COUNTERS[kind]) for _ in range(2))
    assert [module.next(), module.next(), twin.next()] == [11, 12, 11]
    assert module.define(UNRELATED).next() == 13
    assert module.run_passes("canonicalize,gpu-kernel-outlining").next() == 14
    assert module.lower("threads").next() == 15
    assert module.function("next", sanitize=True)() == 16
    module.next.time(repeats=3)
    kill_workers(others)
    assert module.next() == 18
    session.select("cpu", "gfx942")
    assert module.next() == 19
    assert [module.define(COUNTERS[kind]).next(), module.next(), twin.next()] == [11, 20, 12]


def test_other_compiles_do_not_evict_it():
    module = heddle.compile(COUNTERS["host"], device="cpu")
    module.next()
    for number in range(17):
        heddle.compile(f"func.func @f{number}() {{ return }}", device="cpu")[f"f{number}"]()
    assert module.next() == 12


def test_launches_and_host_code_share_it(device):
    module, out = heddle.compile(COUNTERS["module"], device=device), np.zeros((), np.int32)
    module.count[1, 1](out)
    assert (out, module.next()) == (11, 12)

    both = heddle.compile(COUNTERS["launch"], device=device).define(
        f"func.func @on_host() -> i32 {{ {STEP} return %y : i32 }}"
    )
    assert [both.next(), both.on_host(), both.next()] == [11, 12, 13]


def test_a_call_on_your_own_gpu_memory_shares_it(gpu):
    torch = pytest.importorskip("torch")
    module = heddle.compile(COUNTERS["module"], device=gpu)
    out = torch.zeros((), dtype=torch.int32, device=gpu)
    for expected in 11, 13:
        module.count[1, 1](out)
        assert (out.item(), module.next()) == (expected, expected + 1)


def test_in_the_repl():
    text = f"""{COUNTERS["host"]}next()
{UNRELATED}next()
:undo
next()
:pass canonicalize
:bisect next()
next()
{GLOBAL}next()
:undo
next()
"""
    printed = lines(text)
    assert [line for line in printed if line.isdigit()] == ["11", "12", "13", "14", "11", "15"]
    assert any("the result stays the same" in line for line in printed)


POINTER = """
memref.global "private" @kept : memref<memref<2xi32>>
func.func @keep(%x: i32) {
  %m = memref.alloc() : memref<2xi32>
  affine.store %x, %m[1] : memref<2xi32>
  %g = memref.get_global @kept : memref<memref<2xi32>>
  memref.store %m, %g[] : memref<memref<2xi32>>
  return
}
func.func @take() -> i32 {
  %g = memref.get_global @kept : memref<memref<2xi32>>
  %m = memref.load %g[] : memref<memref<2xi32>>
  %x = affine.load %m[1] : memref<2xi32>
  memref.dealloc %m : memref<2xi32>
  return %x : i32
}"""


def test_what_a_global_points_to_is_kept_and_its_loss_is_reported():
    others = set(children(os.getpid()))
    module = heddle.Session("cpu").compile(POINTER)
    module.keep(7)
    assert module.define(UNRELATED).take() == 7
    kill_workers(others)
    with pytest.warns(heddle.DiagnosticWarning, match="@kept starts again from its initial value"):
        module.keep(8)
    assert module.take() == 8
