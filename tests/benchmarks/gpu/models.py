"""Measures untuned linalg on the shapes of public models, beside the better of PyTorch's own
libraries and torch.compile.

    python3 tests/benchmarks/gpu/models.py [FAMILY...]
"""

import statistics
import sys
from collections import defaultdict
from functools import partial

import torch
from model_shapes import cases
from run import compiled, contest, randn
from torch.nn import functional


def main(*families):
    torch.backends.cudnn.benchmark = True
    ratios = defaultdict(list)
    for case in cases():
        if families and case.family not in families:
            continue
        *inputs, output = arrays = [randn(*shape) for shape in case.shapes]
        names = ", ".join(f"x{at}" for at in range(len(inputs)))
        peer = eval(f"lambda {names}: {case.peer}", {"functional": functional})
        contenders = {
            "PyTorch": partial(peer, *inputs),
            "torch.compile": partial(torch.compile(peer, dynamic=False), *inputs),
            "Heddle": partial(compiled(case.text, "f"), *arrays),
        }
        expected = peer(*(each.float() for each in inputs))
        moved = sum(each.nbytes for each in arrays)
        speeds = contest(case.title, contenders, output, expected, moved, "GB/s")
        ratios[case.family].append(speeds.pop("Heddle") / max(speeds.values()))
    for family, own in ratios.items():
        print(
            f"{family:16} geometric mean {statistics.geometric_mean(own):.2f}x, least {min(own):.2f}x"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
