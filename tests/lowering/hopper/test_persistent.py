"""How a specialised kernel's blocks are dealt to the SMs, and how short ones store."""

import numpy as np
import pytest
from lowering.tile.conftest import machine
from lowering.tile.kernels import blank, exact, same, whole

STAGE, TILE = "shared<64x64xf16>", "tensor<64x64xf32>"


@pytest.mark.parametrize("name", ["sm_90a", "cuda"])
@pytest.mark.parametrize(
    ("grid", "axis"),
    [
        ((1, 1, 1), "x"),
        ((5, 1, 1), "x"),
        ((4, 2, 1), "x"),
        ((7, 19, 1), "x"),
        ((3, 5, 19), "y"),
        ((11, 9, 4), "z"),
    ],
    ids=str,
)
def test_blocks_of_different_lengths_each_run_once(name, grid, axis):
    run = machine(name)
    longest = grid["xyz".index(axis)]
    a, c = whole((64, 64 * longest), "f16", -1, 1), np.zeros((*grid, 64, 64), np.float32)
    body = f"""%bz = gpu.block_id z
      %steps = arith.addi %b{axis}, %c1 : index
      %end = arith.muli %steps, %c64 : index
      %zero = arith.constant dense<0.0> : {TILE}
      %s = tile.alloc : {STAGE}
      %all = scf.for %k = %c0 to %end step %c64 iter_args(%sum = %zero) -> {TILE} {{
        tile.copy %a[%c0, %k] to %s : !a to {STAGE}
        %next = tile.mma %s, transposed %s, %sum : {STAGE}, {STAGE} -> {TILE}
        scf.yield %next : {TILE}
      }} {{tile.stages = 2}}
      tile.atomic_add %all to %c[%bx, %by, %bz, %c0, %c0] : {TILE} to !c"""
    run(body, grid=grid, a=a, c=c)
    assert "heddle.uneven" in run.emit("threads")
    for place in np.ndindex(grid):
        seen = exact(a[:, : 64 * (place["xyz".index(axis)] + 1)])
        same(c[place], seen @ seen.T)


@pytest.mark.parametrize("name", ["sm_90a", "cuda"])
@pytest.mark.parametrize("columns", [64, 192, 256])
def test_after_a_short_loop_the_whole_store_is_under_way(name, columns):
    run, blocks = machine(name), 140
    a, b = whole((64 * blocks, 128), "f16"), whole((columns, 128), "f16")
    c = blank((64 * blocks, columns), "f16")
    right, tile = f"shared<{columns}x64xf16>", f"tensor<64x{columns}xf32>"
    body = f"""%zero = arith.constant dense<0.0> : {tile}
      %row = arith.muli %bx, %c64 : index
      %sa = tile.alloc : {STAGE}
      %sb = tile.alloc : {right}
      %all = scf.for %k = %c0 to %c128 step %c64 iter_args(%sum = %zero) -> {tile} {{
        tile.copy %a[%row, %k] to %sa : !a to {STAGE}
        tile.copy %b[%c0, %k] to %sb : !b to {right}
        %next = tile.mma %sa, transposed %sb, %sum : {STAGE}, {right} -> {tile}
        scf.yield %next : {tile}
      }} {{tile.stages = 4}}
      %narrow = arith.truncf %all : {tile} to tensor<64x{columns}xf16>
      tile.store %narrow to %c[%row, %c0] : tensor<64x{columns}xf16> to !c"""
    run(body, grid=blocks, a=a, b=b, c=c)
    same(c, (exact(a) @ exact(b).T).astype(np.float16))
    assert columns != 192 or "wait_group.read 2" in run.emit("ptx").replace("\t", "")
