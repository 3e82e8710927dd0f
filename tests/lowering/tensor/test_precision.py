"""An op rounds at the same places wherever it runs. The data are whole numbers whose sums are exact
in f32 and not in the narrow type, so the right result is the exact one, rounded once."""

import numpy as np
import pytest
from calling import TYPES, call, generic, type_of, whole_numbers
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal

NARROW = ["bf16", "f16", "f8E4M3FN"]
SCALAR_KERNEL = """compilation_info = #iree_codegen.compilation_info<
    lowering_config = #iree_gpu.lowering_config<{workgroup = [8], thread = [1]}>,
    translation_info = #iree_codegen.translation_info<pipeline = LLVMGPUDistribute workgroup_size = [32, 1, 1]>>"""
PLACES = {
    "host": 'heddle.run_on = "host"',
    "tiles": 'heddle.run_on = "device"',
    "scalar kernel": SCALAR_KERNEL,
}
everywhere = pytest.mark.parametrize(
    ("place", "kind"),
    [("host", "tensor"), ("host", "memref"), ("tiles", "memref"), ("scalar kernel", "tensor")],
)


def apply(op, inputs, out, kind, device, body=""):
    *ins, result = (type_of(array, kind) for array in (*inputs, out))
    names = [f"%x{i}" for i in range(len(ins))]
    parameters = ", ".join(f"{name}: {each}" for name, each in zip(names, ins, strict=True))
    op = f"{op} ins({', '.join(names)} : {', '.join(ins)}) outs(%out : {result}) {body}"
    rest = f"{{ {op}\n return }}"
    if kind == "tensor":
        rest = f"-> {result} {{ %r = {op} -> {result}\n return %r : {result} }}"
    out = out.copy()
    returned = call(
        f"func.func @f({parameters}, %out: {result}) {rest}", *inputs, out, device=device
    )
    return (returned if kind == "tensor" else out).astype(float)


def positive(shape, element, most):
    return abs(whole_numbers(shape, most=most)).astype(TYPES[element])


def rounded(exact, element):
    return exact.astype(TYPES[element]).astype(float)


def test_a_sum_does_not_depend_on_what_else_is_defined(device):
    text = """
func.func @f(%a: tensor<?xbf16>, %z: tensor<bf16>) -> tensor<bf16> {
  %r = linalg.reduce { arith.addf } ins(%a : tensor<?xbf16>) outs(%z : tensor<bf16>) dimensions = [0]
  return %r : tensor<bf16>
}"""
    for other in "", "gpu.module @unrelated { gpu.func @k() kernel { gpu.return } }":
        ones, zero = np.ones(4096, TYPES["bf16"]), np.zeros((), TYPES["bf16"])
        assert call(text + other, ones, zero, device=device) == 4096


@everywhere
@pytest.mark.parametrize("element", NARROW)
@pytest.mark.parametrize("columns", [(), (9,)])
def test_products(device, place, kind, element, columns):
    most, depth = (5, 21) if element == "f8E4M3FN" else (45, 70)
    a, b = positive((13, depth), element, most), positive((depth, *columns), element, most)
    c = positive((13, *columns), element, most)
    op = f"linalg.{'matmul' if columns else 'matvec'} {{{PLACES[place]}}}"
    expected = rounded(a.astype(float) @ b.astype(float) + c.astype(float), element)
    assert_array_equal(apply(op, [a, b], c, kind, device), expected)


@everywhere
def test_a_product_that_is_widened_afterwards(device, place, kind):
    body = """{
  ^bb0(%a: bf16, %b: bf16, %sum: f32):
    %0 = arith.mulf %a, %b : bf16
    %1 = arith.extf %0 : bf16 to f32
    %2 = arith.addf %1, %sum : f32
    linalg.yield %2 : f32
  }"""
    a, b = positive((20, 32), "bf16", 99), positive((32, 24), "bf16", 99)
    op = "linalg.generic " + generic("ik,kj->ij", "k", ", " + PLACES[place])
    found = apply(op, [a, b], np.zeros((20, 24), np.float32), kind, device, body)
    assert_array_equal(found, a.astype(float) @ b.astype(float))


@everywhere
def test_pooling(device, place, kind):
    x, window = positive((2, 9, 8, 3), "bf16", 99), np.zeros((5, 5), TYPES["bf16"])
    exact = sliding_window_view(x.astype(float), (5, 5), axis=(1, 2)).sum(axis=(4, 5))
    op = f"linalg.pooling_nhwc_sum {{{PLACES[place]}}}"
    found = apply(op, [x, window], np.zeros(exact.shape, x.dtype), kind, device)
    assert_array_equal(found, rounded(exact, "bf16"))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", ""),
        ("gpu.module @own {}", ""),
        ("", "%one = arith.constant 1 : index\n gpu.launch blocks(%0, %1, %2) in (%3 = %one, %4 = %one, %5 = %one) "
             "threads(%6, %7, %8) in (%9 = %one, %10 = %one, %11 = %one) {"),
    ],
    ids=["kernel", "host", "in a launch"],
)  # fmt: skip
def test_two_sums_at_once(device, before, after):
    text = f"""{before}
!out = memref<5xbf16>
func.func @f(%x: memref<5x999xbf16>, %sum: !out, %squares: !out) {{ {after}
  linalg.generic {generic("ij,i->i", "j")} ins(%x : memref<5x999xbf16>) outs(%sum, %squares : !out, !out) {{
  ^bb0(%a: bf16, %s: bf16, %q: bf16):
    %square = arith.mulf %a, %a : bf16
    %t = arith.addf %s, %a : bf16
    %r = arith.addf %square, %q : bf16
    linalg.yield %t, %r : bf16, bf16
  }}
  {"gpu.terminator }" if after else ""}
  return
}}"""
    x = positive((5, 999), "bf16", 40)
    total, squares = np.zeros((2, 5), x.dtype)
    call(text, x, total, squares, device=device)
    assert_array_equal(total.astype(float), rounded(x.astype(float).sum(1), "bf16"))
    assert_array_equal(squares.astype(float), rounded((x.astype(float) ** 2).sum(1), "bf16"))


def test_any_other_reduction_keeps_its_order(device):
    body = "{ ^bb0(%x: f32, %old: f32):\n %0 = arith.subf %x, %old : f32\n linalg.yield %0 : f32 }"
    x = whole_numbers((3, 6, 4), most=50)
    op = "linalg.generic " + generic("ikj->i", "jk", ", " + PLACES["tiles"])
    expected = x.transpose(0, 2, 1).reshape(3, -1) @ np.tile([-1, 1], 12)
    assert_array_equal(apply(op, [x], np.zeros(3, x.dtype), "tensor", device, body), expected)


@pytest.mark.parametrize("place", ["host", "tiles"])
@pytest.mark.parametrize("kind", ["tensor", "memref"])
@pytest.mark.parametrize(("element", "step"), [("f32", 1e-5), ("bf16", 2**-8)])
@pytest.mark.parametrize(("shape", "axis"), [((700,), 0), ((3, 900, 5), 1)])
def test_softmax(device, place, kind, element, step, shape, axis):
    x = (whole_numbers(shape, most=50) / 8 - 20).astype(TYPES[element])
    weights = np.exp(x.astype(float))
    found = apply(f"linalg.softmax {{{PLACES[place]}}} dimension({axis})", [x], x, kind, device)
    assert_allclose(found, weights / weights.sum(axis, keepdims=True), rtol=step)


def test_softmax_in_place(device):
    text = """
func.func @f(%x: memref<?x?xf32>) {
  linalg.softmax dimension(1) ins(%x : memref<?x?xf32>) outs(%x : memref<?x?xf32>)
  return
}"""
    x = whole_numbers((64, 100))
    expected = np.exp(x) / np.exp(x).sum(1, keepdims=True)
    x -= 30000
    call(text, x, device=device, sanitize=device == "cpu")
    assert_allclose(x, expected, rtol=1e-5)
