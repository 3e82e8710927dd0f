"""Deleting any one wait that the examples need on today's cards is caught."""

import re
import warnings

import heddle
import ml_dtypes
import numpy as np
import pytest
from harness import EXAMPLES
from lowering.tile.kernels import whole

# Not the warp barriers beside ldmatrix and stmatrix, which the whole warp executes anyway, nor
# AMD's waits for everything, which only tiles at an edge reach.
WAITS = re.compile(
    r"nvvm.mbarrier.try_wait|nvvm.tcgen05.(wait <\w+>|commit)|nvvm.cp.async.(bulk.)?wait|"
    r"amdgpu.memory_counter_wait load\([1-9]|rocdl.s.barrier|gpu.barrier$"
)
IMPLIED = {
    # The first of two stores has a wait of its own.
    ("matmul_mxfp4", "sm_100a"): ["nvvm.tcgen05.wait <store>"],
    # Also: the warp that loads the output is the next to store there, and the producer cannot
    # reach Q's next slot before the ring of K has let it.
    ("attention", "sm_100a"): [
        "nvvm.tcgen05.wait <store>",
        "nvvm.tcgen05.wait <load>",
        "nvvm.mbarrier.try_wait",
    ],
}
FINDINGS = "async-hazard", "race", "deadlock", "fault", "uninitialized", "use-after-free"


def arguments_of(name):
    """Each persistent block takes several tiles, and each ring goes round."""
    if name == "matmul":
        return whole((1152, 384), "bf16"), whole((384, 512), "bf16"), whole((1152, 512), "bf16")
    if name == "attention":
        return *(whole((5, 512, 128), "bf16", -1, 1) for _ in range(4)), False
    a, b = (whole((rows, 384), "i8") for rows in (1152, 256))
    of_a, of_b = (np.ones((len(x), 24), ml_dtypes.float8_e8m0fnu) for x in (a, b))
    return a, of_a, b, of_b, whole((1152, 256), "bf16")


def waits_in_loops(lines, name):
    """Their kinds by line, in the kernel that runs. An `else` holds those of an unpaired block."""
    entry = "plain" if name == "attention" else f"{name}_kernel"
    starts = [n for n, line in enumerate(lines) if re.match(rf" *gpu.func @{entry}(_tma)?\(", line)]
    start = max(starts, key=lambda n: "_tma(" in lines[n])
    around = {}
    for number, line in enumerate(lines[start:], start):
        depth = len(line) - len(line.lstrip())
        if line.strip() == "gpu.return":
            return
        around = {d: text for d, text in around.items() if d < depth}
        wait = WAITS.match(line.strip())
        is_in_loop = any("scf.for " in text for text in around.values())
        if wait and is_in_loop and "} else {" not in around[depth - 2]:
            yield number, wait[0]
        around[depth] = line


@pytest.mark.parametrize("target", ["sm_100a", "sm_120a", "gfx950"])
@pytest.mark.parametrize("name", ["matmul", "attention", "matmul_mxfp4"])
def test_each_needed_wait_is_missed(name, target):
    def is_clean(text):
        try:
            kernel = heddle.compile(text, device="cpu", target=target).function(name, sanitize=True)
            kernel(*arguments_of(name))
        except heddle.Error as error:
            assert error.code in FINDINGS, error
            return False
        return True

    warnings.simplefilter("ignore", heddle.DiagnosticWarning)
    text = heddle.load(EXAMPLES / f"{name}.mlir", device="cpu", target=target).emit("threads")
    assert is_clean(text)
    lines = text.splitlines()
    waits = dict(waits_in_loops(lines, name))
    spare = [kind for n, kind in waits.items() if is_clean("\n".join(lines[:n] + lines[n + 1 :]))]
    assert len(waits) >= 2 and spare == IMPLIED.get((name, target), [])
