import json
import pickle
from xml.etree import ElementTree

import heddle
import pytest

MFMA = "MFMA_F32_16x16x16_F16"


def test_a_target_by_product():
    target = heddle.target("MI300X")
    assert (target.name, target.subgroup_sizes) == ("gfx942", (64,))
    assert target.max_workgroup_memory_bytes == 65536
    assert heddle.ComputeBitwidths.FP16 in target.compute
    assert 304 in target.products.values()
    assert heddle.intrinsic(MFMA) in target.intrinsics
    assert heddle.intrinsic(MFMA) not in heddle.target("sm_80").intrinsics
    assert target in heddle.targets()


def test_an_intrinsic_answers_irees_queries():
    mfma = heddle.intrinsic(MFMA)
    assert (mfma.m, mfma.n, mfma.k) == (16, 16, 16)
    operands = mfma.operands().values()
    assert [(o.type, o.vector_length) for o in operands] == [("f16", 4), ("f16", 4), ("f32", 4)]
    assert mfma["A"].subgroup_layout == heddle.SubgroupLayout((1, 1), (16, 4), (1, 16), (1, 4))
    assert [form.base for form in mfma.virtual_forms] == [mfma]
    assert mfma.operands(col_major=True)["C"].layout == mfma["C"].layout.permute(1, 0)


def test_every_intrinsic_can_be_read_and_found_again():
    for intrinsic in heddle.intrinsics():
        assert heddle.intrinsic(intrinsic.name) == intrinsic
        for operand in intrinsic.operands().values():
            assert (
                operand.layout is None or operand.layout.size("register") == operand.vector_length
            )


def test_lanes_follow_amds_formula():
    c = heddle.Layout(f"{MFMA}.C")
    for lane, element in [(0, 0), (17, 2), (63, 3)]:
        coordinates = (lane // 16 * 4 + element, lane % 16)
        assert c.at(lane, element) == coordinates
        assert c.owners(*coordinates) == [heddle.Place(lane, element)]


def test_algebra():
    tile = heddle.Layout("8x8 register[2:d1] lane[4:d1*2, 8:d0]")
    assert tile.repeat("warp", 0, 2).at(lane=5, element=1, warp=1) == (9, 3)
    assert len(tile.replicate("warp", 3).owners(0, 0)) == 3
    assert tile.slice(1).shape == (8,) and tile.reshape(64).at(5, 1) == (11,)
    assert tile.conversion(tile) == "free"
    assert tile.conversion(tile.permute(1, 0)) == "within-subgroup"
    assert pickle.loads(pickle.dumps(tile)) == tile
    with pytest.raises(ValueError, match="2 dimensions, not 1"):
        tile.owners(3)
    with pytest.raises(heddle.Error):
        tile.at(32, 0)


def test_a_column_conflicts_until_it_is_swizzled_or_padded():
    column, shared = heddle.Layout("32x1 lane[32:d0]"), heddle.Layout("32x32")
    assert shared.offset(2, 3) == 67
    assert column.bank_conflicts(shared, 32).ways == 32
    for better in shared.without_conflicts(column, element_bits=32):
        assert len({better.offset(row, 0) % 32 for row in range(32)}) == 32


def test_drawings():
    mfma = heddle.intrinsic(MFMA)
    for drawn in mfma, mfma["C"].layout:
        assert ElementTree.fromstring(drawn._repr_svg_()).tag.endswith("svg")
    held = json.loads(mfma["C"].layout.explain("json", lane=17))["holds"]
    assert held == [[4, 1], [5, 1], [6, 1], [7, 1]]


def test_an_unknown_name():
    with pytest.raises(heddle.Error, match="gfx942") as caught:
        heddle.target("gfx924")
    assert caught.value.code == "unknown-name"
