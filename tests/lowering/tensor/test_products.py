"""Contractions and convolutions with the schedules that Heddle chooses, against NumPy."""

import numpy as np
import pytest
from calling import Failure, call, generic, on_tensors, whole_numbers
from harness import heddle
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_array_equal
from products import MULTIPLY_ADD, SCALED_BODY, SCALED_MAPS, scaled_operands


def product(subscripts, a, b, c):
    return (c.astype(float) + np.einsum(subscripts, a.astype(float), b.astype(float))).astype(
        c.dtype
    )


@pytest.mark.parametrize(
    ("element", "result"),
    [("f16", "f32"), ("bf16", "bf16"), ("f32", "f32"), ("f64", "f64"), ("i8", "i32")],
)
def test_matmul_with_ragged_edges(device, element, result):
    a, b = whole_numbers((70, 45), element), whole_numbers((45, 37), element)
    c = whole_numbers((70, 37), result)
    got = call(on_tensors("linalg.matmul", [a, b], c), a, b, c, device=device)
    assert_array_equal(got, product("ik,kj->ij", a, b, c))


@pytest.mark.parametrize("target", ["sm_80", "sm_90a", "gfx942", "gfx1100", "gfx1201"])
def test_matmul_is_clean_on_each_target(target):
    a, b = whole_numbers((40, 200), "f16"), whole_numbers((200, 24), "f16")
    c = whole_numbers((40, 24))
    got = call(on_tensors("linalg.matmul", [a, b], c), a, b, c, target=target, sanitize=True)
    assert_array_equal(got, product("ik,kj->ij", a, b, c))


@pytest.mark.parametrize(
    ("subscripts", "reductions"),
    [
        ("ki,jk->ji", "k"),
        ("bik,bjk->bij", "k"),
        ("bik,kj->bij", "k"),
        ("ibk,jkb->jib", "k"),
        ("ikl,ljk->ij", "kl"),
        ("ik,k->i", "k"),
    ],
)
def test_contraction(device, subscripts, reductions):
    sizes = {"b": 3, "i": 24, "j": 40, "k": 48, "l": 2}
    shapes = [[sizes[x] for x in each] for each in subscripts.replace("->", ",").split(",")]
    a, b, c = map(whole_numbers, shapes, ["f16", "f16", "f32"])
    text = on_tensors("linalg.generic", [a, b], c, generic(subscripts, reductions), MULTIPLY_ADD)
    assert_array_equal(call(text, a, b, c, device=device), product(subscripts, a, b, c))


def test_dynamic_sizes_on_memrefs(device):
    text = """
!matrix = memref<?x?xf16>
func.func @f(%a: !matrix, %b: !matrix, %c: !matrix) {
  %two = arith.constant 2.0 : f16
  linalg.fill ins(%two : f16) outs(%c : !matrix)
  linalg.matmul ins(%a, %b : !matrix, !matrix) outs(%c : !matrix)
  linalg.abs ins(%c : !matrix) outs(%c : !matrix)
  return
}"""
    for m, n, k in (130, 264, 72), (3, 5, 7), (4, 4, 0), (0, 4, 4):
        a, b, c = (whole_numbers(shape, "f16") for shape in ((m, k), (k, n), (m, n)))
        call(text, a, b, c, device=device)
        assert_array_equal(c, abs(a.astype(float) @ b + 2))
    with pytest.raises(Failure, match="sizes of this op's operands do not agree"):
        call(
            text,
            *(whole_numbers(shape, "f16") for shape in ((4, 8), (7, 4), (4, 4))),
            device=device,
        )


def test_a_ragged_matmul_keeps_to_hoppers_fast_instructions():
    a, b, c = "memref<2800x4072xbf16>", "memref<4072x1152xbf16>", "memref<2800x1152xbf16>"
    text = f"""
func.func @f(%a: {a}, %b: {b}, %c: {c}) {{
  %zero = arith.constant 0.0 : bf16
  linalg.fill ins(%zero : bf16) outs(%c : {c})
  linalg.matmul ins(%a, %b : {a}, {b}) outs(%c : {c})
  return
}}"""
    ptx = heddle("compile", "-", "--emit", "ptx", "--target", "sm_90a", stdin=text).stdout
    copy = ptx.partition(".entry matmul_line5_tma")[2].partition(".entry")[0]
    for instruction in "m64n192k16", "multicast", "2d.global.shared::cta", "cvt.rn.bf16x2.f32":
        assert instruction in copy
    assert "cvt.rn.bf16.f32" not in copy


def test_fused_consumers(device):
    text = f"""
func.func @f(%a: tensor<40x32xf16>, %b: tensor<32x24xf16>, %bias: tensor<24xf32>)
    -> (tensor<40x24xf32>, tensor<24x40xf16>) {{
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<40x24xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<40x24xf32>) -> tensor<40x24xf32>
  %c = linalg.matmul ins(%a, %b : tensor<40x32xf16>, tensor<32x24xf16>)
                     outs(%zeros : tensor<40x24xf32>) -> tensor<40x24xf32>
  %turned = tensor.empty() : tensor<24x40xf16>
  %d = linalg.generic {generic("ij,j->ji")}
      ins(%c, %bias : tensor<40x24xf32>, tensor<24xf32>) outs(%turned : tensor<24x40xf16>) {{
  ^bb0(%x: f32, %y: f32, %unused: f16):
    %sum = arith.addf %x, %y : f32
    %relu = arith.maximumf %sum, %zero : f32
    %half = arith.truncf %relu : f32 to f16
    linalg.yield %half : f16
  }} -> tensor<24x40xf16>
  return %c, %d : tensor<40x24xf32>, tensor<24x40xf16>
}}"""
    a, b, bias = (
        whole_numbers((40, 32), "f16"),
        whole_numbers((32, 24), "f16"),
        whole_numbers((24,)),
    )
    c, d = call(text, a, b, bias, device=device)
    assert_array_equal(c, a.astype(float) @ b)
    assert_array_equal(d, np.maximum(c + bias, 0).T)


def test_a_tensor_between_two_kernels_stays_on_the_device(device):
    text = """
!m = tensor<?x?xf32>
func.func @f(%a: !m, %b: !m) -> !m {
  %first = linalg.matmul ins(%a, %b : !m, !m) outs(%a : !m) -> !m
  %second = linalg.matmul ins(%first, %b : !m, !m) outs(%first : !m) -> !m
  return %second : !m
}"""
    lowered = heddle("opt", "-", "--tensor-make-kernels", stdin=text).stdout
    assert [lowered.count(op) for op in ("gpu.alloc", "gpu.memcpy", "memref.alloc")] == [2, 0, 0]
    a, b = whole_numbers((20, 12)), whole_numbers((12, 12))
    first = a @ b + a
    assert_array_equal(call(text, a, b, device=device), first @ b + first)


def test_consumer_that_overwrites_an_input_waits_for_the_product(device):
    text = """
!matrix = memref<160x160xf16>
func.func @f(%a: !matrix, %c: !matrix) {
  linalg.matmul ins(%a, %a : !matrix, !matrix) outs(%c : !matrix)
  linalg.copy ins(%c : !matrix) outs(%a : !matrix)
  return
}"""
    a, c = whole_numbers((160, 160), "f16", most=1), np.zeros((160, 160), np.float16)
    expected = a.astype(float) @ a
    call(text, a, c, device=device)
    assert_array_equal(a, expected)


def test_a_result_that_is_refilled_for_the_next_product(device):
    text = """
!m = tensor<32x32xf32>
func.func @f(%a: !m) -> (!m, !m) {
  %one = arith.constant 1.0 : f32
  %first = linalg.matmul ins(%a, %a : !m, !m) outs(%a : !m) -> !m
  %ones = linalg.fill ins(%one : f32) outs(%first : !m) -> !m
  %second = linalg.matmul ins(%first, %a : !m, !m) outs(%ones : !m) -> !m
  return %first, %second : !m, !m
}"""
    a = whole_numbers((32, 32))
    first, second = call(text, a, device=device)
    assert_array_equal(first, a @ a + a)
    assert_array_equal(second, first @ a + 1)


def test_scaled_contraction(device):
    arrays, expected = scaled_operands(20, 24, 3)
    text = on_tensors(
        "linalg.generic", arrays[:-1], arrays[-1], generic(SCALED_MAPS, "kl"), SCALED_BODY
    )
    assert_array_equal(call(text, *arrays, device=device), expected)


def test_gfx950_scales_with_its_instruction():
    arrays, expected = scaled_operands(40, 24, 7)
    plain = on_tensors(
        "linalg.generic", arrays[:-1], arrays[-1], generic(SCALED_MAPS, "kl"), SCALED_BODY
    )
    text = heddle("opt", "-", "--tensor-choose-configs=target=gfx950", stdin=plain).stdout
    assert heddle("check", "-", "--target", "gfx950", stdin=text).stderr == ""
    assert_array_equal(call(text, *arrays, target="gfx950", sanitize=True), expected)
    assert (
        "v_mfma_scale"
        in heddle("compile", "-", "--emit", "isa", "--target", "gfx950", stdin=plain).stdout
    )


def convolve(image, weights, stride=1, dilation=1):
    """NHWC by HWCF."""
    reach = [dilation * (size - 1) + 1 for size in weights.shape[:2]]
    windows = sliding_window_view(image.astype(float), reach, axis=(1, 2))
    windows = windows[:, ::stride, ::stride, :, ::dilation, ::dilation]
    return np.einsum("nyxchw,hwcf->nyxf", windows, weights.astype(float)).astype(np.float32)


@pytest.mark.parametrize(
    ("order", "stride", "dilation", "dynamic"),
    [("nhwc_hwcf", 1, 1, False), ("nhwc_hwcf", 2, 2, True), ("nchw_fchw", 2, 1, False)],
)
def test_convolution(device, order, stride, dilation, dynamic):
    image, weights = whole_numbers((2, 7, 19, 8), "f16"), whole_numbers((3, 2, 8, 20), "f16")
    expected = convolve(image, weights, stride, dilation)
    if order == "nchw_fchw":
        image, expected = image.transpose(0, 3, 1, 2), expected.transpose(0, 3, 1, 2)
        weights = weights.transpose(3, 2, 0, 1)
    out = np.zeros_like(expected)
    steps = f"{{strides = dense<{stride}> : tensor<2xi64>, dilations = dense<{dilation}> : tensor<2xi64>}}"
    text = on_tensors(f"linalg.conv_2d_{order}", [image, weights], out, steps, dynamic=dynamic)
    assert_array_equal(call(text, image, weights, out, device=device), expected)


@pytest.mark.parametrize("target", ["sm_90a", "sm_100a", "sm_80", "gfx942"])
@pytest.mark.parametrize(
    ("shape", "filters", "stride"),
    [
        ((5, 9, 9, 64), (3, 3, 64, 72), 1),
        ((3, 15, 12, 24), (1, 1, 24, 40), 2),
        ((2, 6, 75, 5), (2, 3, 5, 8), 1),
        ((1, 30, 4, 16), (3, 2, 16, 16), 1),
    ],
)
def test_a_tile_gathers_the_pixels_of_short_rows(target, shape, filters, stride):
    image, weights = whole_numbers(shape, "f16"), whole_numbers(filters, "f16")
    out = whole_numbers(convolve(image, weights, stride).shape)
    steps = f"{{strides = dense<{stride}> : tensor<2xi64>}}"
    text = on_tensors("linalg.conv_2d_nhwc_hwcf", [image, weights], out, steps)
    flags = "--device=cpu", f"--target={target}"
    # A config whose tile is longer than a row asks for the same.
    configured = heddle("opt", "-", *flags, "--tensor-choose-configs", stdin=text).stdout
    for each in text, configured:
        got = call(each, image, weights, out, device="cpu", target=target, sanitize=True)
        assert_array_equal(got, out + convolve(image, weights, stride))
    assert "tile.gather_copy" in heddle("compile", "-", *flags, "--emit=tiles", stdin=text).stdout
