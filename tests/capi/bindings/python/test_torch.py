"""Heddle's functions inside PyTorch's models."""

import gc
import runpy
import subprocess
import sys
from pathlib import Path

import heddle
import pytest
from harness import EXAMPLES, ROOT

pytestmark = pytest.mark.torch


@pytest.fixture
def torch():
    import torch

    torch.manual_seed(0)
    return torch


@pytest.fixture
def matmul(device):
    return heddle.load(EXAMPLES / "matmul.mlir", device=device).matmul


def whole(torch, device, *shape):
    return torch.randint(-3, 4, shape, device=device).bfloat16()


def test_importing_heddle_does_not_import_pytorch():
    check = "import heddle, sys; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", check], cwd=ROOT / "capi/bindings/python", check=True)


def test_parameters_and_views(torch, device, matmul):
    x, w = whole(torch, device, 40, 96), torch.nn.Parameter(whole(torch, device, 24, 64))
    out = torch.zeros(40, 30, device=device, dtype=torch.bfloat16)
    with pytest.warns(heddle.DiagnosticWarning) as caught:
        matmul(x[:, :64], w.t(), out[:, 3:27])
    assert torch.equal(out[:, 3:27], x[:, :64] @ w.t())
    assert not out[:, :3].any() and not out[:, 27:].any()
    assert "copies its 1,920 bytes there and back" in str(caught[2].message)


def test_autograd_sees_a_store(torch, device, matmul):
    a = whole(torch, device, 8, 8).requires_grad_()
    kept = a.exp()
    squared = a * a
    matmul(a, a, kept)
    squared.sum().backward()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        kept.sum().backward()


@pytest.mark.filterwarnings("ignore::heddle.DiagnosticWarning")
def test_a_custom_op_trains_in_one_graph(torch, device, matmul):
    from heddle.torch import custom_op

    product = custom_op(
        f"tests::product_{device}",
        matmul,
        outputs=lambda a, b: a.new_empty(a.shape[0], b.shape[1]),
        backward=lambda gradient, a, b, _: (product(gradient, b.t()), product(a.t(), gradient)),
    )
    a, b = (
        whole(torch, device, 24, 16).requires_grad_(),
        whole(torch, device, 16, 8).requires_grad_(),
    )
    torch.library.opcheck(product, (a, b))
    model = torch.compile(
        lambda a, b: product(a, b).relu().sum(), fullgraph=True, backend="aot_eager"
    )
    expected = torch.autograd.grad((a @ b).relu().sum(), (a, b))
    assert all(map(torch.equal, torch.autograd.grad(model(a, b), (a, b)), expected))


def test_what_an_op_mutates_comes_from_the_ir(torch, device, matmul):
    from heddle.torch import custom_op

    into = custom_op(f"tests::into_{device}", matmul)
    assert [each.written for each in matmul.parameters] == [False, False, True]
    torch.library.opcheck(into, tuple(whole(torch, device, 8, 8) for _ in range(3)))
    with pytest.raises(ValueError, match="has to write"):
        custom_op("tests::wrong", matmul, outputs=lambda a: (a, a))


def test_a_transformer_trains_as_with_pytorchs_attention(torch, device):
    train = runpy.run_path(str(EXAMPLES / "train.py"))["compare"]
    ours, theirs = train(device, steps=8)
    assert ours == pytest.approx(theirs, rel=0.02) and ours[-1] < 0.8 * ours[0]


def test_a_graph_with_temporaries_outlives_its_function(torch, gpu):
    def load():
        return heddle.load(Path(__file__).with_name("temporaries.mlir"), device=gpu).quadrupled

    old, quadrupled, x = load(), load(), torch.ones(64, device=gpu)
    assert old(x).is_cuda and quadrupled(x).tolist() == [4] * 64
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        y = quadrupled(x)
        del old, quadrupled
        gc.collect()
    load()(x)
    x.fill_(3)
    graph.replay()
    assert y.tolist() == [12] * 64
