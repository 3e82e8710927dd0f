"""What the debugger shows of generated kernels is what NumPy computes."""

import os
import re
import warnings

import heddle
import numpy as np
import pytest
from generators.runner import compare
from generators.tile_dataflow import Dataflow
from harness import EXAMPLES
from ml_dtypes import bfloat16

TARGETS = ["sm_90a", "sm_80", "gfx942", "sm_100a", "gfx950"]


@pytest.mark.parametrize("seed", range(int(os.environ.get("HEDDLE_DEBUGGED_PROGRAMS", 18))))
def test_tiles_at_a_breakpoint(seed):
    writer = Dataflow(seed)
    program = writer.program()
    target = program.target or TARGETS[seed % len(TARGETS)]
    lines = program.text.splitlines()
    last = max(
        n
        for n, line in enumerate(lines, 1)
        if re.search(r"(tile|memref)\.(store|atomic_add) ", line)
    )
    with warnings.catch_warnings(action="ignore", category=heddle.DiagnosticWarning):
        run = heddle.compile(program.text, device="cpu", target=target).f.debug(*program.arguments)
    for item in {0, writer.items - 1}:
        run.clear()
        assert run.reverse().reason == "entry"
        run.break_at(last, f"%item == {item}")
        stop = run.resume()
        assert (stop.reason, stop.line) == ("breakpoint", last)
        for tile in writer.tiles:
            shown = run[tile.name]
            if stop.types[tile.name].endswith("in each thread"):
                shown = shown[stop.thread]
            compare(tile.name, shown, tile.values[item], program.tolerance)


@pytest.mark.parametrize("target", TARGETS)
def test_every_iteration_of_a_pipelined_product_either_way(target):
    numbers = np.random.default_rng(0)
    a, b = (numbers.integers(-3, 4, shape).astype(bfloat16) for shape in [(130, 200), (200, 264)])
    c = np.zeros((130, 264), bfloat16)
    run = heddle.load(EXAMPLES / "matmul.mlir", device="cpu", target=target).matmul.debug(a, b, c)
    run.break_at(30, "block == (1, 0)")
    left, right = np.zeros((128, 256), np.float32), np.zeros((256, 256), np.float32)
    left[:2, :200], right[:200] = a[128:], b[:, :256]
    for move, k in [
        (run.resume, 0),
        (run.resume, 64),
        (run.resume, 128),
        (run.resume, 192),
        (run.reverse, 128),
        (run.reverse, 64),
    ]:
        assert move().block == (1, 0, 0)
        assert run["k"] == k
        np.testing.assert_array_equal(run["sa"].astype(np.float32), left[:, k : k + 64])
        np.testing.assert_array_equal(run["sb"].astype(np.float32), right[k : k + 64])
        np.testing.assert_array_equal(run["sum"], left[:, :k] @ right[:k])
    assert run.layout("sum").shape == (128, 256)
    assert not c.any()


def test_linalg_stops_in_its_body():
    text = """#each = affine_map<(i) -> (i)>
    func.func @f(%x: memref<300xf32>, %y: memref<300xf32>) {
      linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
          ins(%x : memref<300xf32>) outs(%y : memref<300xf32>) attrs = {heddle.run_on = "device"} {
      ^bb0(%in: f32, %out: f32):
        %square = arith.mulf %in, %in : f32
        %less = arith.subf %square, %in : f32
        linalg.yield %less : f32
      }
      return
    }"""
    x, y = np.arange(300, dtype=np.float32), np.zeros(300, np.float32)
    run = heddle.compile(text, device="cpu").f.debug(x, y)
    run.break_at(7)
    assert run.resume().line == 7
    np.testing.assert_array_equal(run["square"].ravel()[:100], x[:100] ** 2)
    run.clear()
    run.resume()
    made = {link.site.line: link.value for link in reversed(run.origin(y, 299))}
    assert (made[7], made[6]) == (str(299 * 298), str(299 * 299))


def test_buffers_that_have_to_share_memory():
    q, k, v, out = (
        np.random.default_rng(n).random((1, 128, 128)).astype(bfloat16) for n in range(4)
    )
    with warnings.catch_warnings(action="ignore", category=heddle.DiagnosticWarning):
        module = heddle.load(EXAMPLES / "attention.mlir", device="cpu", target="gfx942")
        run = module.attention.debug(q, k, v, out, False)
    run.break_at(72)
    assert run.resume().line == 72
    np.testing.assert_array_equal(run["sv"], v[0])
    assert run.origin("%sv", 3, 4)[0].site.line == 41
