"""Hover on Blackwell's ops, and on descriptors."""

import pytest
from editing import hover
from harness import heddle

MMA = """// RUN: heddle compile --target sm_100a
func.func @f(%d: !llvm.ptr<6>, %start: i64, %adds: i1, %sums: !llvm.struct<(f32, f32, f32, f32)>) {
  %fields = arith.constant 0x4000404002000000 : i64
  %b = arith.ori %start, %fields : i64
  %idesc = arith.constant 0x08410490 : i32
  nvvm.tcgen05.mma %d, %d, %b, %idesc, %adds {kind = #nvvm.tcgen05_mma_kind<f16>, ctaGroup = #nvvm.cta_group<cta_1>}
      : (!llvm.ptr<6>, !llvm.ptr<6>, i64, i32, i1)
  %cells = nvvm.tcgen05.ld %d {shape = #nvvm.tcgen05_ldst_shape<shape_16x256b>} : vector<8xi32>
  %hoppers = arith.constant 0x8000002000010040 : i64
  %more = nvvm.wgmma.mma_async %hoppers, %hoppers, %sums, #nvvm.shape<m = 64, n = 8, k = 16>,
      D [<f32>, <zero>], A [<f16>, <one>, <row>], B [<f16>, <one>, <col>]
      : !llvm.struct<(f32, f32, f32, f32)> -> !llvm.struct<(f32, f32, f32, f32)>
  return
}"""


@pytest.mark.parametrize(
    ("word", "wanted"),
    [
        ("%idesc =", ["bits 17-22  N: 256", "M: 128", "A: bf16", "D: f32", "B is: N-major"]),
        (
            "%fields =",
            ["leading offset: 8192 bytes", "stride offset: 1024", "bits 61-63  swizzle: 128"],
        ),
        ("%b =", ["before the rest is added", "version: 1"]),
        ("%hoppers =", ["of wgmma", "start: byte 1024", "bits 62-63  swizzle: 64 bytes"]),
        (
            "nvvm.tcgen05.mma ",
            ["NV_TCGEN05_F32_128x256x16_BF16", "tensor_memory column[256:d1]", "N: 256"],
        ),
        ("nvvm.tcgen05.ld", ["loads 16 lanes by 16 columns of tensor memory"]),
        ("%cells =", ["NV_TCGEN05_LD_16x256b_X2"]),
    ],
)
def test_hover(word, wanted):
    text = hover(MMA.replace(word, word[0] + "‸" + word[1:], 1))
    assert [each for each in wanted if each not in text] == [], text


def test_a_layout_in_tensor_memory_reads_back_and_knows_its_gaps():
    layout = "64x256 tensor_memory column[256:d1] lane[64:d0] pad(16, 16)"
    assert layout in heddle("explain", layout).stdout
    assert "is element 7 of lane 33" in heddle("explain", layout, "--element=17,7").stdout
    assert "lane 20 holds nothing" in heddle("explain", layout, "--lane=20").stdout
    assert "is tensor memory" in heddle("explain", layout, "--to", layout, status=1).stderr


def test_products_are_listed_under_both_targets():
    assert "b200" in heddle("explain", "sm_100a").stdout
    assert "sm_103a, which adds" in heddle("explain", "b300").stdout
