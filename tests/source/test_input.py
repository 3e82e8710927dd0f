"""Files as people save them, and the limits, through the command line."""

import subprocess

import pytest
from harness import heddle

BROKEN = "func.func @main(%x: f32) {\n  %0 = arith.addi %x, %x : f32 // é\n  return %y : f32\n}"
SAVED = {
    "bom": ("\ufeff" + BROKEN).encode(),
    "crlf": BROKEN.replace("\n", "\r\n").encode(),
    "cr": BROKEN.replace("\n", "\r").encode(),
    "utf-16": BROKEN.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": BROKEN.encode("utf-16-be"),
    "latin-1": BROKEN.encode("latin-1"),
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
    path.write_bytes(SAVED[form])
    assert errors(command, path) == clean


@pytest.mark.parametrize(
    ("character", "name"),
    [("\u00a0", "non-breaking space"), ("\u201c", "curly quote"), ("λ", "U+03BB")],
)
def test_a_pasted_character_is_named(character, name, tmp_path):
    path = tmp_path / "pasted.mlir"
    path.write_text(f"func.func @main() {{\n  %0 = arith.constant {character}1 : i32\n  return\n}}")
    [error] = errors("run", path)
    assert ":2:23: " in error and name in error and error.endswith("[encoding]")


def test_bytecode(tmp_path):
    tools = subprocess.check_output(["llvm-config-22", "--bindir"], text=True).strip()
    program = b"func.func @main() { %0 = arith.constant 7 : i32 vector.print %0 : i32 return }"
    path = tmp_path / "program.mlirbc"
    subprocess.run([f"{tools}/mlir-opt", "--emit-bytecode", "-o", path], input=program, check=True)
    assert heddle("check", path).stderr == ""
    assert heddle("run", path, "--device", "cpu").stdout == "7\n"
    path.write_bytes(path.read_bytes()[:-9])
    assert errors("check", path)[0].endswith("[file]")


@pytest.mark.parametrize("command", ["check", "run"])
@pytest.mark.parametrize(
    "text",
    [
        "#a = " + "[" * 100_000 + "]" * 100_000,
        "module {\n" * 100_000 + "}\n" * 100_000,
        "func.func @main() {\n" + "scf.execute_region {\n" * 100_000,
        "#a0 = 1\n" + "".join(f"#a{n + 1} = [#a{n}, #a{n}]\n" for n in range(80)),
        "!t0 = i1\n" + "".join(f"!t{n + 1} = tuple<!t{n}>\n" for n in range(600)),
    ],
    ids=["brackets", "modules", "unclosed", "exponential-aliases", "alias-chain"],
)
def test_limits(command, text, tmp_path):
    path = tmp_path / "huge.mlir"
    path.write_text(text)
    assert errors(command, path)[0].endswith("[input-limit]")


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
