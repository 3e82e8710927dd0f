"""A dispatch's parameters, as a caller sees them."""

import harness
import heddle
import numpy as np
import pytest


def doubling(count, dynamic):
    size, bound = ("?", "{%n}") if dynamic else (count, "")
    tensor = f"tensor<{size}xi4>"
    source, target = (
        f"!iree_tensor_ext.dispatch.tensor<{use}:{tensor}>{bound}"
        for use in ("readonly", "writeonly")
    )
    window = f"offsets = [0], sizes = [{'%n' if dynamic else count}], strides = [1]"
    return f"""
#abi = #hal.pipeline.layout<constants = 1, bindings = [#hal.pipeline.binding<storage_buffer, ReadOnly>, #hal.pipeline.binding<storage_buffer>]>
func.func @f() {{
  %c2 = arith.constant 2 : index
  %n = hal.interface.constant.load layout(#abi) ordinal(0) : index
  %in = hal.interface.binding.subspan layout(#abi) binding(0) : {source}
  %out = hal.interface.binding.subspan layout(#abi) binding(1) offset(%c2) : {target}
  %x = iree_tensor_ext.dispatch.tensor.load %in, {window} : {source} -> {tensor}
  %y = arith.addi %x, %x : {tensor}
  iree_tensor_ext.dispatch.tensor.store %y, %out, {window} : {tensor} -> {target}
  return
}}"""


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("count", [7, 10001])
def test_four_bit_elements_are_packed_lowest_first(device, count, dynamic):
    packed = np.random.default_rng(0).integers(0, 256, (count + 1) // 2, dtype=np.uint8)
    out = np.full(packed.size + 3, 0xAB, np.uint8)
    module = heddle.compile(doubling(count, dynamic), device=device)
    module.function("f", sanitize=device == "cpu")(packed, out, count)
    doubled = packed << 1 & 0xEE
    doubled[-1] = doubled[-1] & 0x0F | 0xA0
    assert out.tolist() == [0xAB, 0xAB, *doubled, 0xAB]


def test_names_shows_them(tmp_path):
    (tmp_path / "f.mlir").write_text(doubling(7, dynamic=False))
    shown = harness.heddle(stdin=f":load {tmp_path}/f.mlir\n:names").stdout
    assert "(memref<4xi8>, memref<?xi8>, i32)" in shown
