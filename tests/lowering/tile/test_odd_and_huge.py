"""Tiles that the team does not divide, and tiles that do not fit in registers."""

import math
import re

import numpy as np
import pytest
from lowering.tile.kernels import blank, counting, exact, on, same, whole

COMBINERS = {"add": np.sum, "mul": np.prod, "max": np.max, "min": np.min}


def tensor(shape, element="f32"):
    return f"tensor<{'x'.join(map(str, shape))}x{element}>"


def longest_vector(run):
    return max(map(int, re.findall(r"vector<(\d+)x", run.emit("threads"))), default=1)


@on("sm_80", "cuda")
@pytest.mark.parametrize("shape", [(31, 31), (3, 5, 7), (1000,), (100, 100), (1009,)])
def test_an_odd_tile_is_spread_and_stays_in_its_window(run, shape):
    tile, at, inside = tensor(shape), ", ".join(["%c0"] * len(shape)), tuple(map(slice, shape))
    larger = [extent + 8 for extent in shape]
    x, y, expected = counting(larger), blank(larger), exact(blank(larger))
    body = f"""
      %t = tile.load %x[{at}] : !x to {tile}
      %i = tile.iota along 0 : {tensor(shape, "i32")}
      %f = arith.sitofp %i : {tensor(shape, "i32")} to {tile}
      tile.store %t to %y[{at}] : {tile} to !y
      tile.atomic_add %f to %y[{at}] : {tile} to !y"""
    run(body, x=x, y=y)
    expected[inside] = x[inside] + np.indices(shape)[0]
    same(y, expected)
    assert longest_vector(run) <= 2 * math.ceil(math.prod(shape) / 128)


@pytest.mark.parametrize("element", ["f32", "i32"])
def test_padding_stays_out_of_reductions(run, element):
    """The loaded padding is 0, and adding makes it 3, while the elements are 1 or 2."""
    tile, x, y = (
        tensor((13, 19), element),
        whole((13, 19), element, -2, -1),
        blank((2, 4, 19), element),
    )
    body = f"""
      %t = tile.load %x : !x to {tile}
      %three = arith.constant dense<{"3.0" if element == "f32" else 3}> : {tile}
      %more = arith.add{element[0]} %t, %three : {tile}"""
    for axis, left in enumerate([19, 13]):
        for number, name in enumerate(COMBINERS):
            line, source = tensor([left], element), "%t" if name == "max" else "%more"
            body += f"""
              %{name}{axis} = tile.reduce {name} {source} along {axis} : {tile} to {line}
              tile.store %{name}{axis} to %y[%c{axis}, %c{number}, %c0] : {line} to !y"""
    run(body, static=True, x=x, y=y)
    for axis, left in enumerate([19, 13]):
        expected = [join(exact(x) + 3 * (name != "max"), axis) for name, join in COMBINERS.items()]
        same(y[axis, :, :left], expected)


@on("sm_80", "vulkan", "cuda")
def test_an_odd_tile_meets_its_transpose_and_a_broadcast(run):
    x, bias, y = counting((31, 31)), whole((31,)), blank((31, 31))
    body = """
      %t = tile.load %x : !x to tensor<31x31xf32>
      %turned = tile.transpose %t : tensor<31x31xf32> to tensor<31x31xf32>
      %b = tile.load %bias : !bias to tensor<31xf32>
      %biases = tile.broadcast %b along 1 : tensor<31xf32> to tensor<31x31xf32>
      %u = arith.subf %t, %turned : tensor<31x31xf32>
      %v = arith.addf %u, %biases : tensor<31x31xf32>
      tile.store %v to %y : tensor<31x31xf32> to !y"""
    run(body, static=True, x=x, bias=bias, y=y)
    same(y, x - x.T + bias[:, None])


@on("sm_90", "cuda")
@pytest.mark.parametrize(
    ("before", "after", "team", "is_free"),
    [
        ((31, 128), (31, 4, 32), "", True),
        ((3, 5, 7), (7, 15), "", False),
        ((35, 9), (21, 15), "by cluster", False),
        ((251, 253), (253, 251), "", False),  # In pieces, and spilled.
    ],
)
def test_odd_tiles_reshape(run, before, after, team, is_free):
    x, y, blocks = counting(before), blank(after), 2 if team else 1
    body = f"""
      %t = tile.load {team} %x : !x to {tensor(before)}
      %u = tile.reshape {team} %t : {tensor(before)} to {tensor(after)}
      tile.store {team} %u to %y : {tensor(after)} to !y"""
    run(body, static=True, grid=blocks, cluster=blocks, x=x, y=y)
    same(y, x.reshape(after))
    assert (run.count("memref.view") == 0) == is_free


def test_an_odd_product_is_spread(run):
    a, b, c = whole((31, 13), "f16"), whole((29, 13), "f16"), whole((31, 29))
    expected = exact(a) @ exact(b).T + c
    body = """
      %left = tile.load %a : !a to tensor<31x13xf16>
      %start = tile.load %c : !c to tensor<31x29xf32>
      %sum = tile.mma %left, transposed %b, %start : tensor<31x13xf16>, !b -> tensor<31x29xf32>
      tile.store %sum to %c : tensor<31x29xf32> to !c"""
    run(body, static=True, a=a, b=b, c=c)
    same(c, expected)
    assert longest_vector(run) == 8


@on("sm_80", "cuda")
def test_padding_is_no_divisor(run):
    x, y = whole((31, 31), "i32", 1, 9), whole((31, 31), "i32", -99, 99)
    expected = np.trunc(y / x)
    body = """
      %t = tile.load %x : !x to tensor<31x31xi32>
      %u = tile.load %y : !y to tensor<31x31xi32>
      %q = arith.divsi %u, %t : tensor<31x31xi32>
      tile.store %q to %y : tensor<31x31xi32> to !y"""
    run(body, static=True, x=x, y=y)
    same(y, expected)


@on("sm_80", "cuda")
def test_per_thread_code_sees_padding_only_in_a_layout_that_says_so(run):
    padded = 'tensor<21xf32, #tile.layout<"32 lane[32:d0]", padded>>'
    x, sums, y = counting((3, 21)), blank((32,)), blank((32,))
    body = f"""
      %t = tile.load %x : !x to tensor<3x21xf32>
      %line = tile.reduce max %t along 0 : tensor<3x21xf32> to tensor<21xf32>
      %all = tile.to_registers %line : tensor<21xf32> to vector<21xf32>
      %sum = vector.reduction <add>, %all : vector<21xf32> into f32
      memref.store %sum, %sums[%tid] : !sums
      %mine = vector.broadcast %sum : f32 to vector<1xf32>
      %spread = tile.from_registers %mine : vector<1xf32> to {padded}
      tile.store %spread to %y[%c0] : {padded} to !y"""
    run(body, threads=32, static=True, x=x, sums=sums, y=y)
    same(sums, x[2].sum())
    same(y, [x[2].sum()] * 21 + [77] * 11)


@on("sm_90a", "gfx942", "vulkan", "cuda")
@pytest.mark.parametrize("length", [100000, 99999])
def test_a_huge_row_is_worked_on_in_loops(run, length):
    x, y, row = whole((2, length), low=1, high=50), blank((2, length)), tensor([131072])
    body = f"""
      %t = tile.load %x[%bx, %c0] : !x to {row}
      %most = tile.reduce max %t along 0 : {row} to f32
      %total = tile.reduce add %t along 0 : {row} to f32
      %scalar = arith.subf %total, %most : f32
      %wide = tensor.splat %scalar : {row}
      %r = arith.subf %t, %wide : {row}
      tile.store %r to %y[%bx, %c0] : {row} to !y"""
    run(body, grid=2, x=x, y=y)
    same(y, x - (x.sum(1) - x.max(1))[:, None])
    assert longest_vector(run) <= 4
    assert len(run.emit("threads").splitlines()) < 1000
    assert run.emit({"sm": "ptx", "gf": "hsaco", "vu": "spirv"}[(run.target or "sm")[:2]])


@on("sm_80", "gfx942", "cuda")
def test_control_flow_carries_and_swaps_spilled_tiles(run):
    tile, flags = tensor((131, 150), "i32"), tensor((131, 150), "i1")
    x, y = whole((131, 150), "i32"), blank((131, 150), "i32")
    body = f"""
      %t = tile.load %x : !x to {tile}
      %i = tile.iota along 1 : {tile}
      %end:2 = scf.for %k = %c0 to %c5 step %c1 iter_args(%a = %t, %b = %i) -> ({tile}, {tile}) {{
        %less = arith.cmpi slt, %a, %b : {tile}
        %is_third = arith.cmpi eq, %k, %c2 : index
        %next = scf.if %is_third -> {tile} {{
          %sums = tile.reduce add %a along 1 : {tile} to tensor<131xi32>
          %wide = tile.broadcast %sums along 1 : tensor<131xi32> to {tile}
          %picked = arith.select %less, %wide, %t : {flags}, {tile}
          scf.yield %picked : {tile}
        }} else {{
          %both = arith.addi %a, %b : {tile}
          scf.yield %both : {tile}
        }}
        scf.yield %next, %a : {tile}, {tile}
      }}
      %r = arith.subi %end#0, %end#1 : {tile}
      tile.store %r to %y : {tile} to !y"""
    run(body, threads=64, static=True, x=x, y=y)
    a, b = x, np.indices(x.shape)[1]
    for k in range(5):
        a, b = np.where(a < b, a.sum(1)[:, None], x) if k == 2 else a + b, a
    same(y, a - b)
    assert longest_vector(run) <= 256


@on("sm_80", "cuda")
def test_per_thread_code_and_products_take_spilled_tiles(run):
    a, b, c = whole((20, 3)), whole((3, 16)), blank((20, 16))
    body = """
      %zero = arith.constant dense<0.0> : tensor<20x16xf32>
      %sum = tile.mma by thread %a, %b, %zero : !a, !b -> tensor<20x16xf32>
      %mine = tile.to_registers by thread %sum : tensor<20x16xf32> to vector<320xf32>
      %first = vector.extract %mine[0] : f32 from vector<320xf32>
      %changed = vector.insert %first, %mine[319] : f32 into vector<320xf32>
      %u = tile.from_registers by thread %changed : vector<320xf32> to tensor<20x16xf32>
      tile.store by thread %u to %c : tensor<20x16xf32> to !c"""
    run(body, threads=1, static=True, a=a, b=b, c=c)
    expected = a @ b
    expected[-1, -1] = expected[0, 0]
    same(c, expected)
