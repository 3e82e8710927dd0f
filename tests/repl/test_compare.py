""":compare's default tolerance: it fails wrong results whatever else the array holds, and passes
those that a correct kernel gives. NumPy makes both kinds."""

import json

import numpy as np
import pytest
from ml_dtypes import bfloat16, float8_e4m3fn
from repl.driving import error_of, script

RANDOM = np.random.default_rng(0)
NAMES = {np.float32: "f32", np.float16: "f16", bfloat16: "bf16", float8_e4m3fn: "f8E4M3FN"}


@pytest.fixture
def agree(tmp_path):
    def compare(got, wanted, dtype=np.float32):
        np.save(tmp_path / "got.npy", got.astype(dtype))
        np.save(tmp_path / "wanted.npy", wanted.astype(dtype))
        sides = " ".join(f'load("{name}.npy", {NAMES[dtype]})' for name in ["got", "wanted"])
        done = script(f":compare {sides} --json", cwd=tmp_path, status=None)
        assert done.returncode == (json.loads(done.stdout)["mismatches"] > 0)
        return done.returncode == 0

    return compare


def rounded(values, dtype):
    return values.astype(dtype).astype(np.float64)


def product(a, b):
    """Summed in f32, 16 terms at a time from the far end, and truncated as by tensor cores."""
    total = np.zeros((len(a), b.shape[1]))
    for k in range(a.shape[1], 0, -16):
        total += a[:, k - 16 : k] @ b[k - 16 : k]
        total = (total.view(np.int64) >> 29 << 29).view(np.float64)
    return total


def softmax(scores):
    powers = np.exp(scores - scores.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


ROW, COLUMN = np.indices((64, 64))
MASKS = {
    "one element": (ROW == 3) & (COLUMN == 5),
    "a column": COLUMN == 63,
    "causal": COLUMN > ROW,
    "most columns": COLUMN > 5,
    "most rows": ROW > 5,
    "most of both": (ROW > 9) | (COLUMN > 9),
    "scattered": RANDOM.random((64, 64)) < 0.8,
}
A, B = RANDOM.normal(size=(64, 1024)) / 32, RANDOM.normal(size=(1024, 64))
EXACT, SUMMED = A @ B, product(A, B)


@pytest.mark.parametrize("fill", [-1e9, -1e4, 1e30, -np.inf, 0])
@pytest.mark.parametrize("name", MASKS)
def test_a_mask_hides_no_error(name, fill, agree):
    def masked(values):
        return np.where(MASKS[name], values + fill if fill else 0, values)

    assert agree(masked(SUMMED), masked(EXACT))
    places = np.argwhere(~MASKS[name])
    for place in places[0], places[-1]:
        wrong = SUMMED.copy()
        wrong[tuple(place)] += 0.002
        assert not agree(masked(wrong), masked(EXACT))


@pytest.mark.parametrize("shape", [(64, 64), (4096,), (4, 16, 64, 1)])
@pytest.mark.parametrize(
    "scale",
    [10.0 ** (ROW % 9 - 4), 10.0 ** (6 * (ROW < 32)), 10.0 ** (6 * (COLUMN % 2)), 2.0 ** (ROW - COLUMN)],
    ids=["rows", "half of the rows", "every other column", "both"],
)  # fmt: skip
def test_each_row_and_column_has_its_own_scale(scale, shape, agree):
    wanted = (EXACT * scale).reshape(shape)
    assert agree((SUMMED * scale).reshape(shape), wanted)
    wrong = SUMMED.copy()
    wrong.flat[scale.argmin()] += 0.005
    assert not agree((wrong * scale).reshape(shape), wanted)


def test_arrays_of_mostly_zeros(agree):
    assert agree(np.maximum(SUMMED - 2, 0), np.maximum(EXACT - 2, 0))
    assert not agree(np.zeros((64, 64)), np.maximum(EXACT - 2, 0))
    assert agree(np.eye(64) + SUMMED * 1e-6, np.eye(64))
    for mask in MASKS.values():
        wrong = mask * -1e9
        wrong.flat[mask.argmin()] = 0.01
        assert not agree(wrong, mask * -1e9)


@pytest.mark.parametrize("draw", [RANDOM.normal, RANDOM.uniform], ids=["normal", "positive"])
@pytest.mark.parametrize("inputs", [bfloat16, np.float16, float8_e4m3fn], ids=NAMES.get)
def test_products(inputs, draw, agree):
    a, b = (rounded(draw(size=shape), inputs) for shape in [(72, 4096), (4096, 100)])
    wanted, got, short = a @ b, product(a, b), a[:, 32:] @ b[32:]
    one_tile = got.copy()
    one_tile[32:64, 64:96] = short[32:64, 64:96]
    for result in np.float32, np.float16, bfloat16:
        assert agree(got, wanted, result) and agree(got[:, 0], wanted[:, 0], result)
        assert not agree(short, wanted, result) and not agree(one_tile, wanted, result)
    assert agree(got / 8, wanted / 8, float8_e4m3fn)
    # What Hopper's sums of 8-bit floats lose.
    assert agree(got * 0.9982, wanted, bfloat16) and agree(got * 0.9982, wanted, np.float16)


@pytest.mark.parametrize("dtype", [bfloat16, np.float16], ids=NAMES.get)
@pytest.mark.parametrize("mean", [0, 3])
def test_attention_and_softmax(mean, dtype, agree):
    q, k, v = (rounded(RANDOM.normal(m, size=(4, 512, 64)), dtype) for m in [0, 0, mean])
    scores = q @ k.swapaxes(1, 2) / 8
    for masked in scores, scores * 8, np.where(np.tri(512), scores, -np.inf):
        weights = softmax(masked)
        assert agree(rounded(weights, dtype) @ v, weights @ v, dtype)
        assert not agree(weights @ v * 1.01, weights @ v, dtype)
        assert agree(softmax(masked[0].astype(np.float32)), weights[0], dtype)


@pytest.mark.parametrize(
    "activation",
    [lambda x: x / (1 + np.exp(-x)), lambda x: np.tanh(x / 8)],
    ids=["mostly tiny", "mostly saturated"],
)
def test_activations_of_large_sums(activation, agree):
    assert agree(activation(SUMMED * 64 - 16), activation(EXACT * 64 - 16))
    assert not agree(activation(SUMMED * 64 - 15.9), activation(EXACT * 64 - 16))


def test_the_message_says_which_way_the_errors_lean():
    error = error_of(
        """a = rand(64x4096xbf16)
           b = rand(4096x64xbf16)
           :compare cast(a[:, :4064] @ b[:4064, :], bf16) cast(a @ b, bf16)"""
    )
    assert "they lean one way" in error and "% too low" in error


def test_a_result_of_8_bit_floats_may_lose_what_tensor_cores_do():
    text = """func.func @touch(%a: memref<4x{0}>, %c: memref<64xf32>) {{ return }}
              wanted = rand(64xf32) + 1000
              c = wanted * {1}
              touch(zeros(4x{0}), c)
              :compare c wanted"""
    script(text.format("f8E4M3FN", 0.9982))
    assert "[mismatch]" in error_of(text.format("f8E4M3FN", 0.995))
    assert "[mismatch]" in error_of(text.format("bf16", 0.9982))
