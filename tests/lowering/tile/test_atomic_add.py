"""tile.atomic_add by vectors, and ptx.red itself."""

import heddle
import numpy as np
import pytest
from lowering.tile.kernels import exact, on, same, whole
from programs import assembled


@on("sm_90a", "sm_80", "cuda")
@pytest.mark.parametrize("element", ["f32", "f16", "bf16"])
@pytest.mark.parametrize(("width", "first"), [(64, 0), (56, 8), (57, 0), (64, 1)])
def test_edges_and_misaligned_rows(run, element, width, first, tmp_path):
    x, y, tile = whole((32, 64), element), whole((29, width), element), f"tensor<32x64x{element}>"
    wanted = exact(y)
    wanted[:, first:] += 3 * exact(x)[:29, : width - first]
    body = f"""%t = tile.load %x[%c0, %c0] : !x to {tile}
      tile.atomic_add %t to %y[%c0, %c{first}] : {tile} to !y"""
    run(body, grid=3, x=x, y=y)
    same(y, wanted)
    if run.target:
        assert bool(run.count("ptx.red")) == (run.target == "sm_90a" and first != 1)
        assert "Used" in assembled(run.emit("ptx"), run.target, tmp_path)


@on("sm_90a", "cuda")
@pytest.mark.parametrize("element", ["f32", "f16", "bf16", "i32", "i16"])
@pytest.mark.parametrize("releases", [False, True])
def test_a_specialised_kernel_adds_by_tma(run, element, releases):
    a, y, flag = whole((120, 128), "f16", -1, 1), whole((120, 56), element), whole((1,), "i32")
    wanted = exact(y) + 2 * exact(a) @ exact(a[:64]).T[:, :56]
    tall, square, total = "shared<128x64xf16>", "shared<64x64xf16>", "tensor<128x64xf32>"
    tile = f"tensor<128x64x{element}>"
    cast = {"f32": "bitcast", "i32": "fptosi", "i16": "fptosi"}.get(element, "truncf")
    release = """%one = arith.constant dense<1> : tensor<1xi32>
      %old = tile.atomic addi %one to %flag[%c0] {order = "release"} : tensor<1xi32> to !flag[index]"""
    body = f"""%zero = arith.constant dense<0.0> : {total}
      %sa = tile.alloc : {tall}
      %sb = tile.alloc : {square}
      %all = scf.for %k = %c0 to %c128 step %c64 iter_args(%sum = %zero) -> {total} {{
        tile.copy %a[%c0, %k] to %sa : !a to {tall}
        tile.copy %a[%c0, %k] to %sb : !a to {square}
        %next = tile.mma %sa, transposed %sb, %sum : {tall}, {square} -> {total}
        scf.yield %next : {total}
      }} {{tile.stages = 2}}
      %t = arith.{cast} %all : {total} to {tile}
      tile.atomic_add %t to %y[%c0, %c0] : {tile} to !y
      {release * releases}"""
    run(body, threads=256, grid=2, a=a, y=y, flag=flag)
    same(y, wanted)
    assert run.count("cp.async.bulk.tensor.shared")
    assert bool(run.count("bulk.tensor.reduce")) == (element != "i16" and not releases)


def red(vector, column=0):
    return f"""%v = arith.constant dense<1.0> : {vector}
      ptx.red %v to %y[%c1, %c{column}] : {vector} to !y"""


@on("sm_90a", "cuda")
@pytest.mark.parametrize("vector", ["2xf32", "4xf32", "2xf16", "4xbf16", "8xf16"])
def test_each_form_by_hand(run, vector, tmp_path):
    length, element = vector.split("x")
    y = whole((2, 16), element)
    wanted = exact(y)
    wanted[1, 8 : 8 + int(length)] += 32
    run(red(f"vector<{vector}>", 8), threads=32, y=y)
    same(y, wanted)
    if run.target:
        assert "Used" in assembled(run.emit("ptx"), run.target, tmp_path)


@on("sm_90a")
@pytest.mark.parametrize(
    ("vector", "column", "words"),
    [
        ("vector<8xf32>", 0, "at most 16 bytes"),
        ("vector<2xf16>", 0, "contiguous rows of 'f16'"),
        ("vector<4xf32>", 2, "a multiple of its vector's size"),
        ("vector<4xf32>", 16, "out-of-bounds"),
    ],
)
def test_misuse(run, vector, column, words):
    with pytest.raises(heddle.Error, match=words):
        run(red(vector, column), threads=32, y=np.zeros((2, 16), np.float32))


@on("sm_80")
def test_an_older_target_is_refused(run):
    with pytest.raises(heddle.Error, match="vector atomics"):
        run(red("vector<4xf32>"), y=np.zeros((2, 16), np.float32))
