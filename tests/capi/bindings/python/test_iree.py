import heddle
import pytest

CONVOLUTION = """
func.func @f(%x: tensor<2x34x34x16xf32>, %w: tensor<3x3x16x64xf32>, %y: tensor<2x32x32x64xf32>) -> tensor<2x32x32x64xf32> {
  %0 = linalg.conv_2d_nhwc_hwcf ins(%x, %w : tensor<2x34x34x16xf32>, tensor<3x3x16x64xf32>) outs(%y : tensor<2x32x32x64xf32>) -> tensor<2x32x32x64xf32>
  return %0 : tensor<2x32x32x64xf32>
}"""


def test_enums_have_irees_values():
    assert heddle.iree.enums()["DispatchLoweringPassPipeline"].LLVMGPUTileAndFuse == 106


def test_a_config():
    config = heddle.iree.attribute("#iree_gpu.lowering_config<{workgroup = [64, 32, 0]}>")
    assert config["workgroup_tile_sizes"] == [64, 32, 0]
    with pytest.raises(heddle.Error):
        heddle.iree.attribute("#iree_gpu.lowering_config<{")


def test_a_convolution_as_a_matmul():
    [op] = heddle.iree.schedules(heddle.compile(CONVOLUTION, device="cpu"))
    assert op["igemm"]["igemm_loop_bounds"] == [2, 32, 32, 64, 3 * 3 * 16]
