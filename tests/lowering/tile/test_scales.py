"""Block scales on tile.mma, by an instruction where there is one, and else applied first."""

import heddle
import ml_dtypes
import numpy as np
import pytest
from lowering.tile.kernels import TYPES, blank, exact, on, same, whole

# A, B, the scales, the values that share one, and the targets that have an instruction.
FORMATS = {
    "mxfp4": ("i8", "i8", "f8E8M0FNU", 32, "sm_100a sm_120a gfx950"),
    "nvfp4": ("i8", "i8", "f8E4M3FN", 16, "sm_100a sm_120a"),
    "mxfp8": ("f8E4M3FN", "f8E5M2", "f8E8M0FNU", 32, "sm_100a sm_120a gfx950"),
    "mixed": ("f8E4M3FN", "i8", "f8E8M0FNU", 32, ""),
    "long blocks": ("f8E4M3FN", "f8E4M3FN", "f8E8M0FNU", 64, ""),
}
INSTRUCTIONS = "block_scale", "scaled_mfma"


def operand(rows, depth, element):
    """As it is stored, and its values."""
    if element != "i8":
        stored = whole((rows, depth), element)
        return stored, exact(stored)
    stored = whole((rows, depth // 2), "i8", -128, 127)
    codes = np.stack([stored & 15, stored >> 4 & 15], 2).reshape(rows, depth)
    return stored, exact(codes.view(ml_dtypes.float4_e2m1fn))


def multiply(run, name, m=128, n=128, depth=256, in_registers=False, threads=256, transposed=True):
    of_a, of_b, scale, block, _ = FORMATS[name]
    (a, left), (b, right) = operand(m, depth, of_a), operand(n, depth, of_b)
    count, b = depth // block, b if transposed else b.T.copy()
    sa, sb = (
        (2 ** exact(whole((rows, count), low=-2, high=2))).astype(TYPES[scale]) for rows in (m, n)
    )
    ta, tb = (f"{x.shape[0]}x{x.shape[1]}x{element}" for x, element in [(a, of_a), (b, of_b)])
    fa, fb, total = (
        f"tensor<{m}x{count}x{scale}>",
        f"tensor<{n}x{count}x{scale}>",
        f"tensor<{m}x{n}xf32>",
    )
    body = f"""%left = tile.alloc : shared<{ta}>
      %right = tile.alloc : shared<{tb}>
      tile.copy %a[%c0, %c0] to %left : !a to shared<{ta}>
      tile.copy %b[%c0, %c0] to %right : !b to shared<{tb}>
      %held = tile.load %a[%c0, %c0] : !a to tensor<{ta}>
      %fa = tile.load %sa[%c0, %c0] : !sa to {fa}
      %fb = tile.load %sb[%c0, %c0] : !sb to {fb}
      %before = tile.load %c[%c0, %c0] : !c to {total}
      %after = tile.mma {"%held" if in_registers else "%left"}, {"transposed" * transposed} %right, %before scaled by %fa, %fb
          : {"tensor" if in_registers else "shared"}<{ta}>, shared<{tb}>, {fa}, {fb} -> {total}
      tile.store %after to %c[%c0, %c0] : {total} to !c"""
    c = blank((m, n))
    run(body, threads=threads, a=a, b=b, sa=sa, sb=sb, c=c)
    left, right = left * exact(sa).repeat(block, 1), right * exact(sb).repeat(block, 1)
    same(c, 77 + left @ right.T)
    return any(map(run.count, INSTRUCTIONS))


@on("sm_100a", "sm_120a", "gfx950", "sm_80", "cuda")
@pytest.mark.parametrize("name", FORMATS)
def test_each_format(run, name):
    assert multiply(run, name) == (run.target in FORMATS[name][-1].split())


@on("sm_100a", "sm_120a", "gfx950")
@pytest.mark.parametrize(
    "form",
    [
        {"m": 256, "n": 128, "depth": 128, "threads": 512},
        {"n": 256, "depth": 128, "threads": 128},
        {"in_registers": True},
        {"transposed": False},
        {"m": 48, "n": 24, "depth": 96, "threads": 64},
    ],
    ids=range(5),
)
@pytest.mark.parametrize("name", ["mxfp4", "mxfp8"])
def test_other_shapes_and_places(run, name, form):
    multiply(run, name, **form)
    assert run.emit("hsaco" if run.target == "gfx950" else "ptx")


@pytest.mark.parametrize(
    ("element", "scales", "words"),
    [
        ("bf16", "16x2xf8E8M0FNU", "scales f8E4M3FN, f8E5M2, or fp4 in pairs as i8, not 'bf16'"),
        ("i8", "16x3xf8E8M0FNU", "where S divides 64"),
        ("i8", "8x2xf8E8M0FNU", "needs scales of 16xS"),
        ("i8", "16x2xf32", "all f8E8M0FNU, or all f8E4M3FN"),
    ],
)
def test_wrong_scales_are_named(element, scales, words):
    tile, scales = f"tensor<16x32x{element}>", f"tensor<{scales}>"
    with pytest.raises(heddle.Error, match=words):
        heddle.compile(f"""func.func @f(%x: {tile}, %s: {scales}, %c: tensor<16x16xf32>) {{
          %d = tile.mma %x, transposed %x, %c scaled by %s, %s : {tile}, {tile}, {scales}, {scales} -> tensor<16x16xf32>
          return }}""")
