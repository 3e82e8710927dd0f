"""The C ABI may only grow. After adding to it, `python3 tools/abi.py --record` promises that too."""

import re
import runpy
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from harness import PREFIX, ROOT
from programs import require_program, run

LIBRARY = PREFIX / "lib/libheddle.so"


@pytest.fixture
def abi():
    return SimpleNamespace(**runpy.run_path(str(ROOT / "tools/abi.py")))


def test_the_header_keeps_the_promise(abi):
    require_program("abidiff")
    assert abi.breaks(abi.BASELINE, abi.INCLUDE) == ""


@pytest.mark.parametrize(
    ("old", "new", "is_break"),
    [
        ("} heddle_call;", "void *more; } heddle_call;", False),
        ("} heddle_call;", "int32_t more, most; } heddle_call;", False),
        ("} heddle_call;", "int padded; } heddle_call;", True),
        ("} heddle_emit_options;", "int in_old_padding; } heddle_emit_options;", True),
        ("} heddle_level;", ", HEDDLE_LEVEL_MORE = 9 } heddle_level;", False),
        ("heddle_version(void)", "heddle_version(void); HEDDLE_API int heddle_more(void)", False),
        ("double timeout_seconds;", "int64_t timeout_seconds;", True),
        ("} heddle_value;", "void *more; } heddle_value;", True),
        ("HEDDLE_ITEM_ACTIVE = 2", "HEDDLE_ITEM_ACTIVE = 1024", True),
        ("heddle_version(void)", "heddle_version(int)", True),
        ("heddle_version(void)", "heddle_renamed(void)", True),
    ],
)
def test_the_comparison_tells_growth_from_breakage(abi, old, new, is_break, tmp_path):
    require_program("abidiff")
    (tmp_path / "before").write_text(before := abi.describe(abi.INCLUDE))
    include = shutil.copytree(abi.INCLUDE, tmp_path / "include")
    for header in include.rglob("*.h"):
        header.write_text(header.read_text().replace(old, new))
    assert abi.describe(include) != before
    assert bool(abi.breaks(tmp_path / "before", include)) == is_break


def test_the_library_exports_what_the_header_declares(abi):
    declared = abi.declarations(abi.preprocessed(abi.INCLUDE))
    exported = run("nm", "--dynamic", "--defined-only", LIBRARY)
    names = {re.search(r"(\w+)\(", declaration)[1] for declaration in declared}
    assert set(re.findall(r" [^A] (\w+)", exported)) == names


def test_every_function_has_a_comment(abi):
    header = (abi.INCLUDE / "heddle/heddle.h").read_text()
    assert re.findall(r"(?<!\*/)\nHEDDLE_API [^(]*", header) == []


@pytest.mark.parametrize("language", [("c", "-std=c99"), ("c++", "-std=c++11")])
def test_the_header_is_strictly_valid(abi, language):
    flags = "-fsyntax-only", "-Wall", "-Wextra", "-pedantic", "-Werror"
    run("clang-22", *flags, "-x", *language, abi.INCLUDE / "heddle/heddle.h")


def test_a_client_loads_it_at_run_time_and_leaks_nothing(abi, tmp_path):
    source, client = Path(__file__).with_name("dlopen_client.c"), tmp_path / "client"
    # GCC's LeakSanitizer, since it comes with the C library's headers.
    run("clang-22", "-std=c99", "-I", abi.INCLUDE, source, "-llsan", "-pthread", "-o", client)
    assert run(client, LIBRARY) == "9 16\n"
