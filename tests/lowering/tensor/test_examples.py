"""The examples of the tensor level check themselves."""

from harness import EXAMPLES, heddle


def test_conv(device):
    assert "matches" in heddle("run", EXAMPLES / "conv.mlir", "--device", device).stdout


def test_iree_matmul():
    done = heddle("run", EXAMPLES / "iree_matmul.mlir", "--device", "cpu", "--sanitize")
    assert "matches" in done.stdout


def test_an_empty_operand_that_the_verifier_lets_through():
    text = (EXAMPLES / "iree_matmul.mlir").read_text().replace("192x256", "0x256")
    report = heddle("compile", "-", "--emit", "isa", stdin=text, status=1).stderr
    assert "an operand is empty, though the loops are not [unsupported]" in report
