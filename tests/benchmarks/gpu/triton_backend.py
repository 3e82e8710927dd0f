"""Measures Triton's kernels through Heddle, beside Triton's own code for the same launches.

    python3 tests/benchmarks/gpu/triton_backend.py [OPERATOR...]

It needs liger-kernel and fla-core. Their operators run once under Triton, at the sizes of models and
with each autotuner's first config. The first launch of each kernel is recorded, and then replayed.
`matmul` and `attention` are plain kernels with pointers, in several configs, and `edits` times
compiling.
"""

import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from unittest import mock

import torch
import triton
import triton_kernels
from contest import ROOT, quartiles, randn, summarize
from triton.backends.nvidia.driver import CudaLauncher

sys.path.append(str(ROOT / "tests/tt"))
import heddle.triton  # noqa: E402
import operators  # noqa: E402


@dataclass
class Launch:
    name: str
    in_triton: Callable
    #: Through whichever back end is active.
    again: Callable
    #: The whole storage of each tensor argument, and its contents before the launch.
    memory: list

    def results(self, call):
        for tensor, before in self.memory:
            tensor.copy_(before)
        call()
        return [tensor.clone() for tensor, _ in self.memory]

    def error(self):
        """Over the elements that either side wrote."""
        errors = [0.0]
        for ours, theirs, (_, before) in zip(
            self.results(self.again), self.results(self.in_triton), self.memory, strict=True
        ):
            written = ~(is_same(ours, before) & is_same(theirs, before))
            ours, theirs = ours[written].double(), theirs[written].double()
            difference = torch.where(is_same(ours, theirs), 0, ours - theirs)
            errors.append((difference.norm() / (theirs.nan_to_num(0, 0, 0).norm() + 1e-9)).item())
        return torch.tensor(errors).max().item()


def is_same(a, b):
    return (a == b) | (a.isnan() & b.isnan())


def storage_of(tensor):
    return tensor.new_empty(0).set_(tensor.untyped_storage())


def record(run, launches):
    """Adds the launches that `run` makes under Triton, of kernels that are not there yet."""
    run_kernel, launch_binary = triton.JITFunction.run, CudaLauncher.__call__
    binaries = []

    def launching(*arguments):
        binaries.append(partial(launch_binary, *arguments))
        binaries[-1]()

    def running(kernel, *arguments, **named):
        tensors = filter(torch.is_tensor, [*arguments, *named.values()])
        memory = [(whole, whole.clone()) for whole in map(storage_of, tensors)]
        again = partial(run_kernel, kernel, *arguments, **named)
        compiled = again()
        launches.setdefault(kernel, Launch(kernel.__name__, binaries[-1], again, memory))
        return compiled

    with (
        mock.patch.object(triton.JITFunction, "run", running),
        mock.patch.object(CudaLauncher, "__call__", launching),
    ):
        run()


def plain_launches(name):
    """One for each config."""
    if name == "matmul":
        run = partial(triton_kernels.pointer_matmul, *(randn(4096, 4096) for _ in range(3)))
        configs = [
            (128, 256, 64, 8, 3),
            (128, 256, 64, 8, 4),
            (256, 128, 64, 8, 4),
            (128, 128, 64, 4, 4),
        ]
    else:
        run = partial(triton_kernels.pointer_attention, *(randn(64, 4096, 128) for _ in range(4)))
        configs = [
            (128, 128, 8, 2),
            (128, 128, 8, 3),
            (128, 64, 8, 3),
            (128, 64, 4, 3),
            (64, 64, 4, 3),
        ]
    for config in configs:
        record(partial(run, *config), launches := {})
        for launch in launches.values():
            launch.name = f"{name} {config}"
            yield launch


def library_launches(names):
    operators.use_sizes_of_models()
    operators.use_first_configs()
    launches = {}
    for name in names:
        try:
            record(partial(operators.results_of, name, "cuda"), launches)
        except Exception as error:
            print(f"{name} fails under Triton itself: {str(error)[:200]}")
    return list(launches.values())


def agrees(launch):
    try:
        error = launch.error()
    except heddle.Error as refusal:
        print(f"{launch.name} is refused: {refusal}")
        return False
    if not error < 1e-2:
        print(f"{launch.name} DIFFERS by {error}")
    return error < 1e-2


def times_of(launch):
    times = quartiles({"Triton": launch.in_triton, "Heddle": launch.again})
    theirs, ours = (median for _, median, _ in times.values())
    print(f"{launch.name:56} Triton {theirs:8.1f} us  Heddle {ours:8.1f} us  {theirs / ours:.3f}x")
    return theirs, ours


def edit_times():
    """From an edit to its result, in milliseconds, through whichever back end is active."""
    x, y, z = (randn(1 << 20, dtype=torch.float) for _ in range(3))
    a, b, c = (randn(1024, 1024) for _ in range(3))
    kernels = {
        "vector add": partial(triton_kernels.add, x, y, z),
        "matmul": partial(triton_kernels.pointer_matmul, a, b, c, 128, 256, 64, 8, 3),
    }

    def milliseconds(run, edit):
        start = time.perf_counter()
        run(edit)
        torch.cuda.synchronize()
        return (time.perf_counter() - start) * 1e3

    return {
        name: statistics.median(milliseconds(run, edit) for edit in range(2, 9))
        for name, run in kernels.items()
    }


def main(*names):
    names = names or [
        "edits",
        "matmul",
        "attention",
        *operators.LIGER,
        *operators.MODULES,
        *operators.FLA,
    ]
    plain = {name: list(plain_launches(name)) for name in ("matmul", "attention") if name in names}
    launches = library_launches(name for name in names if name not in (*plain, "edits"))
    edits = edit_times() if "edits" in names else {}
    heddle.triton.use("cuda")
    for name, ours in edit_times().items() if edits else ():
        theirs = edits[name]
        print(
            f"an edited {name}: Triton {theirs:.0f} ms, Heddle {ours:.0f} ms, {ours / theirs:.2f} of its time"
        )
    for name, configs in plain.items():
        theirs, ours = map(min, zip(*map(times_of, filter(agrees, configs)), strict=True))
        print(f"{name}, best against best: {theirs / ours:.3f}x")
    if right := list(filter(agrees, launches)):
        ratios = [theirs / ours for theirs, ours in map(times_of, right)]
        summarize(f"{len(right)} of {len(launches)} kernels agree", ratios)


if __name__ == "__main__":
    main(*sys.argv[1:])
