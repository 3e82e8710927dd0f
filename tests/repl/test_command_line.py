"""The subcommands' flags, statuses and streams."""

import json
import re
import shlex

import pytest
from harness import EXAMPLES, heddle
from repl.driving import INPUTS, KERNELS, script

PRINTS = (
    "func.func @main() {\n  %c = arith.constant 42 : i32\n  vector.print %c : i32\n  return\n}\n"
)
SPINS = """func.func @main() {
  %flag = memref.alloc() : memref<1xi32>
  %zero = arith.constant 0 : i32
  linalg.fill ins(%zero : i32) outs(%flag : memref<1xi32>)
  call @announce_and_spin(%flag) : (memref<1xi32>) -> ()
  return
}}"""


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("run", "FILE is missing"),
        ("rnu a.mlir", "did you mean 'run'?"),
        ("run - --sanitise", "did you mean '--sanitize'?"),
        ("run - --timeout soon", "--timeout takes a number"),
        ("run - --device gpu", "no device 'gpu'"),
        ("run - --target sm_09a", "sm_90a"),
        ("run - --format yaml", "text or json"),
        ("compile -", "--emit takes one of"),
        ("opt - --canonicalise", "'--canonicalize'"),
    ],
)
def test_wrong_usage(arguments, expected):
    done = heddle(*arguments.split(), status=2)
    assert expected in done.stderr and done.stdout == ""


def test_a_diagnostic_has_its_place_code_line_and_caret():
    done = heddle("run", "-", stdin=PRINTS.replace("print %c", "print %d"), status=1)
    assert re.match(
        r"<stdin>:3:16: error: .* \[[a-z-]+\]\n  vector.print %d : i32\n {15}\^", done.stderr
    )
    assert done.stdout == ""


def test_json_holds_the_output_and_the_diagnostics():
    done = heddle("--device=cpu", "run", "-", "--format", "json", stdin=PRINTS)
    assert json.loads(done.stdout) == {"output": "42\n", "diagnostics": []}
    done = heddle("check", "missing.mlir", "-", "--format=json", stdin="func.func @f( {}", status=1)
    assert [found["code"] for found in json.loads(done.stdout)["diagnostics"]][:2] == [
        "file",
        "syntax",
    ]


def test_another_entry_prints_its_results():
    text = "func.func @f() -> f32 {\n %c = arith.constant 0.5 : f32\n return %c : f32\n}"
    assert heddle("run", "-", "--entry", "f", stdin=text).stdout == "0.5\n"
    done = heddle("run", "-", "--entry=@f", "--format=json", stdin=text)
    assert json.loads(done.stdout)["results"] == [0.5]


def test_a_time_out_names_the_kernel_and_keeps_what_was_printed(device):
    program = KERNELS.read_text().rstrip()[:-1] + SPINS
    for seconds in [0.5, 5, 60]:  # A busy machine may need longer to reach the kernel.
        done = heddle("run", "-", "--timeout", seconds, "--device", device, stdin=program, status=1)
        if "kernel" in done.stderr:
            break
    assert re.match(
        r"<stdin>:43:5: error: kernel 'spin' was stopped after .* \[timeout\]", done.stderr
    )
    assert done.stdout == "spinning\n"


def test_a_compiler_crash_names_the_pass_and_leaves_a_reproducer():
    flag = "gpu-module-to-binary=format=isa"
    text = (INPUTS / "aborts.mlir").read_text()
    for done in [
        heddle("opt", "--" + flag, stdin=text, status=1),
        script(f"{text}:pass {flag}", status=1),
    ]:
        assert re.search(r"error: pass 'gpu-module-to-binary' .* \[crash\]", done.stderr)
        command = shlex.split(re.search("to reproduce this: heddle (.*)", done.stderr)[1])
        assert "[crash]" in heddle(*command, status=1).stderr


def test_compile_passes_the_remarks_of_the_lowering_on():
    done = heddle("compile", EXAMPLES / "matmul.mlir", "--emit", "threads", "--target", "sm_80")
    assert re.search(r"matmul.mlir:\d+:\d+: remark: .*stages", done.stderr)


def test_fmt(tmp_path):
    path = tmp_path / "a.mlir"
    path.write_text(PRINTS.replace("  return", "return"))
    assert heddle("fmt", path).stdout == PRINTS
    assert "a.mlir:4:1: error" in heddle("fmt", "--check", path, status=1).stderr
    heddle("fmt", "--write", path)
    assert path.read_text() == PRINTS


@pytest.mark.parametrize(("name", "line_end"), [("a.hd", "\n"), ("A.HD", "\r\n"), ("a", "\n")])
def test_fmt_changes_only_the_definitions_of_a_script(name, line_end, tmp_path):
    text = """// Spaces separate operands.
!real = f32
func.func @f(%x: !real) -> !real {
  return %x : !real
}
a = iota(2x2xf32)[:, ::-1]
:compare a[0] [1.0, 0.0] --atol=0

:pass canonicalize{top-down=false}
:save "a  b.npy" a
func.func private @g(%x: f32)
f(2.0)""".replace("\n", line_end)
    path = tmp_path / name
    path.write_bytes(text.replace("  return %x :", "return  %x  :").encode())
    assert f"{name}:4:1: error" in heddle("fmt", "--check", path, status=1).stderr
    heddle("fmt", "--write", path)
    assert path.read_bytes() == text.encode()
    path.write_text(":seed 1\n\nfunc.func @f() {\n")
    assert f"{name}:3:16: error: cannot format" in heddle("fmt", "--write", path, status=1).stderr


def test_the_cache_survives_damage_and_a_useless_folder(tmp_path, monkeypatch, device):
    def run(factor=3):
        text = f":load {KERNELS}\nx = ones(4xf32)\nscale<<<1, 4>>>(x, {factor})\nx[3]"
        assert script(text, device=device).stdout == f"{factor}.0\n"

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    run()
    entries = {path: path.stat().st_ino for path in tmp_path.glob("heddle/kernels/llvmcache-*")}
    assert entries
    run()
    assert entries == {path: path.stat().st_ino for path in entries}, "a hit writes nothing"

    contents = {path: path.read_bytes() for path in entries}
    for path, whole in contents.items():
        path.write_bytes(whole.replace(b"arith.mulf", b"arith.addf").replace(b"mul.rn", b"add.rn"))
    run()
    assert contents == {path: path.read_bytes() for path in entries}

    monkeypatch.setenv("XDG_CACHE_HOME", "/dev/null")
    run()
