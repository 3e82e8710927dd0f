"""The examples of the tensor level check themselves."""

from harness import EXAMPLES, heddle


def test_conv(device):
    assert "matches" in heddle("run", EXAMPLES / "conv.mlir", "--device", device).stdout


def test_iree_matmul():
    done = heddle("run", EXAMPLES / "iree_matmul.mlir", "--device", "cpu", "--sanitize")
    assert "matches" in done.stdout
