"""heddle explain and heddle list, and their commands in the REPL."""

import json
import os
import re
from xml.etree import ElementTree

import pytest
from harness import HEDDLE, heddle

MFMA = "MFMA_F32_32x32x8_F16"


def explain(*words, status=0):
    done = heddle("explain", *words, status=status)
    return done.stderr if status else done.stdout


def as_json(*words):
    return json.loads(explain(*words, "--format", "json"))


def test_both_directions():
    assert "(14, 5) is element 6 of lane 37" in explain(MFMA, "--element", "14,5")
    assert "lane 37 holds, in order: (5, 4) (5, 5) (5, 6) (5, 7)" in explain(MFMA, "--lane", 37)
    owners = as_json("WMMAR3_F32_16x16x16_F16.A", "--element", "3,9")["owners"]
    assert [(each["lane"], each["element"]) for each in owners] == [(3, 9), (19, 9)]


def test_the_grid():
    assert (
        explain("4x4 register[2:d1] lane[2:d1*2, 4:d0]").split("\n\n")[1]
        == """\
     0-1   2-3
 +------------
0| 0:0-1 1:0-1
1| 2:0-1 3:0-1
2| 4:0-1 5:0-1
3| 6:0-1 7:0-1
Cells are lane:elements.
"""
    )


def test_a_wide_grid_moves_to_the_element_and_keeps_its_registers_in_the_margins():
    text = explain("NV_WGMMA_F32_64x176x16_BF16", "--element", "63,175")
    assert "(63, 175) is element 87 of lane 31 in warp 3" in text
    assert re.search(r"\n63\|[ .]+127  :2-3\n[ +\d]+\+84\n", text)
    assert "Of 176 columns, 112-175 are shown." in text


@pytest.mark.parametrize("columns, no_color", [(60, ""), (80, "1"), (300, "")])
def test_it_fits_the_terminal(columns, no_color):
    pexpect = pytest.importorskip("pexpect")
    environment = os.environ | {"TERM": "xterm-256color", "NO_COLOR": no_color}
    child = pexpect.spawn(str(HEDDLE), ["explain", MFMA], env=environment, dimensions=(24, columns))
    text = child.read().decode()
    assert ("\033[" in text) == (not no_color)
    plain = re.sub(r"\033\[[\d;]*m", "", text)
    assert max(map(len, plain.splitlines())) <= columns
    assert ("63:12-15" in plain) == (columns == 300)


def test_svg_and_markdown(tmp_path):
    explain(MFMA, "-o", tmp_path / "c.svg")
    labels = [each.text for each in ElementTree.parse(tmp_path / "c.svg").findall(".//{*}text")]
    assert {f"{lane}:0-3" for lane in range(64)} <= set(labels) and labels.count(":12-15") == 64
    assert "| **5** | 5:0-3 | 37:0-3 |" in explain(MFMA, "--format", "markdown")


def test_conversions():
    c, a = "NV_MMA_SYNC_F32_16x8x16_F16.C", "NV_MMA_SYNC_F32_16x8x16_F16.A"
    for source, goal, expected in [
        (f"{c} | repeat register d1 2", a, "free"),
        (a, f"{a} | transpose", "within-subgroup"),
        (
            f"{a} | repeat warp d0 2",
            f"{a} | repeat register d0 2 | replicate warp 2",
            "through-shared-memory",
        ),
    ]:
        assert as_json(source, "--to", goal)["conversion"] == expected


def test_bank_conflicts_and_their_cures():
    found = as_json("NV_LDMATRIX_X4.address", "--in", "64x64")
    assert (found["access_bits"], found["ways"]) == (128, 8)
    for cure in found["swizzled"], found["padded"]:
        assert as_json("NV_LDMATRIX_X4.address", "--in", cure)["ways"] == 1
    column = "64x1 lane[64:d0]", "--in", "64x64", "--bits", 32
    assert [as_json(*column, "--target", name)["ways"] for name in ("gfx942", "gfx950")] == [32, 64]


@pytest.mark.parametrize(
    "topic, expected",
    [
        ("V_MFMA_F32_32X32X8F16", MFMA),
        ("h100", "232448 bytes a block"),
        ("race", "no barrier or atomic orders them"),
        ("gpu.barrier", "workgroup"),
        ("canonicalize", "Canonicalize"),
        ("#iree_gpu.lowering_config", "count intrinsics"),
        ("!nvgpu.mbarrier.group", "mbarrier"),
        ("TilingLevel", "Lane = 6"),
        ("LLVMGPUTileAndFuse", "= 106"),
        ("NV_WMMA_F32_16x16x16_F16", "opaque"),
    ],
)
def test_topics(topic, expected):
    assert expected in explain(topic)


@pytest.mark.parametrize(
    "words, status, expected",
    [
        (["MFMA_F32_32x32x8_F61"], 1, f"did you mean '{MFMA}'"),
        (["v_mfma_f32_32x32x8_f61"], 1, f"did you mean '{MFMA}'"),
        (["gpu.barier"], 1, "did you mean 'gpu.barrier'"),
        ([MFMA, "--lane", "64"], 1, "they run from 0 to 63"),
        ([MFMA, "--element", "32,0"], 1, "not an element of a 32x32 tile"),
        ([MFMA, "--operand", "D"], 1, "its operands are A, B, C"),
        (["NV_WMMA_F32_16x16x16_F16", "--lane", "0"], 1, "opaque"),
        ([f"{MFMA}.C | slice d2"], 1, "no dimension d2"),
        ([f"{MFMA}.C | repeat warp d0 2000000000"], 1, "at most"),
        ([f"{MFMA}.C", "--in", "8x8"], 1, "does not fit"),
        (["30000x30000", "--format", "json"], 1, "[input-limit]"),
        ([MFMA, "--lane", "first"], 2, "whole numbers"),
        (["gfx942", "--lane", "1"], 2, "is a target"),
        ([MFMA, "--format", "png"], 2, "text, markdown, json or svg"),
    ],
)
def test_mistakes(words, status, expected):
    assert expected in explain(*words, status=status)


@pytest.mark.parametrize(
    "kind, expected",
    [("targets", "mi300x"), ("devices", "cpu"), ("passes", "cse"), ("variants", "tile.mma")],
)
def test_lists(kind, expected):
    assert expected in heddle("list", kind).stdout
    assert expected in str(json.loads(heddle("list", kind, "--format", "json").stdout)[kind])


def test_a_targets_intrinsics():
    text = heddle("list", "intrinsics", "--target", "gfx1100").stdout
    assert "WMMAR3_I32_16x16x16_I8" in text and "MFMA" not in text


def test_in_the_repl():
    script = f""":target gfx950
:explain v_mfma_f32_16x16x32_fp8_fp8 --operand A
:layout {MFMA} C | transpose --element 5, 14
:layout {MFMA} --lane 37 --operand B
:list targets
"""
    text = heddle("--device", "cpu", stdin=script).stdout
    assert "MFMA_F32_16x16x32_F8E4M3FN:" in text
    assert "(5, 14) is element 6 of lane 37" in text
    assert "lane 37 holds, in order: (4, 5)" in text
    assert "mi355x" in text
