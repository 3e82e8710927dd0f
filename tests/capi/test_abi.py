"""What holds for every function in the header."""

import re
import shutil
import subprocess

import pytest
from harness import EXAMPLES, PREFIX, ROOT

INCLUDE = ROOT / "capi/include"
LIBRARY = PREFIX / "lib/libheddle.so"
COMPILER = shutil.which("clang-22")

pytestmark = pytest.mark.skipif(not COMPILER, reason="no C compiler")


def declarations():
    """The result type, name and parameters of each function."""
    text = "".join(path.read_text() for path in sorted(INCLUDE.glob("heddle/*.h")))
    text = " ".join(re.sub(r"/\*.*?\*/|^#.*?$", "", text, flags=re.DOTALL | re.MULTILINE).split())
    return re.findall(r"HEDDLE_API ([^;(]*?)(heddle_\w+)\(([^;]*)\);", text)


def output(*command):
    return subprocess.run(
        command, check=True, stdout=subprocess.PIPE, text=True, timeout=300
    ).stdout


def test_the_programs_need_no_llvm_and_no_libedit():
    allowed = r"libheddle|libc|libm|libstdc\+\+|libgcc_s|libz|libzstd|ld-linux.*"
    for path in [LIBRARY, PREFIX / "bin/heddle", PREFIX / "bin/heddle-worker"]:
        for needed in re.findall(r"NEEDED\s+(\S+)\.so", output("objdump", "-p", path)):
            assert re.fullmatch(allowed, needed), f"{path.name} needs {needed}"


def test_null_for_everything_crashes_nothing(tmp_path):
    """A C99 client that finds the library with dlopen, and passes each function only zeros."""
    calls = []
    for result, name, parameters in declarations():
        parts = [] if parameters == "void" else re.split(r", (?![^(]*\))", parameters)
        zeros = ", ".join(
            "0" if "*" in part else f"({part.rpartition(' ')[0]}){{0}}" for part in parts
        )
        call = f'(({result}(*)({parameters}))find("{name}"))({zeros})'
        if result.strip() == "heddle_error *":
            calls.append(f'if (!{call}) puts("{name} accepts NULL");')
        elif name != "heddle_worker_main":
            calls.append(call + ";")
    source = tmp_path / "client.c"
    source.write_text(
        "#include <dlfcn.h>\n#include <heddle/heddle.h>\n#include <stdio.h>\n"
        f'static void *find(const char *name) {{ return dlsym(dlopen("{LIBRARY}", RTLD_NOW), name); }}\n'
        "int main(void) {\n" + "\n".join(calls) + '\nputs("done"); }\n'
    )
    output(COMPILER, "-std=c99", "-Werror", f"-I{INCLUDE}", source, "-o", tmp_path / "client")
    assert output(tmp_path / "client") == "done\n"


def test_the_c_example_works_and_leaks_nothing(tmp_path):
    flags = ["-std=c99", f"-I{INCLUDE}", f"-Wl,-rpath,{LIBRARY.parent}", "-llsan"]
    output(COMPILER, *flags, EXAMPLES / "launch.c", LIBRARY, "-o", tmp_path / "launch")
    assert output(tmp_path / "launch", "cpu") == "the PTX has an fma\ny[1000] = 12000\n"
