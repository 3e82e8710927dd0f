"""Math ops against Python's, in units in the last place, and the floats of 8 bits and fewer."""

import math

import ml_dtypes
import numpy as np
import pytest
from devices.kernel_runs import DTYPES, XE, Kernel, compile_binary, program, run_kernels

COUNT = 512

# The op, its reference, and the largest magnitude of its first operand.
UNARY = {
    "sin": (math.sin, 1e6),
    "cos": (math.cos, 1e6),
    "tan": (math.tan, 1e4),
    "asin": (math.asin, 1),
    "acos": (math.acos, 1),
    "atan": (math.atan, 1e6),
    "sinh": (math.sinh, 80),
    "cosh": (math.cosh, 80),
    "tanh": (math.tanh, 20),
    "asinh": (math.asinh, 1e6),
    "acosh": (math.acosh, 1e6),
    "atanh": (math.atanh, 0.999),
    "exp": (math.exp, 80),
    "exp2": (lambda x: 2.0**x, 120),
    "expm1": (math.expm1, 80),
    "log": (math.log, 1e30),
    "log2": (math.log2, 1e30),
    "log10": (math.log10, 1e30),
    "log1p": (math.log1p, 1e6),
    "erf": (math.erf, 5),
    "erfc": (math.erfc, 9),
    "cbrt": (np.cbrt, 1e30),
    "sqrt": (math.sqrt, 1e30),
    "rsqrt": (lambda x: x**-0.5, 1e30),
    "floor": (math.floor, 1e3),
    "trunc": (math.trunc, 1e3),
    "round": (lambda x: math.copysign(math.floor(abs(x) + 0.5), x), 1e3),
}
BINARY = {"atan2": (math.atan2, 1e3), "powf": (math.pow, 1e3)}
POSITIVE = {"log", "log2", "log10", "log1p", "sqrt", "rsqrt", "powf", "acosh"}
FUNCTIONS = UNARY | BINARY


def operands(name, dtype, limit):
    rng = np.random.default_rng(len(name))
    limit = min(limit, FUNCTIONS[name][1])
    spread = np.exp(rng.uniform(math.log(1e-5), math.log(limit), COUNT // 2))
    x = np.concatenate([spread, rng.uniform(0, min(limit, 4), COUNT // 2)])
    x = x + (name == "acosh") if name in POSITIVE else x * rng.choice([-1, 1], COUNT)
    return [x.astype(dtype), rng.uniform(-5, 5, COUNT).astype(dtype)][: 1 + (name in BINARY)]


def math_kernel(type_name, limit=math.inf):
    inputs, body = {}, ""
    for name in FUNCTIONS:
        arrays = {f"{name}_{n}": x for n, x in enumerate(operands(name, DTYPES[type_name], limit))}
        for key in arrays:
            body += f"%{key}_x = memref.load %{key}[%t] : memref<{COUNT}x{type_name}>\n"
        body += f"%{name} = math.{name} {', '.join(f'%{k}_x' for k in arrays)} : {type_name}\n"
        inputs |= arrays
    results = dict.fromkeys(FUNCTIONS, type_name)
    return Kernel(f"math_{type_name}", body, results, grid=(COUNT // 128, 1, 1), inputs=inputs)


def references(kernel, name):
    arrays = [x.astype(float) for key, x in kernel.inputs.items() if key[:-2] == name]
    return np.array(list(map(FUNCTIONS[name][0], *arrays)), float)


@pytest.mark.parametrize("platform", ["cpu", "cuda", XE])
def test_accuracy_in_ulps(platform):
    kernels = [math_kernel("f32"), math_kernel("f64"), math_kernel("bf16", 0.9)]
    errors = {}
    for kernel, outcome in zip(kernels, run_kernels(platform, kernels), strict=True):
        for name, actual in outcome.items():
            wanted = references(kernel, name)
            ulp = np.spacing(np.abs(wanted).astype(actual.dtype)).astype(float)
            errors[kernel.name, name] = np.max(np.abs(actual.astype(float) - wanted) / ulp)
    assert not {key: error for key, error in errors.items() if not error <= 4}


def test_accuracy_on_vulkan():
    """Most of these are the driver's, which Vulkan holds to an absolute error."""
    kernel = math_kernel("f32", limit=3)
    (outcome,) = run_kernels("vulkan", [kernel])
    for name, actual in outcome.items():
        wanted = references(kernel, name)
        np.testing.assert_allclose(actual, wanted, rtol=1e-3, atol=2**-11, err_msg=name)


@pytest.mark.parametrize("platform", ["cpu", "cuda", XE])
def test_special_values(platform):
    x = np.array([np.inf, -np.inf, np.nan, 0, -0.0, -1, 200, -200], np.float32)
    x = np.append(x, np.array([1, -2, 1e-40, -1e-40, 1e-20, 3e38, 0.7, 4], np.float32))
    names = {"exp": np.exp, "exp2": np.exp2, "log": np.log, "tanh": np.tanh, "expm1": np.expm1}
    names |= {"log2": np.log2, "log1p": np.log1p, "erf": np.vectorize(math.erf)}
    body = "%x = memref.load %data[%t] : memref<16xf32>\n"
    body += "\n".join(f"%{name} = math.{name} %x : f32" for name in names)
    kernel = Kernel("special", body, dict.fromkeys(names, "f32"), (16, 1, 1), inputs={"data": x})
    (outcome,) = run_kernels(platform, [kernel])
    with np.errstate(all="ignore"):
        for name, reference in names.items():
            expected = reference(x).astype(np.float32)
            np.testing.assert_allclose(outcome[name], expected, rtol=1e-6, atol=3e-45, err_msg=name)


@pytest.mark.parametrize(
    ("target", "form", "vendor_prefix"),
    [("sm_80", "ptx", b".extern"), ("gfx1100", "hsaco", b"__ocml"), ("xe", "spirv", b"__imf")],
)
def test_needs_no_vendor_library(target, form, vendor_prefix, tmp_path):
    binary = compile_binary(program([math_kernel("f32")]), target, form, tmp_path)
    assert b"math_f32" in binary
    assert vendor_prefix not in binary


SMALL_FLOATS = {
    "f8E4M3FN": (ml_dtypes.float8_e4m3fn, 8),
    "f8E5M2": (ml_dtypes.float8_e5m2, 8),
    "f8E4M3FNUZ": (ml_dtypes.float8_e4m3fnuz, 8),
    "f8E5M2FNUZ": (ml_dtypes.float8_e5m2fnuz, 8),
    "f6E2M3FN": (ml_dtypes.float6_e2m3fn, 6),
    "f6E3M2FN": (ml_dtypes.float6_e3m2fn, 6),
    "f4E2M1FN": (ml_dtypes.float4_e2m1fn, 4),
}


@pytest.mark.parametrize("platform", ["cpu", "cuda", "vulkan", XE])
def test_small_floats_convert_as_ml_dtypes_does(platform):
    """Every value, every midpoint of two, and the neighbours of those."""
    kernels, expected = [], []
    for name, (dtype, bits) in SMALL_FLOATS.items():
        codes = (np.arange(1024) % 2**bits).astype(np.uint8)
        values = codes.view(dtype).astype(np.float32)
        finite = np.unique(values[np.isfinite(values)])
        middles = (finite[1:] + finite[:-1]) / 2
        near = [np.nextafter(middles, np.float32(side)) for side in (np.inf, -np.inf)]
        x = np.resize(np.concatenate([finite[[0, -1]] * 1.5, finite, middles, *near]), 1024)
        body = f"""%code = arith.trunci %ti : i32 to i{bits}
        %small = arith.bitcast %code : i{bits} to {name}
        %widened = arith.extf %small : {name} to f32
        %x = memref.load %data[%t] : memref<1024xf32>
        %nearest = arith.truncf %x : f32 to {name}
        %rounded = arith.extf %nearest : {name} to f32"""
        results = {"widened": "f32", "rounded": "f32"}
        kernels.append(Kernel(name, body, results, grid=(8, 1, 1), inputs={"data": x}))
        expected.append({"widened": values, "rounded": x.astype(dtype).astype(np.float32)})
    for kernel, outcome, wanted in zip(
        kernels, run_kernels(platform, kernels), expected, strict=True
    ):
        for name, actual in outcome.items():
            np.testing.assert_array_equal(actual, wanted[name], err_msg=f"{kernel.name} {name}")


def rounded_by_search(x, dtype):
    """In each mode, from the two values of the format that lie around `x`."""
    codes = np.arange(256 ** np.dtype(dtype).itemsize).astype(f"u{np.dtype(dtype).itemsize}")
    with np.errstate(invalid="ignore"):
        values = codes.view(dtype).astype(float)
    values = np.unique(values[~np.isnan(values)])
    down, up = values[np.searchsorted(values, x, "right") - 1], values[np.searchsorted(values, x)]
    inner, outer = np.where(x < 0, up, down), np.where(x < 0, down, up)
    # Infinity counts as the next power of two.
    reach = np.minimum(abs(outer), 2 ** np.ceil(np.log2(values[-2])))
    with np.errstate(invalid="ignore"):
        away = np.where(reach - abs(x) <= abs(x - inner), outer, inner)
    return {"downward": down, "upward": up, "toward_zero": inner, "to_nearest_away": away}


@pytest.mark.parametrize("platform", ["cpu", "cuda", "vulkan", XE])
def test_truncation_rounds_in_the_mode_that_it_names(platform):
    rng = np.random.default_rng(0)
    spread = rng.standard_normal(56) * 2.0 ** rng.integers(-26, 18, 56)
    ties = [1 + 2**-11, 1 + 2**-8, 1 + 2**-3, 2**-25, 65520]
    x = np.array([*spread, *ties, 0, 1.5, np.inf], np.float32)
    x = np.concatenate([x, -x])
    formats = {"f16": np.float16, "bf16": ml_dtypes.bfloat16, "f8E5M2": ml_dtypes.float8_e5m2}
    body, expected = "%x = memref.load %data[%t] : memref<128xf32>\n", {}
    for name, dtype in formats.items():
        with np.errstate(over="ignore"):
            modes = rounded_by_search(x, dtype) | {"to_nearest_even": x.astype(dtype)}
        for mode, values in modes.items():
            body += f"%narrow_{name}_{mode} = arith.truncf %x {mode} : f32 to {name}\n"
            body += f"%{name}_{mode} = arith.extf %narrow_{name}_{mode} : {name} to f32\n"
            expected[f"{name}_{mode}"] = values.astype(np.float32)
    kernel = Kernel("rounding", body, dict.fromkeys(expected, "f32"), inputs={"data": x})
    (outcome,) = run_kernels(platform, [kernel])
    for name, actual in outcome.items():
        np.testing.assert_array_equal(actual, expected[name], err_msg=name)
