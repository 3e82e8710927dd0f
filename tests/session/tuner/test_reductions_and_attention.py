"""The tuner on ops that are no matmul: its candidates are right, and the tuned text is too."""

import json
import warnings

import heddle as library
import numpy as np
import pytest
from harness import heddle

MAPS = ", ".join(
    f"affine_map<(h, m, d, n, e) -> ({x})>"
    for x in ("h, m, d", "h, n, d", "h, n, e", "", "h, m, e")
)


def softmax(x):
    weights = np.exp(x - x.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


def reduction(shape, axes):
    kept = [n for axis, n in enumerate(shape) if axis not in axes]
    x, y = (f"memref<{''.join(f'{n}x' for n in each)}f32>" for each in (shape, kept))
    text = f"""func.func @f(%x: {x}, %y: {y}) attributes {{heddle.run_on = "device"}} {{
      linalg.reduce {{ arith.addf }} ins(%x : {x}) outs(%y : {y}) dimensions = {axes}
      return
    }}"""
    return text, [shape, kept], lambda x, y: y + x.sum(tuple(axes))


CASES = {
    "rows": reduction((300, 1000), [1]),
    "columns": reduction((700, 3, 100), [0]),
    "everything": reduction((30, 500), [0, 1]),
    "softmax on memrefs": (
        """!x = memref<3x70x1000xf32>
        func.func @f(%x: !x, %y: !x) {
          linalg.softmax dimension(2) ins(%x : !x) outs(%y : !x)
          return
        }""",
        [(3, 70, 1000)] * 2,
        lambda x, _: softmax(x),
    ),
    "softmax on tensors": (
        """!x = tensor<?x?xf32>
        func.func @f(%x: !x) -> !x {
          %y = linalg.softmax dimension(1) ins(%x : !x) outs(%x : !x) -> !x
          return %y : !x
        }""",
        [(50, 777)],
        softmax,
    ),
    "matrix by vector": (
        """func.func @f(%a: memref<600x900xf32>, %x: memref<900xf32>, %y: memref<600xf32>) {
          linalg.matvec ins(%a, %x : memref<600x900xf32>, memref<900xf32>) outs(%y : memref<600xf32>)
          return
        }""",
        [(600, 900), (900,), (600,)],
        lambda a, x, y: y + a @ x,
    ),
    "attention": (
        f"""!t = tensor<2x200x64xf16>
        func.func @f(%q: !t, %k: !t, %v: !t) -> !t {{
          %scale = arith.constant 0.125 : f16
          %empty = tensor.empty() : !t
          %r = iree_linalg_ext.attention {{indexing_maps = [{MAPS}]}}
              ins(%q, %k, %v, %scale : !t, !t, !t, f16) outs(%empty : !t) {{
          ^bb0(%score: f32):
            iree_linalg_ext.yield %score : f32
          }} -> !t
          return %r : !t
        }}""",
        [(2, 200, 64)] * 3,
        lambda q, k, v: softmax(q @ k.mT / 8) @ v,
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_trials_and_the_tuned_text(name, device, tmp_path):
    text, shapes, reference = CASES[name]
    path = tmp_path / "f.mlir"
    path.write_text(text)
    done = heddle("tune", path, "--device", device, "--trials", 4, "--jobs", 1, "--format", "json")
    [op] = json.loads(done.stdout)["ops"]
    assert [trial["status"] for trial in op["trials"]] == ["ok"] * 5, op["trials"]
    if device == "cpu":
        assert "compilation_info" in path.read_text()
    assert heddle("check", path).stderr.count("[") == 0

    generator, element = np.random.default_rng(0), np.float16 if "f16" in text else np.float32
    arrays = [np.asarray(generator.standard_normal(shape), element) for shape in shapes]
    wanted = reference(*(each.astype(np.float64) for each in arrays))
    with warnings.catch_warnings(action="ignore", category=library.DiagnosticWarning):
        module = library.load(path, device=device)
        got = module.f(*arrays)
        launches = module.emit("tiles").count("gpu.launch_func")
        assert launches <= library.compile(text, device=device).emit("tiles").count(
            "gpu.launch_func"
        )
    tolerance = 2e-3 if element == np.float16 else 1e-5 * abs(wanted).max()
    np.testing.assert_allclose(arrays[-1] if got is None else got, wanted, atol=tolerance)


def test_a_reduction_keeps_the_op_that_is_fused_into_it():
    text = """!x = tensor<512x512xf32>
    func.func @f(%x: !x, %y: tensor<512xf32>) -> tensor<512xf32> {
      %e = linalg.exp ins(%x : !x) outs(%x : !x) -> !x
      %s = linalg.reduce { arith.addf } ins(%e : !x) outs(%y : tensor<512xf32>) dimensions = [1]
      return %s : tensor<512xf32>
    }"""
    assert "nothing to tune" in heddle("tune", "-", "--device=cpu", stdin=text, status=1).stderr
