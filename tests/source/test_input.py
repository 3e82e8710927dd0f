"""Files as people save them, and the limits, through the command line."""

import re
import subprocess

import pytest
from fuzz.faults import PRODUCT
from harness import heddle
from oversized import CASES, prepare

BROKEN = "func.func @main(%x: f32) {\n  %0 = arith.addi %x, %x : f32 // é\n  return %y : f32\n}"
SAVED = {
    "bom": lambda text: ("\ufeff" + text).encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "latin-1": lambda text: text.encode("latin-1"),
}


def errors(command, path):
    done = heddle(command, path, status=1, errors="replace")
    return [line for line in done.stderr.splitlines() if ": error: " in line]


@pytest.mark.parametrize("command", ["check", "run"])
@pytest.mark.parametrize("form", SAVED)
def test_every_encoding_reads_like_a_clean_file(command, form, tmp_path):
    path = tmp_path / "a file é.mlir"
    path.write_text(BROKEN)
    clean = errors("check", path)
    assert [line.removeprefix(f"{path}:").split(": ")[0] for line in clean] == [
        "2:8",
        "3:3",
        "3:10",
    ]
    path.write_bytes(SAVED[form](BROKEN))
    assert errors(command, path) == clean


@pytest.mark.parametrize("form", SAVED)
def test_a_saved_file_keeps_its_target_aliases_parts_and_format(form, tmp_path):
    def save(name, text):
        (tmp_path / name).write_bytes(SAVED[form](text))
        return tmp_path / name

    first = save("first é.mlir", "// TARGET: GFX942\n// é\n!row = memref<4xf32>\n")
    second = save("second.mlir", "gpu.func @k(%x: !row) kernel {\n  gpu.return\n}\n")
    script = save("script.HD", ":load second.mlir // é\n\t:emit llvm")
    loaded = heddle("--device", "cpu", stdin=f":load {first}\n:load {script}").stdout
    assert "amdgpu_kernel" in loaded
    heddle("fmt", "--check", first, second)
    parts = save("parts.mlir", "func.func private @f()\n// -----\nfunc.func private @f()")
    assert heddle("opt", "--split-input-file", parts).stdout.count("@f") == 2


@pytest.mark.parametrize("form", ["bom", "utf-16"])
def test_a_saved_file_is_tuned_for_its_own_target(form, tmp_path):
    (tmp_path / "a.mlir").write_bytes(SAVED[form]("// TARGET: gfx942\n" + PRODUCT))
    assert "MFMA" in heddle("tune", tmp_path / "a.mlir", "--device", "cpu", "--list").stdout


def test_utf32_is_named(tmp_path):
    (tmp_path / "a.mlir").write_text(BROKEN, "utf-32")
    assert errors("check", tmp_path / "a.mlir") == [
        f"{tmp_path}/a.mlir: error: the file is UTF-32; save it as UTF-8 [encoding]"
    ]


@pytest.mark.parametrize(
    ("character", "name"),
    [
        ("\u00a0", "non-breaking space"),
        ("\u201c", "curly quote"),
        ("λ", "U+03BB"),
        ("\x1b", "colour code"),
    ],
)
def test_a_pasted_character_is_named(character, name, tmp_path):
    path = tmp_path / "pasted.mlir"
    path.write_text(f"func.func @main() {{\n  %0 = arith.constant {character}1 : i32\n  return\n}}")
    [error] = errors("run", path)
    assert ":2:23: " in error and name in error and error.endswith("[encoding]")


@pytest.mark.parametrize(
    ("statement", "name"),
    [("x\u00a0= 1", "no-break"), (":seed\u00a01", "no-break"), ("\x1b[1m1", "colour code")],
)
def test_an_invisible_character_in_a_script_is_named(statement, name):
    assert name in heddle(stdin=statement, status=1).stderr


def test_a_locale_with_decimal_commas_changes_nothing(tmp_path, monkeypatch):
    source = tmp_path / "source"
    source.write_text(
        'LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3\nEND LC_NUMERIC\n'
    )
    # It complains of the missing categories, and writes the locale all the same.
    subprocess.run(["localedef", "-c", "-i", source, tmp_path / "comma"], capture_output=True)
    monkeypatch.setenv("LOCPATH", str(tmp_path))
    monkeypatch.delenv("LC_ALL", raising=False)
    monkeypatch.setenv("LC_NUMERIC", "comma")
    if subprocess.run(["printf", "%.1f", "1"], capture_output=True).stdout != b"1,0":
        pytest.skip("cannot make a locale")
    text = "func.func @f(%x: f32) {\n  vector.print %x : f32\n  return\n}\nf(1234.5)\n[0.25] * 2.5"
    assert heddle("--device", "cpu", stdin=text).stdout == "1234.5\n[0.625] : 1xf32\n"


def test_names_are_taken_in_any_letter_case():
    text = ":device CPU\n:target GFX942\n:target\n:explain mfma_f32_32X32x8_f16"
    printed = heddle(stdin=text).stdout
    assert "gfx942" in printed and "MFMA_F32_32x32x8_F16" in printed
    arrays = heddle("--device", "cpu", stdin="zeros(1xINDEX)\nzeros(1xBF16)").stdout
    assert arrays == "[0] : 1xi64\n[0.] : 1xbf16\n"


def test_bytecode(tmp_path):
    tools = subprocess.check_output(["llvm-config-22", "--bindir"], text=True).strip()
    program = b"func.func @main() { %0 = arith.constant 7 : i32 vector.print %0 : i32 return }"
    path = tmp_path / "program.mlirbc"
    subprocess.run([f"{tools}/mlir-opt", "--emit-bytecode", "-o", path], input=program, check=True)
    assert heddle("check", path).stderr == ""
    assert heddle("run", path, "--device", "cpu").stdout == "7\n"
    path.write_bytes(path.read_bytes()[:-9])
    assert errors("check", path)[0].endswith("[file]")


@pytest.mark.parametrize("case", CASES)
def test_limits(case, tmp_path):
    done = heddle(*prepare(tmp_path, *CASES[case]), status=1)
    assert re.search(": error: .*", done.stderr)[0].endswith("[input-limit]")


def test_nesting_below_the_limit_is_read():
    depth = 480
    text = "func.func @f(%c: i1) {\n" + "scf.if %c {\n" * depth + "}\n" * depth + "return\n}"
    assert heddle("check", "-", stdin=text).stderr == ""


def test_an_unknown_dialect_is_checked_around_but_cannot_run():
    text = "func.func @main() {\n  my.op\n  return\n}"
    assert "warning: dialect 'my' is unknown" in heddle("check", "-", stdin=text).stderr
    assert (
        "error: dialect 'my' is unknown [unknown-dialect]"
        in heddle("run", "-", stdin=text, status=1).stderr
    )
