"""The debugger's times and memory on the matmul example, beside those of a plain run.

python tests/benchmarks/debugger.py [SIZE]
"""

import os
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path[0] = str(ROOT / "capi/bindings/python")

import heddle  # noqa: E402
import numpy as np  # noqa: E402
from ml_dtypes import bfloat16  # noqa: E402


def timed(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def peak_memory():
    """Of the workers, in MiB."""
    tasks = Path(f"/proc/{os.getpid()}/task").iterdir()
    workers = [child for task in tasks for child in (task / "children").read_text().split()]
    return (
        max(
            int(Path(f"/proc/{each}/status").read_text().split("VmHWM:")[1].split()[0])
            for each in workers
        )
        / 1024
    )


def main(size=1024):
    numbers = np.random.default_rng(0)
    a, b, c = (numbers.standard_normal((size, size)).astype(bfloat16) for _ in range(3))
    matmul = heddle.load(ROOT / "examples/matmul.mlir", device="cpu", target="sm_90a").matmul
    first = timed(lambda: matmul(a, b, c))
    plain = min(timed(lambda: matmul(a, b, c)) for _ in range(3))
    memory = peak_memory()
    print(f"plain run: {plain:.2f} s, or {first:.2f} s with compiling; {memory:.0f} MiB")

    def reach():
        run = matmul.debug(a, b, c)
        run.break_at(30, f"block == ({(size - 1) // 128}, {(size - 1) // 256}) and iteration == 8")
        assert run.resume().reason == "breakpoint"
        return run

    first = timed(reach)
    again = min(timed(reach) for _ in range(3))
    print(
        f"to the last block: {again:.2f} s, {again / plain:.1f}x; or {first:.2f} s with compiling"
    )
    run = reach()
    for name, move in ("forwards", run.next), ("back", run.back):
        print(f"the slowest of 10 steps {name}: {1e3 * max(timed(move) for _ in range(10)):.1f} ms")
    print(f"a whole accumulator: {1e3 * timed(lambda: run['sum']):.0f} ms")
    run.clear()
    run.resume()
    print(
        f"origin of an element of the last block: {timed(lambda: run.origin(c, size - 1, size - 1)):.2f} s"
    )
    print(f"memory: {peak_memory():.0f} MiB, {peak_memory() / memory:.1f}x")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
