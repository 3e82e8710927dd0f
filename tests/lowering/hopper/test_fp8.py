"""Long fp8 sums of positive data, where the tensor cores' 14 bits show."""

import heddle
import ml_dtypes
import numpy as np
import pytest
from benchmarks.gpu import variations
from calling import call, generic, on_tensors

E4M3, E5M2 = ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2
PRODUCT = """{ ^bb0(%x: f8E4M3FN, %y: f8E4M3FN, %s: f32):
  %u = arith.extf %x : f8E4M3FN to f32
  %v = arith.extf %y : f8E4M3FN to f32
  %p = arith.mulf %u, %v : f32
  %t = arith.addf %s, %p : f32
  linalg.yield %t : f32 }"""


def uniform(rows, depth, dtype=E4M3):
    return np.random.default_rng([rows, depth]).random((rows, depth)).astype(dtype)


def multiply(device, target, a, b, **tile):
    text = variations.matmul_fp8(result="f32", **tile)
    c = np.zeros((len(a), len(b)), "f4")
    if a.dtype == E5M2:
        text = text.replace("f8E4M3FN", "f8E5M2")
    heddle.default_session(device, target).compile(text).function("matmul_fp8")(a, b, c)
    return c


def largest_error(c, a, b):
    return abs(c / (a.astype("f8") @ b.astype("f8").T) - 1).max()


@pytest.mark.parametrize(
    ("target", "tile", "depth"),
    [
        ("sm_90a", {}, 4096),
        ("sm_90a", {"m": 128, "n": 64, "k": 256, "stages": 2}, 16384),
        ("sm_90a", {"m": 64, "n": 72, "k": 32, "threads": 128}, 4099),  # Not TMA's.
        ("sm_90", {"m": 64, "n": 64}, 8192),
        ("sm_89", {"m": 64, "n": 64}, 8192),
    ],
    ids=str,
)
def test_the_error_does_not_grow_with_the_depth(device, target, tile, depth):
    a, b = uniform(40, depth), uniform(24, depth)
    assert largest_error(multiply(device, target, a, b, **tile), a, b) < 1e-3


def test_nor_for_linalg(device):
    a, b, c = uniform(64, 4096), uniform(128, 4096), np.zeros((64, 128), "f4")
    text = on_tensors("linalg.generic", [a, b], c, generic("ik,jk->ij", "k"), PRODUCT)
    assert largest_error(call(text, a, b, c, device=device, target="sm_90a"), a, b) < 1e-3


def test_fast_accumulation_loses_what_an_h200_was_seen_to(device):
    a, b = uniform(40, 4096), uniform(24, 4096)
    c = multiply(device, "sm_90a", a, b, m=64, n=64, threads=128, fast=True)
    assert 0.06 < largest_error(c, a, b) < 0.08


def test_ada_loses_bits_too():
    a, b = uniform(40, 4096), uniform(24, 4096)
    assert largest_error(multiply("cpu", "sm_89", a, b, m=64, n=64, fast=True), a, b) > 0.03


@pytest.mark.parametrize("dtype", [E4M3, E5M2])
@pytest.mark.parametrize("fast", [False, True])
def test_the_cpu_device_loses_the_same_bits_as_the_card(gpu, dtype, fast):
    random = np.random.default_rng(0)
    a, b = random.normal(size=(2, 128, 512)) * 2.0 ** random.integers(-12, 6, (2, 128, 1))
    a, b = a.astype(dtype), b.astype(dtype)
    played, real = (multiply(device, "sm_90a", a, b, fast=fast) for device in ("cpu", gpu))
    np.testing.assert_array_equal(played, real)
