"""The Triton peers of layers.py."""

import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor


def boxes(*pairs):
    return [TensorDescriptor.from_tensor(*pair) for pair in pairs]


@triton.jit
def tile_in_bands(rows, columns):
    first = tl.program_id(0) // (16 * columns) * 16
    height = tl.minimum(16, rows - first)
    place = tl.program_id(0) % (16 * columns)
    return first + place % height, place // height


@triton.jit
def gate_kernel(both, out, N: tl.constexpr):
    row, at = tl.program_id(1), tl.program_id(0) * 2048 + tl.arange(0, 2048)
    gates = tl.load(both + row * 2 * N + at, at < N).to(tl.float32)
    ups = tl.load(both + row * 2 * N + N + at, at < N).to(tl.float32)
    tl.store(out + row * N + at, gates * tl.sigmoid(gates) * ups, at < N)


def gate(both, out):
    m, n = out.shape
    gate_kernel[triton.cdiv(n, 2048), m](both, out, n)


@triton.jit
def swiglu_kernel(x, gate, up, out, m, n, k):
    i, j = tile_in_bands(m // 128, n // 128)
    gates = tl.zeros((128, 128), tl.float32)
    ups = tl.zeros((128, 128), tl.float32)
    for at in range(0, k, 64):
        rows = x.load([i * 128, at])
        gates = tl.dot(rows, gate.load([at, j * 128]), gates)
        ups = tl.dot(rows, up.load([at, j * 128]), ups)
    out.store([i * 128, j * 128], (gates * tl.sigmoid(gates) * ups).to(tl.bfloat16))


def swiglu(x, gate, up, out):
    (m, n), k = out.shape, x.shape[1]
    maps = boxes((x, [128, 64]), (gate, [64, 128]), (up, [64, 128]), (out, [128, 128]))
    swiglu_kernel[(m * n // 128**2,)](*maps, m, n, k, num_warps=8, num_stages=4)


@triton.jit
def grouped_kernel(x, w, out, experts, m, n, k):
    i, j = tile_in_bands(m // 128, n // 256)
    expert = tl.load(experts + i)
    total = tl.zeros((128, 256), tl.float32)
    for at in range(0, k, 64):
        total = tl.dot(x.load([i * 128, at]), w.load([expert * k + at, j * 256]), total)
    out.store([i * 128, j * 256], total.to(tl.bfloat16))


def grouped_gemm(x, w, experts, out):
    (m, n), k = out.shape, x.shape[1]
    maps = boxes((x, [128, 64]), (w.flatten(0, 1), [64, 256]), (out, [128, 256]))
    grouped_kernel[(m * n // (128 * 256),)](*maps, experts, m, n, k, num_warps=8, num_stages=3)


@triton.jit
def gathered_kernel(x, w, experts, tokens, out, m, n, k):
    i, j = tile_in_bands(m // 128, n // 256)
    rows, columns, steps = (
        i * 128 + tl.arange(0, 128),
        j * 256 + tl.arange(0, 256),
        tl.arange(0, 64),
    )
    a = x + tl.load(tokens + rows)[:, None] * k + steps[None, :]
    b = w + (tl.load(experts + i) * k + steps[:, None]) * n + columns[None, :]
    total = tl.zeros((128, 256), tl.float32)
    for at in range(0, k, 64):
        total = tl.dot(tl.load(a + at), tl.load(b + at * n), total)
    tl.store(out + rows[:, None] * n + columns[None, :], total)


def gathered_gemm(x, w, experts, tokens, out):
    (m, n), k = out.shape, x.shape[1]
    grid = (m * n // (128 * 256),)
    gathered_kernel[grid](x, w, experts, tokens, out, m, n, k, num_warps=8, num_stages=4)


@triton.jit
def paged_kernel(q, keys, values, table, lengths, out, pages, PAGE: tl.constexpr):
    head, batch = tl.program_id(0), tl.program_id(1)
    rows, tokens, columns = tl.arange(0, 16)[:, None], tl.arange(0, 64), tl.arange(0, 128)[None, :]
    own = ((batch * 8 + head) * 4 + rows) * 128 + columns
    queries, length = tl.load(q + own, rows < 4, 0.0), tl.load(lengths + batch)
    total = tl.zeros((16, 128), tl.float32)
    peak = tl.full((16,), float("-inf"), tl.float32)
    mass = tl.zeros((16,), tl.float32)
    for step in range(tl.cdiv(length, 64)):
        page = tl.load(table + batch * pages + (step * 64 + tokens) // PAGE).to(tl.int64)
        at = (((page * 8 + head) * PAGE + tokens % PAGE) * 128)[:, None] + columns
        scores = tl.dot(queries, tl.load(keys + at).T) * 0.127517431
        scores = tl.where(step * 64 + tokens[None, :] < length, scores, float("-inf"))
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        weights, fade = tl.exp2(scores - new_peak[:, None]), tl.exp2(peak - new_peak)
        mass = mass * fade + tl.sum(weights, 1)
        total = tl.dot(weights.to(tl.bfloat16), tl.load(values + at), total * fade[:, None])
        peak = new_peak
    tl.store(out + own, total / mass[:, None], rows < 4)


def paged_decode(q, keys, values, table, lengths, out, stages):
    sizes = table.shape[1], keys.shape[2]
    paged_kernel[8, len(q)](q, keys, values, table, lengths, out, *sizes, num_stages=stages)


@triton.jit
def blockscaled_kernel(a, b, c, of_a, of_b, m, n, steps):
    i, j = tile_in_bands(m // 128, n // 128)
    rows = i * 128 + tl.arange(0, 128)
    total = tl.zeros((128, 128), tl.float32)
    for k in range(steps):
        scales = tl.load(of_a + k * m + rows, rows < m, 0.0) * tl.load(of_b + j * steps + k)
        total += tl.dot(a.load([i * 128, k * 128]), b.load([j * 128, k * 128]).T) * scales[:, None]
    c.store([i * 128, j * 128], total.to(tl.bfloat16))


def blockscaled(a, b, of_a, of_b, c):
    maps = boxes(*((x, [128, 128]) for x in (a, b, c)))
    grid = (c.numel() // 128**2,)
    blockscaled_kernel[grid](*maps, of_a, of_b, *c.shape, len(of_a), num_warps=8, num_stages=4)


@triton.jit
def cross_entropy_kernel(x, labels, loss, dx, words, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    peak, mass = float("-inf"), 0.0
    for first in range(0, words, BLOCK):
        at = first + tl.arange(0, BLOCK)
        logits = tl.load(x + row * words + at, at < words, float("-inf")).to(tl.float32)
        new_peak = tl.maximum(peak, tl.max(logits))
        mass = mass * tl.exp(peak - new_peak) + tl.sum(tl.exp(logits - new_peak))
        peak = new_peak
    log_sum, label = peak + tl.log(mass), tl.load(labels + row)
    tl.store(loss + row, log_sum - tl.load(x + row * words + label).to(tl.float32))
    for first in range(0, words, BLOCK):
        at = first + tl.arange(0, BLOCK)
        logits = tl.load(x + row * words + at, at < words).to(tl.float32)
        slopes = tl.exp(logits - log_sum) - (at == label).to(tl.float32)
        tl.store(dx + row * words + at, slopes, at < words)


def cross_entropy(x, labels, loss, dx, block, warps):
    cross_entropy_kernel[(len(x),)](x, labels, loss, dx, x.shape[1], block, num_warps=warps)


@triton.jit
def layernorm_kernel(x, dy, gain, mean, inverse, dx, sums, rows, width, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    inside = at < width
    gains = tl.load(gain + at, inside, 0.0).to(tl.float32)
    of_gain, of_bias = tl.zeros((BLOCK,), tl.float32), tl.zeros((BLOCK,), tl.float32)
    for row in range(tl.program_id(0), rows, tl.num_programs(0)):
        slopes = tl.load(dy + row * width + at, inside, 0.0).to(tl.float32)
        scale = tl.load(inverse + row)
        inputs = tl.load(x + row * width + at, inside, 0.0).to(tl.float32)
        normed, scaled = (inputs - tl.load(mean + row)) * scale, gains * slopes
        shared = (normed * tl.sum(normed * scaled) + tl.sum(scaled)) / width
        tl.store(dx + row * width + at, (scaled - shared) * scale, inside)
        of_gain += slopes * normed
        of_bias += slopes
    tl.atomic_add(sums + at, of_gain, inside, sem="relaxed")
    tl.atomic_add(sums + width + at, of_bias, inside, sem="relaxed")


def layernorm_backward(x, dy, gain, mean, inverse, dx, sums):
    sums.zero_()
    layernorm_kernel[(264,)](x, dy, gain, mean, inverse, dx, sums, *x.shape, 4096, num_warps=8)
