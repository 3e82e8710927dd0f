"""The ops on register tiles, and conversions between their layouts."""

import numpy as np
import pytest
from lowering.tile.kernels import blank, counting, exact, on, same, whole

COMBINERS = {"add": np.sum, "mul": np.prod, "max": np.max, "min": np.min}


@pytest.mark.parametrize(
    ("rows", "columns", "element", "threads"),
    [(16, 64, "f32", 256), (6, 10, "i32", 128), (2, 512, "f64", 128), (4, 24, "f16", 24)],
)
def test_reductions_along_each_axis(run, rows, columns, element, threads):
    tile = f"tensor<{rows}x{columns}x{element}>"
    x = whole((rows, columns), element, -1, 2)
    x[x == 0] = 1
    x[:, 8:][x[:, 8:] == 2] = -1  # So that the products stay exact.
    y = blank((2, 4, max(rows, columns)), element)
    body = f"%t = tile.load %x[%c0, %c0] : !x to {tile}"
    for axis, left in enumerate([columns, rows]):
        for number, name in enumerate(COMBINERS):
            line = f"tensor<{left}x{element}>"
            body += f"""
              %{name}{axis} = tile.reduce {name} %t along {axis} : {tile} to {line}
              tile.store %{name}{axis} to %y[%c{axis}, %c{number}, %c0] : {line} to !y"""
    run(body, threads=threads, static=True, x=x, y=y)
    for axis, left in enumerate([columns, rows]):
        same(y[axis, :, :left], [combine(exact(x), axis) for combine in COMBINERS.values()])


def test_every_thread_gets_a_reduced_scalar_and_max_skips_nans(run):
    x, y = counting((300,)), blank((256,))
    x[7] = np.nan
    body = """
      %t = tile.load %x[%c0] : !x to tensor<512xf32>
      %most = tile.reduce max %t along 0 : tensor<512xf32> to f32
      memref.store %most, %y[%tid] : !y"""
    run(body, threads=256, x=x, y=y)
    same(y, 300)


@on("sm_80", "gfx942", "vulkan", "cuda")
def test_iota_select_broadcast_casts_and_transpose(run):
    x, bias, y = whole((12, 40), "bf16"), whole((12,)), blank((40, 12), "i16")
    body = """
      %t = tile.load %x[%c0, %c0] : !x to tensor<12x40xbf16>
      %wide = arith.extf %t : tensor<12x40xbf16> to tensor<12x40xf32>
      %b = tile.load %bias[%c0] : !bias to tensor<12xf32>
      %biases = tile.broadcast %b along 1 : tensor<12xf32> to tensor<12x40xf32>
      %i = tile.iota along 0 : tensor<12x40xindex>
      %j = tile.iota along 1 : tensor<12x40xindex>
      %below = arith.cmpi uge, %i, %j : tensor<12x40xindex>
      %size = math.absf %wide : tensor<12x40xf32>
      %picked = arith.select %below, %size, %biases : tensor<12x40xi1>, tensor<12x40xf32>
      %turned = tile.transpose %picked : tensor<12x40xf32> to tensor<40x12xf32>
      %short = arith.fptosi %turned : tensor<40x12xf32> to tensor<40x12xi16>
      tile.store %short to %y[%c0, %c0] : tensor<40x12xi16> to !y"""
    run(body, x=x, bias=bias, y=y)
    same(y, np.where(np.tri(12, 40), abs(exact(x)), bias[:, None]).T)


@on("sm_80", "cuda")
@pytest.mark.parametrize(("before", "after"), [((8, 128), (8, 4, 32)), ((6, 32), (64, 3))])
def test_reshape_keeps_the_row_major_order(run, before, after):
    source, result = (f"tensor<{'x'.join(map(str, shape))}xf32>" for shape in (before, after))
    x, y = counting(before), blank(after)
    body = f"""
      %t = tile.load %x : !x to {source}
      %u = tile.reshape %t : {source} to {result}
      tile.store %u to %y : {result} to !y"""
    run(body, threads=64, static=True, x=x, y=y)
    same(y, x.reshape(after))


def unpacked(packed, bits, signed, widened_bits=None):
    """Along the last axis. With `widened_bits`, each word is interleaved for that width."""
    words = np.ascontiguousarray(packed).view("<u4").astype(np.int64)[..., None]
    n = np.arange(32 // bits)
    per_register = 32 // (widened_bits or 32)
    shifts = (widened_bits or 32) * (n % per_register) + bits * (n // per_register)
    values = words >> shifts & (2**bits - 1)
    if signed:
        values -= (values >> (bits - 1)) << bits
    return values.reshape(*packed.shape[:-1], -1)


@on("sm_80", "cuda")
@pytest.mark.parametrize(
    ("element", "bits", "options"),
    [
        ("f16", 4, ""),
        ("f16", 4, "zero_extend, interleaved"),
        ("bf16", 4, "interleaved"),
        ("bf16", 2, "zero_extend"),
        ("f32", 4, ""),
        ("i8", 4, "interleaved"),
        ("i8", 1, "zero_extend"),
        ("i32", 2, ""),
    ],
)
def test_unpack_widens_every_byte(run, element, bits, options):
    x = np.arange(256, dtype=np.uint8).reshape(8, 32).view(np.int8)
    y = blank((8, 32 * 8 // bits), element)
    tile = f"tensor<8x{y.shape[1]}x{element}>"
    body = f"""
      %t = tile.load %x : !x to tensor<8x32xi8>
      %u = tile.unpack %t along 1 {{{options}}} : tensor<8x32xi8> to {tile}
      tile.store %u to %y : {tile} to !y"""
    run(body, static=True, x=x, y=y)
    width = 8 * y.itemsize if "interleaved" in options else None
    same(y, unpacked(x, bits, "zero_extend" not in options, width))
    assert run.count("tofp") == 0


def test_unpacked_weights_feed_a_product(run):
    a, packed, c = whole((32, 64), "f16"), whole((32, 32), "i8", -128, 127), blank((32, 32))
    body = """
      %left = tile.load %a {tile.variant = "vector"} : !a to tensor<32x64xf16>
      %bytes = tile.load %b {tile.variant = "vector"} : !b to tensor<32x32xi8>
      %right = tile.unpack %bytes along 1 : tensor<32x32xi8> to tensor<32x64xf16>
      %zero = arith.constant dense<0.0> : tensor<32x32xf32>
      %sum = tile.mma %left, transposed %right, %zero : tensor<32x64xf16>, tensor<32x64xf16> -> tensor<32x32xf32>
      tile.store %sum to %c : tensor<32x32xf32> to !c"""
    run(body, static=True, disjoint=True, a=a, b=packed, c=c)
    same(c, exact(a) @ unpacked(packed, 4, signed=True).T)
    assert run.count("barrier") == 0


ROWS = "16x16 register[4:d1] lane[4:d1*4, 8:d0] warp[2:d0*8]"


@on("sm_80", "cuda")
@pytest.mark.parametrize(
    ("layout", "element", "variant", "shuffles", "barriers"),
    [
        ("16x16 register[2:d1*2, 2:d1] lane[4:d1*4, 8:d0] warp[2:d0*8]", "f32", "", False, False),
        ("16x16 register[4:d1] lane[8:d0, 4:d1*4] warp[2:d0*8]", "f16", "", True, False),
        ("16x16 register[2:d1, 2:d1*8] lane[4:d1*2, 8:d0] warp[2:d0*8]", "f64", "", True, False),
        ("16x16 register[4:d0] lane[16:d1, 2:d0*4] warp[2:d0*8]", "i8", "shuffle", True, False),
        ("16x16 register[4:d0] lane[16:d1, 2:d0*4] warp[2:d0*8]", "i8", "", False, True),
        ("16x16 register[8:d0] lane[16:d1, 2:d0*8] warp[2:copy]", "bf16", "", False, True),
    ],
)
def test_a_conversion_takes_the_cheapest_way(run, layout, element, variant, shuffles, barriers):
    source, result = (f'tensor<16x16x{element}, #tile.layout<"{each}">>' for each in (ROWS, layout))
    x, y = whole((16, 16), element, -100, 100), blank((16, 16), element)
    forced = f'{{tile.variant = "{variant}"}}' if variant else ""
    body = f"""
      %t = tile.load %x : !x to {source}
      %u = tile.convert_layout %t {forced} : {source} to {result}
      tile.store %u to %y : {result} to !y"""
    run(body, threads=64, static=True, disjoint=True, x=x, y=y)
    same(y, exact(x))
    assert (run.count("gpu.shuffle") > 0, run.count("barrier") > 0) == (shuffles, barriers)


@on("gfx942", "cuda")
def test_a_tile_larger_than_workgroup_memory_is_converted_in_pieces(run):
    x, y = counting((192, 192)), blank((192, 192))
    body = """
      %t = tile.load %x : !x to tensor<192x192xf32>
      %turned = tile.transpose %t : tensor<192x192xf32> to tensor<192x192xf32>
      %u = arith.subf %t, %turned : tensor<192x192xf32>
      tile.store %u to %y : tensor<192x192xf32> to !y"""
    run(body, threads=1024, static=True, x=x, y=y)
    same(y, x - x.T)


@on("sm_80", "cuda")
def test_registers_are_open_to_per_thread_code(run):
    tile = f'tensor<16x16xf32, #tile.layout<"{ROWS}">>'
    x, y = counting((16, 16)), blank((16, 16))
    body = f"""
      %t = tile.load %x : !x to {tile}
      %mine = tile.to_registers %t : {tile} to vector<4xf32>
      %reversed = vector.shuffle %mine, %mine [3, 2, 1, 0] : vector<4xf32>, vector<4xf32>
      %u = tile.from_registers %reversed : vector<4xf32> to {tile}
      tile.store %u to %y : {tile} to !y"""
    run(body, threads=64, static=True, x=x, y=y)
    same(y, x.reshape(16, 4, 4)[..., ::-1].reshape(16, 16))


@on("sm_80", "cuda")
def test_only_the_warps_that_run_use_their_scratch(run):
    x, y = counting((4, 32, 32)), blank((4, 32, 32))
    body = """
      %warp = arith.divui %tid, %c32 : index
      %odd = arith.andi %warp, %c1 : index
      %runs = arith.cmpi eq, %odd, %c1 : index
      scf.if %runs {
        %t = tile.load by warp %x[%warp, %c0, %c0] : !x to tensor<32x32xf32>
        %turned = tile.transpose by warp %t : tensor<32x32xf32> to tensor<32x32xf32>
        %u = arith.subf %t, %turned : tensor<32x32xf32>
        tile.store by warp %u to %y[%warp, %c0, %c0] : tensor<32x32xf32> to !y
      }"""
    run(body, static=True, x=x, y=y)
    same(y[1::2], (x - x.transpose(0, 2, 1))[1::2])
    same(y[::2], 77)
    assert run.count("memref<2048xf32, #gpu.address_space<workgroup>>") > 0


@pytest.mark.parametrize("element", ["f16", "i16"])
def test_each_warp_multiplies_its_own_registers(run, element):
    """No target has an instruction for i16, so those go through a buffer for each warp."""
    total, zero = ("f32", "0.0") if element == "f16" else ("i32", "0")
    warps, tile = 128 // run.lanes, f"tensor<16x16x{element}>"
    a, b = whole((warps, 16, 16), element), whole((warps, 16, 16), element)
    c = blank((warps, 16, 16), total)
    body = f"""
      %warp = arith.divui %tid, %c{run.lanes} : index
      %left = tile.load by warp %a[%warp, %c0, %c0] : !a to {tile}
      %right = tile.load by warp %b[%warp, %c0, %c0] : !b to {tile}
      %zero = arith.constant dense<{zero}> : tensor<16x16x{total}>
      %sum = tile.mma by warp %left, %right, %zero : {tile}, {tile} -> tensor<16x16x{total}>
      tile.store by warp %sum to %c[%warp, %c0, %c0] : tensor<16x16x{total}> to !c"""
    run(body, static=True, a=a, b=b, c=c)
    same(c, exact(a) @ exact(b))


@on("sm_80", "cuda")
def test_masks_and_indices_can_change_their_layout(run):
    x, y = whole((32, 32), "i32"), blank((32, 32), "i32")
    body = """
      %t = tile.load %x : !x to tensor<32x32xi32>
      %zero = arith.constant dense<0> : tensor<32x32xi32>
      %mask = arith.cmpi sgt, %t, %zero : tensor<32x32xi32>
      %places = arith.index_cast %t : tensor<32x32xi32> to tensor<32x32xindex>
      %turned_mask = tile.transpose %mask : tensor<32x32xi1> to tensor<32x32xi1>
      %turned = tile.transpose %places : tensor<32x32xindex> to tensor<32x32xindex>
      %picked = arith.select %turned_mask, %places, %turned : tensor<32x32xi1>, tensor<32x32xindex>
      %u = arith.index_cast %picked : tensor<32x32xindex> to tensor<32x32xi32>
      tile.store %u to %y : tensor<32x32xi32> to !y"""
    run(body, static=True, x=x, y=y)
    same(y, np.where(x.T > 0, x, x.T))


@on("sm_80", "gfx1201", "cuda")
def test_tiles_of_i4_multiply(run):
    a, b, c = whole((32, 64), "i8", -8, 7), whole((64, 16), "i8", -8, 7), blank((32, 16), "i32")
    body = """
      %wide_a = tile.load %a : !a to tensor<32x64xi8>
      %wide_b = tile.load %b : !b to tensor<64x16xi8>
      %left = arith.trunci %wide_a : tensor<32x64xi8> to tensor<32x64xi4>
      %right = arith.trunci %wide_b : tensor<64x16xi8> to tensor<64x16xi4>
      %zero = arith.constant dense<0> : tensor<32x16xi32>
      %sum = tile.mma %left, %right, %zero : tensor<32x64xi4>, tensor<64x16xi4> -> tensor<32x16xi32>
      tile.store %sum to %c : tensor<32x16xi32> to !c"""
    run(body, threads=64, static=True, a=a, b=b, c=c)
    same(c, exact(a) @ exact(b))


@on("sm_80", "cuda")
def test_a_while_loop_carries_tiles_and_a_lone_block_is_a_cluster(run):
    x, y = whole((4, 32), "i32", 1, 9), blank((4, 32), "i32")
    body = """
      %t = tile.load by cluster %x : !x to tensor<4x32xi32>
      %limit = arith.constant 100 : i32
      %end = scf.while (%now = %t) : (tensor<4x32xi32>) -> tensor<4x32xi32> {
        %rows = tile.reduce by cluster max %now along 1 : tensor<4x32xi32> to tensor<4xi32>
        %most = tile.reduce by cluster max %rows along 0 : tensor<4xi32> to i32
        %more = arith.cmpi slt, %most, %limit : i32
        scf.condition(%more) %now : tensor<4x32xi32>
      } do {
      ^body(%now: tensor<4x32xi32>):
        %twice = arith.addi %now, %now : tensor<4x32xi32>
        scf.yield %twice : tensor<4x32xi32>
      }
      tile.store by cluster %end to %y : tensor<4x32xi32> to !y"""
    run(body, static=True, x=x, y=y)
    same(y, 16 * x)
