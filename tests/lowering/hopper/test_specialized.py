"""Kernels that get a specialised kernel, against NumPy."""

import os
import re
import subprocess

import harness
import heddle
import ml_dtypes
import numpy
import pytest
from benchmarks.gpu import variations
from programs import require_program

BF16 = ml_dtypes.bfloat16


def whole_numbers(*shape, seed=0, dtype=BF16):
    """Small enough that sums are exact in any order."""
    return numpy.random.default_rng([seed, *shape]).integers(-3, 4, shape).astype(dtype)


def run(device, text, name, *arguments):
    """Calls a function, under the sanitizer where there is one. Returns the kernels that ran."""
    module = heddle.default_session(device, "sm_90a").compile(text)
    module.function(name, sanitize=device == "cpu")(*arguments)
    copies = [x.copy() if isinstance(x, numpy.ndarray) else x for x in arguments]
    return [kernel["name"] for kernel in module.function(name).time(*copies, repeats=1).kernels]


def product(a, b):
    return a.astype("f4") @ b.astype("f4")


@pytest.mark.parametrize(
    ("tile", "size", "uses_tma"),
    [
        ((128, 256, 64, 4, 256), (250, 264, 328), True),  # A pair of blocks shares B.
        ((128, 256, 64, 4, 256), (300, 8, 8), True),  # No pairs, and fewer trips than stages.
        ((64, 64, 32, 2, 128), (380, 392, 104), True),  # More blocks than units, 64-byte rows.
        ((64, 64, 32, 2, 128), (310, 248, 72), True),  # Pairs, and an odd line left over.
        ((128, 64, 32, 2, 256), (500, 136, 72), True),  # The same along the other axis.
        ((128, 32, 16, 3, 256), (256, 72, 80), True),  # 32-byte rows.
        ((192, 64, 64, 3, 384), (200, 136, 200), True),
        ((64, 128, 128, 2, 256), (100, 256, 264), True),  # Warpgroups side by side.
        ((256, 64, 64, 2, 256), (260, 64, 136), True),  # Two instructions down.
        ((128, 64, 64, 3, 256), (130, 67, 77), False),  # Rows that TMA cannot address.
        ((64, 64, 64, 3, 128), (64, 64, 0), False),
    ],
    ids=str,
)
def test_matmul(device, tile, size, uses_tma):
    m, n, k = size
    a, b, c = whole_numbers(m, k), whole_numbers(k, n, seed=1), whole_numbers(m, n)
    kernels = run(device, variations.matmul(*tile), "matmul", a, b, c)
    numpy.testing.assert_array_equal(c, product(a, b).astype(BF16))
    assert kernels == ["matmul_kernel_tma" if uses_tma else "matmul_kernel"]


def test_one_function_on_changing_arrays(device):
    """Its tensor maps follow the arrays, and its fallback is lowered when first needed."""
    module = heddle.default_session(device, "sm_90a").compile(variations.matmul(64, 64, 32, 2, 128))
    matmul = module.function("matmul")
    for seed, (m, n, k) in enumerate([(70, 72, 40), (70, 67, 33), (70, 72, 40), (8, 136, 16)]):
        a, b, c = whole_numbers(m, k, seed=seed), whole_numbers(k, n), whole_numbers(m, n)
        matmul(a, b, c)
        numpy.testing.assert_array_equal(c, product(a, b).astype(BF16))


def test_batched_matmul(device):
    a, b, c = whole_numbers(3, 130, 72), whole_numbers(3, 72, 264), whole_numbers(3, 130, 264)
    assert run(device, variations.matmul_batched(), "matmul", a, b, c) == ["matmul_kernel_tma"]
    numpy.testing.assert_array_equal(c, product(a, b).astype(BF16))


def test_odd_lines_of_a_batch(device):
    a, b, c = whole_numbers(28, 260, 16), whole_numbers(28, 16, 8), whole_numbers(28, 260, 8)
    text = variations.matmul_batched(64, 64, 16, 2, 128)
    assert run(device, text, "matmul", a, b, c) == ["matmul_kernel_tma"]
    numpy.testing.assert_array_equal(c, product(a, b).astype(BF16))


def test_four_bit_weights(device):
    """Stacks of matrices and plain rows come through TMA too, and mma.sync reads them."""
    a, scales = whole_numbers(10, 576, dtype="f2"), whole_numbers(9, 272, dtype="f2")
    w = numpy.random.default_rng(0).integers(-8, 8, (272, 576), dtype="i1")
    c = numpy.zeros((10, 272), "f2")
    arguments = a, variations.ladder_packed(w), scales, c
    kernels = run(device, variations.matmul_w4a16_thin(), "matmul_w4a16", *arguments)
    numpy.testing.assert_array_equal(c, product(a, w.T * scales.repeat(64, 0)).astype("f2"))
    assert kernels == ["matmul_w4a16_kernel_tma"]


def test_bias_and_gelu(device):
    a, b, c = whole_numbers(130, 16), whole_numbers(16, 264), whole_numbers(130, 264)
    bias = whole_numbers(264, dtype="f4")
    kernels = run(device, variations.matmul_bias_gelu(), "matmul", a, b, c, bias)
    x = product(a, b) + bias
    expected = x / 2 * (1 + numpy.tanh((2 / numpy.pi) ** 0.5 * (x + 0.044715 * x**3)))
    numpy.testing.assert_allclose(c.astype("f4"), expected, rtol=2**-7, atol=0.01)
    assert kernels == ["matmul_kernel_tma"]


@pytest.mark.parametrize("mask", ["plain", "causal", "window"])
def test_attention(device, mask):
    tokens = 500
    q, k, v = numpy.random.default_rng(0).normal(size=(3, 3, tokens, 128)).astype(BF16)
    o = numpy.zeros_like(q)
    text = variations.attention_window(256) if mask == "window" else variations.example("attention")
    kernels = run(device, text, "attention", q, k, v, o, mask != "plain")

    distance = numpy.subtract.outer(numpy.arange(tokens), numpy.arange(tokens))
    seen = {"plain": True, "causal": distance >= 0, "window": (distance >= 0) & (distance < 256)}
    weights = numpy.exp(product(q, k.swapaxes(1, 2)) / 128**0.5) * seen[mask]
    expected = weights / weights.sum(-1, keepdims=True) @ v.astype("f4")
    numpy.testing.assert_allclose(o.astype("f4"), expected, atol=0.02)
    assert kernels[0].endswith("_tma")


def test_says_why_a_kernel_keeps_cp_async():
    text = variations.edited(variations.matmul(), ("%a[%row, %k]", "%a[%row, %by]"))
    remarks = harness.heddle("check", "-", "--target", "sm_90a", stdin=text).stderr
    done = harness.heddle("compile", "-", "--emit", "threads", "--target", "sm_90a", stdin=text)
    assert "does not use TMA: this copy is not known to start on 16 bytes" in remarks
    assert "ptx.wgmma" in done.stdout
    assert "cp.async.bulk" not in done.stdout


def test_only_tiles_with_one_reader_may_leave_the_cache_first():
    def evicts_first(text):
        ptx = heddle.default_session("cpu", "sm_90a").compile(text).emit("ptx")
        causal = ptx.partition(".entry causal_tma")[2].partition(".entry")[0]
        policies = re.findall(r"cp.async.bulk.tensor.*cache_hint.* (%rd\d+);", causal)
        chosen = set(re.findall(rf"(%rd\d+), {0x12F0 << 48}", causal))
        return [policy in chosen for policy in policies]

    # Two boxes each of Q, then of K and V, whose windows overlap from block to block.
    assert evicts_first(variations.attention_window(256)) == [True] * 2 + [False] * 4


def test_tensor_maps_are_passed_by_value():
    ptx = heddle.default_session("cpu", "sm_90a").compile(variations.matmul()).emit("ptx")
    kernel = ptx.partition(".entry matmul_kernel_tma")[2].partition(".entry")[0]
    assert len(re.findall(r"\.param \.align 64 \.b8 \w+\[128\]", kernel)) == 3
    assert ".local" not in kernel


KERNELS = {
    **{name: variations.example(name) for name in ["matmul", "matmul_fp8", "attention"]},
    "fast_accum": variations.matmul_fp8(fast=True),
    "bias_gelu": variations.matmul_bias_gelu(),
    "batched": variations.matmul_batched(),
    "three_warpgroups": variations.matmul(192, 256, 64, 3, 384),
    "96_sums": variations.matmul(128, 192, 64, 5, 256),
    "window": variations.attention_window(1024),
    "four_bit": variations.matmul_w4a16_thin(),
}


@pytest.mark.parametrize("name", KERNELS)
def test_ptxas_neither_spills_nor_serialises(name, tmp_path):
    ptxas = require_program("ptxas", "cuda-nvcc-tools")
    module = heddle.default_session("cpu", "sm_90a").compile(KERNELS[name])
    (tmp_path / "kernel.ptx").write_text(module.emit("ptx"))
    command = [ptxas, "-v", "-arch=sm_90a", tmp_path / "kernel.ptx", "-o", os.devnull]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert not re.search(r"C75\d\d", log)
    spills = re.findall(r"for (\w+)\n.* (\d+) bytes spill stores", log)
    assert {int(size) for kernel, size in spills if kernel.endswith("_tma")} == {0}
    # The general kernels keep tiles that were sized for TMA, and cp.async's addresses on top of them.
    assert max(int(size) for _, size in spills) <= 64
