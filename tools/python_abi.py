"""Writes the Python binding's declarations, _abi.py, from heddle.h."""

import re
import subprocess
import sys

from abi import INCLUDE, ROOT, declarations, preprocessed

OUTPUT = ROOT / "capi/bindings/python/heddle/_abi.py"
PLAIN = ["int", "int32_t", "uint32_t", "int64_t", "size_t", "double"]
OPENING = '''"""heddle.h for ctypes. tools/python_abi.py writes this file."""

import ctypes as c
from typing import Any

class Sized(c.Structure):
    """A struct that starts with its own size."""

    def __init__(self, **values: Any) -> None:
        super().__init__(size=c.sizeof(self), **values)
'''


def class_name(name: str) -> str:
    return name.removeprefix("heddle_").title().replace("_", "")


def ctype(declared: str) -> str:
    declared = " ".join(declared.replace("*", " * ").split())
    if "*" in declared:
        return "c.c_char_p" if declared == "const char *" else "c.c_void_p"
    if declared in PLAIN:
        return "c.c_" + (declared if declared == "size_t" else declared.removesuffix("_t"))
    return "None" if declared == "void" else class_name(declared)


def signature(result: str, parameters: str) -> str:
    types = [re.sub(r"\w+$", "", each) for each in parameters.split(",") if each != "void"]
    return ", ".join(map(ctype, [result, *types]))


def struct(name: str, body: str) -> list[str]:
    """A callback's type is named after its field, and comes before the struct."""
    callbacks, fields = [], []
    for member in filter(None, map(str.strip, body.split(";"))):
        if pointer := re.fullmatch(r"(.*)\(\*(\w+)\)\((.*)\)", member):
            # A callback's text comes with a size, and no NUL.
            types = signature(pointer[1], pointer[3].replace("const char", "void"))
            callbacks.append(f"{class_name(pointer[2])} = c.CFUNCTYPE({types})")
            fields.append(f'("{pointer[2]}", {class_name(pointer[2])})')
            continue
        base, names = re.split(
            r" (?=[*\w\[\] ]*(?:,|$))(?=\*|[\w\[\]]+(?:,|$))", member, maxsplit=1
        )
        for prefix, field, length in re.findall(r"((?:\*|const )*)(\w+)(?:\[(\d+)\])?", names):
            fields.append(f'("{field}", {ctype(base + prefix)}{length and " * " + length})')
    parent = "Sized" if fields[0].startswith('("size",') else "c.Structure"
    return [
        *callbacks,
        f"class {class_name(name)}({parent}):",
        f"    _fields_ = ({', '.join(fields)},)",
    ]


def generate() -> str:
    header = " ".join(preprocessed(INCLUDE).split())
    version = re.findall(
        r"#define HEDDLE_VERSION_\w+ (\d+)", (INCLUDE / "heddle/heddle.h").read_text()
    )
    lines = [OPENING, f"VERSION = ({', '.join(version)})"]
    for kind, name, body in re.findall(r"typedef (enum|struct) (heddle_\w+) ?\{(.*?)\}", header):
        if kind == "struct":
            lines += struct(name, body)
        else:
            lines += [f"{class_name(name)} = c.c_int"]
            lines += [each.strip().removeprefix("HEDDLE_") for each in body.split(",")]
    lines += ["# The result, then the parameters.", "FUNCTIONS: dict[str, tuple[Any, ...]] = {"]
    for declaration in declarations(header):
        result, name, parameters = re.split(r"heddle_(\w+)\(", declaration[:-1])
        # The text may hold NULs, at which a c_char_p would end.
        types = signature("void *" if name == "text_data" else result, parameters)
        lines.append(f'"{name}": ({types}{"," * ("," not in types)}),')
    formatter = [sys.executable, "-m", "ruff", "format", "--stdin-filename", str(OUTPUT)]
    return subprocess.check_output(formatter, input="\n".join([*lines, "}"]), text=True)


if __name__ == "__main__":
    OUTPUT.write_text(generate())
