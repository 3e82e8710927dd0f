"""The ops of triton.language, against NumPy."""

import math

import heddle
import ml_dtypes
import numpy as np
import pytest
import triton
import triton.language as tl
from numpy.testing import assert_allclose, assert_array_equal
from triton.language.extra import libdevice

random = np.random.default_rng(0)


def normal(*shape):
    return random.standard_normal(shape, np.float32)


@triton.jit
def add(x, y, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(x + i, i < n) + tl.load(y + i, i < n), i < n)


@pytest.mark.parametrize("n", [1, 1003, 4096])
def test_add_in_place_on_views(everywhere, n):
    whole = normal(2 * n + 5)
    x, y, expected = whole[1 : n + 1], whole[n + 2 : 2 * n + 2], whole.copy()
    expected[1 : n + 1] += y
    add[(triton.cdiv(n, 256),)](x, y, x, n, 256)
    assert_array_equal(whole, expected)


@triton.jit
def neighbours(x, out):
    i = tl.arange(0, 8)
    tl.store(out + i, tl.load(x + i - 3) + tl.load(x + 10 + i))


def test_a_pointer_reaches_all_of_its_storage(anywhere):
    whole, out = np.arange(30, dtype=np.int32), np.zeros(8, np.int32)
    neighbours[(1,)](whole[5:7], out)
    assert_array_equal(out, whole[2:10] + whole[15:23])


@triton.jit
def softmax(x, out, rows, width, stride, BLOCK: tl.constexpr):
    for row in tl.range(tl.program_id(0), rows, tl.num_programs(0), num_stages=3):
        i = tl.arange(0, BLOCK)
        scores = tl.load(x + row * stride + i, i < width, -float("inf"))
        weights = tl.exp(scores - tl.max(scores))
        tl.store(out + row * width + i, weights / tl.sum(weights), i < width)


def test_softmax(everywhere):
    x, out = normal(7, 900)[:, :781], np.zeros((7, 781), np.float32)
    softmax[(3,)](x, out, 7, 781, 900, 1024)
    assert_allclose(out, np.exp(x) / np.exp(x).sum(1, keepdims=True), rtol=1e-5)


@triton.jit
def recur(a, x, b, y):
    return a * b, x * b + y


@triton.jit
def combine(x, out, places):
    i, j = tl.arange(0, 8), tl.arange(0, 64)
    at = i[:, None] * 64 + j[None, :]
    tile = tl.load(x + at)
    tl.store(out + at, tl.cumsum(tile, 0, reverse=True))
    tl.store(
        out + 512 + at, tl.associative_scan((tl.full((8, 64), 0.5, tl.float32), tile), 1, recur)[1]
    )
    tl.store(out + 1024 + at, tl.sort(tile, descending=True))
    tl.store(
        out + 1536 + at, tl.gather(tl.flip(tile, 1), tl.broadcast_to(j[None, :] * 5 % 64, 8, 64), 1)
    )
    tl.store(places + i, tl.argmax(tile, 1))
    tl.store(places + 8 + i, tl.histogram((tl.abs(tile) * 2).to(tl.int32).reshape(512), 8))
    tl.store(places + 16, tl.xor_sum(j * j))


def test_scans_sorts_and_reductions(everywhere):
    x, out, places = normal(8, 64), np.zeros((4, 8, 64), np.float32), np.zeros(17, np.int32)
    combine[(1,)](x, out, places)
    assert_allclose(out[0], x[::-1].cumsum(0)[::-1], atol=1e-5)
    assert_allclose(out[1], x @ np.triu(0.5 ** (np.arange(64) - np.arange(64)[:, None])), atol=1e-5)
    assert_array_equal(out[2], -np.sort(-x))
    assert_array_equal(out[3], x[:, ::-1][:, np.arange(64) * 5 % 64])
    counts = np.bincount((abs(x) * 2).astype(int).ravel(), minlength=8)[:8]
    assert places.tolist() == [*x.argmax(1), *counts, np.bitwise_xor.reduce(np.arange(64) ** 2)]


@triton.jit
def rearrange(x, out):
    i = tl.arange(0, 256)
    cube = tl.load(x + i).reshape(4, 1, 32, 2)
    even, odd = tl.split(cube)
    tl.store(out + i, tl.join(odd, even).reshape(256))
    tl.store(out + 256 + i, cube.permute(2, 3, 1, 0).reshape(256))
    low, high = tl.split(tl.load(x + tl.arange(0, 2)))
    tl.store(out + 512 + tl.arange(0, 1), tl.zeros((1,), tl.float32) + high - low)


def test_shapes(everywhere):
    x, out = normal(4, 1, 32, 2), np.zeros(513, np.float32)
    rearrange[(1,)](x, out)
    difference = x.flat[1] - x.flat[0]
    assert_array_equal(out, [*x[..., ::-1].flat, *x.transpose(2, 3, 1, 0).flat, difference])


@triton.jit(noinline=True)
def collatz_length(n):
    if n < 2:
        return 0
    steps = 0
    while n > 1:
        n = tl.where(n % 2 == 0, n // 2, 3 * n + 1)
        steps += 1
    return steps


@triton.jit
def branches(odd, even, count):
    pid = tl.program_id(0)
    if pid >= count:
        return
    out = odd if pid % 2 == 1 else even
    places = out + pid // 2 * 8 + tl.arange(0, 4)
    for step in range(2, 0, -1):
        tl.store(places, collatz_length(pid) * step)
        places += 4


def test_returns_calls_and_loops(everywhere):
    odd, even = np.full((2, 6, 2, 4), -1, np.int32)
    branches[(12,)](odd, even, 10)
    lengths = np.array([0, 0, 1, 7, 2, 5, 8, 16, 3, 19])[:, None, None] * [[2], [1]] * np.ones(4)
    assert_array_equal([even[:5], odd[:5]], [lengths[0::2], lengths[1::2]])
    assert (odd[5] == -1).all() and (even[5] == -1).all()


@triton.jit
def atomics(x, totals, peaks, tickets, lock, serial):
    i = tl.arange(0, 64)
    values = tl.load(x + tl.program_id(0) * 64 + i)
    tl.atomic_add(totals + i % 4, values, i < 60, sem="relaxed")
    tl.atomic_max(peaks + i, values)
    tl.store(tickets + 1 + tl.atomic_add(tickets, 1), 1)
    while tl.atomic_cas(lock, 0, 1) == 1:
        pass
    tl.store(serial + i, tl.load(serial + i) + values)
    tl.atomic_xchg(lock, 0)


def test_atomics_and_a_lock(everywhere):
    x, totals, peaks = normal(5, 64), np.zeros(4, np.float32), np.full(64, -9, np.float32)
    tickets, serial = np.zeros(6, np.int32), np.zeros(64, np.float32)
    atomics[(5,)](x, totals, peaks, tickets, np.zeros(1, np.int32), serial)
    assert_allclose(totals, x[:, :60].reshape(-1, 4).sum(0), atol=1e-4)
    assert_array_equal(peaks, x.max(0))
    assert tickets.tolist() == [5, 1, 1, 1, 1, 1]
    assert_allclose(serial, x.sum(0), atol=1e-5)


@triton.jit
def casts(x, flags, narrow, cut, halves):
    i = tl.arange(0, 8)
    values = tl.load(x + i)
    tl.store(flags + i, ~tl.load(flags + i) & (values > 0))
    tl.store(narrow + i, values.to(tl.float8e4nv))
    tl.store(cut + i, values.to(tl.float8e5, fp_downcast_rounding="rtz"))
    tl.store(halves + i, tl.load((x + 1).to(tl.pointer_type(tl.uint16)) + i))


def test_casts(anywhere):
    x = np.array([1e6, -500, 0.3, 1.99, -1.24, 4.5e-5, 0, np.nan], np.float32)
    flags, halves = np.arange(8) == 2, np.zeros(8, np.uint16)
    narrow, cut = np.zeros(8, ml_dtypes.float8_e4m3fn), np.zeros(8, ml_dtypes.float8_e5m2)
    casts[(1,)](x, flags, narrow, cut, halves)
    assert_array_equal(flags, (x > 0) & (np.arange(8) != 2))
    assert_array_equal(narrow.astype(float), x.clip(-448, 448).astype(narrow.dtype).astype(float))
    assert_array_equal(cut.astype(float), [57344, -448, 0.25, 1.75, -1, 2**-15, 0, np.nan])
    assert_array_equal(halves, x[1:5].view(np.uint16))


FUNCTIONS = {
    **{
        name: getattr(math, name)
        for name in [
            "acos",
            "asin",
            "asinh",
            "atan",
            "atanh",
            "cosh",
            "erf",
            "erfc",
            "exp2",
            "expm1",
            "log1p",
            "log10",
            "sinh",
            "tan",
            "tanh",
        ]
    },
    "rsqrt": lambda x: x**-0.5,
    "fast_expf": math.exp,
    "isinf": math.isinf,
    "signbit": lambda x: 0,
    "nearbyint": round,
    "llrint": round,
    "pow": math.pow,
    "hypot": math.hypot,
    "fmod": math.fmod,
    "atan2": math.atan2,
}


@triton.jit
def apply(x, out, functions: tl.constexpr, binary: tl.constexpr):
    i = tl.arange(0, 64)
    values = tl.load(x + i, i < 50)
    for each in tl.static_range(len(functions)):
        if each < binary:
            result = getattr(libdevice, functions[each])(values)
        else:
            result = getattr(libdevice, functions[each])(values, 1 - values)
        tl.store(out + each * 50 + i, result.to(tl.float32), i < 50)


def test_libdevice(everywhere):
    x, out = (
        random.uniform(0.05, 0.95, 50).astype(np.float32),
        np.zeros((len(FUNCTIONS), 50), np.float32),
    )
    binary = list(FUNCTIONS).index("pow")
    apply[(1,)](x, out, tuple(FUNCTIONS), binary)
    for row, (name, function) in enumerate(FUNCTIONS.items()):
        expected = [function(each, 1 - each) if row >= binary else function(each) for each in x]
        assert_allclose(out[row], expected, rtol=2e-6, err_msg=name)


@triton.jit
def draw(out, seed):
    tl.store(out + tl.arange(0, 4), tl.randint(seed, tl.arange(0, 4)))


def test_random_numbers_are_philox(anywhere):
    out = np.zeros(4, np.uint32)
    draw[(1,)](out, 0)
    # The known answer of Random123 for a zero key and a zero counter.
    assert out[0] == 0x6627E8D5 and len(set(out)) == 4


@triton.jit
def sign(x):
    if x < 0:
        return -1
    return 1


@triton.jit
def mapped(x, out):
    tl.store(out + tl.arange(0, 256), tl.map_elementwise(sign, tl.load(x + tl.arange(0, 256))))


def test_map_elementwise(anywhere):
    x, out = normal(256), np.zeros(256, np.int32)
    mapped[(1,)](x, out)
    assert_array_equal(out, np.sign(x))


@triton.jit
def assembled(x):
    places = x + tl.arange(0, 512)
    tl.store(
        places,
        tl.inline_asm_elementwise(
            "add.f16x2 $0, $1, $1;", "=r,r", [tl.load(places)], tl.float16, True, 2
        ),
    )


def test_inline_assembly_runs_only_on_its_vendors_card(everywhere):
    x = np.arange(512, dtype=np.float16)
    if everywhere == "cuda":
        assembled[(1,)](x)
        return assert_array_equal(x, 2 * np.arange(512))
    with pytest.raises(heddle.Error, match=r"test_language.py:\d+:\d+: error: .*inline.as"):
        assembled[(1,)](x)
    ttir = assembled.warmup(heddle.triton.tensor(x), grid=(1,)).asm["ttir"]
    assert heddle.compile(ttir, target="sm_90a").emit("ptx").count("add.f16x2") >= 2


@triton.jit(debug=True)
def talks(x):
    values = tl.load(x + tl.arange(0, 2))
    tl.device_print("100%", values)
    tl.device_print("bits", tl.program_id(0) - 1, hex=True)
    tl.device_assert(values > 0, "not positive")


def test_print_and_assert(anywhere, capfd):
    talks[(1,)](np.array([1.5, 2], np.float32))
    assert capfd.readouterr().out.splitlines() == [
        "pid (0, 0, 0) idx (0) 100%: 1.500000",
        "pid (0, 0, 0) idx (1) 100%: 2.000000",
        "pid (0, 0, 0) idx () bits: 0xffffffff",
    ]
    with pytest.raises(heddle.Error, match=r"\[assertion\]") as raised:
        talks[(1,)](np.array([1, -2], np.float32))
    # On a GPU it is the driver that prints the message.
    assert "not positive" in (capfd.readouterr().err if anywhere == "cuda" else str(raised.value))


@triton.autotune(
    [triton.Config({"BLOCK": 64}, num_warps=2), triton.Config({"BLOCK": 512})],
    ["n"],
    reset_to_zero=["total"],
)
@triton.heuristics({"EVEN": lambda named: named["n"] % named["BLOCK"] == 0})
@triton.jit
def tuned(pair, total, n, nothing, BLOCK: tl.constexpr, EVEN: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(pair[0] + i) if EVEN else tl.load(pair[0] + i, i < n, 0)
    if nothing is None:
        tl.atomic_add(total, tl.sum(values) * pair[1])


def test_autotuning_heuristics_and_tuples(everywhere):
    tuned.cache.clear()
    total = np.zeros(1, np.int32)
    tuned[lambda named: (triton.cdiv(640, named["BLOCK"]),)](
        (np.arange(640, dtype=np.int32), -2), total, 640, None
    )
    assert total == -639 * 640


@triton.jit
def follows_table(table, out):
    tl.store(out, tl.load(tl.load(table).to(tl.pointer_type(tl.float32))))


def test_what_cannot_run_is_an_error_on_its_line(anywhere):
    with pytest.raises(heddle.Error, match="cannot be made from an integer") as caught:
        follows_table[(1,)](np.zeros(1, np.int64), normal(1))
    assert "tl.pointer_type" in str(caught.value)


@triton.jit
def adds_rows(x, totals, width, B: tl.constexpr):
    columns = tl.arange(0, B)
    inside = columns < width
    tl.atomic_add(totals + columns, tl.load(x + tl.program_id(0) * width + columns, inside), inside)


@pytest.mark.parametrize("width", [1008, 999])
def test_a_row_of_atomic_additions(everywhere, width):
    x = np.random.default_rng(0).integers(-9, 9, (20, width)).astype(np.float32)
    totals = np.ones(1024, np.float32)
    compiled = adds_rows[(20,)](x, totals, width, 1024)
    np.testing.assert_array_equal(totals, 1 + np.pad(x.sum(0), (0, 1024 - width)))
    assert ".v4.f32" in heddle.compile(compiled.asm["ttir"], target="sm_90a").emit("ptx")


@triton.jit
def divides(x, y, out):
    at = tl.arange(0, 8)
    tl.store(out + at, tl.load(x + at) / tl.load(y + at))


def test_division_keeps_its_whole_range(everywhere):
    x = np.array([3e38, 1, 1e-40, 7, 0, 1, -1, 2e38], np.float32)
    y, out = np.array([2e38, 3, 2e-40, 1e-30, 5, 0, np.inf, 3e38], np.float32), np.zeros_like(x)
    divides[(1,)](x, y, out)
    with np.errstate(divide="ignore"):
        np.testing.assert_array_max_ulp(out, x / y, 2)
