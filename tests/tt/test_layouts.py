"""The #ttg layouts, against Triton's own bases."""

import random

import heddle
import pytest
import triton
from triton._C.libtriton import gluon_ir, ir
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language import amd

IS_OLD = triton.__version__.startswith("3.6")
context = ir.context()
ir.load_dialects(context)
builder = gluon_ir.GluonOpBuilder(context) if IS_OLD else gluon_ir.GluonOpBuilder(context, "sm90")


def powers(draw, total, rank):
    """`rank` powers of two whose product is `total`."""
    parts = [1] * rank
    for _ in range(total.bit_length() - 1):
        parts[draw.randrange(rank)] *= 2
    return parts


def units(counts, order):
    rank = len(counts)
    return [
        [(1 << bit) * (axis == dim) for axis in range(rank)]
        for dim in order
        for bit in range(counts[dim].bit_length() - 1)
    ]


def blocked(draw, rank):
    sizes, lanes, warps = (
        powers(draw, draw.choice(totals), rank) for totals in ([1, 4, 8], [32, 64], [1, 4, 8])
    )
    return gl.BlockedLayout(sizes, lanes, warps, draw.sample(range(rank), rank))


def accumulator(draw, rank):
    warps, turned = powers(draw, draw.choice([1, 4, 8]), rank), draw.random() < 0.5
    kind = draw.choice(["sync", "wgmma", "mfma", "wmma"] if rank == 2 else ["sync", "mfma"])
    if kind == "sync":
        return gl.NVMMADistributedLayout([2, 0], warps, [1, 16, 8][-rank:])
    if kind == "wgmma":
        return gl.NVMMADistributedLayout(
            [3, 0], [4, draw.choice([1, 2])], [16, draw.choice([8, 64, 256]), 16]
        )
    if kind == "mfma":
        tiles = [1] * (rank - 2) + [draw.choice([1, 2]), draw.choice([1, 2])]
        return amd.AMDMFMALayout(
            3, draw.choice([[16, 16, 16], [32, 32, 8]]), turned, warps, None, tiles
        )
    return amd.AMDWMMALayout(
        draw.choice([1, 2]), turned, warps if IS_OLD else units(warps, draw.sample([0, 1], 2))
    )


def operand(draw, rank):
    parent, index = accumulator(draw, rank), draw.randrange(2)
    if isinstance(parent, amd.AMDWMMALayout):
        return gl.DotOperandLayout(index, parent, 16 if parent.version == 1 else 8)
    return gl.DotOperandLayout(
        0 if parent.version == [3, 0] else index, parent, draw.choice([1, 2, 4, 8])
    )


def mixed(draw, shape):
    """Bases with several bits each."""
    bases = units(shape, range(len(shape)))
    for _ in range(6):
        first, second = draw.sample(bases, 2)
        first[:] = [x ^ y for x, y in zip(first, second, strict=True)]
    return draw.sample(bases, len(bases))


def some_layout(seed):
    draw = random.Random(seed)
    rank = draw.choice([2, 2, 2, 3])
    shape = [draw.choice([2, 8, 16, 64, 128] if rank == 2 else [2, 16, 32]) for _ in range(rank)]
    # Triton 3.6 aborts on a tensor that is smaller than one WMMA.
    shape = [max(size, 16 * IS_OLD) for size in shape]
    kind = draw.randrange(5 if IS_OLD else 8)
    if kind < 3:
        return (blocked, accumulator, operand)[kind](draw, rank), shape
    if kind == 3:
        return gl.SliceLayout(
            draw.randrange(rank), draw.choice([blocked, accumulator, operand])(draw, rank)
        ), shape[1:]
    if kind == 4:
        bases = draw.sample(units([32] * rank, range(rank)) + [[0] * rank], 5 * rank + 1)
        registers = [each for each in bases[7:] if any(each)]
        return gl.DistributedLinearLayout(registers, bases[:5], bases[5:7], [], [32] * rank), shape
    if kind == 5:
        vec, period, phases = (draw.choice([1, 2, 8]) for _ in range(3))
        return gl.SwizzledSharedLayout(vec, period, phases, draw.sample(range(rank), rank)), shape
    if kind == 6:
        bits, width = draw.choice([8, 16, 32]), draw.choice([0, 32, 64, 128])
        return gl.NVMMASharedLayout(width, bits, transposed=draw.random() < 0.5), [
            draw.choice([128, 512]) for _ in range(2)
        ]
    return gl.SharedLinearLayout(mixed(draw, shape)), shape


@pytest.mark.parametrize("first", range(0, 1000, 250))
def test_seeded_layouts_have_tritons_bases(first):
    session = heddle.Session("cpu")
    wrong = []
    for seed in range(first, first + 250):
        layout, shape = some_layout(seed)
        attribute = layout._to_ir(builder)
        theirs = builder.to_linear_layout(attribute, shape)
        if hasattr(theirs, "offset_bases"):
            type = builder.get_shared_mem_desc_ty(builder.get_half_ty(), shape, attribute, shape)
            expected = {"offset": theirs.offset_bases}
        else:
            type = builder.get_distributed_ty(builder.get_half_ty(), shape, attribute)
            expected = {
                "register": theirs.reg_bases,
                "lane": theirs.lane_bases,
                "warp": theirs.warp_bases,
            }
        ours = session.layout_of(str(type))
        assert heddle.Layout(str(ours)) == ours
        if ours.bases != expected:
            wrong.append(f"{type}\n  {ours.bases}\n  {expected}")
    assert not wrong, "\n".join([f"{len(wrong)} differ", *wrong[:6]])
