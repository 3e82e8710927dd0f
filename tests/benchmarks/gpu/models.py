"""Measures untuned linalg on the shapes of public models, beside the better of PyTorch's own
libraries and torch.compile.

    python3 tests/benchmarks/gpu/models.py [FAMILY...]
"""

import sys
from collections import defaultdict
from functools import partial

import torch
from contest import against_the_best, compiled, contest, randn, summarize
from llama_block import llama_block
from model_shapes import cases
from torch.nn import functional


def measure(case, texts):
    """The speeds of the peers, and of each of `texts`."""
    torch.backends.cudnn.benchmark = True
    *inputs, output = arrays = [randn(*shape) for shape in case.shapes]
    names = ", ".join(f"x{at}" for at in range(len(inputs)))
    peer = case.peer
    if isinstance(peer, str):
        peer = eval(f"lambda {names}: {peer}", {"functional": functional})
    contenders = {
        "PyTorch": partial(peer, *inputs),
        "torch.compile": partial(torch.compile(peer, dynamic=False), *inputs),
        **{title: partial(compiled(text, "f"), *arrays) for title, text in texts.items()},
    }
    expected = peer(*(each.float() for each in inputs))
    moved = sum(each.nbytes for each in arrays)
    return contest(case.title, contenders, output, expected, moved, "GB/s")


def main(*families):
    ratios = defaultdict(list)
    for case in [*cases(), llama_block()]:
        if not families or case.family in families:
            ratios[case.family].append(against_the_best(measure(case, {"Heddle": case.text})))
    for family, own in ratios.items():
        summarize(family, own)


if __name__ == "__main__":
    main(*sys.argv[1:])
