"""The binding's generated copy of heddle.h against the header itself, as the C compiler reads it."""

import ctypes
import re
import subprocess
import sys
from pathlib import Path

import heddle
from harness import ROOT
from heddle import _abi

INCLUDE = ROOT / "capi/include"
C_TYPES = {
    "void": None,
    "int": ctypes.c_int,
    "int32_t": ctypes.c_int32,
    "uint32_t": ctypes.c_uint32,
    "int64_t": ctypes.c_int64,
    "size_t": ctypes.c_size_t,
    "double": ctypes.c_double,
    "const char *": ctypes.c_char_p,
    "heddle_range": _abi.Range,
    "heddle_place": _abi.Place,
}


def c_name(struct):
    return "heddle" + re.sub("[A-Z]", lambda match: "_" + match[0].lower(), struct.__name__)


def test_functions_have_the_signatures_of_the_header():
    header = " ".join(" ".join(path.read_text().split()) for path in INCLUDE.glob("heddle/*.h"))
    enums = re.findall(r"typedef enum (\w+)", header)

    def ctype(declared):
        declared = declared.strip()
        if declared in C_TYPES:
            return C_TYPES[declared]
        return ctypes.c_int if declared in enums else "*" in declared and ctypes.c_void_p

    for name, signature in _abi.FUNCTIONS.items():
        found = re.search(rf"HEDDLE_API ([\w *]+?)heddle_{name}\((.*?)\);", header)
        assert found, f"heddle_{name} is not in the header"
        parameters = [re.sub(r"\w+$", "", each) for each in found[2].split(",") if each != "void"]
        expected = [ctype(found[1]), *map(ctype, parameters)]
        if name == "text_data":  # It may hold NULs, so it is no c_char_p.
            expected[0] = ctypes.c_void_p
        assert list(signature) == expected, name


def test_structs_have_the_layouts_of_the_header():
    structs = [each for each in vars(_abi).values() if hasattr(each, "_fields_")]
    assert len(structs) > 10
    lines = ["#include <heddle/heddle.h>"]
    for struct in structs:
        for field, _ in struct._fields_:
            place, name = getattr(struct, field), c_name(struct)
            lines.append(f'_Static_assert(offsetof({name}, {field}) == {place.offset}, "");')
            lines.append(f'_Static_assert(sizeof((({name} *)0)->{field}) == {place.size}, "");')
        if not issubclass(struct, _abi.Sized):
            lines.append(f'_Static_assert(sizeof({name}) == {ctypes.sizeof(struct)}, "");')
    command = ["clang-22", "-fsyntax-only", "-I", INCLUDE, "-x", "c", "-"]
    subprocess.run(command, input="\n".join(lines), text=True, check=True)


def test_the_declarations_are_current():
    script = "import python_abi; print(python_abi.generate(), end='')"
    generated = subprocess.check_output(
        [sys.executable, "-c", script], cwd=ROOT / "tools", text=True
    )
    assert generated == Path(_abi.__file__).read_text(), "run tools/python_abi.py"


def test_the_version_is_the_projects():
    assert f"VERSION {heddle.__version__} " in (ROOT / "CMakeLists.txt").read_text()
