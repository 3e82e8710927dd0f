"""Triton's IR as files: read, checked, and printed so that Triton reads it back."""

import json

import pytest
import triton
import triton.language as tl
from harness import PREFIX, heddle
from lsp_client import LspClient
from triton._C.libtriton import ir
from triton.backends.compiler import GPUTarget
from triton.backends.nvidia.compiler import CUDABackend
from triton.compiler import ASTSource


@triton.jit
def larger(x, y):
    return tl.maximum(x, y)


@triton.jit
def kernel(a, b, out, count, K):
    i, j = tl.arange(0, 64)[:, None], tl.arange(0, 64)[None, :]
    if tl.program_id(0) >= K:
        return
    total = tl.zeros((64, 64), tl.float32)
    for k in range(0, K, 64):
        total += tl.dot(tl.load(a + i * K + j + k, j + k < K, 0.0), tl.load(b + (i + k) * 64 + j))
    tl.store(out + i * 64 + j, tl.cumsum(total, 1) - tl.reduce(total, 0, larger)[None, :])
    tl.atomic_add(count, 1, sem="relaxed")
    tl.device_print("k", K)


@pytest.fixture(scope="module")
def backend():
    return CUDABackend(GPUTarget("cuda", 80, 32))


def new_context(backend):
    context = ir.context()
    ir.load_dialects(context)
    backend.load_dialects(context)
    return context


@pytest.fixture(scope="module")
def stages(backend):
    """What Triton's own compiler makes of the kernel."""
    options, context = (
        backend.parse_options({"num_stages": 1, "enable_fp_fusion": True}),
        new_context(backend),
    )
    source = ASTSource(
        kernel, {"a": "*fp16", "b": "*fp16", "out": "*fp32", "count": "*i32", "K": "i32"}
    )
    module = source.make_ir(
        backend.target,
        options,
        backend.get_codegen_implementation(options),
        backend.get_module_map(),
        context,
    )
    texts = {"source": str(module)}
    texts["ttir"] = str(backend.make_ttir(module, {}, options, 80))
    texts["ttgir"] = str(backend.make_ttgir(module, {}, options, 80))
    return texts


@pytest.mark.parametrize("stage", ["source", "ttir", "ttgir"])
def test_triton_reads_what_heddle_prints(backend, stages, stage, tmp_path):
    theirs, ours = tmp_path / f"theirs.{stage}", tmp_path / f"ours.{stage}"
    theirs.write_text(stages[stage])
    ours.write_text(heddle("opt", theirs).stdout)
    context = new_context(backend)
    first, second = (
        ir.parse_mlir_module(str(path), context).str_nodebug() for path in (theirs, ours)
    )
    assert first == second
    assert "error" not in heddle("check", theirs).stderr


def test_a_wrong_layout_is_an_error_at_its_place(stages):
    wrong = stages["ttgir"].replace("threadsPerWarp = [", "threadsPerWarp = [3", 1)
    [first, *_] = json.loads(heddle("check", "-", "--format=json", stdin=wrong, status=1).stdout)[
        "diagnostics"
    ]
    assert first["severity"] == "error"
    assert "threadsPerWarp" in first["message"]


@pytest.mark.parametrize(
    "op",
    [
        "tt.make_range {start = 0 : i32, end = 9 : i32} : tensor<8xi32>",
        "tt.broadcast %x : tensor<16x16xf16> -> tensor<32x16xf16>",
        "tt.reshape %x : tensor<16x16xf16> -> tensor<128xf16>",
        "tt.dot %x, %x, %c : tensor<16x16xf16> * tensor<16x16xf16> -> tensor<16x32xf32>",
    ],
)
def test_wrong_shapes_are_errors_on_their_line(op):
    text = (
        f"tt.func @k(%x: tensor<16x16xf16>, %c: tensor<16x32xf32>) {{\n  %r = {op}\n  tt.return\n}}"
    )
    assert heddle("check", "-", stdin=text, status=1).stderr.startswith("<stdin>:2:8: error")


def test_hover_gives_the_cost_of_a_conversion(stages):
    lines = stages["ttgir"].splitlines()
    with LspClient([PREFIX / "bin/heddle-lsp"]) as client:
        client.initialize()
        client.open("untitled:k.ttgir", stages["ttgir"])

        def hover(op):
            line = next(number for number, text in enumerate(lines) if op in text)
            place = {"line": line, "character": lines[line].index(op) + 1}
            return client.at("hover", "untitled:k.ttgir", **place)["contents"]["value"]

        assert "moves 16384 bytes between warps" in hover("ttg.convert_layout")
        assert "passes where 128 are the least" in hover("ttg.local_load")
