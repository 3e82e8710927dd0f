"""Tensors of other libraries, in one process with them. Each test skips without its library."""

import heddle
import numpy as np
import pytest
from harness import EXAMPLES


@pytest.fixture
def on_gpu(gpu, kernels_file):
    return heddle.load(kernels_file, device=gpu)


def test_a_call_takes_its_turn_on_pytorchs_current_stream(on_gpu):
    torch = pytest.importorskip("torch")
    x = torch.ones(64, device="cuda")
    on_gpu.scale[1, 64](x, 1)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)
        x += 1
        on_gpu.scale[1, 64](x, 10)
        x += 1
        assert x.tolist() == [21] * 64


def test_beside_triton(on_gpu):
    torch, triton = pytest.importorskip("torch"), pytest.importorskip("triton")
    global tl  # Triton looks names up among the globals.
    tl = triton.language

    @triton.jit
    def increment(x):
        places = x + tl.arange(0, 64)
        tl.store(places, tl.load(places) + 1)

    x = torch.ones(64, device="cuda")
    for _ in range(2):
        increment[(1,)](x)
        on_gpu.scale[1, 64](x, 3)
    assert x.tolist() == [21] * 64


def test_cupy(on_gpu):
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True):
        x = cupy.asarray(np.arange(8, dtype=np.float32))
        on_gpu.scale[1, 4](x[4:], 2)
        assert x.get().tolist() == [0, 1, 2, 3, 8, 10, 12, 14]


def test_jax(on_gpu, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jnp = pytest.importorskip("jax.numpy")
    x, total = jnp.arange(4, dtype=jnp.float32), jnp.zeros(4, jnp.float32)
    on_gpu.add(x, x * 10, total)
    assert (total + 1).tolist() == [1, 12, 23, 34]


def test_pytorch_matmul(device):
    torch = pytest.importorskip("torch")
    a, b = (
        torch.randint(-4, 5, shape, device=device).bfloat16() for shape in [(200, 72), (72, 264)]
    )
    c = torch.zeros(200, 264, device=device, dtype=torch.bfloat16)
    heddle.load(EXAMPLES / "matmul.mlir", device=device).matmul(a, b, c)
    assert torch.equal(c, (a.float() @ b.float()).bfloat16())
