"""Programs that issue one matrix instruction a kernel, on registers filled as the catalogue says.

Data goes in as each thread's bytes, and comes back as printed words. So a wrong layout, or a wrong
number format, gives a product that differs from NumPy's.
"""

import re
import zlib
from dataclasses import dataclass

import ml_dtypes
import numpy as np
from catalogue import explain
from harness import heddle

FLOATS = {
    "f64": np.float64,
    "f32": np.float32,
    "tf32": np.float32,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f8E4M3FN": ml_dtypes.float8_e4m3fn,
    "f8E5M2": ml_dtypes.float8_e5m2,
    "f8E4M3FNUZ": ml_dtypes.float8_e4m3fnuz,
    "f8E5M2FNUZ": ml_dtypes.float8_e5m2fnuz,
    "f8E8M0FNU": ml_dtypes.float8_e8m0fnu,
    "f6E2M3FN": ml_dtypes.float6_e2m3fn,
    "f6E3M2FN": ml_dtypes.float6_e3m2fn,
    "f4E2M1FN": ml_dtypes.float4_e2m1fn,
}


def width(type_name):
    return int(re.search(r"\d+", type_name).group())


def random_matrix(random, type_name, shape):
    """In float64, and exact in the type."""
    if type_name == "f8E8M0FNU":
        return 2.0 ** random.integers(-2, 3, shape)
    if type_name == "tf32":
        return random_matrix(random, "f16", shape)
    if type_name in FLOATS:
        return random.standard_normal(shape).astype(FLOATS[type_name]).astype(np.float64)
    count = 2 ** min(width(type_name), 16)
    return random.integers(0, count, shape) - (0.0 if type_name[0] == "u" else count / 2)


def to_bytes(values, type_name):
    """Packs each row, lowest bits first."""
    stored = np.ascontiguousarray(values.astype(FLOATS.get(type_name, np.int64)))
    bits = np.unpackbits(stored[..., None].view(np.uint8), axis=-1, bitorder="little")
    rows = bits[..., : width(type_name)].reshape(len(values), -1)
    return np.packbits(rows, axis=-1, bitorder="little")


def in_lanes(matrix, lanes):
    return matrix[tuple(np.moveaxis(np.array(lanes), -1, 0))]


@dataclass
class Case:
    """`body` finds each input under its name, and leaves `%d`."""

    name: str
    #: Name to vector type and bytes, a row for each thread.
    inputs: dict
    body: str
    result_type: str
    expected: np.ndarray
    tolerance: np.ndarray | float = 0
    #: Ops for the gpu.module.
    declarations: str = ""

    def result_dtype(self):
        element = self.result_type.split("x", 1)[1][:-1]
        return np.dtype(FLOATS.get(element, f"int{width(element)}"))

    def words(self):
        return self.expected.shape[1] * self.result_dtype().itemsize // 4

    def input_bytes(self):
        return np.hstack([data for _, data in self.inputs.values()])

    def types(self):
        threads, size = self.input_bytes().shape
        return f"memref<{threads}x{size}xi8>", f"memref<{threads}x{self.words()}xi32>"

    def kernel(self):
        source, result = self.types()
        lines, offset = [], 0
        for name, (vector, data) in self.inputs.items():
            raw = f"vector<{data.shape[1]}xi8>"
            lines += [
                f"%{name}_at = arith.constant {offset} : index",
                f"%{name}_raw = vector.load %in[%thread, %{name}_at] : {source}, {raw}",
                f"%{name} = vector.bitcast %{name}_raw : {raw} to {vector}",
            ]
            offset += data.shape[1]
        words = f"vector<{self.words()}xi32>"
        return f"""{self.declarations}
          gpu.func @{self.name}(%in: {source}, %out: {result}) kernel {{
            %first = arith.constant 0 : index
            %thread = gpu.thread_id x
            {chr(10).join(lines)}
            {self.body}
            %words = vector.bitcast %d : {self.result_type} to {words}
            vector.store %words, %out[%thread, %first] : {result}, {words}
            gpu.return
          }}"""

    def launch(self):
        source, result = self.types()
        name = self.name
        return f"""
          %{name}_threads = arith.constant {len(self.expected)} : index
          %{name}_in = memref.get_global @{name}_in : {source}
          %{name}_out = memref.alloc() : {result}
          gpu.launch_func @kernels::@{name} blocks in (%c1, %c1, %c1)
              threads in (%{name}_threads, %c1, %c1) args(%{name}_in : {source}, %{name}_out : {result})
          %{name}_any = memref.cast %{name}_out : {result} to memref<*xi32>
          call @printMemrefI32(%{name}_any) : (memref<*xi32>) -> ()"""

    def data(self):
        digits = self.input_bytes().tobytes().hex()
        return f'memref.global "private" @{self.name}_in : {self.types()[0]} = dense<"0x{digits}">'


def kernels(cases):
    return f"gpu.module @kernels {{ {''.join(case.kernel() for case in cases)} }}"


def wrong_results(cases, *flags):
    """Runs them all in one process, and names those that are wrong."""
    program = f"""module attributes {{gpu.container_module}} {{
      {kernels(cases)}
      {chr(10).join(case.data() for case in cases)}
      func.func private @printMemrefI32(memref<*xi32>)
      func.func @main() {{
        %c1 = arith.constant 1 : index
        {"".join(case.launch() for case in cases)}
        return
      }}
    }}"""
    printed = re.findall(r"\[\[.*?\]\]", heddle("run", "-", *flags, stdin=program).stdout, re.S)
    wrong = []
    for case, text in zip(cases, printed, strict=True):
        words = np.array(re.findall(r"-?\d+", text), np.int32).reshape(len(case.expected), -1)
        error = abs(words.view(case.result_dtype()).astype(np.float64) - case.expected)
        if not (error <= case.tolerance).all():
            wrong.append(f"{case.name}: off by {error.max()}")
    return wrong


class Product:
    """Random operands for an intrinsic, and what they should give."""

    def __init__(self, name, **types):
        """`types` overrides how an operand's bits are read."""
        self.entry = entry = explain(name)
        self.types = {key: value["type"] for key, value in entry["operands"].items()} | types
        m, n, k = entry["m"], entry["n"], entry["k"]
        shapes = {"A": (m, k), "B": (k, n), "C": (m, n)}
        shapes |= {"A_scale": (m, k // 32), "B_scale": (k // 32, n)}
        random = np.random.default_rng(zlib.crc32(name.encode()))
        self.matrices = {
            key: random_matrix(random, type_name, shapes[key])
            for key, type_name in self.types.items()
        }

    def vector(self, operand):
        return self.entry["operands"][operand]["vector_type"]

    def fragments(self, operand):
        matrix = self.matrices[operand].reshape(self.entry["operands"][operand]["shape"])
        values = in_lanes(matrix, self.entry["lanes"][operand])
        return self.vector(operand), to_bytes(values, self.types[operand])

    def case(self, body, suffix=""):
        a, b, c = (self.matrices[key] for key in "ABC")
        if "A_scale" in self.matrices:
            a = a * self.matrices["A_scale"].repeat(32, axis=1)
            b = b * self.matrices["B_scale"].repeat(32, axis=0)
        precision = {"i32": 0, "f64": 1e-14, "f32": 1e-5, "f16": 4e-3, "bf16": 1e-2}[
            self.types["C"]
        ]
        if self.entry["name"].startswith("NV_") and self.types["A"].startswith("f8"):
            precision = 4e-3  # Hopper keeps only some 13 bits of these sums.
        lanes = self.entry["lanes"]
        return Case(
            self.entry["name"] + suffix,
            {operand.lower(): self.fragments(operand) for operand in lanes},
            body,
            self.vector("C"),
            in_lanes(a @ b + c, lanes["C"]),
            precision * in_lanes(abs(a) @ abs(b) + abs(c), lanes["C"]),
        )
