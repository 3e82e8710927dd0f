"""Staged copies that go straight to LDS, their counted waits, and transposing reads."""

import re

import numpy as np
import pytest
from devices.cpu.small_kernel import Kernel, inputs
from lowering.tile.conftest import machine
from lowering.tile.kernels import blank, exact, same, whole
from lowering.tile.test_sweep import Product


def column_sums(element, stages, first):
    stage, tile = f"shared<32x64x{element}>", f"tensor<32x64x{element}>"
    add = "arith.addi" if element[0] == "i" else "arith.addf"
    return f"""%rows = memref.dim %x, %c0 : !x
      %from = arith.constant {first} : index
      %stage = tile.alloc : {stage}
      %start = tile.load %y[%c0, %c0] : !y to {tile}
      %all = scf.for %i = %from to %rows step %c32 iter_args(%sum = %start) -> {tile} {{
        tile.copy %x[%i, %c0] to %stage : !x to {stage}
        %part = tile.load %stage : {stage} to {tile}
        %next = {add} %sum, %part : {tile}
        scf.yield %next : {tile}
      }} {{tile.stages = {stages}}}
      tile.store %all to %y[%c0, %c0] : {tile} to !y"""


@pytest.mark.parametrize("target", ["gfx942", "gfx950"])
@pytest.mark.parametrize(
    ("element", "shape", "stages", "first"),
    [
        ("f16", (256, 64), 2, 0),
        ("f32", (250, 48), 4, 0),
        ("i8", (100, 80), 3, -32),
        ("f16", (130, 61), 4, 0),
        ("f32", (40, 64), 5, 0),
    ],
)
def test_edges_short_loops_and_misaligned_rows(target, element, shape, stages, first):
    x, y, run = whole(shape, element), np.zeros_like(whole((32, 64), element)), machine(target)
    run(column_sums(element, stages, first), x=x, y=y, disjoint=True)
    whole_tiles = np.pad(exact(x)[:, :64], [(0, -shape[0] % 32), (0, max(64 - shape[1], 0))])
    same(y, whole_tiles.reshape(-1, 32, 64).sum(0))
    assert re.search(r"buffer_load_dword.* lds", run.emit("isa"))


@pytest.mark.parametrize("seed", range(22))
def test_products_on_cdna4(seed):
    run = machine("gfx950")
    Product(seed).check(run)
    assert run.emit("hsaco")


@pytest.mark.parametrize(
    ("element", "total", "read"), [("bf16", "f32", "tr_b16"), ("i8", "i32", "tr_b8")]
)
def test_an_operand_with_k_down_its_columns_is_read_transposed(element, total, read):
    stage, tile = f"shared<64x64x{element}>", f"tensor<64x64x{total}>"
    body = f"""%sa = tile.alloc : {stage}
      %sb = tile.alloc : {stage}
      tile.copy %a[%c0, %c0] to %sa : !a to {stage}
      tile.copy %b[%c0, %c0] to %sb : !b to {stage}
      %before = tile.load %c[%c0, %c0] : !c to {tile}
      %after = tile.mma transposed %sa, %sb, %before : {stage}, {stage} -> {tile}
      tile.store %after to %c[%c0, %c0] : {tile} to !c"""
    a, b, c, run = (
        whole((64, 64), element),
        whole((64, 64), element),
        blank((64, 64), total),
        machine("gfx950"),
    )
    run(body, a=a, b=b, c=c)
    same(c, 77 + exact(a).T @ exact(b))
    assert set(re.findall(r"ds_read_\w+", run.emit("isa"))) == {f"ds_read_b64_{read}"}


def two_copies(wait):
    """Each wave copies twice, and then reads the first copy of the other."""
    return Kernel(
        f"""%wave = affine.apply affine_map<(t) -> (t floordiv 64 * 64)>(%t)
        %later = arith.addi %wave, %c128 : index
        amdgpu.gather_to_lds %in[%t], %s[%wave] : i32, !g, !s // first
        amdgpu.gather_to_lds %in[%t], %s[%later] : i32, !g, !s
        {wait}
        %other = arith.xori %t, %c64 : index
        %x = memref.load %s[%other] : !s // read
        memref.store %x, %out[%t] : !g""",
        block=128,
        size=128,
        shared=256,
        target="gfx942",
    )


@pytest.mark.parametrize(
    "wait",
    [
        "gpu.barrier",
        "amdgpu.lds_barrier",
        "amdgpu.memory_counter_wait load(1) rocdl.s.barrier",
        "rocdl.s.waitcnt 1 rocdl.s.barrier",
    ],
)
def test_waits_that_cover_a_hand_written_copy(wait):
    same(two_copies(wait).run(), inputs(128)[np.arange(128) ^ 64])


@pytest.mark.parametrize("wait", ["load(2)", "ds(0)"])
def test_waits_that_do_not(wait):
    two_copies(f"amdgpu.memory_counter_wait {wait} rocdl.s.barrier").expect(
        "async-hazard", "first", "read"
    )
