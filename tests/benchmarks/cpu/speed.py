"""The CPU device beside PoCL and Oclgrind, on the same kernels. Takes a few minutes.

    build/venv/bin/python tests/benchmarks/cpu/speed.py [plain|sanitize|scaling|memory|tensor-cores]...

Needs Debian's pocl-opencl-icd, ocl-icd-libopencl1 and oclgrind.
Times are the best of several launches, without
compilation, and every result is checked against the peer's.
"""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent.parent))
from harness import EXAMPLES, HEDDLE, heddle  # noqa: E402


class Case(NamedTuple):
    block: tuple[int, int]
    plain_size: int
    oclgrind_size: int
    # The second is about ten times the work of the first.
    scaling_sizes: tuple[int, int]
    work_exponent: int = 2


CASES = {
    "matmul": Case((16, 16), 512, 96, (192, 416), work_exponent=3),
    "reduction": Case((256, 1), 2048, 256, (1280, 4096)),
    "transpose": Case((16, 16), 2048, 512, (1280, 4096)),
    "stencil": Case((16, 16), 2048, 512, (1280, 4096)),
}

MEMORY_ELEMENTS = 1 << 23

MAIN = """
func.func private @rtclock() -> f64
func.func private @printF64(f64)
func.func private @printNewline()
func.func @filled(%n: index, %modulus: index) -> !matrix {{
  %matrix = gpu.alloc host_shared (%n, %n) : !matrix
  affine.for %i = 0 to %n {{
    affine.for %j = 0 to %n {{
      %position = affine.apply affine_map<(i, j) -> (i * {n} + j)>(%i, %j)
      %rest = arith.remui %position, %modulus : index
      %integer = arith.index_cast %rest : index to i32
      %value = arith.sitofp %integer : i32 to f32
      memref.store %value, %matrix[%i, %j] : !matrix
    }}
  }}
  return %matrix : !matrix
}}
func.func @main() {{
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %c7 = arith.constant 7 : index
  %n = arith.constant {n} : index
  %x = arith.constant {x} : index
  %y = arith.constant {y} : index
  %across = arith.divui %n, %x : index
  %down = arith.divui %n, %y : index
  %a = call @filled(%n, %c7) : (index, index) -> !matrix
  %b = call @filled(%n, %c5) : (index, index) -> !matrix
  %out = call @filled(%n, %c1) : (index, index) -> !matrix
  %never = arith.constant 1.0e9 : f64
  %best = affine.for %repeat = 0 to {repeats} iter_args(%so_far = %never) -> f64 {{
    %start = func.call @rtclock() : () -> f64
    gpu.launch_func @kernels::@{name} blocks in (%across, %down, %c1) threads in (%x, %y, %c1)
        args(%a : !matrix, %b : !matrix, %out : !matrix, %n : index)
    %end = func.call @rtclock() : () -> f64
    %time = arith.subf %end, %start : f64
    %better = arith.minimumf %so_far, %time : f64
    affine.yield %better : f64
  }}
  call @printF64(%best) : (f64) -> ()
  call @printNewline() : () -> ()
  %zero = arith.constant 0 : i64
  %checksum = affine.for %position = 0 to {elements} iter_args(%sum = %zero) -> i64 {{
    %value = affine.load %out[%position floordiv {n}, %position mod {n}] : !matrix
    %weight = affine.apply affine_map<(i) -> (i mod 11)>(%position)
    %factor = arith.index_cast %weight : index to i64
    %integer = arith.fptosi %value : f32 to i64
    %term = arith.muli %integer, %factor : i64
    %next = arith.addi %sum, %term : i64
    affine.yield %next : i64
  }}
  vector.print %checksum : i64
  return
}}
"""


class Result(NamedTuple):
    seconds: float
    checksum: int
    peak_bytes: int


def output_and_peak(*command):
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True)
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, f"{command} failed"
    return output, usage.ru_maxrss * 1024


def measure(*command):
    output, peak_bytes = output_and_peak(*command)
    seconds, checksum = output.split()
    return Result(float(seconds), int(checksum), peak_bytes)


def on_heddle(name, n, repeats, *flags):
    x, y = CASES[name].block
    aliases, _, kernels = (HERE / "kernels.mlir").read_text().partition("gpu.module")
    main = MAIN.format(name=name, n=n, x=x, y=y, repeats=repeats, elements=n * n)
    with tempfile.NamedTemporaryFile("w", suffix=".mlir") as file:
        file.write(f"{aliases}module attributes {{gpu.container_module}} {{\n")
        file.write(f"gpu.module{kernels}{main}}}\n")
        file.flush()
        return measure(HEDDLE, "run", file.name, "--device", "cpu", *flags)


def on_opencl(name, n, repeats, *launcher):
    script = HERE / "opencl.py"
    return measure(*launcher, sys.executable, script, name, n, *CASES[name].block, repeats)


def plain():
    print(f"{'kernel':<10} {'n':>5} {'Heddle ms':>10} {'PoCL ms':>10} {'ratio':>7}")
    ratios = []
    for name, case in CASES.items():
        ours, theirs = (run(name, case.plain_size, 10) for run in (on_heddle, on_opencl))
        assert ours.checksum == theirs.checksum, name
        ratios.append(ours.seconds / theirs.seconds)
        times = f"{ours.seconds * 1e3:10.2f} {theirs.seconds * 1e3:10.2f}"
        print(f"{name:<10} {case.plain_size:5} {times} {ratios[-1]:7.2f}")
    print(f"geometric mean: {statistics.geometric_mean(ratios):.2f} of PoCL's time")


def sanitize():
    print(f"{'kernel':<10} {'n':>5} {'--sanitize ms':>14} {'Oclgrind ms':>12} {'faster by':>10}")
    for name, case in CASES.items():
        n = case.oclgrind_size
        ours = on_heddle(name, n, 6, "--sanitize")
        theirs = on_opencl(name, n, 1, "oclgrind", "--data-races", "--uninitialized")
        assert ours.checksum == theirs.checksum, name
        times = f"{ours.seconds * 1e3:14.1f} {theirs.seconds * 1e3:12.0f}"
        print(f"{name:<10} {n:5} {times} {theirs.seconds / ours.seconds:10.0f}")


def scaling():
    print("Growth in work and time, and the memory that --sanitize adds for each byte of arrays")
    print(f"{'kernel':<10} {'work':>6} {'plain':>6} {'--sanitize':>11} {'small':>6} {'large':>6}")
    for name, case in CASES.items():
        sizes = case.scaling_sizes
        unchecked = [on_heddle(name, n, 5) for n in sizes]
        checked = [on_heddle(name, n, 2, "--sanitize") for n in sizes]
        work = (sizes[1] / sizes[0]) ** case.work_exponent
        growth = [large.seconds / small.seconds for small, large in (unchecked, checked)]
        added = [
            max(0, heavy.peak_bytes - light.peak_bytes) / (3 * 4 * n * n)
            for n, light, heavy in zip(sizes, unchecked, checked, strict=True)
        ]
        memory = f"{added[0]:6.1f} {added[1]:6.1f}"
        print(f"{name:<10} {work:6.1f} {growth[0]:6.1f} {growth[1]:11.1f} {memory}")


def memory_ratio(bits, blocks, stride):
    text = (HERE / "memory.mlir").read_text()
    values = {"TYPE": f"i{bits}", "ELEMENTS": MEMORY_ELEMENTS, "BLOCKS": blocks, "STRIDE": stride}
    for name, value in values.items():
        text = text.replace(name, str(value))
    with tempfile.NamedTemporaryFile("w", suffix=".mlir") as file:
        file.write(text)
        file.flush()
        light, heavy = (
            output_and_peak(HEDDLE, "run", file.name, "--device", "cpu", *flags)[1]
            for flags in ([], ["--sanitize"])
        )
    return 1 + (heavy - light) / (MEMORY_ELEMENTS * bits // 8)


def memory():
    print("An array and all that --sanitize adds, over the array alone, for memory.mlir")
    blocks = MEMORY_ELEMENTS // 256
    orders = {"in order": (blocks, 1), "one block": (1, 1), "scattered": (blocks, 1_000_003)}
    print(f"{'type':<10}", *(f"{name:>10}" for name in orders))
    for bits in (8, 16, 32, 64):
        ratios = (memory_ratio(bits, *order) for order in orders.values())
        print(f"i{bits:<9}", *(f"{ratio:10.1f}" for ratio in ratios))


def tensor_cores():
    script = [f":load {EXAMPLES / 'matmul.mlir'}"]
    script += [f"{name} = randn(1024x1024xbf16)" for name in "abc"]
    script += [":time matmul(a, b, c)"]
    for target in ("sm_80", "sm_90a"):
        done = heddle("--device", "cpu", "--target", target, stdin="\n".join(script) + "\n")
        print(f"examples/matmul.mlir at 1024^3 as {target}:\n{done.stdout}")


if __name__ == "__main__":
    parts = {
        "plain": plain,
        "sanitize": sanitize,
        "scaling": scaling,
        "memory": memory,
        "tensor-cores": tensor_cores,
    }
    for part in sys.argv[1:] or parts:
        parts[part]()
        print()
