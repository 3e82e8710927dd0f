import re
import textwrap

import pytest
from editing import Document, edited
from harness import EXAMPLES


def formatted(text, **options):
    document = Document(text)
    edits = document.ask("formatting", options={"tabSize": 2, "insertSpaces": True} | options)
    return None if edits is None else edited(document.text, edits)


def test_layout_changes_and_nothing_else():
    messy = """
        // RUN: heddle check %s


        #map=affine_map<(i,j)->(j)>
        module{
        // What it does.
        func.func @f( %x:f32 ,%c : i1 )->f32{   // trailing
        // CHECK: arith.addf
                %pair:2  =  my.op %x [ 1,2 ]{name="a ,b"} : !my.type<a ,b>
             cf.br ^next
             ^next:
           %sum = arith.addf %pair#0,
                             %pair#1 :f32
        return %sum : f32
        // The end.
        }
        }"""
    clean = textwrap.dedent("""\
        // RUN: heddle check %s

        #map = affine_map<(i,j)->(j)>
        module {
          // What it does.
          func.func @f(%x: f32, %c : i1) -> f32 {   // trailing
        // CHECK: arith.addf
            %pair:2 = my.op %x [1, 2]{name = "a ,b"} : !my.type<a ,b>
            cf.br ^next
          ^next:
            %sum = arith.addf %pair#0,
                              %pair#1 : f32
            return %sum : f32
            // The end.
          }
        }
        """)
    assert formatted(messy) == clean
    assert formatted(clean) == clean


@pytest.mark.parametrize("path", sorted(EXAMPLES.rglob("*.mlir")), ids=lambda path: path.name)
def test_idempotent_and_lossless(path):
    flat = re.sub(r"^ +", "", path.read_text(), flags=re.MULTILINE)
    once = formatted(flat)
    assert "".join(once.split()) == "".join(flat.split())
    assert formatted(once) == once
    assert [d for d in Document(once).diagnostics if d["severity"] == 1] == []


def test_line_ends_tabs_and_counted_lines_are_kept():
    assert (
        formatted("\ufeffmodule {\r\nmy.op\r\n}\r\n", insertSpaces=False)
        == "\ufeffmodule {\r\n\tmy.op\r\n}\r\n"
    )
    counted = "// expected-error @+3 {{x}}\n\n\nmy.op\n\n// -----\n\nmy.op\n"
    assert formatted(counted) == counted


def test_unmatched_braces_are_left_alone():
    assert formatted("module {\nfunc.func @f() {\n}\n") is None
