"""AMD's packed conversions, buffers and transposing loads: run, sanitized and compiled."""

import re

import ml_dtypes
import numpy as np
import pytest
from calling import call, type_of
from harness import heddle
from one_instruction import FLOATS, Case, kernels, to_bytes, width, wrong_results

RANDOM = np.random.default_rng(0)
SHARED = "#gpu.address_space<workgroup>"
FAT = "#amdgpu.address_space<fat_raw_buffer>"
FP8 = {
    "gfx942": ["f8E4M3FNUZ", "f8E5M2FNUZ"],
    "gfx950": ["f8E4M3FN", "f8E5M2"],
    "gfx1201": ["f8E4M3FN", "f8E5M2"],
}
WIDE = ["f32", "f16", "bf16"]


def check(cases, target):
    assert wrong_results(cases, "--device", "cpu", "--target", target, "--sanitize") == []
    heddle("compile", "-", "--target", target, "--emit", "isa", stdin=kernels(cases))


def given(values, element):
    return f"vector<{values.shape[1]}x{element}>", to_bytes(values, element)


def bitwise(name, inputs, body, expected, element):
    """`body` leaves %r, whose bits are compared. Every NaN counts as 7."""
    vector, words = given(np.where(np.isnan(expected), 7, expected), element)
    words = words.view(np.int32)
    result = f"vector<{words.shape[1]}xi32>"
    body += f"""
        %nan = arith.cmpf uno, %r, %r : {vector}
        %seven = arith.constant dense<7.0> : {vector}
        %kept = arith.select %nan, %seven, %r : vector<{expected.shape[1]}xi1>, {vector}
        %d = vector.bitcast %kept : {vector} to {result}"""
    return Case(name, inputs, body, result, words)


def every_value(element, count, threads=256):
    codes = [RANDOM.permutation(threads) % 2 ** width(element) for _ in range(count)]
    return np.stack(codes, 1).astype(np.uint8).view(FLOATS[element]).astype(np.float64)


def hard_values(element):
    """Two for each of 256 threads: the format's numbers, their midpoints, and overflows."""
    values = every_value(element, 1).ravel()
    finite = np.unique(values[np.isfinite(values)])
    beyond = [finite[-1] * 1.01, finite[-1] * 4, finite[0] * 4, 1e-30]
    hard = np.concatenate([beyond, (finite[1:] + finite[:-1]) / 2, finite])
    return np.resize(hard, (256, 2)).astype(np.float32).astype(np.float64)


def rounded(values, element):
    with np.errstate(over="ignore"):
        return values.astype(FLOATS[element]).astype(np.float64)


def scalars(name, count, element="f32"):
    return "".join(
        f"%{name}{i} = vector.extract %{name}[{i}] : {element} from vector<{count}x{element}>\n"
        for i in range(count)
    )


@pytest.mark.parametrize("target", FP8)
def test_packed_fp8(target):
    cases = []
    for fp8 in FP8[target]:
        old, x, packed = every_value(fp8, 4), hard_values(fp8), f"vector<4x{fp8}>"
        inputs = {"old": given(old, fp8), "x": given(x, "f32")}
        for word in 0, 1:
            pair = slice(2 * word, 2 * word + 2)
            body = f"%r = amdgpu.ext_packed_fp8 %old[{word}] : {packed} to vector<2xf32>"
            cases.append(bitwise(f"pair_{fp8}_{word}", inputs, body, old[:, pair], "f32"))
            new = old.copy()
            new[:, pair] = rounded(x, fp8)
            body = f"""{scalars("x", 2)} %r = amdgpu.packed_trunc_2xfp8 %x0, %x1
                into %old[word {word}] : f32 to {packed} into {packed}"""
            cases.append(bitwise(f"pack_{fp8}_{word}", inputs, body, new, fp8))
        body = f"""{scalars("old", 4, fp8)} %a = amdgpu.ext_packed_fp8 %old[3] : {packed} to f32
            %b = amdgpu.ext_packed_fp8 %old1[0] : {fp8} to f32
            %r = vector.from_elements %a, %b : vector<2xf32>"""
        cases.append(bitwise(f"single_{fp8}", inputs, body, old[:, [3, 1]], "f32"))

        # A value a part of the way between two neighbours goes up if the random part makes a whole.
        below = RANDOM.integers(0, 0x7A, 256, np.uint8)
        low, high = (codes.view(FLOATS[fp8]).astype(np.float64) for codes in (below, below + 1))
        part, random = RANDOM.integers(0, 64, 256) / 64, RANDOM.integers(0, 2**32, (256, 1))
        sign, new = RANDOM.choice([-1, 1], 256), old.copy()
        new[:, 2] = sign * np.where(part + random[:, 0] / 2**32 >= 1, high, low)
        x = (sign * (low + part * (high - low)))[:, None]
        inputs = inputs | {"x": given(x, "f32"), "n": given(random, "i32")}
        body = f"""{scalars("x", 1)} {scalars("n", 1, "i32")} %r = amdgpu.packed_stoch_round_fp8
            %x0 + %n0 into %old[2] : f32 to {packed} into {packed}"""
        cases.append(bitwise(f"stochastic_{fp8}", inputs, body, new, fp8))
    check(cases, target)


def test_scaled_conversions_use_only_the_scales_exponent():
    power = 2.0 ** RANDOM.integers(-4, 5, (256, 1))
    scale = given(power * RANDOM.choice([1, 1.5, -1.25], (256, 1)), "f32")
    cases = []
    for small in "f8E4M3FN", "f8E5M2", "f4E2M1FN":
        count = 32 // width(small)
        old, packed = every_value(small, count), f"vector<{count}x{small}>"
        for number, wide in enumerate(WIDE, 1):
            index = number % (count // 2)
            pair, x = slice(2 * index, 2 * index + 2), rounded(hard_values(small) * power, wide)
            inputs = {"old": given(old, small), "x": given(x, wide), "s": scale}
            body = f"""{scalars("s", 1)}
                %r = amdgpu.scaled_ext_packed %old[{index}], %s0 : {packed} to vector<2x{wide}>"""
            widened = rounded(old[:, pair] * power, wide)
            cases.append(bitwise(f"widen_{small}_{wide}", inputs, body, widened, wide))
            new = old.copy()
            new[:, pair] = rounded(x / power, small)
            body = f"""{scalars("s", 1)} %r = amdgpu.packed_scaled_trunc %x into %old[{index}], %s0
                : vector<2x{wide}> to {packed} into {packed}"""
            cases.append(bitwise(f"narrow_{small}_{wide}", inputs, body, new, small))
    check(cases, "gfx950")


def test_a_matrix_takes_its_scales_from_half_the_wave():
    scales, cases = 2.0 ** RANDOM.integers(-4, 5, (32, 4)), []
    for small, wide, block, lane, byte, bytes_of_halves in [
        ("f8E4M3FN", "f32", 32, 0, 3, [3, 3]),
        ("f8E5M2", "bf16", 16, 0, 0, [0, 1]),
        ("f4E2M1FN", "f16", 32, 16, 2, [2, 3]),
        ("f6E2M3FN", "f32", 16, 16, 1, [1, 3]),
        ("f6E3M2FN", "f16", 32, 0, 0, [0, 1]),
    ]:
        count = 16 if width(small) == 6 else 8
        x = every_value(small, count)[:32]
        inputs = {"x": given(x, small), "s": given(scales, "f8E8M0FNU")}
        body = f"""%r = amdgpu.scaled_ext_packed_matrix %x scale(%s) blockSize({block})
            firstScaleLane({lane}) firstScaleByte({byte})
            : {inputs["x"][0]}, vector<4xf8E8M0FNU> -> vector<{count}x{wide}>"""
        chosen = scales[lane : lane + 16, bytes_of_halves].T.reshape(32, 1)
        cases.append(bitwise(small, inputs, body, x * chosen, wide))
    check(cases, "gfx1250")


def test_transposing_loads():
    cases = []
    for element, count in ("f16", 4), ("bf16", 4), ("i8", 8), ("i6", 16), ("i4", 16):
        values = RANDOM.integers(0, 2 ** min(width(element), 8), (128, count))
        vector, data = given(values, element)
        memory, raw = f"memref<128x16xi8, {SHARED}>", f"vector<{data.shape[1]}xi8>"
        result = f"vector<{data.shape[1] // 4}xi32>"
        body = f"""%lds = memref.alloc() : {memory}
            vector.store %x_raw, %lds[%thread, %first] : {memory}, {raw}
            gpu.barrier
            %other = affine.apply affine_map<(t) -> (127 - t)>(%thread)
            %r = amdgpu.transpose_load %lds[%other, %first] : {memory} -> {vector}
            %d = vector.bitcast %r : {vector} to {result}"""
        # What 16 lanes read is a matrix with 16 columns, and each gets one of those.
        columns = values[::-1].reshape(8, count, 16).transpose(0, 2, 1).reshape(128, count)
        expected = to_bytes(columns, element).view(np.int32)
        cases.append(Case(element, {"x": (vector, data)}, body, result, expected))
    check(cases, "gfx950")


def on_buffer(body, a, target="gfx942", beside=""):
    """Runs 64 threads with %a, and returns the %x of each. %c7 is the index 7, %n7 the i64."""
    constants = "".join(
        f"%{kind}{n} = arith.constant {n} : {'index' if kind == 'c' else 'i64'}\n"
        for kind, n in set(re.findall(r"%([cn])(\d+)\b", body + "%c1 %c64"))
    )
    out = np.zeros(64, a.dtype)
    element = type_of(out)[10:-1]
    text = f"""!a = {type_of(a, "memref", dynamic=True)}
      !fat = {type_of(a, "memref", dynamic=True)[:-1]}, {FAT}>
      {beside}
      func.func @f(%a: !a, %out: memref<64x{element}>) {{
        {constants}
        gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
                   threads(%t, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) {{
          {body}
          memref.store %x, %out[%t] : memref<64x{element}>
          gpu.terminator
        }}
        return
      }}"""
    heddle("compile", "-", "--target", target, "--emit", "isa", stdin=text)
    call(text, a, out, target=target, sanitize=True)
    return out


def padded(values):
    return np.pad(values, (0, 64 - len(values)))


def cast(options=""):
    return f"%f = amdgpu.fat_raw_buffer_cast %a {options} : !a to !fat\n"


LOAD = "%x = memref.load %f[%t] : !fat\n"


@pytest.mark.parametrize("dtype", [np.int8, ml_dtypes.bfloat16, np.float32, np.float64])
def test_a_buffer_gives_zeros_and_drops_stores_past_its_valid_bytes(dtype):
    a = np.arange(1, 51).astype(dtype)
    element = type_of(a)[10:-1]
    body = cast(f"validBytes(%n{40 * a.itemsize})") + LOAD
    body += f"""%zero = arith.constant {"0" if element == "i8" else "0.0"} : {element}
        memref.store %zero, %f[%t] : !fat"""
    np.testing.assert_array_equal(on_buffer(body, a), padded(np.arange(1, 41)))
    np.testing.assert_array_equal(a, np.arange(1, 51) * (np.arange(50) >= 40))


A = np.arange(1, 51, dtype=np.int32)
VIEW = "memref<20xi32, strided<[1], offset: 5>"
PART = f"%part = memref.subview %a[5] [20] [1] : !a to {VIEW}>\n"
SUM = "%x = vector.reduction <add>, %v : vector<4xi32> into i32"
BUFFERS = {
    "its own size": (cast() + LOAD, padded(A)),
    "cdna always checks": (cast("boundsCheck(false)") + LOAD, padded(A)),
    "below the start": (
        cast() + "%i = arith.subi %t, %c14 : index %x = memref.load %f[%i] : !fat",
        padded(A[::-1])[::-1],
    ),
    "reset offset": (
        f"""{PART} %f = amdgpu.fat_raw_buffer_cast %part resetOffset : {VIEW}> to memref<20xi32, {FAT}>
        %x = memref.load %f[%t] : memref<20xi32, {FAT}>""",
        padded(A[5:25]),
    ),
    "the offset counts unless it is reset": (
        f"""{PART} %f = amdgpu.fat_raw_buffer_cast %part : {VIEW}> to {VIEW}, {FAT}>
        %x = memref.load %f[%t] : {VIEW}, {FAT}>""",
        padded(A[5:20]),
    ),
    "a view has the buffer's bounds": (
        f"""{cast()} %part = memref.subview %f[5] [20] [1] : !fat to {VIEW}, {FAT}>
        %x = memref.load %part[%t] : {VIEW}, {FAT}>""",
        padded(A[5:]),
    ),
    "chosen at run time": (
        f"""{cast()} %g = amdgpu.fat_raw_buffer_cast %a validBytes(%n8) : !a to !fat
        %low = arith.cmpi ult, %t, %c9 : index
        %h = scf.if %low -> !fat {{ scf.yield %g : !fat }} else {{ scf.yield %f : !fat }}
        %x = memref.load %h[%t] : !fat""",
        padded(np.where((A > 2) & (A <= 9), 0, A)),
    ),
    "vectors word by word": (
        f"{cast()} %v = vector.load %f[%t] : !fat, vector<4xi32> {SUM}",
        np.convolve(padded(A), np.ones(4))[3:],
    ),
    "masked": (
        f"""{cast()} %mask = vector.create_mask %c2 : vector<4xi1>
        %ones = arith.constant dense<1> : vector<4xi32>
        %v = vector.maskedload %f[%t], %mask, %ones : !fat, vector<4xi1>, vector<4xi32> into vector<4xi32>
        {SUM}""",
        np.convolve(padded(A), np.ones(2))[1:] + 2,
    ),
    "atomics": (
        f"""{cast()} %two = arith.constant 2 : i32
        %old = memref.atomic_rmw addi %two, %f[%t] : (i32, !fat) -> i32
        %x = memref.atomic_rmw muli %two, %f[%t] : (i32, !fat) -> i32""",
        padded(A + 2),
    ),
    "copied to lds": (
        f"""{cast()} %lds = memref.alloc() : memref<64xi32, {SHARED}>
        amdgpu.gather_to_lds %f[%t], %lds[%c0] : i32, !fat, memref<64xi32, {SHARED}>
        gpu.barrier
        %x = memref.load %lds[%t] : memref<64xi32, {SHARED}>""",
        padded(A),
    ),
}


@pytest.mark.parametrize("name", BUFFERS)
def test_buffer(name):
    body, expected = BUFFERS[name]
    np.testing.assert_array_equal(on_buffer(body, A.copy()), expected)


def test_rdna_can_switch_the_check_off():
    a = np.arange(64, dtype=np.int32)
    for is_on, expected in ("true", padded(a[:2])), ("false", a):
        body = cast(f"validBytes(%n8) boundsCheck({is_on})") + LOAD
        np.testing.assert_array_equal(on_buffer(body, a, "gfx1100"), expected)
