"""Loads and stores that go by way of workgroup memory, or that are made an iteration early."""

import numpy as np
import pytest
from lowering.tile.kernels import blank, exact, on, same, whole

NVIDIA = on("sm_80", "sm_90a", "cuda")


@NVIDIA
@pytest.mark.parametrize("size", [(64, 64, 64), (50, 56, 40), (33, 37, 61)], ids=str)
def test_operands_that_are_computed_in_registers(run, size):
    m, n, k = size
    a, b, c = whole((m, k), "f16"), whole((k, n), "f16"), blank((m, n), "f16")
    tile = "tensor<64x64xf16>"
    body = f"""%left = tile.load %a[%c0, %c0] : !a to {tile}
      %right = tile.load %b[%c0, %c0] : !b to {tile}
      %twice = arith.addf %right, %right : {tile}
      %zero = arith.constant dense<0.0> : tensor<64x64xf32>
      %sum = tile.mma %left, %twice, %zero : {tile}, {tile} -> tensor<64x64xf32>
      %narrow = arith.truncf %sum : tensor<64x64xf32> to {tile}
      tile.store %narrow to %c[%c0, %c0] : {tile} to !c"""
    run(body, threads=64, a=a, b=b, c=c)
    same(c, 2 * exact(a) @ exact(b))
    ptx = run.emit("ptx")
    assert "ldmatrix.sync.aligned.m8n8.x4.trans" in ptx and "st.global.v4.b32" in ptx


@NVIDIA
def test_a_staged_load_keeps_what_it_read_before_a_store(run):
    a, c = whole((64, 64), "f16"), blank((64, 64))
    before, tile = exact(a), "tensor<64x64xf16>"
    body = f"""%old = tile.load %a[%c0, %c0] : !a to {tile}
      %ones = arith.constant dense<1.0> : {tile}
      tile.store %ones to %a[%c0, %c0] : {tile} to !a
      %new = tile.load %a[%c0, %c0] : !a to {tile}
      %zero = arith.constant dense<0.0> : tensor<64x64xf32>
      %sum = tile.mma %old, %new, %zero : {tile}, {tile} -> tensor<64x64xf32>
      tile.store %sum to %c[%c0, %c0] : tensor<64x64xf32> to !c"""
    run(body, threads=64, a=a, c=c)
    same(c, before @ np.ones((64, 64)))


def weighted_sum(trips, store=""):
    tile = "tensor<2048xf32>"
    return f"""%zero = arith.constant dense<0.0> : {tile}
      %all = scf.for %i = %c0 to %c{trips} step %c1 iter_args(%sum = %zero) -> {tile} {{
        %row = tile.load %x[%i, %c0] : !x to {tile}
        %weight = memref.load %w[%i] : !w
        %weights = tensor.splat %weight : {tile}
        %next = math.fma %row, %weights, %sum : {tile}
        {store}
        scf.yield %next : {tile}
      }} {{tile.stages = 3}}
      tile.store %all to %y[%c0] : {tile} to !y"""


@NVIDIA
@pytest.mark.parametrize("trips", [0, 1, 2, 7])
def test_a_staged_loop_starts_its_loads_early(run, trips):
    """The weights end with the loop, so the sanitizer would see a load past them."""
    x, w, y = whole((max(trips, 1), 2000)), whole(max(trips, 1)), blank(2000)
    run(weighted_sum(trips), x=x, w=w, y=y)
    same(y, exact(w[:trips]) @ exact(x[:trips]))
    assert trips < 2 or "cp.async.cg" in run.emit("ptx")


@NVIDIA
def test_a_load_of_what_the_loop_writes_stays_in_its_iteration(run):
    x, w, y = whole((6, 2048), low=0, high=1), whole(5), blank(2048)
    rows, total = exact(x), np.zeros(2048)
    for i in range(5):
        rows[i + 1] = total = total + rows[i] * w[i]
    store = """%below = arith.addi %i, %c1 : index
        tile.store %next to %x[%below, %c0] : tensor<2048xf32> to !x"""
    run(weighted_sum(5, store), x=x, w=w, y=y)
    same(y, total)


@NVIDIA
@pytest.mark.parametrize("stages", [2, 3, 4, 6])
@pytest.mark.parametrize("depth", [0, 64, 456])
def test_a_product_of_gathered_rows(run, stages, depth):
    """With wgmma, each MMA runs on into the next iteration."""
    a, b, c = whole((90, 456), "f16"), whole((456, 64), "f16"), blank((128, 64))
    rows = whole(128, "i32", 0, 89)
    left, right, tile = "shared<128x64xf16>", "shared<64x64xf16>", "tensor<128x64xf32>"
    body = f"""%zero = arith.constant dense<0.0> : {tile}
      %own = tile.load %rows[%c0] : !rows to tensor<128xi32>
      %sa = tile.alloc : {left}
      %sb = tile.alloc : {right}
      %end = memref.dim %limit, %c0 : !limit
      %all = scf.for %k = %c0 to %end step %c64 iter_args(%sum = %zero) -> {tile} {{
        tile.gather_copy %a[%own, %k] to %sa : !a[tensor<128xi32>, index] to {left}
        tile.copy %b[%k, %c0] to %sb : !b to {right}
        %next = tile.mma %sa, %sb, %sum : {left}, {right} -> {tile}
        scf.yield %next : {tile}
      }} {{tile.stages = {stages}}}
      tile.store %all to %c[%c0, %c0] : {tile} to !c"""
    run(body, threads=256, a=a, b=b, rows=rows, limit=blank(depth), c=c)
    same(c, exact(a)[rows, :depth] @ exact(b)[:depth])
    assert run.target != "sm_90a" or "wgmma.wait.group.sync.aligned 1" in run.emit("threads")


@NVIDIA
@pytest.mark.parametrize("left", ["", "transposed "])
@pytest.mark.parametrize("right", ["", "transposed "])
@pytest.mark.parametrize("depth", [32, 6])
def test_fma_products_load_vectors(run, left, right, depth):
    a = whole((depth, 64) if left else (64, depth))
    b, c = whole((96, depth) if right else (depth, 96)), blank((64, 96))
    first, second = (f"tensor<{'x'.join(map(str, x.shape))}xf32>" for x in (a, b))
    body = f"""%left = tile.load %a : !a to {first}
      %right = tile.load %b : !b to {second}
      %zero = arith.constant dense<0.0> : tensor<64x96xf32>
      %sum = tile.mma {left}%left, {right}%right, %zero : {first}, {second} -> tensor<64x96xf32>
      tile.store %sum to %c : tensor<64x96xf32> to !c"""
    run(body, static=True, a=a, b=b, c=c)
    same(c, exact(a.T if left else a) @ exact(b.T if right else b))
    assert depth == 6 or "ld.shared.b32" not in run.emit("ptx")
