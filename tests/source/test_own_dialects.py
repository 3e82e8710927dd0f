"""Dialects that a user defines in IRDL, and passes in a program of their own."""

import heddle as package
import pytest
from harness import PREFIX, heddle
from lsp_client import LspClient

IRDL = """// A toy.
irdl.dialect @toy {
  irdl.type @box {
    %any = irdl.any
    irdl.parameters(element: %any)
  }

  irdl.operation @twice { // Of floats only.
    %f32 = irdl.is f32
    irdl.operands(input: %f32)
    irdl.results(output: %f32)
  }
}
"""
USE = """func.func @f(%x: f32) -> f32 {
  %dead = arith.negf %x : f32
  %y = "toy.twice"(%x) : (f32) -> f32
  return %y : f32
}
"""


@pytest.fixture
def project(tmp_path):
    (tmp_path / "heddle-dialects.mlir").write_text(IRDL, encoding="utf-16")
    (tmp_path / "kernels").mkdir()
    (tmp_path / "kernels/good.mlir").write_text(USE)
    (tmp_path / "kernels/bad.mlir").write_text(USE.replace("f32", "f64"))
    return tmp_path


def test_the_project_file_is_found(project):
    assert (
        heddle("check", project / "kernels/good.mlir", project / "heddle-dialects.mlir").stderr
        == ""
    )
    assert (
        "bad.mlir:3:8: error: expected 'f32' but got 'f64'"
        in heddle("check", project / "kernels/bad.mlir", status=1).stderr
    )
    printed = heddle("opt", project / "kernels/good.mlir", "--canonicalize").stdout
    assert "toy.twice" in printed and "negf" not in printed


def test_the_flag_and_python(project):
    assert (
        heddle("check", "-", "--dialects", project / "heddle-dialects.mlir", stdin=USE).stderr == ""
    )
    session = package.Session("cpu")
    with pytest.raises(package.Error, match="there is a dialect 'arith' already"):
        session.add_dialects(IRDL.replace("@toy", "@arith"))
    session.add_dialects(IRDL)
    assert "toy.twice" in str(session.compile(USE))


def test_the_repl_transforms_and_saves_them_but_refuses_to_run_them(project, tmp_path_factory):
    saved = tmp_path_factory.mktemp("elsewhere") / "work.hd"
    done = heddle(
        stdin=f":load {project}/kernels/good.mlir\n:pass canonicalize\n:save {saved}\nf(1.0)",
        status=1,
    )
    assert "good.mlir:3:8: error" in done.stderr and "toy.twice" in done.stderr
    (project / "heddle-dialects.mlir").unlink()
    assert "toy.twice" in heddle(stdin=f":load {saved}\n:ir").stdout


def test_an_error_in_them_names_its_place(project):
    (project / "heddle-dialects.mlir").write_text(IRDL.replace("%f32)\n  }", "%none)\n  }"))
    assert (
        "heddle-dialects.mlir:11:"
        in heddle("check", project / "kernels/good.mlir", status=1).stderr
    )


def test_the_editor_checks_explains_and_completes_them(project):
    uri = (project / "kernels/new.mlir").as_uri()
    with LspClient([PREFIX / "bin/heddle-lsp"]) as client:
        client.initialize()
        client.open(uri, USE.replace("f32", "f64") + "func.func @g() {\n  toy.tw\n}")
        assert "expected 'f32'" in client.wait_for_diagnostics(uri)[0]["message"]
        assert (
            "irdl.operands(input:"
            in client.at("hover", uri, line=2, character=12)["contents"]["value"]
        )
        assert '"toy.twice"' in [
            item["label"] for item in client.at("completion", uri, line=6, character=8)["items"]
        ]


SUM = "func.func @f(%x: f32) -> f32 {\n %y = arith.addf %x, %x : f32\n return %y : f32\n}\n"


def test_a_program_is_a_step_like_any_other():
    script = (
        SUM
        + ":pass cse\n:pass !sed s/addf/mulf/ | cat\nf(3.0)\n:diff\n:bisect f(3.0)\n:undo\nf(3.0)"
    )
    printed = heddle(stdin=script).stdout
    assert "9.0\n" in printed and printed.endswith("6.0\n")
    assert "after !sed s/addf/mulf/ | cat (step 2), result 1 changes" in printed


@pytest.mark.parametrize(
    "command, words",
    [("false", "exited with 1"), ("true", "printed nothing"), ("sed s/addf/add/", "<output 1>:3:")],
)
def test_a_program_that_fails(command, words):
    assert words in heddle(stdin=f"{SUM}:pass !{command}", status=1).stderr


def test_plugins_are_refused_with_advice():
    assert ":pass !my-opt" in heddle("opt", "-", "--load-pass-plugin=mine.so", status=2).stderr


def test_unknown_ops_load_print_and_transform_but_do_not_run():
    script = """
func.func @f(%x: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %same = arith.addi %x, %zero : i32
  %y = "mine.twist"(%same) {kind = #mine.kind<left>} : (i32) -> i32
  return %y : i32
}
func.func @g(%x: i32) -> i32 { return %x : i32 }
:pass canonicalize
:ir
g(41)
f(1)"""
    done = heddle(stdin=script, status=1)
    assert '"mine.twist"(%arg0)' in done.stdout and "41" in done.stdout
    assert "dialect 'mine' is unknown, so 'mine.twist' cannot run" in done.stderr
