"""Triton's kernels on the CPU device, beside Triton's interpreter. It needs PyTorch.

python tests/benchmarks/cpu/triton_interpreter.py
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

TESTS = Path(__file__).resolve().parents[2]
sys.path[:1] = [str(TESTS), str(TESTS.parent / "capi/bindings/python")]


def measure(mode):
    import heddle.triton
    import torch
    from tt.test_language import add, softmax
    from tt.test_products import attention, wrapped

    if mode != "interpreter":
        heddle.triton.use("cpu", sanitize=mode == "sanitized")
    n = 1024
    x, y, z = (torch.randn(n, n) for _ in range(3))
    a, b, c = torch.randn(512, 512).half(), torch.randn(512, 512).half(), torch.empty(512, 512)
    q, k, v, out = (torch.randn(1, 4, 512, 64).half() for _ in range(4))
    launches = {
        "add": lambda: add[(n,)](x, y, z, n * n, 1024),
        "softmax": lambda: softmax[(n,)](x, z, n, n, n, n),
        "matmul": lambda: wrapped[(64,)](a, b, c, 512, 512, 512, *[512, 1] * 3, 64, 64, 32),
        "attention": lambda: attention[(8, 4)](q, k, v, out, 512, 4, 64, 64),
    }
    seconds = {}
    for name, launch in launches.items():
        times = []
        for _ in range(4):
            start = time.perf_counter()
            launch()
            times.append(time.perf_counter() - start)
        seconds[name] = min(times[1:])
    print(json.dumps(seconds))


def main():
    found = {}
    for mode in "interpreter", "plain", "sanitized":
        environment = os.environ | {
            "TRITON_INTERPRET": str(int(mode == "interpreter")),
            "TRITON_DEFAULT_FP_FUSION": "1",
        }
        found[mode] = json.loads(
            subprocess.check_output([sys.executable, __file__, mode], env=environment)
        )
    for name, theirs in found["interpreter"].items():
        plain, sanitized = found["plain"][name], found["sanitized"][name]
        print(
            f"{name:10} interpreter {1e3 * theirs:6.0f} ms   Heddle {1e3 * plain:6.1f} ms, {theirs / plain:5.1f}x   sanitized {1e3 * sanitized:6.0f} ms, {theirs / sanitized:4.1f}x"
        )


if __name__ == "__main__":
    measure(sys.argv[1]) if sys.argv[1:] else main()
