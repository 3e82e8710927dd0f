"""The examples' kernels, edited as a user would edit them: other tiles, and three variations."""

import re
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parents[3] / "examples"


def example(name):
    return (EXAMPLES / f"{name}.mlir").read_text()


def edited(text, *changes):
    """Makes all the replacements at once, so that none sees another's result."""
    new = dict(changes)
    for old in new:
        assert old in text, f"the example no longer holds {old!r}"
    return re.sub("|".join(map(re.escape, new)), lambda found: new[found[0]], text)


def matmul(m=128, n=256, k=64, stages=4, threads=256):
    """Just @matmul, with tiles of m by n by k."""
    text = example("matmul").partition("\n// The same product")[0]
    shapes = {"128x64x": f"{m}x{k}x", "64x256x": f"{k}x{n}x", "128x256x": f"{m}x{n}x"}
    text = re.sub(r"(?<=<)\d+x\d+x", lambda found: shapes[found[0]], text)
    for name, value in {"tile_m": m, "tile_n": n, "tile_k": k, "threads": threads}.items():
        text = re.sub(rf"(%{name} = arith.constant )\d+", rf"\g<1>{value}", text)
    return edited(text, ("tile.stages = 4", f"tile.stages = {stages}"))


def matmul_bias_gelu():
    """gelu(A * B + bias), with the usual tanh approximation."""
    tile = "tensor<128x256xf32>"
    epilogue = f"""%biases = tile.load %bias[%column] : memref<?xf32> to tensor<256xf32>
    %spread = tile.broadcast %biases along 0 : tensor<256xf32> to {tile}
    %x = arith.addf %acc, %spread : {tile}
    %cubic = arith.constant dense<0.0356774081> : {tile}
    %linear = arith.constant dense<0.797884561> : {tile}
    %one_half = arith.constant dense<0.5> : {tile}
    %square = arith.mulf %x, %x : {tile}
    %slope = math.fma %square, %cubic, %linear : {tile}
    %inner = arith.mulf %slope, %x : {tile}
    %bend = math.tanh %inner fastmath<afn> : {tile}
    %half_x = arith.mulf %x, %one_half : {tile}
    %gelu = math.fma %half_x, %bend, %half_x : {tile}
    %half = arith.truncf %gelu"""
    return edited(
        matmul(),
        ("%c: !matrix)", "%c: !matrix, %bias: memref<?xf32>)"),
        ("%half = arith.truncf %acc", epilogue),
    )


def matmul_batched(*tile):
    return edited(
        matmul(*tile),
        ("?x?x", "?x?x?x"),
        ("%tile_m = ", "%c2 = arith.constant 2 : index\n  %tile_m = "),
        ("%rows = ", "%batch = memref.dim %c, %c0 : !matrix\n  %rows = "),
        ("%depth = memref.dim %a, %c1", "%depth = memref.dim %a, %c2"),
        ("%n = memref.dim %c, %c1", "%n = memref.dim %c, %c2"),
        ("%m = memref.dim %c, %c0", "%m = memref.dim %c, %c1"),
        ("%gz = %c1", "%gz = %batch"),
        *((f"%{name}[", f"%{name}[%bz, ") for name in "abc"),
    )


def attention_window(window):
    """Causal, and query i sees only the `window` keys up to i; a multiple of 128."""
    return edited(
        example("attention"),
        (
            "%tiles = arith.addi %last_tile, %c1 : index",
            f"""%back = arith.constant {window // 128} : index
    %reach = arith.minui %last_tile, %back : index
    %tiles = arith.addi %reach, %c1 : index""",
        ),
        (
            "scf.yield %raw : !tile",
            """%is_edge = arith.cmpi eq, %step, %back : index
        %inside = scf.if %is_edge -> !tile {
          %own = tile.iota along 0 : !places
          %column = tile.iota along 1 : !places
          %seen = arith.cmpi sgt, %column, %own : !places
          %masked = arith.select %seen, %raw, %hidden : tensor<128x128xi1>, !tile
          scf.yield %masked : !tile
        } else {
          scf.yield %raw : !tile
        }
        scf.yield %inside : !tile""",
        ),
    )


def matmul_w4a16_thin(columns=128, warps=8, groups=4, stages=6):
    """Just @matmul_w4a16, for 16 rows, with its warps side by side and `groups` scales a stage."""
    text = example("matmul_w4a16").partition("\n}\n")[0] + "\n}\n"
    width = columns // warps
    return edited(
        text,
        (
            "block_row_warps = 2, block_col_warps = 4",
            f"block_row_warps = 1, block_col_warps = {warps}",
        ),
        (
            "warp_row_tiles = 64, warp_col_tiles = 32",
            f"warp_row_tiles = 16, warp_col_tiles = {width}",
        ),
        ("chunk = 64", f"chunk = {64 * groups}"),
        ("<128x64x", f"<16x{64 * groups}x"),
        ("<8x4x128x", f"<{columns // 16}x{4 * groups}x128x"),
        ("<128xf16", f"<{groups}x{columns}xf16"),
        ("%chunks step %c1", "%chunks step %groups"),
        ("%m = ", f"%groups = arith.constant {groups} : index\n  %m = "),
        (
            "%mine = ",
            "%all = scf.for %g = %c0 to %groups step %c1 iter_args(%so_far = %before) -> !sum {\n%mine = ",
        ),
        ("%ss[%warp_column]", "%ss[%g, %warp_column]"),
        (
            "%ki = %c0 to %c4 step %c1 iter_args(%sum = %before) -> !sum {",
            "%j = %c0 to %c4 step %c1 iter_args(%sum = %so_far) -> !sum {\n"
            "%first = arith.muli %g, %c4 : index\n%ki = arith.addi %first, %j : index",
        ),
        ("scf.yield %after : !sum", "scf.yield %after : !sum\n}\nscf.yield %all : !sum"),
        ("<64x16x", "<16x16x"),
        ("<16x32x", f"<16x{width}x"),
        ("<64x32x", f"<16x{width}x"),
        ("<32x", f"<{width}x"),
        ("%m, %c128", "%m, %c16"),
        ("%bx, %c128", "%bx, %c16"),
        (
            "%c8 = arith.constant 8",
            f"%c16 = arith.constant 16 : index\n  %c8 = arith.constant {columns // 16}",
        ),
        ("arith.constant 32 ", f"arith.constant {width} "),
        ("arith.constant 128 ", f"arith.constant {columns} "),
        ("arith.constant 256 ", f"arith.constant {32 * warps} "),
        ("tile.stages = 4", f"tile.stages = {stages}"),
    )


def ladder_packed(weights):
    """Signed 4-bit weights, N by K, in Ladder order 3 and interleaved, from its formula."""
    n, k = weights.shape
    # Row 8h + g and column 8j + 2q + i go to lane 4g + q, as its value 4h + 2j + i.
    parts = weights.reshape(n // 16, 2, 8, k // 16, 2, 4, 2).transpose(0, 3, 2, 5, 6, 1, 4)
    nibbles = parts.reshape(n // 16, k // 16, 128, 2) & 15
    return (nibbles[..., 0] | nibbles[..., 1] << 4).astype("int8")


def vector_add(scale):
    return f"""
!vector = memref<?xf32>
func.func @add(%x: !vector, %y: !vector, %z: !vector) {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c256 = arith.constant 256 : index
  %n = memref.dim %z, %c0 : !vector
  %blocks = arith.divui %n, %c256 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %blocks, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c256, %sy = %c1, %sz = %c1) {{
    %i = gpu.global_id x
    %scale = arith.constant {scale:.1f} : f32
    %a = memref.load %x[%i] : !vector
    %b = memref.load %y[%i] : !vector
    %sum = math.fma %a, %scale, %b : f32
    memref.store %sum, %z[%i] : !vector
    gpu.terminator
  }}
  return
}}"""
