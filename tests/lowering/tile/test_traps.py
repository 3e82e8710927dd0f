"""Programs that other tile compilers have refused or miscompiled."""

import numpy as np
import pytest
from lowering.tile.kernels import blank, counting, exact, on, same, whole

pytestmark = on("sm_80", "sm_90a", "gfx942", "gfx1201", "cuda", "cuda-sm_80")

STAGE, HALF, FULL = "shared<64x64xf16>", "tensor<64x64xf16>", "tensor<64x64xf32>"
ZERO = f"%zero = arith.constant dense<0.0> : {FULL}"


def staged(*names):
    return "".join(
        f"""
      %s{name} = tile.alloc : {STAGE}
      tile.copy %{name}[%c0, %c0] to %s{name} : !{name} to {STAGE}"""
        for name in names
    )


def matrices(count):
    return [whole((64, 64), "f16", -2, 2) for _ in range(count)]


def test_a_product_cast_and_fed_to_a_second_product(run):
    (a, b, d), left, right = matrices(3), blank((64, 64)), blank((64, 64))
    body = f"""{staged("a", "b", "d")}
      {ZERO}
      %first = tile.mma %sa, %sb, %zero : {STAGE}, {STAGE} -> {FULL}
      %half = arith.truncf %first : {FULL} to {HALF}
      %as_a = tile.mma %half, %sd, %zero : {HALF}, {STAGE} -> {FULL}
      %as_b = tile.mma %sd, %half, %zero : {STAGE}, {HALF} -> {FULL}
      tile.store %as_a to %left : {FULL} to !left
      tile.store %as_b to %right : {FULL} to !right"""
    run(body, threads=256, static=True, a=a, b=b, d=d, left=left, right=right)
    same(left, exact(a) @ exact(b) @ exact(d))
    same(right, exact(d) @ (exact(a) @ exact(b)))


def test_one_accumulator_shared_by_two_products(run):
    (a, b), c = matrices(2), blank((64, 64))
    warps = 256 // run.lanes
    body = f"""{staged("a", "b")}
      {ZERO}
      %first = tile.mma %sa, %sb, %zero {{warps = array<i64: 4, {warps // 4}>}} : {STAGE}, {STAGE} -> {FULL}
      %both = tile.mma transposed %sb, %sa, %first {{warps = array<i64: {warps // 4}, 4>}} : {STAGE}, {STAGE} -> {FULL}
      %sum = arith.addf %first, %both : {FULL}
      tile.store %sum to %c : {FULL} to !c"""
    run(body, threads=256, static=True, a=a, b=b, c=c)
    same(c, 2 * exact(a) @ exact(b) + exact(b).T @ exact(a))


def test_a_fragment_read_under_two_layouts(run):
    (a,), c = matrices(1), blank((64, 64))
    body = f"""
      {ZERO}
      %t = tile.load %a : !a to {HALF}
      %square = tile.mma %t, %t, %zero : {HALF}, {HALF} -> {FULL}
      %wide = arith.extf %t : {HALF} to {FULL}
      %sum = arith.addf %square, %wide : {FULL}
      tile.store %sum to %c : {FULL} to !c"""
    run(body, threads=256, static=True, a=a, c=c)
    same(c, exact(a) @ exact(a) + exact(a))


def test_a_write_after_a_read_inside_a_pipelined_loop(run):
    a, b, c = whole((64, 320), "f16", -1, 1), whole((320, 64), "f16", -1, 1), blank((64, 64))
    body = f"""
      {ZERO}
      %sa = tile.alloc : {STAGE}
      %sb = tile.alloc : {STAGE}
      %all = scf.for %k = %c0 to %c320 step %c64 iter_args(%sum = %zero) -> {FULL} {{
        tile.copy %a[%c0, %k] to %sa : !a to {STAGE}
        tile.copy %b[%k, %c0] to %sb : !b to {STAGE}
        %first = tile.mma %sa, %sb, %zero : {STAGE}, {STAGE} -> {FULL}
        %half = arith.truncf %first : {FULL} to {HALF}
        tile.store %half to %sa : {HALF} to {STAGE}
        %next = tile.mma %sa, %sb, %sum : {STAGE}, {STAGE} -> {FULL}
        scf.yield %next : {FULL}
      }} {{tile.stages = 3}}
      tile.store %all to %c : {FULL} to !c"""
    run(body, threads=256, static=True, a=a, b=b, c=c)
    blocks = zip(np.split(exact(a), 5, 1), np.split(exact(b), 5), strict=True)
    same(c, sum(left @ right @ right for left, right in blocks))


def test_a_loop_with_fewer_trips_than_stages_or_none(run):
    body = f"""
      %ones = arith.constant dense<1.0> : {FULL}
      %trips = memref.load %count[%c0] : !count
      %number = arith.index_cast %trips : i32 to index
      %depth = arith.muli %number, %c64 : index
      %sa = tile.alloc : {STAGE}
      %sb = tile.alloc : {STAGE}
      %all = scf.for %k = %c0 to %depth step %c64 iter_args(%sum = %ones) -> {FULL} {{
        tile.copy %a[%c0, %k] to %sa : !a to {STAGE}
        tile.copy %b[%k, %c0] to %sb : !b to {STAGE}
        %next = tile.mma %sa, %sb, %sum : {STAGE}, {STAGE} -> {FULL}
        scf.yield %next : {FULL}
      }} {{tile.stages = 4}}
      tile.store %all to %c : {FULL} to !c"""
    a, b = whole((64, 320), "f16"), whole((320, 64), "f16")
    for trips in (-1, 0, 1, 2, 3, 5):
        c, depth = blank((64, 64)), 64 * max(trips, 0)
        run(body, threads=256, static=True, a=a, b=b, c=c, count=np.array([trips], np.int32))
        same(c, 1 + exact(a)[:, :depth] @ exact(b)[:depth])


def test_a_barrier_needed_under_a_condition_that_cuts_through_a_warp(run):
    x, y = counting((128,)), blank((128,))
    body = """
      %s = tile.alloc : shared<128xf32>
      %few = arith.cmpi ult, %tid, %c40 : index
      %far = arith.subi %c127, %tid : index
      tile.copy %x to %s : !x to shared<128xf32>
      scf.if %few {
        %v = memref.load %s[%far] : shared<128xf32>
        %minus = arith.negf %v : f32
        memref.store %minus, %s[%far] : shared<128xf32>
      }
      tile.copy %s to %y : shared<128xf32> to !y"""
    run(body, static=True, x=x, y=y)
    same(y, np.where(np.arange(128) >= 88, -x, x))


@pytest.mark.parametrize("size", [1, 6])
def test_tiles_with_fewer_elements_than_threads(run, size):
    tile = f"tensor<{size}x{size}xf32>"
    x, y, sums = whole((size, size)), np.zeros((size, size), np.float32), blank((size,))
    body = f"""
      %t = tile.load %x : !x to {tile}
      %u = tile.mma %t, transposed %t, %t : {tile}, {tile} -> {tile}
      tile.atomic_add %u to %y : {tile} to !y
      %rows = tile.reduce add %u along 1 : {tile} to tensor<{size}xf32>
      tile.store %rows to %sums : tensor<{size}xf32> to !sums"""
    run(body, threads=256, static=True, x=x, y=y, sums=sums)
    same(y, x @ x.T + x)
    same(sums, y.sum(1))
