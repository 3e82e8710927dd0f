"""Wraps a few lines of tile ops into a kernel, and runs it on NumPy arrays."""

import re
import warnings

import heddle
import ml_dtypes
import numpy as np
import pytest

TYPES = {
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "f64": np.float64,
    "f8E4M3FN": ml_dtypes.float8_e4m3fn,
    "f8E5M2": ml_dtypes.float8_e5m2,
    "f8E8M0FNU": ml_dtypes.float8_e8m0fnu,
    "i8": np.int8,
    "ui8": np.uint8,
    "i16": np.int16,
    "i32": np.int32,
    "i64": np.int64,
}
NAMES = {np.dtype(dtype): name for name, dtype in TYPES.items()}

_random = np.random.default_rng()


def reseed(seed):
    _random.bit_generator.state = np.random.PCG64(seed).state


def whole(shape, element="f32", low=-4, high=4):
    """Small whole numbers, whose sums and products are exact in any order."""
    low = max(low, 0) if element.startswith("u") else low
    return _random.integers(low, high + 1, shape).astype(TYPES[element])


def counting(shape, element="f32"):
    """Every element differs, so none can stand in for another."""
    return np.arange(1, np.prod(shape) + 1).reshape(shape).astype(TYPES[element])


def blank(shape, element="f32"):
    """A value that no test expects, to show what was not written."""
    return np.full(shape, 77).astype(TYPES[element])


def exact(array):
    return array.astype(np.float64)


def same(got, expected):
    np.testing.assert_array_equal(exact(got), expected)


def source(body, arrays, threads=128, cluster=1, static=False, disjoint=False):
    """Array `x` is `%x : !x`. `%c7` is an index, and `shared<4xf32>` is a workgroup memref."""
    aliases = "".join(
        f"!{name} = memref<{''.join(f'{n}x' if static else '?x' for n in array.shape)}"
        f"{NAMES[array.dtype]}>\n"
        for name, array in arrays.items()
    )
    constants = "".join(
        f"%c{n} = arith.constant {n} : index\n" for n in sorted(set(re.findall(r"%c(\d+)\b", body)))
    )
    body = re.sub(r"\bshared<(\w+)>", r"memref<\1, #gpu.address_space<workgroup>>", body)
    clustered = f", known_cluster_size = array<i32: {cluster}, 1, 1>" * ("by cluster" in body)
    parameters = ", ".join(f"%{name}: !{name}" + " {heddle.disjoint}" * disjoint for name in arrays)
    return f"""{aliases}module attributes {{gpu.container_module}} {{ gpu.module @kernels {{
      gpu.func @kernel({parameters}) kernel
          attributes {{known_block_size = array<i32: {threads}, 1, 1>{clustered}}} {{
        %tid = gpu.thread_id x
        %bx = gpu.block_id x
        %by = gpu.block_id y
        {constants}{body}
        gpu.return
    }} }} }}"""


class Machine:
    """A GPU, or the CPU device playing a target with every check on."""

    def __init__(self, device, target):
        self.session = heddle.default_session(device, target)
        self.target = target
        self.is_simulated = device == "cpu"
        self.lanes = min(heddle.target(target).subgroup_sizes) if target else 32

    def __call__(
        self, body, *, threads=128, grid=1, cluster=1, static=False, disjoint=False, **arrays
    ):
        """Runs the body, which changes the arrays in place."""
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", heddle.DiagnosticWarning)
            self.module = self.session.compile(
                source(body, arrays, threads, cluster, static, disjoint)
            )
            kernel = self.module.function("kernel", sanitize=self.is_simulated)
            kernel.launch(grid, threads, cluster=cluster if cluster > 1 else None)(*arrays.values())

    def emit(self, form):
        """The last kernel, compiled."""
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", heddle.DiagnosticWarning)
            return self.module.emit(form)

    def count(self, op):
        """How often an op occurs in its thread-level code."""
        return self.emit("threads").count(op)


def on(*machines):
    """Runs a test on these machines only."""
    return pytest.mark.parametrize("run", machines, indirect=True)
