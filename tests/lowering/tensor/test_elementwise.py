"""Elementwise ops, reductions and the ops that only scalar kernels can do, against NumPy."""

import numpy as np
import pytest
from calling import call, generic, on_tensors, whole_numbers
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal


def binary(op, element="f32"):
    return f"""{{
  ^bb0(%x: {element}, %y: {element}):
    %z = {op} %x, %y : {element}
    linalg.yield %z : {element}
  }}"""


@pytest.mark.parametrize("dynamic", [False, True])
def test_same_shapes(device, dynamic):
    a, b = whole_numbers((3, 17, 45)), whole_numbers((3, 17, 45), seed=1)
    text = on_tensors("linalg.mul", [a, b], a, dynamic=dynamic)
    assert_array_equal(call(text, a, b, a, device=device), a * b)


def test_transposed_broadcast_and_indexed_operands(device):
    body = """{
  ^bb0(%x: i32, %y: i32, %z: i32, %old: i32):
    %j = linalg.index 2 : index
    %column = arith.index_cast %j : index to i32
    %0 = arith.muli %x, %y : i32
    %1 = arith.addi %0, %z : i32
    %2 = arith.subi %1, %column : i32
    %3 = arith.xori %2, %old : i32
    linalg.yield %3 : i32
  }"""
    x, y, z, old = (
        whole_numbers(shape, "i32") for shape in ((2, 70, 37), (37,), (2,), (2, 37, 70))
    )
    text = on_tensors("linalg.generic", [x, y, z], old, generic("bji,i,b->bij"), body)
    expected = (x.transpose(0, 2, 1) * y[:, None] + z[:, None, None] - np.arange(70)) ^ old
    assert_array_equal(call(text, x, y, z, old, device=device), expected)


def test_integer_division_does_not_trap_past_the_edge(device):
    a, b = whole_numbers((5, 9), "i32", most=99), abs(whole_numbers((5, 9), "i32")) + 1
    assert_array_equal(
        call(on_tensors("linalg.div", [a, b], a), a, b, a, device=device), np.trunc(a / b)
    )


def test_strided_memrefs(device):
    text = """
!whole = memref<20x50xf32>
!part = memref<9x16xf32, strided<[100, 3], offset: ?>>
func.func @f(%a: !whole, %b: memref<16x9xf32>, %row: index) attributes {heddle.run_on = "device"} {
  %part = memref.subview %a[%row, 2] [9, 16] [2, 3] : !whole to !part
  linalg.transpose ins(%b : memref<16x9xf32>) outs(%part : !part) permutation = [1, 0]
  return
}"""
    a, b = whole_numbers((20, 50)), whole_numbers((16, 9))
    expected = a.copy()
    expected[1:19:2, 2::3] = b.T
    call(text, a, b, 1, device=device)
    assert_array_equal(a, expected)


@pytest.mark.parametrize(
    ("maps", "reduced", "op", "element", "reference"),
    [
        ("ijk->ij", "k", "arith.addf", "f32", np.add),
        ("ijk->jk", "i", "arith.maxsi", "i8", np.maximum),
        ("ijk->j", "ik", "arith.minnumf", "f16", np.fmin),
        ("ijk->", "ijk", "arith.addi", "i32", np.add),
        ("ijk->ik", "j", "arith.xori", "i32", np.bitwise_xor),
    ],
)
def test_reduction(device, maps, reduced, op, element, reference):
    x = whole_numbers((37, 5, 70), element, most=50) - 60
    partial = reference.reduce(x, axis=tuple("ijk".index(each) for each in reduced))
    start = np.array(whole_numbers(partial.shape, element) - 14)
    text = on_tensors("linalg.generic", [x], start, generic(maps, reduced), binary(op, element))
    assert_array_equal(call(text, x, start, device=device), reference(start, partial))


def test_maximum_hands_on_nans(device):
    x, start = whole_numbers((4, 3000)), np.full(4, -np.inf, np.float32)
    x[1, 2999], x[2] = np.nan, -np.inf
    text = on_tensors("linalg.generic", [x], start, generic("ij->i", "j"), binary("arith.maximumf"))
    assert_array_equal(call(text, x, start, device=device), x.max(axis=1))


def test_softmax(device):
    x = whole_numbers((9, 600))
    text = on_tensors("linalg.softmax", [x], x, "dimension(1)")
    expected = np.exp(x) / np.exp(x).sum(axis=1, keepdims=True)
    assert_allclose(call(text, x, x, device=device), expected, rtol=1e-5)


def test_an_output_that_is_written_in_part_keeps_the_rest(device):
    x, out = whole_numbers((40,)), whole_numbers((2, 40))
    maps = generic("i->i").replace("(i)>]", "(0, i)>]")
    text = on_tensors("linalg.generic", [x], out, maps, binary("arith.subf"))
    expected = [x - out[0], out[1]]
    assert_array_equal(call(text, x, out, device=device), expected)


def test_pack(device):
    text = """
func.func @f(%x: tensor<5x8xf32>, %out: tensor<3x2x2x4xf32>) -> tensor<3x2x2x4xf32>
    attributes {heddle.run_on = "device"} {
  %zero = arith.constant 0.0 : f32
  %r = linalg.pack %x padding_value(%zero : f32) inner_dims_pos = [0, 1] inner_tiles = [2, 4]
      into %out : tensor<5x8xf32> -> tensor<3x2x2x4xf32>
  return %r : tensor<3x2x2x4xf32>
}"""
    x = whole_numbers((5, 8))
    expected = np.pad(x, ((0, 1), (0, 0))).reshape(3, 2, 2, 4).transpose(0, 2, 1, 3)
    assert_array_equal(call(text, x, np.ones_like(expected), device=device), expected)


def test_pooling(device):
    x, window = whole_numbers((2, 9, 11, 6), most=50), np.zeros((3, 3), np.float32)
    expected = sliding_window_view(x, (3, 3), axis=(1, 2))[:, ::2, ::2].max(axis=(4, 5))
    start = np.full_like(expected, -np.inf)
    strides = "{strides = dense<2> : tensor<2xi64>}"
    text = on_tensors("linalg.pooling_nhwc_max", [x, window], start, strides)
    assert_array_equal(call(text, x, window, start, device=device), expected)


def test_gather_and_argmax(device):
    text = f"""
func.func @f(%table: tensor<?x?xf32>, %rows: tensor<300xi32>, %like: tensor<300x20xf32>,
             %least: tensor<300xf32>) -> (tensor<300xf32>, tensor<300xi32>) {{
  %picked = linalg.generic {generic("i->ij")} ins(%rows : tensor<300xi32>) outs(%like : tensor<300x20xf32>) {{
  ^bb0(%row: i32, %unused: f32):
    %i = arith.index_cast %row : i32 to index
    %j = linalg.index 1 : index
    %x = tensor.extract %table[%i, %j] : tensor<?x?xf32>
    linalg.yield %x : f32
  }} -> tensor<300x20xf32>
  %r:2 = linalg.generic {generic("ij,i->i", "j")} ins(%picked : tensor<300x20xf32>)
      outs(%least, %rows : tensor<300xf32>, tensor<300xi32>) {{
  ^bb0(%x: f32, %best: f32, %place: i32):
    %j = linalg.index 1 : index
    %here = arith.index_cast %j : index to i32
    %wins = arith.cmpf ogt, %x, %best : f32
    %0 = arith.select %wins, %x, %best : f32
    %1 = arith.select %wins, %here, %place : i32
    linalg.yield %0, %1 : f32, i32
  }} -> (tensor<300xf32>, tensor<300xi32>)
  return %r#0, %r#1 : tensor<300xf32>, tensor<300xi32>
}}"""
    table, rows = whole_numbers((7, 20), most=9), abs(whole_numbers((300,), "i32", most=6))
    least = np.full(300, -np.inf, np.float32)
    best, place = call(text, table, rows, table[rows], least, device=device)
    assert_array_equal(best, table[rows].max(axis=1))
    assert_array_equal(place, table[rows].argmax(axis=1))
