"""The types and values of + - * / and @, against NumPy and ml_dtypes."""

import itertools
import json
import operator
import struct

import ml_dtypes
import numpy as np
import pytest
from repl.driving import error_of, lines, script

NUMPY = {
    "i1": np.bool_, "i8": np.int8, "i16": np.int16, "i32": np.int32, "i64": np.int64,
    "ui8": np.uint8, "ui16": np.uint16, "ui32": np.uint32, "ui64": np.uint64,
    "f16": np.float16, "f32": np.float32, "f64": np.float64,
}  # fmt: skip
NARROW = {
    "bf16": ml_dtypes.bfloat16, "f8E4M3FN": ml_dtypes.float8_e4m3fn, "f8E5M2": ml_dtypes.float8_e5m2,
    "f8E4M3FNUZ": ml_dtypes.float8_e4m3fnuz, "f8E5M2FNUZ": ml_dtypes.float8_e5m2fnuz,
    "f8E8M0FNU": ml_dtypes.float8_e8m0fnu, "f6E2M3FN": ml_dtypes.float6_e2m3fn,
    "f6E3M2FN": ml_dtypes.float6_e3m2fn, "f4E2M1FN": ml_dtypes.float4_e2m1fn,
}  # fmt: skip
TYPES = NUMPY | NARROW
OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}


def sample(name):
    if name[0] in "iu" and name != "i1":
        limits = np.iinfo(TYPES[name])
        return np.array([[limits.max, limits.min + 1], [100, 3]], TYPES[name])
    return np.array([[1, 0], [1, 1]] if name == "i1" else [[4, 0.5], [1, 2]]).astype(TYPES[name])


SAMPLES = {f"x{name}": sample(name) for name in TYPES}


def check(expected, folder):
    """Each expression has the type and the elements of its array."""
    for name, array in SAMPLES.items():
        np.save(folder / f"{name}.npy", array)
    text = [f'{name} = load("{name}.npy", {name[1:]})' for name in SAMPLES]
    text += [f"r{number} = {expression}" for number, expression in enumerate(expected)]
    listed = lines("\n".join([*text, ":save all.safetensors", ":names"]), cwd=folder)
    types = {line.split()[0]: line.split()[1].strip(",").removeprefix("2x2x") for line in listed}
    saved = (folder / "all.safetensors").read_bytes()
    (size,) = struct.unpack_from("<Q", saved)
    header = json.loads(saved[8 : 8 + size])
    for number, (expression, wanted) in enumerate(expected.items()):
        begin, end = header[f"r{number}"]["data_offsets"]
        got = np.frombuffer(saved[8 + size :][begin:end], TYPES[types[f"r{number}"]])
        assert got.dtype == wanted.dtype, expression
        wide = np.float64 if got.dtype.type in NARROW.values() else got.dtype
        # This type has no zero. ml_dtypes makes one a NaN, and Heddle the smallest scale.
        known = ~np.isnan(wanted.ravel()) if got.dtype == TYPES["f8E8M0FNU"] else slice(None)
        got, wanted = (array.astype(wide).ravel()[known] for array in (got, wanted))
        np.testing.assert_array_equal(got, wanted, expression)


@pytest.mark.parametrize("sign", OPERATORS)
@np.errstate(all="ignore")
def test_every_pair_of_types(sign, tmp_path):
    expected = {}
    for (left, a), (right, b) in itertools.product(SAMPLES.items(), repeat=2):
        if (left, sign, right) == ("xi1", "-", "xi1"):
            continue
        result = OPERATORS[sign](a, b)
        # ml_dtypes puts i8 + f4E2M1FN into 4 bits, and many such pairs into a type that loses one.
        is_mixed = left != right and "xi1" not in (left, right)
        if is_mixed and result.dtype.type in NARROW.values() and result.itemsize == 1:
            result = OPERATORS[sign](a.astype(np.float32), b.astype(np.float32))
        expected[f"{left} {sign} {right}"] = result
    check(expected, tmp_path)


@np.errstate(all="ignore")
def test_numbers_and_signs(tmp_path):
    expected = {}
    for name, array in SAMPLES.items():
        for (sign, apply), number in itertools.product(OPERATORS.items(), [2, 0.5]):
            # A number never widens NumPy's own floats, but a real one does those of ml_dtypes.
            same = array.dtype.type(number) if name[1:] in NARROW else number
            expected[f"{name} {sign} {number}"] = apply(array, same)
            expected[f"{number} {sign} {name}"] = apply(same, array)
        expected[f"abs({name})"] = abs(array)
        if name != "xi1":
            expected[f"-{name}"] = -array
    check(expected, tmp_path)


def test_products_are_at_least_as_wide_as_an_accumulator(tmp_path):
    expected = {}
    for (left, a), (right, b) in itertools.product(SAMPLES.items(), repeat=2):
        dtype = (a @ b).dtype
        if dtype.itemsize < 8:
            dtype = np.dtype(np.float32 if dtype.kind == "f" else np.int64)
        sums = np.float64 if dtype.kind == "f" else dtype
        expected[f"{left} @ {right}"] = (a.astype(sums) @ b.astype(sums)).astype(dtype)
    check(expected, tmp_path)


def test_types_that_numpy_lacks():
    text = (
        "([7] : i4) + ([15] : ui4)\n([7] : i4) + 1\n([1] : tf32) + ([1] : f16)\n([1] : tf32) * 0.5"
    )
    assert lines(text) == ["[22] : 1xi8", "[-8] : 1xi4", "[2.] : 1xf32", "[0.5] : 1xtf32"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ones(2xi8) + 1000", "1000 does not fit i8"),
        ("-1 * ones(2xui32)", "-1 does not fit ui32"),
        ("-ones(2xi1)", "i1 has no negative values"),
    ],
)
def test_what_numpy_refuses(text, expected):
    assert f"<stdin>:1:1: error: {expected}" in error_of(text)


def test_compare_goes_by_the_values_of_any_two_types():
    script("\n".join(f":compare ones(2x{a}) ones(2x{b})" for a in TYPES for b in TYPES))
    big = "[9007199254740993] : i64"
    script(f"a = {big}\n:compare cast(a, ui64) a")
    assert "[mismatch]" in error_of(f"a = {big}\n:compare cast(a - 1, ui64) a")
    assert "[mismatch]" in error_of(":compare full(1xi8, -1) full(1xui8, 255)")
