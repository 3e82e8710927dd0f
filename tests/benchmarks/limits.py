"""What input costs: past each limit, and below the limits at one size and at ten times that size.

python tests/benchmarks/limits.py [WORDS]    only the rows that hold these words

Time is CPU time, with the worker's. Memory is the peak of the larger process.
"""

import os
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from editing import generated_kernels
from harness import HEDDLE
from oversized import CASES, npy, prepare, safetensors, tile

PATIENCE_SECONDS = 120


def repeated(line, count):
    return "".join(line.replace("N", str(n)).replace("M", str(n + 1)) for n in range(count))


def long_function(lines, op="arith.addi"):
    body = repeated(f"  %vM = {op} %vN, %v0 : i32\n", lines)
    return f"func.func @main() {{\n  %v0 = arith.constant 1 : i32\n{body}  return\n}}\n"


def with_locations(lines):
    body = repeated("  %vM = arith.addi %vN, %v0 : i32 loc(#lN)\n", lines)
    aliases = repeated('#lN = loc("kernel.py":N:1)\n', lines)
    return f"func.func @f(%v0: i32) {{\n{body}  return\n}}\n{aliases}"


def tensors(count):
    entry = {"dtype": "U8", "shape": [8]}
    header = {f"t{n}": entry | {"data_offsets": [8 * n, 8 * n + 8]} for n in range(count)}
    return safetensors(header, bytes(8 * count))


# What reads it, the file's name, the usual size, and the contents at a size.
GROWING = {
    "kernels in a module": ("check", "a.mlir", 250, generated_kernels),
    "kernels, formatted": ("fmt", "a.mlir", 250, generated_kernels),
    "kernels, loaded": (":load", "a.mlir", 250, generated_kernels),
    "kernels on one line": ("check", "a.mlir", 250, lambda n: generated_kernels(n).replace("\n", "")),
    "kernels with a brace missing": (
        "check", "a.mlir", 50, lambda n: generated_kernels(n).replace("      }\n", ""),
    ),
    "kernels with an error each": (
        "check", "a.mlir", 250, lambda n: generated_kernels(n).replace("addf %x", "addf %q"),
    ),
    "parts of a file": (
        "check", "a.mlir", 1000, lambda n: repeated("func.func private @f()\n// -----\n", n),
    ),
    "missing functions": (
        "check", "a.mlir", 500,
        lambda n: repeated("func.func @fN() {\n  call @gN() : () -> ()\n  return\n}\n", n),
    ),
    "lines of a function": ("check", "a.mlir", 5000, long_function),
    "lines of a function, run": ("run", "a.mlir", 5000, long_function),
    "lines of an unknown dialect": ("check", "a.mlir", 5000, lambda n: long_function(n, "my.add")),
    "undefined values": (
        "check", "a.mlir", 5000, lambda n: long_function(n).replace(", %v0", ", %w").replace("i %v", "i %u"),
    ),
    "location aliases": ("check", "a.mlir", 5000, with_locations),
    "location aliases, loaded": (":load", "a.mlir", 5000, with_locations),
    "elements of a constant": (
        "check", "a.mlir", 100_000,
        lambda n: f"%c = arith.constant dense<[{'1.5, ' * n}0.0]> : tensor<{n + 1}xf32>",
    ),
    "empty lines": ("check", "a.mlir", 1_000_000, lambda n: "\n" * n),
    "rows of a tile": ("compile", "a.mlir", 64, lambda n: tile(f"{n}x128", threads=256)),
    "statements of a script": ("", "a.hd", 5000, lambda n: repeated("xN = [N, 2] * 2\n", n)),
    "definitions of a script": (
        "", "a.hd", 500,
        lambda n: "func.func private @f0()\n" + repeated("func.func @fM() {\n  call @fN() : () -> ()\n  return\n}\n", n),
    ),
    "redefinitions of a script": (
        "", "a.hd", 600, lambda n: repeated("func.func @fN() {\n  return\n}\n", n) * 2,
    ),
    "functions of a script, each called": (
        "", "a.hd", 100, lambda n: repeated("func.func @fN() {\n  return\n}\nfN()\n", n),
    ),
    "kernels of a script": (
        "", "a.hd", 500, lambda n: repeated("gpu.func @kN() kernel {\n  gpu.return\n}\n", n),
    ),
    "aliases of a script": ("", "a.hd", 500, lambda n: repeated("!tN = vector<Mxf32>\n", n)),
    "elements of a literal": ("", "a.hd", 10_000, lambda n: "a = [" + "1.5,\n" * n + "0]"),
    "elements of a .npy": (":load", "a.npy", 2_500_000, lambda n: npy((n,), data=bytes(4 * n))),
    "tensors of a .safetensors": (":load", "a.safetensors", 1000, tensors),
}  # fmt: skip


def write(folder, what, size):
    reader, file, *contents = GROWING[what] if size else CASES[what]
    return prepare(folder, reader, file, contents[1](size) if size else contents[0])


def measure(folder, what, size=None):
    """Seconds, MiB, and the end of the first error."""
    # A child's peak starts from its parent's, so this process never holds the contents.
    with ProcessPoolExecutor(1) as writer:
        command = [HEDDLE, *writer.submit(write, folder, what, size).result()]
    with tempfile.TemporaryFile() as errors:
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors)
        timer = threading.Timer(PATIENCE_SECONDS, process.kill)
        timer.start()
        _, process.returncode, used = os.wait4(process.pid, 0)
        timer.cancel()
        errors.seek(0)
        first = next((line.split()[-1].decode() for line in errors if b": error: " in line), "")
    assert process.returncode >= 0, f"{what}: stopped"
    return used.ru_utime + used.ru_stime, used.ru_maxrss / 1024, first


def main(words=""):
    with tempfile.TemporaryDirectory() as name:
        os.environ["XDG_CACHE_HOME"], folder = "/dev/null", Path(name)
        print("| Past a limit | Seconds | MiB | Error |\n|---|---|---|---|")
        for what in CASES:
            if words in what:
                print("| {} | {:.2f} | {:.0f} | {} |".format(what, *measure(folder, what)))
        print("\n| Size | Seconds | At ten times | MiB | At ten times |\n|---|---|---|---|---|")
        for what, (_, _, size, _) in GROWING.items():
            if words in what:
                one, ten = (measure(folder, what, n) for n in (size, 10 * size))
                print(f"| {size:,} {what} | {one[0]:.2f} | {ten[0]:.2f} |", end="")
                print(f" {one[1]:.0f} | {ten[1]:.0f} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
