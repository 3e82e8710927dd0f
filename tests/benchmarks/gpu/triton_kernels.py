"""The Triton peers. `edit` changes the cache key, as editing the source would."""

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


@triton.jit
def by_pointers(
    a, b, c, m, n, k, TM: tl.constexpr, TN: tl.constexpr, TK: tl.constexpr, edit: tl.constexpr
):
    in_band = 8 * tl.cdiv(n, TN)
    first = tl.program_id(0) // in_band * 8
    height = min(8, tl.cdiv(m, TM) - first)
    place = tl.program_id(0) % in_band
    rows = (first + place % height) * TM + tl.arange(0, TM)
    columns = place // height * TN + tl.arange(0, TN)
    steps = tl.arange(0, TK)
    left = a + (rows % m)[:, None] * k + steps[None, :]
    right = b + steps[:, None] * n + (columns % n)[None, :]
    total = tl.full((TM, TN), edit * 1e-9, tl.float32)
    for step in range(tl.cdiv(k, TK)):
        inside = steps < k - step * TK
        total = tl.dot(
            tl.load(left, inside[None, :], 0.0), tl.load(right, inside[:, None], 0.0), total
        )
        left += TK
        right += TK * n
    inside = (rows < m)[:, None] & (columns < n)[None, :]
    tl.store(c + rows[:, None] * n + columns[None, :], total.to(tl.bfloat16), inside)


def pointer_matmul(a, b, c, tile_m, tile_n, tile_k, warps, stages, edit=0):
    grid = (triton.cdiv(len(c), tile_m) * triton.cdiv(c.shape[1], tile_n),)
    sizes = *c.shape, len(b), tile_m, tile_n, tile_k, edit
    by_pointers[grid](a, b, c, *sizes, num_warps=warps, num_stages=stages)


@triton.jit
def flash(q, k, v, o, tokens, TM: tl.constexpr, TN: tl.constexpr, D: tl.constexpr):
    head = tl.program_id(1) * tokens * D
    rows, keys, d = tl.program_id(0) * TM + tl.arange(0, TM), tl.arange(0, TN), tl.arange(0, D)
    queries = tl.load(q + head + rows[:, None] * D + d[None, :])
    total = tl.zeros((TM, D), tl.float32)
    peak, mass = tl.full((TM,), float("-inf"), tl.float32), tl.zeros((TM,), tl.float32)
    scale = 1.44269504 / D**0.5
    for first in range(0, tokens, TN):
        at = head + (first + keys)[:, None] * D + d[None, :]
        scores = tl.dot(queries, tl.load(k + at).T)
        new_peak = tl.maximum(peak, tl.max(scores, 1) * scale)
        weights, fade = tl.exp2(scores * scale - new_peak[:, None]), tl.exp2(peak - new_peak)
        mass = mass * fade + tl.sum(weights, 1)
        total = tl.dot(weights.to(tl.bfloat16), tl.load(v + at), total * fade[:, None])
        peak = new_peak
    tl.store(o + head + rows[:, None] * D + d[None, :], total / mass[:, None])


def pointer_attention(q, k, v, o, tile_m, tile_n, warps, stages):
    heads, tokens, width = q.shape
    sizes = tokens, tile_m, tile_n, width
    flash[tokens // tile_m, heads](q, k, v, o, *sizes, num_warps=warps, num_stages=stages)
