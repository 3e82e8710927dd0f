"""The host's time for one call of a small matmul, beside Triton's and PyTorch's."""

import statistics
import sys
import time
from pathlib import Path

import torch
import triton
import triton.language as tl

ROOT = Path(__file__).resolve().parents[3]
sys.path.append(str(ROOT / "capi/bindings/python"))
import heddle  # noqa: E402


@triton.jit
def triton_matmul(a, b, c, m, n, k, SIZE: tl.constexpr):
    rows, columns = tl.arange(0, SIZE)[:, None], tl.arange(0, SIZE)[None, :]
    product = tl.dot(tl.load(a + rows * k + columns), tl.load(b + rows * n + columns))
    tl.store(c + rows * n + columns, product.to(tl.bfloat16), rows < m)


def microseconds(call, calls=200):
    """So few calls fit the driver's queue, so the host never waits for the GPU."""
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(calls):
        call()
    return (time.perf_counter() - start) / calls * 1e6


def main():
    a, b, c = (torch.randn(64, 64, device="cuda", dtype=torch.bfloat16) for _ in range(3))
    matmul = heddle.load(ROOT / "examples/matmul.mlir").matmul
    contenders = {
        "Heddle": lambda: matmul(a, b, c),
        "Triton": lambda: triton_matmul[(1,)](a, b, c, 64, 64, 64, SIZE=64),
        "torch.mm": lambda: torch.mm(a, b, out=c),
    }
    rounds = [list(map(microseconds, contenders.values())) for _ in range(50)]
    times = dict(zip(contenders, map(statistics.median, zip(*rounds, strict=True)), strict=True))
    for name, spent in times.items():
        print(f"{name:9} {spent:6.1f} us  {spent / times['Triton']:.2f} of Triton's")


if __name__ == "__main__":
    main()
