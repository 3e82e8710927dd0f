"""A worker's memory does not grow with the steps of a call, or with the number of calls."""

import os
import re
from pathlib import Path

import heddle
import numpy as np
import pytest
from repl.driving import children

STEPS, MIB = 60, 4
TYPE = f"!t = tensor<{MIB << 18}xf32>\n"
COUNTING = f"""%c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant {STEPS} : index"""


def step(result, operand):
    """Reads the operand backwards, so that it cannot be done in place, or fused."""
    return f"""{result}e = tensor.empty() : !t
      {result} = linalg.generic {{
          indexing_maps = [affine_map<(i) -> ({(MIB << 18) - 1} - i)>, affine_map<(i) -> (i)>,
                           affine_map<(i) -> (i)>], iterator_types = ["parallel"]}}
          ins({operand}, %x : !t, !t) outs({result}e : !t) {{
      ^bb0(%a: f32, %b: f32, %_: f32):
        %sum = arith.addf %a, %b : f32
        linalg.yield %sum : f32
      }} -> !t\n"""


BODIES = {
    "unrolled": "".join(step(f"%s{i + 1}", f"%s{i}" if i else "%x") for i in range(STEPS))
    + f"return %s{STEPS} : !t",
    "loop": f"""{COUNTING}
      %r = scf.for %i = %c0 to %n step %c1 iter_args(%s = %x) -> !t {{
        {step("%new", "%s")} scf.yield %new : !t
      }}
      return %r : !t""",
    "calls": f"""{COUNTING}
      %r = scf.for %i = %c0 to %n step %c1 iter_args(%s = %x) -> !t {{
        %new = func.call @step(%s, %x) : (!t, !t) -> !t
        scf.yield %new : !t
      }}
      return %r : !t""",
    "branches": f"""{COUNTING}
      cf.br ^again(%c0, %x : index, !t)
    ^again(%i: index, %s: !t):
      %new = func.call @step(%s, %x) : (!t, !t) -> !t
      %j = arith.addi %i, %c1 : index
      %more = arith.cmpi ult, %j, %n : index
      cf.cond_br %more, ^again(%j, %new : index, !t), ^done
    ^done:
      return %new : !t""",
}


def compile_watched(text, device="cpu"):
    """@f, and a function that tells by how many MiB the worker's peak has grown since then."""
    others = set(children(os.getpid()))
    function = heddle.Session(device).compile(text).f
    (worker,) = set(children(os.getpid())) - others

    def peak():
        return (
            int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{worker}/status").read_text())[1]) >> 10
        )

    start = peak()
    return function, lambda: peak() - start


@pytest.mark.parametrize(
    ("body", "place"),
    [("loop", "host"), ("calls", "host"), ("branches", "host"), ("unrolled", "host")]
    + [("loop", "device"), ("unrolled", "device")],
)
def test_steps_on_a_tensor(device, body, place):
    where = f'attributes {{heddle.run_on = "{place}"}}'
    f, growth = compile_watched(
        f"""{TYPE}
        func.func @step(%s: !t, %x: !t) -> !t {where} {{ {step("%new", "%s")} return %new : !t }}
        func.func @f(%x: !t) -> !t {where} {{ {BODIES[body]} }}""",
        device,
    )
    x = np.arange(MIB << 18, dtype=np.float32) % 7
    wanted = x
    for _ in range(STEPS):
        wanted = wanted[::-1] + x
    assert np.array_equal(f(x), wanted)
    assert device != "cpu" or growth() < STEPS * MIB / 2


def test_a_tensor_whose_memory_was_stored_is_kept():
    f, _ = compile_watched(
        f"""{TYPE}!m = memref<{MIB << 18}xf32>
        func.func @f(%x: !t) -> (f32, !t) attributes {{heddle.run_on = "host"}} {{
          {step("%first", "%x")}
          %m = bufferization.to_buffer %first read_only : !t to !m
          %box = memref.alloca() : memref<!m>
          memref.store %m, %box[] : memref<!m>
          {BODIES["loop"].rpartition("return")[0]}
          %again = memref.load %box[] : memref<!m>
          %v = memref.load %again[%c1] : !m
          return %v, %r : f32, !t
        }}"""
    )
    assert f(np.ones(MIB << 18, np.float32))[0] == 2


def test_calls_of_a_program_with_a_global_leave_only_what_it_points_to():
    f, growth = compile_watched(
        f"""!m = memref<{MIB << 18}xf32>
        memref.global "private" @last : memref<!m>
        func.func @f(%x: f32) {{
          %m = memref.alloc() : !m
          linalg.fill {{heddle.run_on = "host"}} ins(%x : f32) outs(%m : !m)
          %g = memref.get_global @last : memref<!m>
          memref.store %m, %g[] : memref<!m>
          return
        }}"""
    )
    for _ in range(STEPS):
        f(1.0)
    assert growth() < STEPS * MIB / 2
