"""Copies, loads, stores, fills and atomic adds: masks, odd shapes and every team."""

import numpy as np
import pytest
from lowering.tile.kernels import blank, counting, exact, on, same, whole


def window(array, row, column, rows, columns, padding=0):
    """What a tile at that place reads."""
    margin = 256
    padded = np.pad(exact(array), margin, constant_values=padding)
    return padded[margin + row :, margin + column :][:rows, :columns]


@on("sm_80", "vulkan", "cuda")
@pytest.mark.parametrize("mode", ["", "async"])
def test_copy_reads_zero_outside_and_drops_what_falls_off(run, mode):
    body = f"""
      %row = memref.load %at[%c0] : !at
      %column = memref.load %at[%c1] : !at
      %i = arith.index_cast %row : i32 to index
      %j = arith.index_cast %column : i32 to index
      %s = tile.alloc : shared<16x32xf16>
      tile.copy {mode} %x[%i, %j] to %s : !x to shared<16x32xf16>
      tile.commit
      tile.wait 0
      tile.copy %s to %y[%c0, %c0] : shared<16x32xf16> to !y"""
    # Aligned and not, past each edge, and wholly outside.
    for shape, row, column in [
        ((20, 40), 8, 16),
        ((20, 40), -3, -8),
        ((20, 40), 1, 13),
        ((9, 37), 0, 8),
        ((20, 40), 100, 0),
    ]:
        x, y = counting(shape, "f16"), blank((14, 40), "f16")
        run(body, x=x, y=y, at=np.array([row, column], np.int32))
        same(y[:, :32], window(x, row, column, 14, 32))
        same(y[:, 32:], 77)


@on("sm_80", "cuda")
@pytest.mark.parametrize(
    ("rows", "columns", "element", "threads"),
    [
        (5, 7, "f32", 128),
        (24, 48, "i8", 96),
        (3, 176, "bf16", 64),
        (1, 1, "f64", 32),
        (6, 20, "ui8", 20),
        (8, 64, "f8E5M2", 32),
    ],
)
def test_odd_shapes_survive_every_kind_of_move(run, rows, columns, element, threads):
    tile = f"{rows}x{columns}x{element}"
    x, y = whole((rows, columns), element), blank((rows, columns), element)
    body = f"""
      %first = tile.alloc : shared<{tile}>
      %second = tile.alloc : shared<{tile}>
      tile.copy %x[%c0, %c0] to %first : !x to shared<{tile}>
      %t = tile.load %first : shared<{tile}> to tensor<{tile}>
      tile.store %t to %second : tensor<{tile}> to shared<{tile}>
      tile.copy %second to %first : shared<{tile}> to shared<{tile}>
      %u = tile.load %first : shared<{tile}> to tensor<{tile}>
      tile.store %u to %y[%c0, %c0] : tensor<{tile}> to !y"""
    run(body, threads=threads, x=x, y=y)
    same(y, exact(x))


def test_load_pads_and_covers_the_last_axes(run):
    body = """
      %pad = arith.constant -5.0 : f32
      %t = tile.load %x[%c1, %c2, %c4] else %pad : !x to tensor<8x64xf32>
      tile.store %t to %y[%c0, %c0] : tensor<8x64xf32> to !y"""
    for columns in (44, 43):
        x, y = counting((2, 7, columns)), blank((8, 64))
        run(body, x=x, y=y)
        same(y, window(x[1], 2, 4, 8, 64, padding=-5))


@on("sm_80", "cuda")
def test_strided_views(run):
    x, y = counting((16, 64)), blank((16, 32))
    body = """
      %odd = memref.subview %x[0, 1] [16, 32] [1, 2] : !x to memref<16x32xf32, strided<[64, 2], offset: 1>>
      %t = tile.load %odd : memref<16x32xf32, strided<[64, 2], offset: 1>> to tensor<16x32xf32>
      tile.store %t to %y : tensor<16x32xf32> to !y"""
    run(body, static=True, x=x, y=y)
    same(y, x[:, 1::2])


@on("sm_80")
def test_known_ranges_drop_the_masks(run):
    def copy(bound):
        x, y = counting((64, 32)), blank((64, 32))
        body = f"""
          scf.for %i = %c0 to %c{bound} step %c16 {{
            %t = tile.load %x[%i, %c0] : !x to tensor<16x32xf32>
            tile.store %t to %y[%i, %c0] : tensor<16x32xf32> to !y
          }}"""
        run(body, static=True, x=x, y=y)
        same(y, x)
        return run.count("arith.cmpi ult")

    assert copy(64) == 0
    assert copy(80) > 0


@pytest.mark.parametrize("team", ["thread", "warp", "warpgroup", "cta"])
def test_each_team_works_on_its_own_tile(run, team):
    threads = 256
    size = {"thread": 1, "warp": run.lanes, "warpgroup": 4 * run.lanes, "cta": threads}[team]
    teams = threads // size
    x, y, sums = whole((teams, 2, 16)), blank((teams, 2, 16)), np.zeros(16, np.float32)
    body = f"""
      %team = arith.divui %tid, %c{size} : index
      %ring = tile.alloc : shared<{teams}x2x16xf32>
      %mine = tile.slot %ring[%team] : shared<{teams}x2x16xf32> to shared<2x16xf32>
      %one = arith.constant 1.0 : f32
      tile.fill by {team} %one to %mine : shared<2x16xf32>
      %ones = tile.load by {team} %mine : shared<2x16xf32> to tensor<2x16xf32>
      tile.copy by {team} %x[%team, %c0, %c0] to %mine : !x to shared<2x16xf32>
      %t = tile.load by {team} %mine : shared<2x16xf32> to tensor<2x16xf32>
      %u = arith.addf %t, %ones : tensor<2x16xf32>
      tile.store by {team} %u to %y[%team, %c0, %c0] : tensor<2x16xf32> to !y
      %columns = tile.reduce by {team} add %t along 0 : tensor<2x16xf32> to tensor<16xf32>
      tile.atomic_add by {team} %columns to %sums[%c0] : tensor<16xf32> to !sums"""
    run(body, threads=threads, x=x, y=y, sums=sums)
    same(y, x + 1)
    same(sums, x.sum((0, 1)))


@on("sm_80", "cuda")
@pytest.mark.parametrize("element", ["f16", "bf16", "f64", "i32"])
def test_atomic_add_counts_each_element_once_for_each_block(run, element):
    x, y = whole((3, 10), element), whole((2, 9), element)
    before = exact(y)
    body = f"""
      %t = tile.load %x[%c0, %c0] : !x to tensor<3x10x{element}>
      tile.atomic_add %t to %y[%c0, %c0] : tensor<3x10x{element}> to !y"""
    run(body, grid=5, x=x, y=y)
    same(y, before + 5 * exact(x)[:2, :9])


def test_tile_ops_mix_with_per_thread_code(run):
    x, y = counting((8, 16)), blank((8, 16))
    body = """
      %s = tile.alloc : shared<8x16xf32>
      tile.copy %x[%c0, %c0] to %s : !x to shared<8x16xf32>
      %i = arith.remui %tid, %c8 : index
      %j = arith.divui %tid, %c8 : index
      %v = memref.load %s[%i, %j] : shared<8x16xf32>
      %square = arith.mulf %v, %v : f32
      memref.store %square, %s[%i, %j] : shared<8x16xf32>
      %t = tile.load %s : shared<8x16xf32> to tensor<8x16xf32>
      tile.store %t to %y[%c0, %c0] : tensor<8x16xf32> to !y"""
    run(body, x=x, y=y)
    same(y, x * x)


@on("gfx942", "cuda")
def test_buffers_that_never_meet_share_memory(run):
    """Together they are larger than any target's."""
    x, y = counting((6, 96, 128)), blank((6, 96, 128))
    body = "".join(
        f"""
      %s{n} = tile.alloc : shared<96x128xf32>
      tile.copy %x[%c{n}, %c0, %c0] to %s{n} : !x to shared<96x128xf32>
      tile.copy %s{n} to %y[%c{5 - n}, %c0, %c0] : shared<96x128xf32> to !y"""
        for n in range(6)
    )
    run(body, threads=1024, static=True, x=x, y=y)
    same(y, x[::-1])


@on("gfx942")
def test_buffers_are_filled_late_if_they_do_not_fit_together(run):
    """But not past a write to their source, so the last one keeps its place."""
    x, y = counting((2, 96, 128)), blank((1, 8, 128))
    before = x.copy()
    body = """
      %first = tile.alloc : shared<96x128xf32>
      %second = tile.alloc : shared<96x128xf32>
      %old = tile.alloc : shared<8x128xf32>
      tile.copy %x[%c0, %c0, %c0] to %old : !x to shared<8x128xf32>
      tile.copy %x[%c0, %c0, %c0] to %first : !x to shared<96x128xf32>
      tile.copy %x[%c1, %c0, %c0] to %second : !x to shared<96x128xf32>
      %a = tile.load %first : shared<96x128xf32> to tensor<96x128xf32>
      %b = tile.load %second : shared<96x128xf32> to tensor<96x128xf32>
      tile.store %a to %x[%c1, %c0, %c0] : tensor<96x128xf32> to !x
      tile.store %b to %x[%c0, %c0, %c0] : tensor<96x128xf32> to !x
      tile.copy %old to %y[%c0, %c0, %c0] : shared<8x128xf32> to !y"""
    run(body, threads=1024, static=True, x=x, y=y)
    same(x, before[::-1])
    same(y[0], before[0, :8])
