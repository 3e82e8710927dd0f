"""What --profile counts, against figures worked out from the targets' rules."""

import json

import pytest
from devices.cpu.small_kernel import Kernel


def profile(kernel):
    printed = kernel.start("--profile", "--format", "json").stdout
    (result,) = json.loads(printed[printed.index("{") :])["profile"]
    lines = {line["line"]: line for line in result["lines"]}
    return result, lambda mark: lines[kernel.line_of(mark)]


@pytest.mark.parametrize(
    ("stride", "passes", "sectors"), [(1, 1, 4), (2, 2, 8), (32, 32, 32), (33, 1, 32)]
)
def test_strided_accesses(stride, passes, sectors):
    body = f"""
      %at = arith.muli %t, %c{stride} : index
      %v = memref.load %in[%at] : !g // global
      memref.store %v, %s[%at] : !s // shared"""
    _, at = profile(Kernel(body, grid=3, size=2112, shared=2112))
    subgroups = 6
    assert at("global")["sectors_fetched"] == subgroups * sectors
    assert at("global")["sectors_needed"] == subgroups * 4
    assert at("global")["global_bytes"] == at("shared")["shared_bytes"] == subgroups * 128
    assert at("shared")["bank_passes"] == subgroups * passes
    assert at("shared")["bank_conflicts"] == subgroups * (passes - 1)


def test_divergence_and_operations():
    body = """
      %one = arith.constant 1.0 : f32
      %trips = arith.remui %t, %c4 : index
      %sum = scf.for %k = %c0 to %trips step %c1 iter_args(%before = %one) -> f32 {
        %next = math.fma %before, %before, %one : f32 // loop
        scf.yield %next : f32
      }
      %r = arith.fptosi %sum : f32 to i32
      memref.store %r, %out[%t] : !g // after"""
    kernel, at = profile(Kernel(body, block=32))
    assert (at("loop")["instructions"], at("loop")["active_lanes"]) == (3, 24 + 16 + 8)
    assert at("loop")["operations"] == 2 * 48
    assert (at("after")["instructions"], at("after")["active_lanes"]) == (1, 32)
    assert kernel["arithmetic_intensity"] == pytest.approx(96 / 128)
    # A multiprocessor holds 32 blocks and 64 warps.
    assert (kernel["occupancy"], kernel["occupancy_limit"]) == (0.5, "blocks")
