"""Triton's matrix products, spelt in the ways that people spell them."""

import heddle
import ml_dtypes
import numpy as np
import pytest
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

random = np.random.default_rng(0)


def normal(*shape, dtype=np.float16):
    return random.standard_normal(shape).astype(dtype)


def product(a, b):
    return a.astype(np.float64) @ b.astype(np.float64)


def steps(array):
    return [stride // array.itemsize for stride in array.strides]


@triton.jit
def wrapped(
    a, b, c, M, N, K, am, ak, bk, bn, cm, cn, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr
):
    band = 4 * tl.cdiv(N, BN)
    top = tl.program_id(0) // band * 4
    height = min(tl.cdiv(M, BM) - top, 4)
    rows = (top + tl.program_id(0) % band % height) * BM + tl.arange(0, BM)
    columns = tl.program_id(0) % band // height * BN + tl.arange(0, BN)
    depth = tl.arange(0, BK)
    left = a + (rows % M)[:, None] * am + depth[None, :] * ak
    right = b + (depth[:, None] * bk + (columns % N)[None, :] * bn)
    total = tl.zeros((BM, BN), tl.float32)
    for step in range(tl.cdiv(K, BK)):
        inside = depth < K - step * BK
        total += tl.dot(tl.load(left, inside[None, :], 0.0), tl.load(right, inside[:, None], 0.0))
        left += BK * ak
        right += BK * bk
    tl.store(
        c + cm * rows[:, None] + cn * columns[None, :],
        total,
        (rows < M)[:, None] & (columns < N)[None, :],
    )


@triton.jit
def masked(
    a, b, c, M, N, K, am, ak, bk, bn, cm, cn, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr
):
    rows = tl.program_id(0) % tl.cdiv(M, BM) * BM + tl.arange(0, BM)[:, None]
    columns = tl.program_id(0) // tl.cdiv(M, BM) * BN + tl.arange(0, BN)[None, :]
    total = tl.zeros((BM, BN), tl.float32)
    for start in range(0, K, BK):
        k = start + tl.arange(0, BK)
        x = tl.load(a + rows * am + k[None, :] * ak, (rows < M) & (k[None, :] <= K - 1), 0.0)
        y = tl.load(b + k[:, None] * bk + columns * bn, (k[:, None] < K) & (columns < N), 0.0)
        total = tl.dot(x, y, total)
    tl.store(c + rows * cm + columns * cn, total, (rows < M) & (columns < N))


@triton.jit
def by_blocks(
    a, b, c, M, N, K, am, ak, bk, bn, cm, cn, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr
):
    row, column = tl.program_id(0) % tl.cdiv(M, BM) * BM, tl.program_id(0) // tl.cdiv(M, BM) * BN
    left = tl.make_block_ptr(a, (M, K), (am, ak), (row, 0), (BM, BK), (1, 0))
    right = tl.make_block_ptr(b, (K, N), (bk, bn), (0, column), (BK, BN), (1, 0))
    total = tl.zeros((BM, BN), tl.float32)
    for _ in range(0, K, BK):
        total += tl.dot(tl.load(left, boundary_check=(0, 1)), tl.load(right, boundary_check=(0, 1)))
        left, right = tl.advance(left, (0, BK)), tl.advance(right, (BK, 0))
    tl.store(
        tl.make_block_ptr(c, (M, N), (cm, cn), (row, column), (BM, BN), (1, 0)),
        total,
        boundary_check=(0, 1),
    )


HAS_BLOCK_POINTERS = triton.__version__.startswith("3.6")
SPELLINGS = [wrapped, masked, *[by_blocks] * HAS_BLOCK_POINTERS]


def multiply(kernel, a, b):
    (m, k), n = a.shape, b.shape[1]
    c = np.full((m, n), np.nan, np.float32)
    grid = (triton.cdiv(m, 128) * triton.cdiv(n, 64),)
    compiled = kernel[grid](a, b, c, m, n, k, *steps(a), *steps(b), *steps(c), 128, 64, 32)
    np.testing.assert_allclose(c, product(a, b), atol=1e-3)
    return compiled


@pytest.mark.parametrize("kernel", SPELLINGS)
def test_a_matmul_of_aligned_sizes(everywhere, kernel):
    multiply(kernel, normal(208, 80), normal(80, 144))


@pytest.mark.parametrize("kernel", SPELLINGS)
def test_a_matmul_of_odd_and_transposed_views(anywhere, kernel):
    multiply(kernel, normal(40, 135)[3:, 4:].T, normal(67, 37).T)


def lowered(compiled, format):
    text = compiled.asm["ttir"].replace(
        "module attributes {", "module attributes {heddle.nonnegative, "
    )
    return heddle.compile(text, target="sm_90a").emit(format)


@pytest.mark.parametrize("kernel", SPELLINGS)
def test_each_spelling_gets_tma_and_wgmma(anywhere, kernel):
    ptx = lowered(multiply(kernel, normal(256, 64), normal(128, 64).T), "ptx")
    assert "cp.async.bulk.tensor.2d.shared" in ptx and "wgmma.mma_async" in ptx


@triton.jit
def sums_wrapped_rows(x, w, out, M, B: tl.constexpr):
    rows, k = tl.arange(0, B), tl.arange(0, B)
    y = tl.dot(
        tl.load(x + (rows % M)[:, None] * B + k[None, :]), tl.load(w + k[:, None] * B + k[None, :])
    )
    tl.store(out + rows[:, None] * B + k[None, :], y + tl.sum(y, 0)[None, :], (rows < M)[:, None])


def test_wrapped_rows_that_reach_a_result_are_loaded(everywhere):
    x, w, out = normal(20, 32), normal(32, 32), np.zeros((20, 32), np.float32)
    sums_wrapped_rows[(1,)](x, w, out, 20, 32)
    y = product(x[np.arange(32) % 20], w)
    np.testing.assert_allclose(out, (y + y.sum(0))[:20], atol=1e-3)


@triton.jit
def by_descriptors(left, right, c, M, N, K, B: tl.constexpr):
    out = tl.make_tensor_descriptor(c, [M, N], [N, 1], [B, B])
    row, column = tl.program_id(0) * B, tl.program_id(1) * B
    total = tl.zeros((B, B), tl.float32)
    for k in range(0, K, B):
        total = tl.dot(left.load([row, k]), right.load([column, k]).T, total)
    out.store([row, column], total)
    out.atomic_add([row, column], tl.full((B, B), 1, tl.float32))


def test_descriptors(everywhere):
    a, b, c = normal(80, 144), normal(96, 144), np.zeros((80, 96), np.float32)
    left, right = (
        TensorDescriptor(heddle.triton.tensor(x), x.shape, steps(x), [64, 64]) for x in (a, b)
    )
    by_descriptors[2, 2](left, right, c, 80, 96, 144, 64)
    np.testing.assert_allclose(c, product(a, b.T) + 1, atol=1e-3)


@triton.jit
def gathered(x, tokens, w, out, count, K, B: tl.constexpr):
    slots, k = tl.program_id(0) * B + tl.arange(0, B), tl.arange(0, B)
    rows = tl.load(tokens + slots, slots < count, -1)
    total = tl.zeros((B, B), tl.float32)
    for start in range(0, K, B):
        left = tl.load(x + rows[:, None] * K + start + k[None, :], rows[:, None] >= 0, 0.0)
        total += tl.dot(left, tl.load(w + (start + k)[:, None] * B + k[None, :]))
    tl.store(out + rows[:, None] * B + k[None, :], total, rows[:, None] >= 0)


def test_rows_gathered_by_token(everywhere):
    x, w, out = normal(100, 192), normal(192, 64), np.zeros((100, 64), np.float32)
    tokens = random.permutation(100)[:70]
    compiled = gathered[(2,)](x, tokens, w, out, 70, 192, 64)
    np.testing.assert_allclose(
        out, product(x, w) * np.isin(np.arange(100), tokens)[:, None], atol=1e-3
    )
    assert "tile.gather_copy" in lowered(compiled, "tiles")


@triton.jit
def attention(q, k, v, out, length, heads, D: tl.constexpr, B: tl.constexpr):
    start = (tl.program_id(1) // heads * length * heads + tl.program_id(1) % heads) * D
    rows, d = tl.program_id(0) * B + tl.arange(0, B), tl.arange(0, D)
    queries = tl.load(
        q + start + rows[:, None] * heads * D + d[None, :], rows[:, None] < length, 0.0
    )
    peak, weight = tl.full((B,), -float("inf"), tl.float32), tl.zeros((B,), tl.float32)
    total = tl.zeros((B, D), tl.float32)
    for first in range(0, (tl.program_id(0) + 1) * B, B):
        keys = first + tl.arange(0, B)
        turned = tl.load(
            k + start + keys[None, :] * heads * D + d[:, None], keys[None, :] < length, 0.0
        )
        scores = tl.where(
            rows[:, None] >= keys[None, :], tl.dot(queries, turned) * D**-0.5, -float("inf")
        )
        higher = tl.maximum(peak, tl.max(scores, 1))
        p, decay = tl.exp(scores - higher[:, None]), tl.exp(peak - higher)
        values = tl.load(
            v + start + keys[:, None] * heads * D + d[None, :], keys[:, None] < length, 0.0
        )
        total = tl.dot(p.to(tl.float16), values, total * decay[:, None])
        peak, weight = higher, weight * decay + tl.sum(p, 1)
    tl.store(
        out + start + rows[:, None] * heads * D + d[None, :],
        total / weight[:, None],
        rows[:, None] < length,
    )


def test_causal_attention(everywhere):
    q, k, v = (normal(2, 150, 3, 64) for _ in range(3))
    out = np.zeros_like(q)
    compiled = attention[3, 6](q, k, v, out, 150, 3, 64, 64)
    scores = np.einsum("bihd,bjhd->bhij", *(x.astype(np.float64) for x in (q, k))) / 8
    p = np.tril(np.exp(scores))
    np.testing.assert_allclose(
        out, np.einsum("bhij,bjhd->bihd", p / p.sum(-1, keepdims=True), v), atol=3e-3
    )
    assert "cp.async.bulk.tensor.3d.shared" in lowered(compiled, "ptx")


@triton.jit
def one_product(a, b, c, BATCH: tl.constexpr, PRECISION: tl.constexpr):
    places = tl.arange(0, BATCH * 1024).reshape(BATCH, 32, 32)
    tl.store(
        c + places, tl.dot(tl.load(a + places), tl.load(b + places), input_precision=PRECISION)
    )


@pytest.mark.parametrize(
    ("dtype", "precision", "tolerance"),
    [
        (np.float32, "ieee", 1e-4),
        (np.float32, "tf32x3", 1e-4),
        (np.float32, "tf32", 0.2),
        (np.int8, None, 0),
        (ml_dtypes.bfloat16, None, 1e-4),
        (ml_dtypes.float8_e4m3fn, None, 0.1),
    ],
)
def test_batches_of_each_type(anywhere, dtype, precision, tolerance):
    a, b = ((3 * normal(2, 32, 32, dtype=np.float32)).astype(dtype) for _ in range(2))
    c = np.zeros(a.shape, np.int32 if dtype == np.int8 else np.float32)
    one_product[(1,)](a, b, c, 2, precision)
    np.testing.assert_allclose(c, product(a, b), atol=tolerance)


@triton.jit
def scaled(a, a_scales, b, b_scales, c):
    i, half, groups = tl.arange(0, 64), tl.arange(0, 32), tl.arange(0, 2)
    scales = i[:, None] * 2 + groups[None, :]
    left, right = (
        tl.load(a + i[:, None] * 64 + i[None, :]),
        tl.load(b + half[:, None] * 64 + i[None, :]),
    )
    total = tl.dot_scaled(
        left, tl.load(a_scales + scales), "e4m3", right, tl.load(b_scales + scales), "e2m1"
    )
    tl.store(c + i[:, None] * 64 + i[None, :], total)


def test_block_scales(anywhere):
    a = normal(64, 64, dtype=ml_dtypes.float8_e4m3fn)
    codes = random.integers(0, 16, (64, 64), np.uint8)
    a_scales, b_scales = random.integers(124, 130, (2, 64, 2), np.uint8)
    c = np.zeros((64, 64), np.float32)
    scaled[(1,)](a.view(np.uint8), a_scales, codes[0::2] | codes[1::2] << 4, b_scales, c)
    factors = [np.repeat(2.0 ** (each - 127.0), 32, 1) for each in (a_scales, b_scales)]
    b = codes.view(ml_dtypes.float4_e2m1fn).astype(np.float64)
    np.testing.assert_allclose(
        c, product(a.astype(np.float64) * factors[0], b * factors[1].T), atol=1e-3
    )


@triton.jit
def in_three_passes(a, b, c):
    at = tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)[None, :]
    tl.store(c + at, tl.dot(tl.load(a + at), tl.load(b + at), input_precision="tf32x3"))


def test_tf32x3_keeps_infinities_and_nans(anywhere):
    a, b, c = (1 + random.random((3, 16, 16))).astype(np.float32)
    a[0, 0], b[3, 5] = np.inf, np.array(0x7FFFFFFF, np.uint32).view(np.float32)
    in_three_passes[(1,)](a, b, c)
    np.testing.assert_allclose(c, product(a, b), rtol=2e-6)
