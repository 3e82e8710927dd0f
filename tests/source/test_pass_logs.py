"""What other compilers print, and the files of their test suites."""

import json

import pytest
from harness import PREFIX, heddle
from lsp_client import LspClient

LOG = """// -----// IR Dump After First (first) //----- //
#map = affine_map<(d0) -> (d0 + 1)>
module {
  func.func @f(%i: index) -> index {
    %0 = affine.apply #map(%i)
    %1 = arith.addi %0, %0 : index
    return %0 : index
  }
  func.func @g() {
    return
  }
}

// -----// IR Dump After Idle (idle) //----- //
func.func @g() {
  return
}

// -----// IR Dump After Sweep (sweep) //----- //
#map7 = affine_map<(d0) -> (d0 + 1)>
func.func @f(%i: index) -> index {
  %0 = affine.apply #map7(%i)
  return %0 : index
}

// -----// IR Dump After Last (last) //----- //
module {
  func.func @f(%i: index) -> index {
    %0 = affine.apply affine_map<(d0) -> (d0 + 1)>(%i)
    return %0 : index
  }
}
"""


def codes(text):
    found = json.loads(heddle("check", "-", "--format=json", stdin=text, status=None).stdout)
    return [(each["code"], each["range"]["line"]) for each in found["diagnostics"]]


def test_what_each_pass_changed():
    listed = json.loads(heddle("passes", "-", "--format=json", stdin=LOG).stdout)["passes"]
    assert [(each["added"], each["removed"]) for each in listed] == [(0, 0), (0, 0), (0, 1), (0, 3)]
    assert "Idle" not in heddle("passes", "-", stdin=LOG).stdout
    assert "-  %1 = arith.addi" in heddle("passes", "-", "sweep", stdin=LOG).stdout
    assert "none of its 4 dumps" in heddle("passes", "-", "9", stdin=LOG, status=1).stderr


def test_the_outline_lists_the_passes():
    with LspClient([PREFIX / "bin/heddle-lsp"]) as client:
        client.initialize()
        client.open("untitled:log", LOG)
        symbols = client.request(
            "textDocument/documentSymbol", {"textDocument": {"uri": "untitled:log"}}
        )
    assert [each["name"] for each in symbols if each["kind"] == 24] == [
        "After First",
        "After Idle",
        "After Sweep",
        "After Last",
    ]


NEWER = (
    "func.func @f(%p: !llvm.ptr) {\n"
    + "  llvm.store %p, %p <alignment = 8> : !llvm.ptr, !llvm.ptr\n" * 300
)
NEWER += "  %wrong = arith.addi %p, %p : !llvm.ptr\n  return\n}\n"


def test_a_newer_syntax_is_one_warning_but_only_in_a_dump():
    dump = "// -----// IR Dump After CSE (cse) //----- //\n" + NEWER
    assert codes(dump * 2) == [("newer-syntax", 3), ("invalid-ir", 303), ("invalid-ir", 608)]
    assert ("syntax", 2) in codes(NEWER)


@pytest.mark.parametrize(
    "text",
    [
        "func.func @f(%n: index) {\n  %r = other.pack slices({\n    [0, 1] = %n\n  }) : index\n  return\n}",
        "module attributes {transform.with_named_sequence} {\n  transform.named_sequence @s(%f: !transform.any_op {transform.readonly}) {\n"
        "    transform.iree.anything %f : (!transform.any_op) -> ()\n    transform.yield\n  }\n}",
    ],
)
def test_ops_that_heddle_lacks_are_only_a_warning(text):
    assert [code for code, _ in codes(text)] == ["unknown-dialect"]


@pytest.mark.parametrize(
    "flags, warns",
    [
        ("--my-pass -verify-diagnostics", False),
        ("-split-input-file -verify-diagnostics | FileCheck %s --check-prefix=A", True),
    ],
)
def test_an_expectation_may_be_for_the_run_lines_pass(flags, warns):
    text = f"// RUN: my-opt %s {flags}\n// expected-error @+1 {{{{cannot lower}}}}\nfunc.func private @f()"
    assert codes(text) == [("expectation", 2)] * warns


def test_a_named_struct_belongs_to_its_own_text():
    first, second = (
        f'func.func private @{each}(!llvm.struct<"pair", ({each}, {each})>)\n'
        for each in ("i32", "f32")
    )
    assert codes(f"{first}// -----\n{second}") == []
    assert codes(first + second) == [("syntax", 2)]
    assert (
        "f32, f32"
        in heddle("opt", "-", "--split-input-file", stdin=f"{first}// -----\n{second}").stdout
    )
    assert "f32, f32" in heddle(stdin=f"{first}:reset\n{second}:ir").stdout
