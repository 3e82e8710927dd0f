"""Inputs that are past one of the limits in docs/diagnostics.md."""

import json
import struct

from editing import kernel

DOUBLING = "#a0 = 1\n" + "".join(f"#a{n + 1} = [#a{n}, #a{n}]\n" for n in range(80))
GIGABYTES = 10**10


def npy(shape, descr="<f4", data=bytes(16)):
    header = f"{{'descr': '{descr}', 'fortran_order': False, 'shape': {shape}}}".encode()
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header + data


def safetensors(header, data=bytes(16)):
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def tile(shape, threads=64):
    body = f"""
    %t = arith.constant dense<0.0> : tensor<{shape}xf32>
    tile.store %t to %m[%c0, %c0] : tensor<{shape}xf32> to memref<?x?xf32>"""
    return kernel(body, f"{threads}, 1, 1", parameters="%m: memref<?x?xf32>")


def vector(shape):
    body = f"""
    %zero = arith.constant 0.0 : f32
    %v = vector.transfer_read %m[%c0, %c0], %zero : memref<?x?xf32>, vector<{shape}xf32>
    vector.transfer_write %v, %m[%c1, %c0] : vector<{shape}xf32>, memref<?x?xf32>"""
    return kernel(body, parameters="%m: memref<?x?xf32>")


# What has to read it, the file's name, and its contents or its size in zero bytes.
CASES = {
    "a file of 10 GB": ("check", "a.mlir", GIGABYTES),
    "a script of 10 GB": ("", "a.hd", GIGABYTES),
    "100,000 brackets": ("check", "a.mlir", "#a = " + "[" * 100_000 + "]" * 100_000),
    "100,000 brackets in a statement": ("", "a.hd", "[" * 100_000 + "]" * 100_000),
    "100,000 modules": ("run", "a.mlir", "module {\n" * 100_000 + "}\n" * 100_000),
    "100,000 open regions": ("check", "a.mlir", "func.func @f() {\n" + "scf.if %c {\n" * 100_000),
    "doubling aliases": ("run", "a.mlir", DOUBLING),
    "doubling aliases, one a statement": ("", "a.hd", DOUBLING),
    "a large alias, used often": (
        ":load",
        "a.mlir",
        DOUBLING.partition("#a22")[0] + "module attributes {a.b = [" + "#a21, " * 1000 + "1]} {}",
    ),
    "a chain of aliases": (
        "check",
        "a.mlir",
        "!t0 = i1\n" + "".join(f"!t{n + 1} = tuple<!t{n}>\n" for n in range(600)),
    ),
    "a tile of a billion elements": ("compile", "a.mlir", tile("32768x32768")),
    "a tile of 16,384 elements a thread": ("compile", "a.mlir", tile("1024x1024")),
    "a vector of a billion elements": ("compile", "a.mlir", vector("32768x32768")),
    "a constant of a billion elements": (
        "run",
        "a.mlir",
        "memref.global @g : memref<1000000000xf32> = dense<1.0>\n"
        "func.func @main() {\n%g = memref.get_global @g : memref<1000000000xf32>\nreturn\n}",
    ),
    "an array of a terabyte": ("", "a.hd", "zeros(250000000000xf32)"),
    "an empty array with huge axes": ("", "a.hd", f"zeros(0x{2**62}x{2**62}xf32)"),
    "a .npy header that claims a terabyte": (":load", "a.npy", npy((250_000_000_000,))),
    "a .safetensors header that claims a terabyte": (
        ":load",
        "a.safetensors",
        safetensors({"w": {"dtype": "U8", "shape": [10**12], "data_offsets": [0, 10**12]}}),
    ),
}


def prepare(folder, reader, name, contents):
    """Writes the file, and returns the arguments of `heddle` that read it."""
    path = folder / name
    with path.open("wb") as file:
        if isinstance(contents, int):
            file.truncate(contents)
        else:
            file.write(contents.encode() if isinstance(contents, str) else contents)
    if reader == ":load":
        return prepare(folder, "", "load.hd", f":load {path}")
    emit = ["--emit", "ptx"] if reader == "compile" else []
    return [*reader.split(), path, *emit, "--device", "cpu"]
