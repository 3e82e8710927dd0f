"""Measures a bare linalg.matmul beside cuBLAS, before and after tuning, on run.py's shapes.

    python3 tests/benchmarks/gpu/linalg.py [SECONDS]

Each shape is tuned for that long: by default 60, and with 0 not at all.
"""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import torch
from contest import compiled, contest, randn, summarize
from run import MATMULS

HEDDLE = Path(os.environ["HEDDLE_PREFIX"]) / "bin/heddle"


def bare_matmul(m, n, k):
    a, b, c = (f"memref<{rows}x{columns}xbf16>" for rows, columns in ((m, k), (k, n), (m, n)))
    return f"""
func.func @matmul(%a: {a}, %b: {b}, %c: {c}) {{
  %zero = arith.constant 0.0 : bf16
  linalg.fill ins(%zero : bf16) outs(%c : {c})
  linalg.matmul ins(%a, %b : {a}, {b}) outs(%c : {c})
  return
}}"""


def tuned(text, seconds):
    command = [HEDDLE, "tune", "-", "--device", "cuda", "--budget", seconds]
    return subprocess.check_output(command, input=text, text=True)


def main(seconds="60"):
    results = []
    for m, n, k in MATMULS:
        texts = {"bare": bare_matmul(m, n, k)}
        if float(seconds):
            texts["tuned"] = tuned(texts["bare"], seconds)
        a, b, c = randn(m, k), randn(k, n), randn(m, n)
        contenders = {"cuBLAS": partial(torch.mm, a, b, out=c)}
        for name, text in texts.items():
            contenders[name] = partial(compiled(text, "matmul"), a, b, c)
        expected = a.float() @ b.float()
        results.append(
            contest(f"linalg.matmul {m}x{n}x{k}", contenders, c, expected, 2 * m * n * k)
        )
    for name in texts:
        summarize(name, [ratios[name] for ratios in results])


if __name__ == "__main__":
    main(*sys.argv[1:])
