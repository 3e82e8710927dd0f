"""How long Heddle makes one wait: for the prompt, for Ctrl-C, after an edit, and for a call.

python tests/benchmarks/latency.py [cpu | cuda]
"""

import ctypes as c
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from capi.c_library import CUDA_MEMORY, SIZE, Cuda, Session, attempt, call_of, library, vector
from harness import EXAMPLES, heddle
from repl.driving import KERNELS, PROMPT, Terminal

MATMUL = (EXAMPLES / "matmul.mlir").read_text()


def report(name, seconds):
    scale, unit = (1e6, "us") if statistics.median(seconds) < 1e-3 else (1e3, "ms")
    low, middle, high = (scale * value for value in statistics.quantiles(seconds, n=4))
    print(f"{name:58}{middle:8.1f} {unit}  (middle half {low:.1f} to {high:.1f})")


def timed(action, repeats):
    seconds = []
    for round in range(repeats):
        start = time.perf_counter()
        action(round)
        seconds.append(time.perf_counter() - start)
    return seconds


def prompt(device):
    report("start, evaluate 1 + 1 and exit", timed(lambda _: heddle(stdin="1 + 1"), 21))
    try:
        terminal = Terminal(device=device)
    except ImportError:
        return print("Ctrl-C is not measured: pexpect is missing")
    with terminal:
        terminal.type(f":load {KERNELS}")
        seconds = []
        for _ in range(5):
            terminal.child.sendline("announce_and_spin(zeros(1xi32))")
            terminal.child.expect("spinning")
            time.sleep(0.3)
            seconds += timed(
                lambda _: (terminal.child.sendintr(), terminal.child.expect(PROMPT)), 1
            )
    report("Ctrl-C in a spinning kernel, to the prompt", seconds)


def edits(session):
    def array(name, *shape):
        extents = (c.c_int64 * len(shape))(*shape)
        return session.make("array_create", session.handle, name, SIZE(len(shape)), extents)

    # Each round's kernel differs, also from those of earlier runs, so that no cache can help.
    def unique():
        return f"%edit = arith.constant {time.time_ns() % 2**23}.0"

    def vector_kernel(_):
        edit = unique() + " : f32\n %new = arith.addf %old, %edit"
        text = KERNELS.read_text().replace("%new = arith.mulf %old, %factor", edit)
        attempt("function_call", session.function(text, "scale"), c.byref(scaling), None)

    def matmul(_):
        text = MATMUL.replace("dense<0.0>", f"dense<{time.time_ns() % 2**23}.0>")
        attempt("function_call", session.function(text, "matmul"), c.byref(product), None)

    scaling = call_of(array(b"f32", 1024), 1.0, grid=8, block=128)
    product = call_of(*(array(b"bf16", 256, 256) for _ in range(3)))
    report("an edited vector kernel, to its result", timed(vector_kernel, 12)[1:])
    report("an edited matmul, to its result", timed(matmul, 8)[1:])
    scale = session.function(KERNELS.read_text(), "scale")
    again = timed(lambda _: attempt("function_call", scale, c.byref(scaling), None), 201)
    report("a kernel again, through the worker, to its result", again[1:])


def own_memory(session):
    cuda, batch = Cuda(), 200
    flat = session.borrow(vector(cuda.allocate(4096).value, 1024, CUDA_MEMORY))
    matrices = [vector(cuda.allocate(2 * 256 * 256).value, 0, CUDA_MEMORY) for _ in range(3)]
    for matrix in matrices:
        matrix.rank, matrix.code, matrix.bits, matrix.shape = 2, 4, 16, (c.c_int64 * 2)(256, 256)
    for name, text, call in [
        ("scale", KERNELS.read_text(), call_of(flat, 1.0, grid=8, block=128, stream=cuda.stream)),
        ("matmul", MATMUL, call_of(*map(session.borrow, matrices), stream=cuda.stream)),
    ]:
        arguments = session.function(text, name), c.byref(call), None
        attempt("function_call", *arguments)
        launch, seconds = library().heddle_function_call, []
        for _ in range(21):
            cuda("cuStreamSynchronize", cuda.stream)
            start = time.perf_counter()
            for _ in range(batch):
                launch(*arguments)
            seconds.append((time.perf_counter() - start) / batch)
        report(f"{name} again, on the caller's memory: host time, with ctypes", seconds)


def main():
    device = sys.argv[1] if len(sys.argv) > 1 else "cpu"
    with tempfile.TemporaryDirectory() as folder, Session(device) as session:
        os.environ["XDG_STATE_HOME"] = os.environ["XDG_CACHE_HOME"] = folder
        prompt(device)
        edits(session)
        if device == "cuda":
            own_memory(session)


if __name__ == "__main__":
    main()
