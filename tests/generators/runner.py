"""Runs seeded programs and checks them against NumPy. docs/fuzzing.md describes the command line.

A generator is a file NAME_programs.py in this folder with `generate(seed, large) -> Program`.
"""

import argparse
import functools
import importlib
import multiprocessing
import os
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

if __name__ == "__main__":
    TESTS = Path(__file__).resolve().parent.parent
    sys.path[:1] = [str(TESTS), str(TESTS.parent / "capi/bindings/python")]
    # Each job has one core.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"

import heddle
import numpy as np

NVIDIA = ["sm_90a", "sm_80", "sm_100a", "sm_90a", "sm_120a"]
AMD = ["gfx942", "gfx1201", "gfx950", "gfx1100"]
TIMEOUT = 120


@dataclass
class Program:
    #: MLIR with a `func.func @f`.
    text: str
    #: Numbers and arrays, which may be views of one another.
    arguments: list
    #: Pairs of an array and what it must hold after the call. Name the array that the arguments
    #: are views of, so that a write between the views shows too.
    expected: list
    #: What @f must return.
    results: list = field(default_factory=list)
    #: An element may be off by `tolerance * (1 + abs(expected))`.
    tolerance: float = 0.0
    #: On a GPU it then also runs at the large size, repeatedly.
    pipelined: bool = False
    #: The one target to take, if it uses what others lack, such as clusters.
    target: str | None = None
    #: Other programs that must do the same.
    other_texts: list = field(default_factory=list)
    #: False if all its ops may be empty, or may stay on the host.
    needs_kernel: bool = True


def generate(generator, seed, large=False):
    return importlib.import_module(f"generators.{generator}_programs").generate(seed, large)


def compare(name, got, expected, tolerance):
    got, expected = np.asarray(got), np.asarray(expected)
    assert got.shape == expected.shape, f"{name} has shape {got.shape}, not {expected.shape}"
    if got.dtype == expected.dtype and got.tobytes() == expected.tobytes():
        return
    if tolerance or got.dtype.kind not in "iu":
        got, expected = got.astype(np.float64), expected.astype(np.float64)
        wrong = ~np.isclose(got, expected, tolerance, tolerance, equal_nan=True)
    else:
        wrong = got != expected
    if wrong.any():
        at = tuple(np.argwhere(wrong)[0].tolist())
        raise AssertionError(
            f"{name} is wrong in {wrong.sum()} of {wrong.size} elements: "
            f"{list(at)} is {got[at]}, not {expected[at]}"
        )


def run(program, device, target=None, repeats=1):
    module = heddle.compile(program.text, device=device, target=target)
    function = module.function("f", sanitize=device == "cpu")
    before = [array.copy() for array, _ in program.expected]
    for _ in range(repeats):
        returned = function(*program.arguments, timeout=TIMEOUT)
        if program.results:
            results = returned if isinstance(returned, tuple) else [returned]
            for index, pair in enumerate(zip(results, program.results, strict=True)):
                compare(f"result {index}", *pair, program.tolerance)
        for index, pair in enumerate(program.expected):
            compare(f"array {index}", *pair, program.tolerance)
        for (array, _), contents in zip(program.expected, before, strict=True):
            array[...] = contents


def check(generator, seed, device="cpu", repeats=5):
    """Raises if the program fails, with a note of the step."""
    program = generate(generator, seed)
    try:
        with warnings.catch_warnings(action="ignore", category=heddle.DiagnosticWarning):
            if device == "cpu":
                # The seed picks a target of each vendor, and which of them the CPU device plays.
                forms = {program.target or NVIDIA[seed % len(NVIDIA)]: "ptx"}
                if not program.target:
                    forms[AMD[seed // 4 % len(AMD)]] = "hsaco"
                played = list(forms)[-1 if seed % 4 == 3 else 0]
                step = f"on the CPU device as {played}"
                run(program, device, played)
                for index, text in enumerate(program.other_texts, 1):
                    step = f"in its other form {index}"
                    run(replace(program, text=text), device, played)
                for target, form in forms.items():
                    step = f"compiling for {target}"
                    module = heddle.compile(program.text, device=device, target=target)
                    if program.needs_kernel or "gpu.func" in module.emit("tiles"):
                        assert module.emit(form)
            else:
                step = f"on {device}"
                run(program, device)
                if program.pipelined:
                    step = f"on {device}, at the large size"
                    program = generate(generator, seed, large=True)
                    run(program, device, repeats=repeats)
    except (AssertionError, heddle.Error) as error:
        error.add_note(step)
        error.program = program
        raise


def failure(options, seed):
    """Saves a program that fails, and says why."""
    try:
        check(options.generator, seed, options.device, options.repeats)
    except (AssertionError, heddle.Error) as error:
        path = options.save / f"{options.generator}_{seed}.mlir"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(error.program.text)
        return f"seed {seed}, {error.__notes__[0]} ({path}): {str(error)[:1000]}"
    return None


def seeds(text):
    first, _, end = text.partition(":")
    return range(int(first), int(end or int(first) + 1))


def main():
    parser = argparse.ArgumentParser(description="Checks seeded programs against NumPy.")
    names = [path.stem.split("_")[0] for path in Path(__file__).parent.glob("*_programs.py")]
    parser.add_argument("generator", choices=sorted(set(names) - {"test"}))
    parser.add_argument("seeds", type=seeds, nargs="+", help="N, or FIRST:END")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--jobs", type=int, default=1, help="processes")
    parser.add_argument("--repeats", type=int, default=5, help="runs at the large size")
    parser.add_argument("--save", type=Path, default="build/generated", help="for failed programs")
    options = parser.parse_args()
    chosen = [seed for span in options.seeds for seed in span]
    start, failed = time.monotonic(), 0
    with ProcessPoolExecutor(options.jobs, multiprocessing.get_context("fork")) as pool:
        for message in filter(None, pool.map(functools.partial(failure, options), chosen)):
            failed += 1
            print(message, flush=True)
    print(f"{failed} of {len(chosen)} programs failed, in {time.monotonic() - start:.0f} s")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
