"""iree_linalg_ext's scatter, gather and map_scatter, against NumPy's indexing."""

import numpy as np
import pytest
from calling import Failure, call, type_of, whole_numbers
from numpy.testing import assert_array_equal

ADD = """{
  ^bb0(%new: f32, %old: f32):
    %sum = arith.addf %new, %old : f32
    iree_linalg_ext.yield %sum : f32
  }"""


def indexed(op, arrays, region="", dynamic=False):
    x, i, out = (type_of(array, dynamic=dynamic and array is not arrays[1]) for array in arrays)
    return f"""
func.func @f(%x: {x}, %i: {i}, %out: {out}) -> {out} {{
  %r = iree_linalg_ext.{op} ins(%x, %i : {x}, {i}) outs(%out : {out}) {region} -> {out}
  return %r : {out}
}}"""


@pytest.mark.parametrize(("unique", "rows"), [("true", [4, 0, 6]), ("false", [4, 0, 4])])
def test_scatter(device, unique, rows):
    arrays = [whole_numbers((3, 300)), np.int64(rows), whole_numbers((7, 300))]
    expected = arrays[2].copy()
    np.add.at(expected, rows, arrays[0])
    text = indexed(
        f"scatter dimension_map = [0] unique_indices({unique})", arrays, ADD, dynamic=True
    )
    assert_array_equal(call(text, *arrays, device=device, sanitize=device == "cpu"), expected)


def test_gather_with_two_components(device):
    table, pairs = whole_numbers((5, 9, 6)), np.int32([[8, 1], [0, 4], [3, 3]])
    arrays = [table, pairs, np.zeros((3, 6), np.float32)]
    got = call(indexed("gather dimension_map = [1, 0]", arrays), *arrays, device=device)
    assert_array_equal(got, table[pairs[:, 1], pairs[:, 0]])


@pytest.mark.parametrize("name", ["map_scatter", "map_store"])
def test_map_scatter_keeps_what_is_masked(device, name):
    text = f"""
func.func @f(%x: tensor<60xf32>, %out: tensor<10x6xf32>) -> tensor<10x6xf32> {{
  %limit = arith.constant 45 : index
  %r = iree_linalg_ext.{name} {{lowering_config = #iree_gpu.lowering_config<{{workgroup = [32], thread = [4]}}>}}
      %x into %out {{
  ^bb0(%i: index):
    %at:2 = affine.delinearize_index %i into (6, 10) : index, index
    %is_kept = arith.cmpi ult, %i, %limit : index
    iree_linalg_ext.yield %at#1, %at#0, %is_kept : index, index, i1
  }} : tensor<60xf32> into tensor<10x6xf32> -> tensor<10x6xf32>
  return %r : tensor<10x6xf32>
}}"""
    x, out = whole_numbers((60,)), whole_numbers((10, 6))
    expected = np.where(np.arange(60) < 45, x, out.T.ravel()).reshape(6, 10).T
    assert_array_equal(call(text, x, out, device=device), expected)


@pytest.mark.parametrize(
    ("op", "region", "message"),
    [
        ("scatter dimension_map = [0]", "", "its region does not take and yield"),
        ("scatter dimension_map = [1]", ADD, "do not address whole slices"),
    ],
)
def test_a_malformed_op_is_refused(op, region, message):
    arrays = [whole_numbers((3, 4)), np.int64([0, 1, 2]), whole_numbers((7, 4))]
    with pytest.raises(Failure, match=message):
        call(indexed(op, arrays, region), *arrays)
