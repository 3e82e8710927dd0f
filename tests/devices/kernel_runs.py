"""Wraps snippets of kernel code in a program, runs it, and hands back what each thread computed."""

import math
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from devices import opencl
from harness import has_device, heddle
from programs import require_program, run

DTYPES = {
    "i1": np.bool_,
    "i8": np.int8,
    "i16": np.int16,
    "i32": np.int32,
    "i64": np.int64,
    "index": np.int64,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "f64": np.float64,
}
WIDTHS = {name: 1 if name == "i1" else 8 * np.dtype(t).itemsize for name, t in DTYPES.items()}

# Where kernels run: the flags of `heddle run`, and the lanes of a subgroup.
PLATFORMS = {
    "cpu": (["--device", "cpu"], 32),
    "cpu-as-amd": (["--device", "cpu", "--target", "gfx942"], 64),
    "cuda": (["--device", "cuda"], 32),
    "vulkan": (["--device", "vulkan"], 32),
}
XE = pytest.param("xe", marks=pytest.mark.xe)


def flags_of(platform):
    flags = PLATFORMS[platform][0]
    if flags[1] != "cpu" and not has_device(flags[1]):
        pytest.skip(f"no {platform} device")
    return flags


@dataclass
class Kernel:
    """`body` sees the thread's number in the launch as %t and %ti, the indices %c0 to %c64, the
    i32s %k0 to %k64, and each input as a memref. It defines the values that `results` names."""

    name: str
    body: str
    results: dict[str, str]
    block: tuple[int, int, int] = (128, 1, 1)
    grid: tuple[int, int, int] = (1, 1, 1)
    inputs: dict[str, np.ndarray] = field(default_factory=dict)
    attributions: str = ""
    definitions: str = ""
    clusters: str = ""
    dynamic_bytes: int = 0
    writes_inputs: bool = False

    @property
    def threads(self):
        return math.prod(self.block) * math.prod(self.grid)


def memref_of(array):
    element = next(name for name, dtype in DTYPES.items() if dtype == array.dtype)
    return f"memref<{'x'.join(map(str, array.shape))}x{element}>"


def constants(text):
    indices = [f"%c{n} = arith.constant {n} : index" for n in range(65) if f"%c{n}" in text]
    words = [f"%k{n} = arith.constant {n} : i32" for n in range(65) if f"%k{n}" in text]
    return "\n".join([*indices, *words, text])


def thread_number():
    lines, number = [], "%c0"
    for id_op, size_op in ("block_id", "grid_dim"), ("thread_id", "block_dim"):
        for axis in "zyx":
            v = f"%_{id_op}_{axis}"
            lines += [
                f"{v} = gpu.{id_op} {axis}",
                f"{v}_size = gpu.{size_op} {axis}",
                f"{v}_scaled = arith.muli {number}, {v}_size : index",
                f"{v}_sum = arith.addi {v}_scaled, {v} : index",
            ]
            number = f"{v}_sum"
    lines += [f"%t = arith.addi {number}, %c0 : index", "%ti = arith.index_cast %t : index to i32"]
    return "\n".join(lines)


def store_result(row, name, type_name, out_type):
    lines, value, width = [], f"%{name}", WIDTHS[type_name]
    if type_name == "index" or "f" in type_name:
        cast = "index_cast" if type_name == "index" else "bitcast"
        lines.append(f"%_bits{row} = arith.{cast} {value} : {type_name} to i{width}")
        value = f"%_bits{row}"
    if width < 64:
        lines.append(f"%_wide{row} = arith.extui {value} : i{width} to i64")
        value = f"%_wide{row}"
    return "\n".join([*lines, f"memref.store {value}, %_out[%c{row}, %t] : {out_type}"])


def kernel_text(kernel):
    """Returns the kernel's definitions, and those of its host function."""
    name, out = kernel.name, f"memref<{len(kernel.results)}x{kernel.threads}xi64>"
    types = {key: memref_of(array) for key, array in kernel.inputs.items()}
    parameters = ", ".join([f"%_out : {out}", *(f"%{key} : {t}" for key, t in types.items())])
    stores = (store_result(row, *pair, out) for row, pair in enumerate(kernel.results.items()))
    body = constants("\n".join([thread_number(), kernel.body, *stores]))
    device = f"""{kernel.definitions}
gpu.func @{name}({parameters}) {kernel.attributions} kernel {{\n{body}\ngpu.return\n}}"""

    host, lines = "", []
    for key, array in kernel.inputs.items():
        stored = np.packbits(array, bitorder="little") if array.dtype == bool else array
        data = f'dense<"0x{stored.tobytes().hex()}">'
        constant = "" if kernel.writes_inputs else "constant"
        host += f'memref.global "private" {constant} @{name}_{key} : {types[key]} = {data}\n'
        lines.append(f"%{key} = memref.get_global @{name}_{key} : {types[key]}")
    for n, size in enumerate((*kernel.grid, *kernel.block)):
        lines.append(f"%s{n} = arith.constant {size} : index")
    lines.append(f"""%_out = memref.alloc() : {out}
%bytes = arith.constant {kernel.dynamic_bytes} : i32
gpu.launch_func @kernels::@{name} {kernel.clusters} blocks in (%s0, %s1, %s2)
    threads in (%s3, %s4, %s5) dynamic_shared_memory_size %bytes args({parameters})
%any = memref.cast %_out : {out} to memref<*xi64>
call @printMemrefI64(%any) : (memref<*xi64>) -> ()""")
    body = constants("\n".join(lines))
    return device, f"{host}func.func private @run_{name}() {{\n{body}\nreturn\n}}"


def program(kernels):
    device, host = zip(*map(kernel_text, kernels), strict=True)
    calls = [f"call @run_{kernel.name}() : () -> ()" for kernel in kernels]
    return "\n".join(
        [
            "module attributes {gpu.container_module} {",
            *["gpu.module @kernels {", *device, "}"],
            *["func.func private @printMemrefI64(memref<*xi64>)", *host],
            *["func.func @main() {", *calls, "return", "}}"],
        ]
    )


def run_kernels(platform, kernels, *flags):
    """Returns, for each kernel, its results by name, with an element for each thread."""
    if platform == "xe":
        return run_for_xe(kernels)
    done = heddle("run", "-", *flags_of(platform), *flags, stdin=program(kernels), status=None)
    assert done.returncode == 0, done.stderr
    return parse_results(kernels, done.stdout)


def run_for_xe(kernels):
    with tempfile.TemporaryDirectory() as folder:
        modules = [compile_binary(program([k]), "xe", "spirv", Path(folder)) for k in kernels]
    return list(map(results_in, opencl.launch_all(modules, kernels), kernels))


def results_in(rows, kernel):
    return {
        name: row.astype(f"u{np.dtype(DTYPES[type_name]).itemsize}").view(DTYPES[type_name])
        for (name, type_name), row in zip(kernel.results.items(), rows, strict=True)
    }


def parse_results(kernels, printed):
    outcomes = []
    for kernel, text in zip(kernels, printed.split("Unranked Memref")[1:], strict=True):
        numbers = text.split("data =")[1].translate(str.maketrans("[],", "   ")).split()
        rows = np.array(list(map(int, numbers)), np.int64).reshape(len(kernel.results), -1)
        outcomes.append(results_in(rows, kernel))
    return outcomes


def compile_binary(text, target, form, folder):
    """Returns the bytes. SPIR-V has to pass spirv-val."""
    path = folder / f"kernels.{form}"
    heddle("compile", "-", "--target", target, "--emit", form, "-o", path, stdin=text)
    if form == "spirv":
        environment = "vulkan1.2" if target == "vulkan" else "spv1.4"
        run(require_program("spirv-val"), "--target-env", environment, path)
    return path.read_bytes()
