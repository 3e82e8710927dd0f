"""What Heddle emits for today's cards, beside what Triton emits for the same tiles."""

import re

import numpy as np
import pytest
import triton.language as tl
from peers.test_cutlass import explained
from peers.triton_matmul import Matmul, main_loop
from triton.experimental.gluon.language.nvidia import blackwell

OPERATORS = {
    "add": int.__add__,
    "or": int.__or__,
    "and": int.__and__,
    "shl": int.__lshift__,
    "lshr": int.__rshift__,
    "getelementptr": int.__add__,
}


def issued(llvm):
    """For each tcgen05.mma: its descriptors, and the addresses of its scales. All that is not a
    constant counts as 0, and addresses count from those of the first."""
    definitions = dict(re.findall(r"(?m)^  (%[\w.]+) = (.*?)(?:, !dbg.*)?$", llvm))

    def value(word):
        if word[0] != "%":
            return int(word)
        text = definitions.get(word, "unknown")
        name, words = text.split()[0], re.findall(r"(?<= )(%[\w.]+|-?\d+)\b(?! x)", text)
        if "ptrtoint (" in text:
            return 0
        if name == "insertelement":
            return value(words[1]) | value(words[0]) << 32
        if name in ("bitcast", "zext", "trunc", "inttoptr"):
            return value(words[0])
        return OPERATORS[name](*map(value, words[:2])) if name in OPERATORS else 0

    rows = []
    for call in re.findall(r"call void .*tcgen05\.mma.*?\(((?:i32|ptr).*)\)", llvm):
        operands = [each.split() for each in call.split(", ")]
        _, a, b, word, *rest = (each[-1] for each in operands if each[0] != "i1")
        scales = [each for each in rest if each[0] == "%"]
        rows.append([value(word), value(a), value(b), *map(value, scales)])
    start = [0, rows[0][1] & 0x3FFF, rows[0][2] & 0x3FFF, *rows[0][3:]]
    for row in rows:
        row[:] = [each - first for each, first in zip(row, start, strict=True)]
        # The hardware ignores the leading offset of a swizzled K-major operand.
        for side in 0, 1:
            if not row[0] >> 15 + side & 1:
                row[1 + side] &= ~(0x3FFF << 16)
    return [[hex(each) for each in row] for row in rows]


@pytest.mark.parametrize(
    "matmul",
    [
        Matmul("bf16", 128, 256, 64),
        Matmul("bf16", 128, 128, 128, transposes_b=True),
        Matmul("f16", 128, 128, 32, transposes_a=True),
        Matmul("f16", 64, 64, 16, transposes_b=True),
        Matmul("f32", 128, 64, 32, transposes_b=True),
        Matmul("f8E4M3FN", 128, 256, 128, transposes_b=True),
        Matmul("f8E4M3FN", 128, 256, 128),
        Matmul("f8E4M3FN", 128, 128, 256, transposes_b=True, scales=8),
        Matmul("i8", 128, 256, 128, transposes_b=True, scales=8),
        Matmul("i8", 128, 256, 128, transposes_b=True, scales=16, scale="f8E4M3FN"),
    ],
    ids=range(10),
)
def test_descriptors_equal_tritons(matmul):
    own = issued(matmul.by_heddle("sm_100a", "llvm"))
    tritons = issued(matmul.by_triton("sm_100a").asm["llir"])
    # Triton may issue the first step once more, ahead of its loop.
    assert own and tritons in (own, own * 2)


@pytest.mark.parametrize(
    ("shape", "columns"), [("32x32b", 1), ("16x64b", 2), ("16x128b", 4), ("16x256b", 8)]
)
def test_loads_from_tensor_memory_have_tritons_layout(shape, columns):
    """Triton's is for all 32 lanes of a warp, so it may have one more bit of registers."""
    memory = blackwell.TensorMemoryLayout((128, 64), col_stride=1)
    tile = blackwell.tensor_memory_descriptor_type(tl.float32, [128, 64], memory, [128, 64])
    tritons = tile.get_reg_layout(4, shape)
    places = np.array(explained(f"NV_TCGEN05_LD_{shape}_X{64 // columns}")["lanes"]["D"])
    lanes, registers = (
        [axis[1 << bit].tolist() for bit in range(len(axis).bit_length() - 1)]
        for axis in (places[:, 0], places[0])
    )
    assert lanes == tritons.lane_bases
    assert registers == [each for each in tritons.reg_bases if each != [16, 0]]


def test_the_scaled_mma_sync_is_tritons():
    matmul = Matmul("i8", 128, 128, 64, transposes_b=True, scales=4)
    own, tritons = (
        set(re.findall(r"mma\.sync\S*", ptx))
        for ptx in (matmul.by_heddle("sm_120a", "ptx"), matmul.by_triton("sm_120a").asm["ptx"])
    )
    # With blocks of 32 the two kinds are one instruction.
    assert {each.replace("mxf4nvf4", "mxf4") for each in tritons} == own


def test_cdna4s_main_loop_moves_what_tritons_does():
    matmul = Matmul("bf16", 128, 256, 64, stages=3)
    isa = matmul.by_heddle("gfx950", "isa")
    own, tritons = main_loop(isa), main_loop(matmul.by_triton("gfx950").asm["amdgcn"])
    loads = [sum(n for name, n in each.items() if "_load_" in name) for each in (own, tritons)]
    assert loads == [12, 12] and own["s_barrier"] <= tritons["s_barrier"]
    reads = [2 * each["ds_read_b128"] + each["ds_read_b64_tr_b16"] for each in (own, tritons)]
    assert 0 < reads[0] <= reads[1] and own["ds_read_b64_tr_b16"]
    assert "vmcnt(12)" in isa and ".vgpr_spill_count: 0" in isa
