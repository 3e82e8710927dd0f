"""Whole graphs: what is launched, what stays on the device, and the results against NumPy."""

import re
import subprocess
import sys
from pathlib import Path

import heddle
import numpy as np
import pytest
from capi.stand_in import new_names, with_stand_in
from generators.graph_programs import generate
from ml_dtypes import bfloat16
from numpy.testing import assert_allclose, assert_array_equal

HERE = Path(__file__).parent
IREE = Path(sys.executable).with_name("iree-compile")


def normal(*shape):
    return np.random.default_rng(shape).normal(0, 0.3, shape).astype(np.float32)


def launches(module):
    return re.findall(r"gpu.launch_func +@\w+::@(\w+)", module.emit("tiles"))


def assert_stays_on_the_device(module):
    host = module.emit("tiles").partition("gpu.module")[0]
    assert not re.findall(r"linalg\.\w+|memref.alloc|tensor.(?:pad|concat|\w+_slice)", host)


def run(module, device, *arguments):
    return module.function("main", sanitize=device == "cpu")(*arguments)


def exported(name):
    """StableHLO as JAX writes it, taken to linalg by IREE; and the dispatches that IREE makes."""
    if not IREE.exists():
        pytest.skip("IREE is not installed")
    command = [
        IREE,
        HERE / f"inputs/{name}.stablehlo",
        "--iree-hal-target-device=cuda",
        "--iree-cuda-target=sm_80",
    ]
    linalg, flow = (
        subprocess.run(
            [*command, f"--compile-to={phase}"], capture_output=True, text=True, check=True
        ).stdout
        for phase in ("input", "flow")
    )
    return linalg, flow.count("= flow.dispatch @")


def mlp(x, w1, b1, w2):
    return np.tanh(x @ w1 + b1) @ w2


def block(x, wq, wo):
    centred = x - x.mean(-1, keepdims=True)
    normed = centred / np.sqrt((centred**2).mean(-1, keepdims=True))
    q = (normed @ wq).reshape(2, 24, 4, 16).transpose(0, 2, 1, 3)
    weights = np.exp(q @ q.transpose(0, 1, 3, 2)) * np.tri(24)
    mixed = weights / weights.sum(-1, keepdims=True) @ q
    return x + mixed.transpose(0, 2, 1, 3).reshape(2, 24, 64) @ wo


def residual(x, w):
    def convolve(image):
        padded = np.pad(image, [(0, 0), (1, 1), (1, 1), (0, 0)])
        return np.einsum(
            "nhwcij,ijcf->nhwf", np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (1, 2)), w
        )

    return x + convolve(np.maximum(convolve(x), 0))


MODELS = {
    "mlp": (mlp, [(2, 24, 64), (64, 96), (96,), (96, 64)], 2),
    "blocks": (lambda x, *w: block(block(x, *w), *w), [(2, 24, 64), (64, 64), (64, 64)], 12),
    "residual": (residual, [(2, 8, 8, 16), (3, 3, 16, 16)], 3),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_model_takes_no_more_launches_than_in_iree(device, name):
    model, shapes, count = MODELS[name]
    linalg, dispatches = exported(name)
    module = heddle.compile(linalg, device=device)
    assert len(launches(module)) == count <= dispatches
    assert_stays_on_the_device(module)
    arguments = [normal(*shape) / 3 for shape in shapes]
    assert_allclose(run(module, device, *arguments), model(*map(np.float64, arguments)), atol=1e-4)


def test_equal_kernels_are_one_and_are_named_after_their_line():
    linalg = exported("blocks")[0]
    names = launches(heddle.compile(linalg, device="cpu"))
    assert names[:5] == names[6:11]
    kind, _, line = names[1].partition("_line")
    assert kind == "matmul" and "linalg." in linalg.splitlines()[int(line) - 1]


def test_stablehlo_is_told_the_way():
    with pytest.raises(heddle.Error, match="iree-compile --compile-to=input"):
        heddle.load(HERE / "inputs/mlp.stablehlo")


@pytest.mark.parametrize("seed", range(40, 60))
def test_a_generated_graph_leaves_nothing_to_the_host(seed):
    tiles = heddle.compile(generate(seed, False).text, device="cpu").emit("tiles")
    assert not re.findall(r"linalg\.\w+|memref.alloc", tiles.partition("gpu.module")[0])


TOSA = """
func.func private @layer(%x: tensor<1x8x8x16xf32>, %w: tensor<16x1x1x16xf32>) -> tensor<1x8x8x16xf32> {
  %zero = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
  %bias = "tosa.const"() {values = dense<BIAS> : tensor<16xf32>} : () -> tensor<16xf32>
  %y = tosa.conv2d %x, %w, %bias, %zero, %zero {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}
      : (tensor<1x8x8x16xf32>, tensor<16x1x1x16xf32>, tensor<16xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x8x8x16xf32>
  %z = tosa.sigmoid %y : (tensor<1x8x8x16xf32>) -> tensor<1x8x8x16xf32>
  return %z : tensor<1x8x8x16xf32>
}
func.func @main(%x: tensor<1x8x8x16xf32>, %w: tensor<16x1x1x16xf32>) -> tensor<64x1xf32> {
  %y = func.call @layer(%x, %w) : (tensor<1x8x8x16xf32>, tensor<16x1x1x16xf32>) -> tensor<1x8x8x16xf32>
  %shape = tosa.const_shape {values = dense<[64, 16]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %rows = tosa.reshape %y, %shape : (tensor<1x8x8x16xf32>, !tosa.shape<2>) -> tensor<64x16xf32>
  %sums = tosa.reduce_sum %rows {axis = 1 : i32} : (tensor<64x16xf32>) -> tensor<64x1xf32>
  return %sums : tensor<64x1xf32>
}""".replace("BIAS", str([each / 8 for each in range(16)]))


def test_tosa_runs_as_it_is(device):
    module, x, w = heddle.compile(TOSA, device=device), normal(1, 8, 8, 16), normal(16, 1, 1, 16)
    assert_stays_on_the_device(module)
    y = x.reshape(64, 16) @ w.reshape(16, 16).T + np.arange(16) / 8
    assert_allclose(run(module, device, x, w), (1 / (1 + np.exp(-y))).sum(1, keepdims=True), 1e-5)


@with_stand_in
def test_a_second_call_allocates_nothing_and_uploads_no_constant():
    module = heddle.compile(TOSA, device="cuda")
    arguments = [module.session.array(each) for each in (normal(1, 8, 8, 16), normal(16, 1, 1, 16))]
    module.main(*arguments)
    new_names()
    module.main(*arguments)
    work = [name for name in new_names() if name.startswith(("cuMem", "cuLaunch"))]
    assert work == ["cuLaunchKernel stream=0"] * 2 + ["cuMemcpyAsync 256"], work


def test_a_long_function_of_small_ops_runs_on_the_host():
    lines = [
        f"%v{n + 1} = arith.{['addi', 'muli', 'xori'][n % 3]} %v{n}, %w : tensor<4xi32>"
        for n in range(300)
    ]
    text = f"func.func @main(%v0: tensor<4xi32>, %w: tensor<4xi32>) -> tensor<4xi32> {{ {' '.join(lines)} return %v300 : tensor<4xi32> }}"
    module, x, w = (
        heddle.compile(text, device="cpu"),
        np.int32([1, 2, 3, 4]),
        np.int32([3, 5, 7, 9]),
    )
    result = module.main(x, w)
    for _ in range(100):
        x = (x + w) * w ^ w
    assert_array_equal(result, x)
    assert not launches(module)


def test_a_reshape_between_kernels_and_a_stored_result_stay_on_the_device(device):
    text = """
func.func @main(%x: tensor<64x128xf32>, %out: memref<4x64x32xf32>) {
  %squares = arith.mulf %x, %x : tensor<64x128xf32>
  %heads = tensor.expand_shape %squares [[0], [1, 2]] output_shape [64, 4, 32] : tensor<64x128xf32> into tensor<64x4x32xf32>
  %empty = tensor.empty() : tensor<4x64x32xf32>
  %t = linalg.transpose ins(%heads : tensor<64x4x32xf32>) outs(%empty : tensor<4x64x32xf32>) permutation = [1, 0, 2]
  bufferization.materialize_in_destination %t in writable %out : (tensor<4x64x32xf32>, memref<4x64x32xf32>) -> ()
  return
}"""
    module, x, out = heddle.compile(text, device=device), normal(64, 128), normal(4, 64, 32)
    assert_stays_on_the_device(module)
    run(module, device, x, out)
    assert_array_equal(out, (x * x).reshape(64, 4, 32).transpose(1, 0, 2))


@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize("shape", [(300, 64), (1, 4096), (3, 5000), (2, 50257)])
def test_a_softmax_is_one_kernel_at_any_width(device, shape, in_place):
    type = f"memref<{shape[0]}x{shape[1]}xf32>"
    text = f"""func.func @main(%x: {type}, %y: {type}) {{
      linalg.softmax dimension(1) ins(%x : {type}) outs(%y : {type})
      return
    }}"""
    module, x = heddle.compile(text, device=device), normal(*shape)
    weights, y = np.exp(np.float64(x)), x if in_place else np.zeros_like(x)
    run(module, device, x, y)
    assert_allclose(y, weights / weights.sum(1, keepdims=True), 1e-5)
    if device == "cpu" and not in_place:
        assert len(module.main.profile(x, y)) == 1


def test_a_product_that_fusion_brings_into_a_sum_is_still_rounded(device):
    text = """func.func @main(%x: tensor<64x256xbf16>, %zero: tensor<64xf32>) -> tensor<64xf32> {
      %squares = arith.mulf %x, %x : tensor<64x256xbf16>
      %wide = arith.extf %squares : tensor<64x256xbf16> to tensor<64x256xf32>
      %sums = linalg.reduce { arith.addf } ins(%wide : tensor<64x256xf32>) outs(%zero : tensor<64xf32>) dimensions = [1]
      return %sums : tensor<64xf32>
    }"""
    module, x = heddle.compile(text, device=device), np.full((64, 256), 17, bfloat16)
    assert len(launches(module)) == 1
    assert_array_equal(run(module, device, x, np.zeros(64, np.float32)), np.full(64, 288 * 256))


@pytest.mark.parametrize("kind", ["tensor", "memref"])
def test_a_split_matmul_rounds_once(device, kind):
    a, c = f"{kind}<8208x24xbf16>", f"{kind}<24x24xbf16>"
    maps = ", ".join(f"affine_map<(m, n, k) -> ({each})>" for each in ("k, m", "k, n", "m, n"))
    matmul = f"linalg.matmul indexing_maps = [{maps}] ins(%x, %g : {a}, {a}) outs(%c : {c})"
    body = (
        f"-> {c} {{ %r = {matmul} -> {c} return %r : {c} }}"
        if kind == "tensor"
        else f"{{ {matmul} return }}"
    )
    module = heddle.compile(
        f"func.func @main(%x: {a}, %g: {a}, %c: {c}) {body}", device=device, target="sm_90a"
    )
    assert [name.partition("_")[0] for name in launches(module)] == ["matmul", "reduce"]
    x, g = np.random.default_rng(0).integers(0, 4, (2, 8208, 24))
    total = np.full((24, 24), 50, bfloat16)
    result = run(module, device, x.astype(bfloat16), g.astype(bfloat16), total)
    assert_array_equal(
        total if result is None else result, (x.T @ g + 50).astype(np.float32).astype(bfloat16)
    )


@pytest.mark.parametrize("inclusive", [True, False])
def test_scan(device, inclusive):
    text = f"""func.func @main(%x: tensor<5x?xi32>, %first: tensor<?xi32>) -> (tensor<5x?xi32>, tensor<?xi32>) {{
      %r:2 = iree_linalg_ext.scan dimension(0) inclusive({str(inclusive).lower()}) ins(%x : tensor<5x?xi32>)
          outs(%x, %first : tensor<5x?xi32>, tensor<?xi32>) {{
      ^bb0(%total: i32, %next: i32):
        %less = arith.subi %total, %next : i32
        iree_linalg_ext.yield %less : i32
      }} -> tensor<5x?xi32>, tensor<?xi32>
      return %r#0, %r#1 : tensor<5x?xi32>, tensor<?xi32>
    }}"""
    x, first = np.arange(1500, dtype=np.int32).reshape(5, 300), np.full(300, 9, np.int32)
    totals, last = run(heddle.compile(text, device=device), device, x, first)
    expected = np.subtract.accumulate(x if inclusive else np.vstack([first, x[:-1]]))
    assert_array_equal(totals, expected)
    assert_array_equal(last, expected[-1])


@pytest.mark.parametrize("length", [0, 1, 5, 700])
def test_a_sort_in_place_is_stable_and_loses_no_nan(device, length):
    text = """func.func @main(%keys: memref<3x?xf32>, %places: memref<3x?xi64>) {
      iree_linalg_ext.sort dimension(1) outs(%keys, %places : memref<3x?xf32>, memref<3x?xi64>) {
      ^bb0(%a: f32, %b: f32, %i: i64, %j: i64):
        %first = arith.cmpf ogt, %a, %b : f32
        iree_linalg_ext.yield %first : i1
      }
      return
    }"""
    before = np.round(normal(3, length) * 9)
    before[2, ::3] = np.nan
    keys, places = before.copy(), np.tile(np.arange(length), (3, 1))
    run(heddle.compile(text, device=device), device, keys, places)
    assert_array_equal(places[:2], np.argsort(-before[:2], kind="stable"))
    assert_array_equal(np.sort(places[2]), np.arange(length))
    assert_array_equal(keys, np.take_along_axis(before, places, 1))
