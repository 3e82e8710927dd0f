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


def with_constants(text, **values):
    for name, value in values.items():
        text = re.sub(rf"(%{name} = arith.constant )\d+", rf"\g<1>{value}", text)
    return text


def matmul(m=128, n=256, k=64, stages=4, threads=256):
    """Just @matmul, with tiles of m by n by k."""
    text = example("matmul").partition("\n// The same product")[0]
    shapes = {"128x64x": f"{m}x{k}x", "64x256x": f"{k}x{n}x", "128x256x": f"{m}x{n}x"}
    text = re.sub(r"(?<=<)\d+x\d+x", lambda found: shapes[found[0]], text)
    text = with_constants(text, tile_m=m, tile_n=n, tile_k=k, threads=threads)
    return edited(text, ("tile.stages = 4", f"tile.stages = {stages}"))


def matmul_fp8(m=128, n=256, k=128, stages=4, threads=256, result="bf16", fast=False):
    """Just @matmul_fp8, with tiles of m by n by k."""
    text = example("matmul_fp8").partition("\nfunc.func @matmul_fp8_reference")[0]
    if result == "f32":
        text = re.sub(r"%half = .*\n *", "", text).replace("%half", "%acc").replace("bf16", "f32")
    text = edited(
        text,
        ("<128x128x", f"<{m}x{k}x"),
        ("<256x128x", f"<{n}x{k}x"),
        ("<128x256x", f"<{m}x{n}x"),
        ("tile.stages = 4", f"tile.stages = {stages}"),
        ("%sum : !stage_a", f"%sum {'{fast_accum}' * fast} : !stage_a"),
    )
    return with_constants(text, tile_m=m, tile_n=n, tile_k=k, threads=threads)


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


def matmul_w4a16_thin(columns=128, warps=4, teams=2, groups=2, stages=4):
    """@matmul_w4a16 for few rows. Teams of warps side by side each take `groups` scales a stage."""
    width, depth = columns // warps, 64 * groups * teams
    shared = "#gpu.address_space<workgroup>"
    sums = f"tensor<16x{columns}xf32>"
    joined = f"tensor<{teams}x16x{columns}xf32>"
    return f"""
#emitter = #tile.emitter<accum_dtype = f32, b_transposed = true, block_row_warps = 1,
                         block_col_warps = {warps}, warp_row_tiles = 16, warp_col_tiles = {width},
                         chunk = {64 * groups}, reduce_k = {teams},
                         transform_kind_b = 3, num_elems_per_byte = 2>
!matrix = memref<?x?xf16>
!packed = memref<?x?x128xi8>
!stage_a = memref<16x{depth}xf16, {shared}>
!stage_w = memref<{columns // 16}x{depth // 16}x128xi8, {shared}>
!stage_scales = memref<{groups * teams}x{columns}xf16, {shared}>
!rows = tensor<16x16xf16>
!columns = tensor<16x{width}xf16>
!sum = tensor<16x{width}xf32>

func.func @matmul_w4a16(%a: !matrix, %w: !packed, %scales: !matrix, %c: !matrix) {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c16 = arith.constant 16 : index
  %c64 = arith.constant 64 : index
  %tile_n = arith.constant {columns} : index
  %micro_n = arith.constant {columns // 16} : index
  %width = arith.constant {width} : index
  %groups = arith.constant {groups} : index
  %stride = arith.constant {groups * teams} : index
  %threads = arith.constant {32 * warps * teams} : index
  %m = memref.dim %c, %c0 : !matrix
  %n = memref.dim %c, %c1 : !matrix
  %chunks = memref.dim %scales, %c0 : !matrix
  %rows = arith.ceildivui %m, %c16 : index
  %columns = arith.ceildivui %n, %tile_n : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %rows, %gy = %columns, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {{
    %row = arith.muli %bx, %c16 : index
    %column = arith.muli %by, %tile_n : index
    %micro_column = arith.muli %by, %micro_n : index
    %lane, %warp_n, %warp_m, %team = tile.warp.binding #emitter
    %warp_column = arith.muli %warp_n, %width : index
    %first_group = arith.muli %team, %groups : index
    %sa = tile.alloc : !stage_a
    %sw = tile.alloc : !stage_w
    %ss = tile.alloc : !stage_scales
    %zero = arith.constant dense<0.0> : !sum
    %acc = scf.for %chunk = %c0 to %chunks step %stride iter_args(%before = %zero) -> !sum {{
      %k = arith.muli %chunk, %c64 : index
      %micro_k = arith.muli %chunk, %c4 : index
      tile.copy %a[%row, %k] to %sa : !matrix to !stage_a
      tile.copy %w[%micro_column, %micro_k, %c0] to %sw : !packed to !stage_w
      tile.copy %scales[%chunk, %column] to %ss : !matrix to !stage_scales
      %all = scf.for %g = %c0 to %groups step %c1 iter_args(%so_far = %before) -> !sum {{
        %group = arith.addi %first_group, %g : index
        %mine = tile.load by warp %ss[%group, %warp_column] : !stage_scales to tensor<{width}xf16>
        %scale = tile.broadcast by warp %mine along 0 : tensor<{width}xf16> to !columns
        %first = arith.muli %g, %c4 : index
        %after = scf.for %j = %c0 to %c4 step %c1 iter_args(%sum = %so_far) -> !sum {{
          %ki = arith.addi %first, %j : index
          %x = tile.warp.load_a #emitter %sa step %ki group %team : !stage_a to !rows
          %whole = tile.warp.load_b #emitter %sw step %ki group %team {{interleaved}}
              : !stage_w to !columns
          %y = arith.mulf %whole, %scale : !columns
          %next = tile.warp.mma #emitter %x, %y, %sum : !rows, !columns -> !sum
          scf.yield %next : !sum
        }}
        scf.yield %after : !sum
      }}
      scf.yield %all : !sum
    }} {{tile.stages = {stages}}}
    %parts = tile.warp.join #emitter %acc : !sum to {joined}
    %total = tile.reduce add %parts along 0 : {joined} to {sums}
    %half = arith.truncf %total : {sums} to tensor<16x{columns}xf16>
    tile.store %half to %c[%row, %column] : tensor<16x{columns}xf16> to !matrix
    gpu.terminator
  }}
  return
}}"""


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
