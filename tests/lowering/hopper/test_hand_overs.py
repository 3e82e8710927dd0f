"""What TMA does not check for itself: who still reads a slot, and coordinates past 32 bits."""

import heddle
import numpy as np
from ml_dtypes import bfloat16

# One stage is read by wgmma, and by plain loads whose bank conflicts keep them queued for long.
MIXED_READERS = """
!h = memref<?x?xbf16>
!x = memref<?x?xf32>
!a = memref<128x64xbf16, #gpu.address_space<workgroup>>
!b = memref<64x64xbf16, #gpu.address_space<workgroup>>
!side = memref<128x64xf32, #gpu.address_space<workgroup>>
!sum = tensor<128x64xf32>
!rows = tensor<128x64xf32, #tile.layout<"128x64 register[32:d1] lane[32:d0] warp[4:d0*32, 2:d1*32]">>
func.func @f(%a: !h, %b: !h, %x: !x, %c: !x, %d: !x) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  %c256 = arith.constant 256 : index
  %m = memref.dim %c, %c0 : !x
  %depth = memref.dim %a, %c1 : !h
  %blocks = arith.ceildivui %m, %c128 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %blocks, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c256, %sy = %c1, %sz = %c1) {
    %row = arith.muli %bx, %c128 : index
    %sa = tile.alloc : !a
    %sb = tile.alloc : !b
    %sd = tile.alloc {layout = #tile.layout<"128x64 offset[64:d1, 128:d0]">} : !side
    %zero = arith.constant dense<0.0> : !sum
    %none = arith.constant dense<0.0> : !rows
    %r:2 = scf.for %k = %c0 to %depth step %c64 iter_args(%s = %zero, %t = %none) -> (!sum, !rows) {
      tile.copy %x[%c0, %k] to %sd : !x to !side
      tile.copy %a[%c0, %k] to %sa : !h to !a
      tile.copy %b[%k, %c0] to %sb : !h to !b
      %v = tile.load %sd : !side to !rows
      %raw = tile.mma %sa, %sb, %s : !a, !b -> !sum
      %next = arith.maxnumf %raw, %zero : !sum
      %more = arith.addf %t, %v : !rows
      scf.yield %next, %more : !sum, !rows
    } {tile.stages = 2}
    tile.store %r#1 to %c[%row, %c0] : !rows to !x
    tile.store %r#0 to %d[%row, %c0] : !sum to !x
    gpu.terminator
  }
  return
}"""

FAR_ORIGINS = """
!s = memref<64x64xf16, #gpu.address_space<workgroup>>
!sum = tensor<64x64xf32>
func.func @f(%a: memref<?x?xf16>, %o: memref<?x?xf32>, %row: index, %tile: index, %down: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c64 = arith.constant 64 : index
  %n = arith.constant 128 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %n, %sy = %c1, %sz = %c1) {
    %s = tile.alloc : !s
    %column = arith.muli %tile, %c64 : index
    %ones = arith.constant dense<1.0> : !sum
    %r = scf.for %k = %c0 to %c2 step %c1 iter_args(%x = %ones) -> !sum {
      tile.copy %a[%row, %column] to %s : memref<?x?xf16> to !s
      %y = tile.mma %s, %s, %x : !s, !s -> !sum
      scf.yield %y : !sum
    } {tile.stages = 2}
    %tiles = arith.index_castui %down : i32 to index
    %first = arith.muli %tiles, %c64 : index
    tile.store %r to %o[%first, %c0] : !sum to memref<?x?xf32>
    gpu.terminator
  }
  return
}"""


def test_a_slot_is_not_refilled_under_its_loads(device):
    blocks, trips, runs = (2, 5, 1) if device == "cpu" else (528, 64, 20)
    module = heddle.default_session(device, "sm_90a").compile(MIXED_READERS)
    a, b = np.ones((128, 64 * trips), bfloat16), np.ones((64 * trips, 64), bfloat16)
    x = np.tile(np.arange(64 * trips, dtype="f4") // 64, (128, 1))
    for _ in range(runs):
        c, d = np.zeros((2, 128 * blocks, 64), "f4")
        module.function("f", sanitize=device == "cpu")(a, b, x, c, d)
        assert (c == sum(range(trips))).all()
        assert (d == 64 * trips).all()
    assert "cp.async.bulk.tensor" in module.emit("ptx")


def test_origins_do_not_wrap(device):
    module = heddle.default_session(device, "sm_90a").compile(FAR_ORIGINS)
    assert "global.shared::cta.tile" in module.emit("ptx")
    for row, tile, down, expected in [
        (0, 0, 0, 129),
        (2**32, 0, 0, 1),
        (-(2**32), 0, 0, 1),
        (2**31 - 1, 0, 0, 1),
        (0, 2**26, 0, 1),
        (0, -(2**40), 0, 1),
        (0, 0, 2**26, 0),
    ]:
        o = np.zeros((64, 64), "f4")
        module.function("f")(np.ones((64, 64), "f2"), o, row, tile, down)
        assert (o == expected).all(), (row, tile, down)
