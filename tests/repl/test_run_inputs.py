"""`heddle run` on a function with parameters."""

import numpy as np
import pytest
from harness import heddle

PRODUCT = """
func.func @main(%a: tensor<?x40xf32>, %b: tensor<40x24xf32>, %c: tensor<?x24xf32>) -> tensor<?x24xf32>
    attributes {heddle.run_on = "device"} {
  %r = linalg.matmul ins(%a, %b : tensor<?x40xf32>, tensor<40x24xf32>) outs(%c : tensor<?x24xf32>) -> tensor<?x24xf32>
  return %r : tensor<?x24xf32>
}
"""
COPY = """
func.func @main(%x: memref<9x5xi32>, %y: memref<9x5xi32>) {
  linalg.copy {heddle.run_on = "device"} ins(%x : memref<9x5xi32>) outs(%y : memref<9x5xi32>)
  return
}
"""


def test_files_and_expressions_go_in_and_results_come_out(device, tmp_path):
    a = np.random.default_rng(0).integers(-3, 4, (7, 40)).astype(np.float32)
    np.save(tmp_path / "a.npy", a)
    inputs = "a.npy, iota(40, 24, f32), ones(7x24xf32)"
    flags = "--device", device, "--inputs", inputs, "--save", "r.npy", "--check"
    assert "result1 matches" in heddle("run", "-", *flags, stdin=PRODUCT, cwd=tmp_path).stdout
    np.testing.assert_array_equal(
        np.load(tmp_path / "r.npy"), a @ np.arange(960).reshape(40, 24) + 1
    )


def test_inputs_are_made_up(device, tmp_path):
    done = heddle(
        "run", "-", "--device", device, "--check", "--save", tmp_path / "y.npy", stdin=COPY
    )
    assert "argument2 matches" in done.stdout
    assert set(np.load(tmp_path / "y.npy").flat) == {0, 1}


@pytest.mark.parametrize(
    "text, flags, words",
    [
        (PRODUCT, [], "argument 1, which is tensor<?x40xf32>; give it with --inputs"),
        (COPY, ["--inputs", "ones(9x5xi32), zeroes(9x5xi32)"], "<input 2>:1:1: error"),
        ("func.func @main() { return }", ["--check"], "has none"),
    ],
)
def test_errors(text, flags, words):
    assert words in heddle("run", "-", *flags, stdin=text, status=1).stderr
