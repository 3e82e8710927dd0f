"""Deleting a needed barrier, wait or fence from a generated kernel has to be caught."""

import random
import re

import numpy as np
import pytest
from calling import Failure, call
from devices.cpu.small_kernel import Kernel
from harness import EXAMPLES, heddle
from lowering.hopper.test_hand_overs import MIXED_READERS
from ml_dtypes import bfloat16

THREADS = 96


def generate(seed):
    """A chain of steps over three workgroup buffers, and which of its barriers are needed.

    Each step reads one buffer and writes another, at addresses that differ between threads. A model
    of who touches what says whether two steps with no barrier between them would race.
    """
    rng = random.Random(seed)
    steps = []
    for number in range(6):
        source = steps[-1]["to"] if steps and rng.random() < 0.6 else None
        source = rng.choice([s["to"] for s in steps]) if steps and source is None else source
        target = rng.choice([buffer for buffer in range(3) if buffer != source])
        maps = [(1, 0), (1, 0), (1, rng.randrange(THREADS)), (rng.choice([5, 7, 11]), number)]
        steps.append(
            {"from": source, "to": target, "read": rng.choice(maps), "write": rng.choice(maps)}
        )

    def touched(step, side):
        buffer, (scale, shift) = step["from" if side == "read" else "to"], step[side]
        if buffer is None:
            return {}
        return {(buffer, (scale * t + shift) % THREADS): t for t in range(THREADS)}

    def race(first, second):
        pairs = [("write", "read"), ("read", "write"), ("write", "write")]
        return any(
            touched(second, later).get(element, thread) != thread
            for earlier, later in pairs
            for element, thread in touched(first, earlier).items()
        )

    def address(buffer, scale, shift):
        return f"{buffer * THREADS} + (%t * {scale} + {shift}) mod {THREADS}"

    pieces = []
    for n, step in enumerate(steps):
        read = "memref.load %in[%t] : !g"
        if step["from"] is not None:
            read = f"affine.load %s[{address(step['from'], *step['read'])}] : !s"
        pieces.append(f"""
          %read{n} = {read}
          %value{n} = arith.addi %read{n}, %i{1000 * 7**n} : i32
          affine.store %value{n}, %s[{address(step["to"], *step["write"])}] : !s""")
    return pieces, [race(*pair) for pair in zip(steps, steps[1:], strict=False)]


def assemble(pieces, omitted=None):
    body = "".join(piece + "\ngpu.barrier" * (n != omitted) for n, piece in enumerate(pieces))
    return Kernel(body, block=THREADS, size=THREADS, shared=3 * THREADS)


@pytest.mark.parametrize("seed", range(6))
def test_exactly_the_needed_barriers_are_missed(seed):
    pieces, needed = generate(seed)
    assemble(pieces).start("--sanitize")
    for omitted, is_needed in enumerate(needed):
        done = assemble(pieces, omitted).start("--sanitize", status=int(is_needed))
        assert ("[race]" in done.stderr) == is_needed


def test_the_tile_compilers_pipeline_needs_its_wait_and_its_barrier():
    flags = ("--target", "sm_80")
    lowered = heddle("compile", EXAMPLES / "matmul.mlir", "--emit", "threads", *flags).stdout
    for op, code in [
        (r"nvvm\.cp\.async\.wait\.group \d+", "async-hazard"),
        (r"gpu\.barrier", "race"),
    ]:
        mutant, count = re.subn(op, "", lowered)
        assert count
        done = heddle("run", "-", "--device", "cpu", "--sanitize", *flags, stdin=mutant, status=1)
        assert f"[{code}]" in done.stderr


def test_the_tile_compilers_slots_and_stores_need_their_proxy_fences():
    flags = ("--emit", "threads", "--target", "sm_90a")
    lowered = heddle("compile", "-", *flags, stdin=MIXED_READERS).stdout
    a, b = np.ones((128, 192), bfloat16), np.ones((192, 64), bfloat16)
    arguments = a, b, np.ones((128, 192), "f4"), *np.zeros((2, 256, 64), "f4")
    call(lowered, *arguments, target="sm_90a", sanitize=True)

    fences = list(re.finditer(r"nvvm\.fence\.proxy .*(?=\s+gpu.barrier scope <subgroup>)", lowered))
    # The first is in the release of a slot, and the last comes before a TMA store.
    for fence, words in [(fences[0], "with a read of it"), (fences[-1], "with a write to it")]:
        mutant = lowered[: fence.start()] + lowered[fence.end() :]
        with pytest.raises(Failure, match=rf"{words} \[async-hazard\]"):
            call(mutant, *arguments, target="sm_90a", sanitize=True)
