"""Staged copies of rows whose alignment is known only at the launch."""

import pytest
from lowering.tile.kernels import blank, exact, on, same, whole


@on("sm_80", "sm_90a", "cuda")
@pytest.mark.parametrize(("element", "total"), [("f16", "f32"), ("i8", "i32")])
@pytest.mark.parametrize("depth", [144, 148, 146, 145])
def test_each_width_of_copy(run, element, total, depth):
    a, c = whole((60, depth), element), blank((60, 60), total)
    stage, tile = f"shared<64x64x{element}>", f"tensor<64x64x{total}>"
    body = f"""%zero = arith.constant dense<{"0.0" if total == "f32" else 0}> : {tile}
      %s = tile.alloc : {stage}
      %all = scf.for %k = %c0 to %c192 step %c64 iter_args(%sum = %zero) -> {tile} {{
        tile.copy %a[%c0, %k] to %s : !a to {stage}
        %next = tile.mma %s, transposed %s, %sum : {stage}, {stage} -> {tile}
        scf.yield %next : {tile}
      }} {{tile.stages = 2}}
      tile.store %all to %c[%c0, %c0] : {tile} to !c"""
    run(body, a=a, c=c)
    same(c, exact(a) @ exact(a).T)
    assert all(f"], {width}" in run.emit("ptx") for width in (16, 4))
    if run.target == "sm_90a":
        in_flight = (
            run.emit("threads")
            .partition("ptx.wgmma")[2]
            .partition("wgmma.wait.group.sync.aligned 0")[0]
        )
        assert "device_async_copy" in in_flight
