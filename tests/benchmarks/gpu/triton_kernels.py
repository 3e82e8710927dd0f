"""The Triton peers. `edit` changes nothing but the cache key, as editing the source would."""

import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor


@triton.jit
def product(a, b, c, rows, columns, depth, TM: tl.constexpr, TN: tl.constexpr, edit: tl.constexpr):
    for number in tl.range(tl.program_id(0), rows * columns, tl.num_programs(0), flatten=True):
        first = number // (16 * columns) * 16
        height = min(16, rows - first)
        place = number % (16 * columns)
        row, column = (first + place % height) * TM, place // height * TN
        total = tl.zeros((TM, TN), tl.float32)
        for step in range(tl.cdiv(depth, 64)):
            total = tl.dot(a.load([row, step * 64]), b.load([step * 64, column]), total)
        c.store([row, column], total.to(tl.bfloat16))


def matmul(a, b, c, tile, units, edit=0):
    (m, n), (tile_m, tile_n) = c.shape, tile
    rows, columns = triton.cdiv(m, tile_m), triton.cdiv(n, tile_n)
    boxes = [tile_m, 64], [64, tile_n], [tile_m, tile_n]
    maps = [TensorDescriptor.from_tensor(x, box) for x, box in zip((a, b, c), boxes, strict=True)]
    large = tile_m * tile_n > 128 * 128
    product[(min(units, rows * columns),)](
        *maps, rows, columns, a.shape[1], tile_m, tile_n, edit,
        num_warps=8 if large else 4, num_stages=3 if large else 6,
    )  # fmt: skip


@triton.jit
def scaled_sum(x, y, z, scale: tl.constexpr):
    i = tl.program_id(0) * 256 + tl.arange(0, 256)
    tl.store(z + i, tl.load(x + i) * scale + tl.load(y + i))


def add(x, y, z, scale):
    scaled_sum[(z.numel() // 256,)](x, y, z, scale)
