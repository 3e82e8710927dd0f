"""Arrays with no elements, with more tiles than a grid has blocks, and with indices past 32 bits."""

import numpy as np
import pytest
from calling import Failure, call, generic, on_tensors, whole_numbers
from conftest import require
from harness import heddle
from numpy.testing import assert_array_equal

EMPTY = {
    "elementwise": ("linalg.abs", [(3, 0)], (3, 0)),
    "no rows": ("linalg.matmul", [(0, 64), (64, 64)], (0, 64)),
    "no depth": ("linalg.matmul", [(70, 0), (0, 64)], (70, 64)),
    "no terms": ("linalg.dot", [(0,), (0,)], ()),
    "no image": ("linalg.conv_1d", [(0,), (3,)], (0,)),
    "no channels": ("linalg.conv_1d_nwc_wcf", [(2, 9, 0), (3, 0, 4)], (2, 7, 4)),
    "no window": ("linalg.pooling_nwc_max", [(2, 9, 4), (0,)], (2, 9, 4)),
    "softmax": ("linalg.softmax dimension(1)", [(5, 0)], (5, 0)),
}


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("name", EMPTY)
def test_an_empty_op_leaves_its_output(device, name, dynamic):
    op, shapes, shape = EMPTY[name]
    inputs = [whole_numbers(each, "f16") for each in shapes]
    out = np.array(whole_numbers(shape, "f16"))
    text = on_tensors(op, inputs, out, dynamic=dynamic)
    assert_array_equal(call(text, *inputs, out, device=device), out, strict=True)


@pytest.mark.parametrize("space", ["memref", "gpu"])
@pytest.mark.parametrize("device", ["cpu", "cuda", "vulkan"])
def test_a_size_that_folds_to_zero(device, space):
    text = f"""
func.func @f(%given: memref<?xf32>, %sum: memref<f32>) {{
  %n = arith.constant 0 : index
  %a = {space}.alloc(%n) : memref<?xf32>
  linalg.abs ins(%a : memref<?xf32>) outs(%a : memref<?xf32>)
  linalg.reduce {{ arith.addf }} ins(%a : memref<?xf32>) outs(%sum : memref<f32>) dimensions = [0]
  linalg.dot ins(%given, %given : memref<?xf32>, memref<?xf32>) outs(%sum : memref<f32>)
  {space}.dealloc %a : memref<?xf32>
  return
}}"""
    total = np.array(7, np.float32)
    call(text, np.zeros(0, np.float32), total, device=require(device))
    assert total == 7


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("sizes", [(0, 5, 16), (5, 0, 16), (5, 4, 0)])
def test_empty_attention(device, sizes, dynamic):
    m, n, d = sizes
    q, k, v, out = (whole_numbers(each, "f16") for each in ((m, d), (n, d), (n, 16), (m, 16)))
    types = [
        f"tensor<{'?x?' if dynamic else 'x'.join(map(str, x.shape))}xf16>" for x in (q, k, v, out)
    ]
    maps = ", ".join(
        f"affine_map<(m, d, n, e) -> ({x})>" for x in ("m, d", "n, d", "n, e", "", "m, e")
    )
    text = f"""
func.func @f(%q: {types[0]}, %k: {types[1]}, %v: {types[2]}, %out: {types[3]}) -> {types[3]} {{
  %scale = arith.constant 1.0 : f16
  %r = iree_linalg_ext.attention {{indexing_maps = [{maps}]}}
      ins(%q, %k, %v, %scale : {", ".join(types[:3])}, f16) outs(%out : {types[3]}) {{
  ^bb0(%score: f32):
    iree_linalg_ext.yield %score : f32
  }} -> {types[3]}
  return %r : {types[3]}
}}"""
    # With no head, all keys score alike.
    expected = np.broadcast_to(v.sum(0) / max(n, 1), out.shape)
    assert_array_equal(call(text, q, k, v, out, device=device), expected)


@pytest.mark.parametrize("place", ["host", "device"])
def test_sizes_that_disagree(place):
    a, b = whole_numbers((4, 5)), whole_numbers((4, 3))
    text = on_tensors("linalg.add", [a, b], a, dynamic=True).replace("device", place)
    with pytest.raises(Failure, match="sizes of this op's operands do not agree"):
        call(text, a, b, a)


def one_output_a_block(loops, entries=""):
    return f"""compilation_info = #iree_codegen.compilation_info<
      lowering_config = #iree_gpu.lowering_config<{{workgroup = {[1] * loops}{entries}}}>,
      translation_info = #iree_codegen.translation_info<pipeline = LLVMGPUTileAndFuse workgroup_size = [1, 1, 1]>>"""


@pytest.mark.parametrize("dynamic", [False, True])
def test_more_blocks_than_vulkan_has(dynamic):
    body = """{
  ^bb0(%x: i32, %old: i32):
    %i = linalg.index 0 : index
    %0 = arith.index_cast %i : index to i32
    %1 = arith.addi %0, %x : i32
    %2 = arith.addi %1, %old : i32
    linalg.yield %2 : i32
  }"""
    x = whole_numbers((35000, 2), "i32")
    attributes = generic("ij->ij", extra=", " + one_output_a_block(2))
    text = on_tensors("linalg.generic", [x], x, attributes, body, dynamic=dynamic)
    assert_array_equal(call(text, x, x, target="vulkan"), 2 * x + np.arange(35000)[:, None])


def test_more_tiles_of_a_product_than_y_has(device):
    a, b, c = (whole_numbers(shape) for shape in ((66000, 2), (2, 2), (66000, 2)))
    attributes = one_output_a_block(2, ", reduction = [0, 0, 2], promote_operands = [0, 1]")
    text = on_tensors("linalg.matmul", [a, b], c, f"{{{attributes}}}", dynamic=True)
    assert_array_equal(call(text, a, b, c, device=device), a @ b + c)


@pytest.mark.parametrize("shape", [(16, 2**24 + 8), (2**24 + 8, 16)])
def test_a_very_long_product(gpu, shape):
    m, n = shape
    a, b = whole_numbers((m, 8), "f16"), whole_numbers((8, n), "f16")
    c = np.ones(shape, np.float16)
    found = call(on_tensors("linalg.matmul", [a, b], c, dynamic=True), a, b, c, device=gpu)
    assert np.array_equal(found, a.astype(np.float32) @ b.astype(np.float32) + 1)


@pytest.mark.parametrize("target", ["sm_90a", "gfx942", "vulkan"])
@pytest.mark.parametrize(
    "work",
    [
        "linalg.batch_matmul ins(%a, %a : !a, !a) outs(%b : !a)",
        "linalg.transpose ins(%a : !a) outs(%b : !a) permutation = [0, 2, 1]",
        "scf.forall (%i) in (8589934592) { scf.forall (%j) in (256) { } {mapping = [#gpu.thread<x>]} }"
        " {mapping = [#iree_codegen.workgroup_mapping<x>]}",
    ],
)
def test_a_static_grid_fits(target, work):
    text = f"!a = memref<8589934592x2x2xf32>\nfunc.func @f(%a: !a, %b: !a) {{ {work}\n return }}"
    done = heddle("compile", "-", "--emit", "tiles", "--target", target, stdin=text)
    assert "gpu.launch_func" in done.stdout


@pytest.mark.parametrize(
    ("work", "reference"),
    [
        ("linalg.add ins(%far, %far : !far, !far) outs(%out : !near)", lambda x: x + x),
        ("linalg.div ins(%far, %x : !far, !near) outs(%out : !near)", lambda x: x // x),
        ("linalg.matmul ins(%far, %far : !far, !far) outs(%out : !near)", lambda x: x @ x),
    ],
)
def test_elements_past_32_bits(device, work, reference):
    text = f"""
!near = memref<3x3xi8>
!far = memref<3x3xi8, strided<[2147483664, 1]>>
func.func @f(%x: !near, %out: !near) attributes {{heddle.run_on = "device"}} {{
  %all = gpu.alloc() : memref<3x2147483664xi8>
  %far = memref.subview %all[0, 0] [3, 3] [1, 1] : memref<3x2147483664xi8> to !far
  linalg.copy ins(%x : !near) outs(%far : !far)
  {work}
  gpu.dealloc %all : memref<3x2147483664xi8>
  return
}}"""
    x, out = np.arange(1, 10, dtype=np.int8).reshape(3, 3), np.zeros((3, 3), np.int8)
    call(text, x, out, device=device)
    assert_array_equal(out, reference(x))


def test_a_loop_of_one_step_that_is_dynamic_in_another_operand():
    x, y = "tensor<7x1xf32>", "tensor<7x?xf32>"
    text = f"""func.func @f(%x: {x}, %y: {y}) -> {y} attributes {{heddle.run_on = "device"}} {{
      %r = linalg.add ins(%x, %y : {x}, {y}) outs(%y : {y}) -> {y}
      return %r : {y}
    }}"""
    a = whole_numbers((7, 1))
    assert_array_equal(call(text, a, a.copy()), 2 * a)
    assert "gpu.func" in heddle("compile", "-", "--emit=tiles", stdin=text).stdout
    with pytest.raises(Failure, match="sizes of this op's operands do not agree"):
        call(text, a, whole_numbers((7, 5)))


def test_loops_that_are_static_in_one_operand_and_dynamic_in_the_other_under_a_reshape():
    x, y, flat = "tensor<?x1x64xf32>", "tensor<1x?x64xf32>", "tensor<?x64xf32>"
    text = f"""func.func @f(%x: {x}, %y: {y}) -> {flat} attributes {{heddle.run_on = "device"}} {{
      %r = linalg.max ins(%y, %x : {y}, {x}) outs(%y : {y}) -> {y}
      %flat = tensor.collapse_shape %r [[0, 1], [2]] : {y} into {flat}
      return %flat : {flat}
    }}"""
    a = whole_numbers((1, 1, 64))
    assert_array_equal(call(text, a, -a), abs(a)[0])
