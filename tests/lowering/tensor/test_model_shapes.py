"""The schedules for shapes that models have, at sizes that the CPU device can check."""

import heddle
import numpy as np
import pytest
from benchmarks.gpu import model_shapes
from calling import on_tensors, whole_numbers
from ml_dtypes import bfloat16
from numpy.testing import assert_allclose, assert_array_equal


def run(device, text, *arguments):
    """Returns the result, and the names of the kernels that ran."""
    module = heddle.default_session(device, "sm_90a").compile(text)
    result = module.function("f", sanitize=device == "cpu")(*arguments)
    kernels = module.function("f").time(*map(np.copy, arguments), repeats=1).kernels
    return result, " ".join(kernel["name"] for kernel in kernels)


def product(a, b):
    return (a.astype("f4") @ b.astype("f4")).astype(bfloat16)


@pytest.mark.parametrize("transposes", ["NN", "NT", "TN", "TT"])
def test_factors_with_odd_rows_are_padded_for_tma(device, transposes):
    case = model_shapes.matmul("", "", 385, 451, 393, transposes)
    a, b, c = (whole_numbers(shape, "bf16", seed) for seed, shape in enumerate(case.shapes))
    _, kernels = run(device, case.text, a, b, c)
    factors = [x.T if flag == "T" else x for x, flag in zip((a, b), transposes, strict=True)]
    assert_array_equal(c, product(*factors))
    assert "copy_line" in kernels and "_tma" in kernels


def test_padded_tensors(device):
    a, b, c = (whole_numbers(shape, "bf16") for shape in [(385, 393), (393, 451), (385, 451)])
    result, kernels = run(device, on_tensors("linalg.matmul", [a, b], c), a, b, c)
    assert_array_equal(result, (a.astype("f4") @ b.astype("f4") + c.astype("f4")).astype(bfloat16))
    assert "copy_line" in kernels and "_tma" in kernels


def test_a_padded_factor_that_is_also_the_output(device):
    case = model_shapes.matmul("", "", 409, 409, 409, "NN")
    a, b = (whole_numbers((409, 409), "bf16", seed, most=1) for seed in range(2))
    expected = (a.astype("f4") @ b.astype("f4") + a.astype("f4")).astype(bfloat16)
    run(device, case.text.replace("linalg.fill", "// "), a, b, a)
    assert_array_equal(a, expected)


def test_tma_reads_nothing_past_the_end_of_a_row(device):
    wide, view = "memref<1100x136xbf16>", "memref<1100x131xbf16, strided<[136, 1]>>"
    maps = ", ".join(f"affine_map<(m, n, k) -> ({each})>" for each in ("m, k", "n, k", "m, n"))
    text = f"""func.func @f(%wide: {wide}, %c: memref<1100x1100xf32>) {{
      %a = memref.subview %wide[0, 0] [1100, 131] [1, 1] : {wide} to {view}
      linalg.matmul indexing_maps = [{maps}] ins(%a, %a : {view}, {view}) outs(%c : memref<1100x1100xf32>)
      return
    }}"""
    a, c = whole_numbers((1100, 136), "bf16"), np.zeros((1100, 1100), "f4")
    a[:, 131:] = np.nan
    _, kernels = run(device, text, a, c)
    assert_array_equal(c, a[:, :131].astype("f4") @ a[:, :131].astype("f4").T)
    assert "_tma" in kernels


@pytest.mark.parametrize("rows", [1, 5])
def test_a_thin_product_streams_through_tma(device, rows):
    case = model_shapes.matmul("", "", rows, 4104, 1032, "NT")
    a, b, c = (whole_numbers(shape, "bf16") for shape in case.shapes)
    _, kernels = run(device, case.text, a, b, c)
    assert_array_equal(c, product(a, b.T))
    assert "_tma" in kernels


def test_a_split_sum_fills_its_output_only_if_an_input_lies_there(device):
    case = model_shapes.matmul("", "", 64, 64, 4096, "NT")
    a, b, c = (whole_numbers(shape, "bf16", seed) for seed, shape in enumerate(case.shapes))
    _, kernels = run(device, case.text, a, b, c)
    assert_array_equal(c, product(a, b.T))
    assert "reduce" in kernels and "fill" not in kernels

    cleared = a.copy()
    cleared[0] = 0
    run(device, case.text, a, b, a[0].reshape(64, 64))
    assert_array_equal(a[0].reshape(64, 64), product(cleared, b.T))


@pytest.mark.parametrize("width", [1, 3, 64, 197, 257, 768, 1100, 5120, 32768, 32769, 70000])
def test_rows_of_any_width(device, width):
    shape = (3 if width > 5000 else 37, width)
    x = (3 * np.random.default_rng(0).standard_normal(shape)).astype(bfloat16)
    y, wide = np.empty_like(x), x.astype("f8")
    body = 'linalg.softmax {heddle.run_on = "device"} dimension(1) ins(%x0 : !x0) outs(%x1 : !x1)'
    run(device, model_shapes.Case("", "", [shape, shape], body, "").text, x, y)
    weights = np.exp(wide - wide.max(1, keepdims=True))
    assert_allclose(y.astype("f8"), weights / weights.sum(1, keepdims=True), rtol=2**-8 + 1e-5)

    gain = whole_numbers([width], "bf16")
    run(device, model_shapes.rms_norm(*shape).text, x, gain, y)
    normed = wide / np.sqrt((wide**2).mean(1, keepdims=True) + 1e-6)
    assert_allclose(y.astype("f8"), normed * gain.astype("f8"), rtol=2**-7 + 1e-4)


@pytest.mark.parametrize(("op", "launches"), [("mul", 1), ("div", 2)])
def test_an_exact_division_stays_out_of_a_long_matmul(op, launches):
    matrix = "tensor<2048x2048xf16>"
    text = f"""func.func @f(%a: {matrix}, %b: {matrix}) -> {matrix} {{
      %c = linalg.matmul ins(%a, %b : {matrix}, {matrix}) outs(%a : {matrix}) -> {matrix}
      %d = linalg.{op} ins(%c, %b : {matrix}, {matrix}) outs(%c : {matrix}) -> {matrix}
      return %d : {matrix}
    }}"""
    assert heddle.compile(text, target="sm_90a").emit("tiles").count("gpu.launch_func") == launches
