"""tile.mma on tensor memory, played on the CPU device with every check on, and assembled."""

import os
import random
import re
import warnings

import heddle as library
import numpy as np
import pytest
from harness import EXAMPLES, heddle
from lowering.hopper.test_hand_overs import MIXED_READERS
from lowering.hopper.test_spellings import SPELLINGS, program
from lowering.tile.conftest import machine
from lowering.tile.kernels import blank, exact, same, whole
from lowering.tile.test_sweep import Product
from programs import assembled


@pytest.mark.parametrize("seed", range(int(os.environ.get("HEDDLE_PRODUCTS", 22))))
def test_products_of_every_shape(seed, tmp_path):
    product, choose = Product(seed), random.Random(seed).choice
    product.grid, product.forces_grid = (4, choose([1, 2, 2, 3, 4])), False
    product.m, product.n = choose([64, 128, 128, 256]), 32 * product.grid[1] * choose([1, 2])
    product.in_registers = product.in_registers[0], False
    cut = choose([0, 16, 5])
    product.size = 2 * product.m - cut, 2 * product.n - cut, choose([1, 3, 5]) * product.k - cut
    on_blackwell = machine("sm_100a")
    product.check(on_blackwell)
    ptx = on_blackwell.emit("ptx")
    assert "Used" in assembled(ptx, "sm_100a", tmp_path)
    if product.a in ("f16", "bf16") and product.sum == "f32" and not product.in_registers[0]:
        assert "tcgen05.mma" in ptx


def call(text, *arguments):
    with warnings.catch_warnings(action="ignore", category=library.DiagnosticWarning):
        module = library.compile(text, device="cpu", target="sm_100a")
        module.function("f", sanitize=True)(*arguments)
        return module.emit("threads")


@pytest.mark.parametrize("name", SPELLINGS)
@pytest.mark.parametrize("depth", [0, 328])
def test_other_spellings_get_an_issuer(name, depth):
    a, b, c = whole((250, 328), "bf16"), whole((328, 56), "bf16"), blank((250, 56))
    lowered = call(program(SPELLINGS[name]), a, b, c, depth)
    same(c, exact(a[:, :depth]) @ exact(b[:depth]))
    assert "cp.async.bulk.tensor" in lowered and "tcgen05.mma" in lowered


@pytest.mark.parametrize("shape", [(512, 512, 512), (40, 24, 72), (200, 1000, 136)])
@pytest.mark.parametrize("element", ["bf16", "i8"])
def test_linalg_gets_tensor_memory(shape, element):
    (m, n, k), total = shape, "i32" if element == "i8" else "f32"
    a, b, c = f"memref<{m}x{k}x{element}>", f"memref<{k}x{n}x{element}>", f"memref<{m}x{n}x{total}>"
    text = f"""func.func @f(%a: {a}, %b: {b}, %c: {c}) {{
      linalg.matmul ins(%a, %b : {a}, {b}) outs(%c : {c})
      return
    }}"""
    x, y, z = whole((m, k), element), whole((k, n), element), whole((m, n), total)
    wanted = exact(x) @ exact(y) + exact(z)
    assert "tcgen05.mma" in call(text, x, y, z)
    same(z, wanted)


def test_the_team_and_an_issuer_read_one_slot():
    a, b, x = whole((128, 192), "bf16"), whole((192, 64), "bf16"), whole((128, 192))
    c, d = blank((256, 64)), blank((256, 64))
    call(MIXED_READERS, a, b, x, c, d)
    wanted = 0
    for k in range(0, 192, 64):
        wanted = np.maximum(wanted + exact(a[:, k : k + 64]) @ exact(b[k : k + 64]), 0)
    same(d[128:], wanted)
    same(c[128:], exact(x).reshape(128, 3, 64).sum(1))


@pytest.mark.parametrize(("count", "columns"), [(2, 256), (5, 128), (4, 32)])
@pytest.mark.parametrize("stages", [1, 2])
def test_more_accumulators_than_warps_or_columns(count, columns, stages):
    tile, stage = f"tensor<128x{columns}xf32>", f"shared<32x{columns}xbf16>"
    each = range(count)
    steps = "\n".join(
        f"""%sb{n} = tile.alloc : {stage}
        tile.copy %b[%k, %c{n * columns}] to %sb{n} : !b to {stage}
        %next{n} = tile.mma %sa, %sb{n}, %sum{n} : shared<128x32xbf16>, {stage} -> {tile}"""
        for n in each
    )
    types = ", ".join([tile] * count)
    body = f"""%start0 = arith.constant dense<0.0> : {tile}
      %start1 = arith.constant dense<1.0> : {tile}
      %sa = tile.alloc : shared<128x32xbf16>
      %all:{count} = scf.for %k = %c0 to %c96 step %c32
          iter_args({", ".join(f"%sum{n} = %start{n % 2}" for n in each)}) -> ({types}) {{
        tile.copy %a[%c0, %k] to %sa : !a to shared<128x32xbf16>
        {steps}
        scf.yield {", ".join(f"%next{n}" for n in each)} : {types}
      }} {{tile.stages = {stages}}}
      {" ".join(f"tile.store %all#{n} to %c[%c0, %c{n * columns}] : {tile} to !c" for n in each)}"""
    a, b = whole((128, 96), "bf16"), whole((96, count * columns), "bf16")
    c = blank((128, count * columns))
    machine("sm_100a")(body, threads=512, a=a, b=b, c=c)
    same(c, exact(a) @ exact(b) + np.arange(count * columns) // columns % 2)


WITH_TCGEN05 = [
    "matmul",
    "attention",
    "attention_training",
    "matmul_mxfp4",
    "matmul_fp8",
    "split_k",
]
WITHOUT_TCGEN05 = ["matmul_w4a16", "matmul_int4", "emitter_by_hand", "softmax", "rmsnorm", "flip"]


@pytest.mark.parametrize("target", ["sm_100a", "sm_103a", "sm_120a"])
@pytest.mark.parametrize("name", WITH_TCGEN05 + WITHOUT_TCGEN05)
def test_ptxas_assembles_the_examples_with_no_spill(name, target, tmp_path):
    ptx = heddle("compile", EXAMPLES / f"{name}.mlir", "--target", target, "--emit=ptx").stdout
    said = assembled(ptx, target, tmp_path)
    assert set(re.findall(r"(\d+) bytes spill", said)) == {"0"}
    assert "warning" not in said and "Performance Loss" not in said
    assert ("tcgen05.mma" in ptx) == (target != "sm_120a" and name in WITH_TCGEN05)


@pytest.mark.parametrize("target", ["sm_90", "sm_100", "sm_120", "b200"])
def test_plain_targets_get_tma_and_mma_sync(target):
    done = heddle("compile", EXAMPLES / "matmul.mlir", "--target", target, "--emit=ptx")
    assert "cp.async.bulk.tensor" in done.stdout and "mma.sync" in done.stdout
    assert not re.search("tcgen05|setmaxnreg|wgmma", done.stdout)
    assert ("tcgen05 needs the target sm_100a" in done.stderr) == (target in ("sm_100", "b200"))


@pytest.mark.parametrize("name", ["matmul", "attention", "matmul_mxfp4"])
def test_that_schedule_on_the_gpu(gpu, name):
    done = heddle("run", EXAMPLES / f"{name}.mlir", "--device", gpu, "--target=sm_90")
    assert "matches its reference" in done.stdout
