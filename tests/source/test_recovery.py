"""Broken text: every independent error, each once, at its exact place."""

import pytest
from editing import Document, expect, hover, span
from harness import EXAMPLES


def test_several_errors_in_one_function():
    expect(
        """
        func.func @f(%x: f32, %n: index) -> f32 {
          %0 = arith.addf %x, «%missing» : f32
          %1 = «arith.adf» %0, %0 : f32
          %2 = «arith.addi» %1, %x : f32
          %3 = arith.mulf %2, «%n» : f32
          %4 = call «@gone»(%3) : (f32) -> f32
          «return» %n : index
        }
        """,
        "error syntax: undeclared SSA value name '%missing'",
        "error syntax: did you mean 'arith.addf'?",
        "error invalid-ir: must be signless-integer-like",
        "error syntax: 'f32' vs 'index'",
        "error invalid-ir: does not reference a valid function",
        "error invalid-ir: doesn't match function result type",
    )


@pytest.mark.parametrize(
    "unfinished",
    [
        "%a = arith.addi %x,«»",
        "%a = arith.addi %x, %x«»",
        "%a = arith.addi %x, %x :«»",
        "%a = «gpu.thread_id»",
        "%a =«»",
        "«ari»",
    ],
)
@pytest.mark.parametrize("following", ["%b = arith.muli %x, %x : index", "gpu.barrier"])
def test_an_unfinished_statement_spares_the_next(unfinished, following):
    document = Document(f"func.func @f(%x: index) {{\n  {unfinished}\n  {following}\n  return\n}}")
    assert [d["range"]["start"]["line"] for d in document.diagnostics] == [1]


def test_the_body_of_a_broken_op_is_still_checked():
    expect(
        """
        func.func @f(%n: index, %x: f32) -> f32 {
          %sum = scf.for %i = %n «upto» %n step %n iter_args(%a = %x) -> f32 {
            %b = «arith.addi» %a, %a : f32
            scf.yield %b : f32
          }
          return %sum : f32
        }
        func.func @g(%x: «f3») {
          %y = «arith.addf» %x, %x : i32
          call @g(%x) : (i32) -> ()
          return
        }
        """,
        "error syntax: expected 'to'",
        "error invalid-ir",
        "error syntax: expected non-function type",
        "error invalid-ir",
    )


def test_a_broken_terminator_is_one_error():
    expect(
        """
        func.func @f(%n: index, %x: f32) {
          %sum = scf.for %i = %n to %n step %n iter_args(%a = %x) -> f32 {
            «scf.yeld» %a : f32
          }
          «retrun»
        }
        """,
        "error syntax: did you mean 'scf.yield'?",
        "error syntax: did you mean 'func.return'?",
    )


def test_a_short_name_where_it_has_no_dialect():
    document = expect(
        """
        func.func private @g()
        func.func @f(%n: index) {
          gpu.launch blocks(%i, %j, %k) in (%a = %n, %b = %n, %c = %n)
                     threads(%x, %y, %z) in (%d = %n, %e = %n, %f = %n) {
            «call» @g() : () -> ()
            «gpu.termniator»
          }
          «my.loop» {
            yield
          }
          return
        }
        """,
        "error syntax: did you mean 'func.call'?",
        "error syntax: did you mean 'gpu.terminator'?",
        "warning unknown-dialect",
    )
    assert len(Document(document.fixed()).diagnostics) == 1


def test_a_function_that_has_just_been_begun():
    expect("func.func @f() «{»", "error syntax: expected '}'")


def test_missing_and_extra_braces_stay_local():
    document = expect(
        """
        module {
          func.func @missing(%c: i1) {
            scf.if %c «{»
              gpu.barrier
            return
          }
          func.func @fine() {
            return
          }
          func.func @extra() {
            gpu.barrier
            «}»
            return
          }
        }
        """,
        "error syntax: expected '}'",
        "error syntax: closes nothing",
    )
    assert Document(document.fixed()).diagnostics == []


def test_an_unclosed_function_and_module():
    expect(
        """
        module «{»
          func.func @first() «{»
            return

          func.func @second() {
            call @first() : () -> ()
            return
          }
        """,
        "error syntax: expected '}'",
        "error syntax: expected '}'",
    )


def test_a_broken_alias_or_module_head_is_one_error():
    expect(
        """
        !buffer = memref<4x«f3»>
        module attributes {gpu.container_module} {
          gpu.module @kernels «oops» {
            gpu.func @k(%b: !buffer, %i: index) kernel {
              %x = memref.load %b[%i] : !buffer
              gpu.return
            }
          }
          func.func @main(%b: !buffer, %n: index) {
            gpu.launch_func @kernels::@k blocks in (%n, %n, %n) threads in (%n, %n, %n)
                args(%b : !buffer, %n : index)
            return
          }
        }
        """,
        "error syntax",
        "error syntax",
    )


def test_errors_between_functions_have_related_places():
    document = expect(
        """
        #map = affine_map<(i) -> (i)>
        «#map» = affine_map<(i) -> (0)>
        module attributes {gpu.container_module} {
          func.func private @twice()
          func.func private «@twice»()
          gpu.module @kernels {
            gpu.func @scale(%x: f32) kernel { gpu.return }
          }
          func.func @main(%n: index) {
            «gpu.launch_func» @kernels::@scale blocks in (%n, %n, %n) threads in (%n, %n, %n)
            gpu.launch_func @kernels::«@scael» blocks in (%n, %n, %n) threads in (%n, %n, %n)
            return
          }
        }
        """,
        "error syntax: redefinition of attribute alias",
        "error invalid-ir: redefinition of symbol",
        "error invalid-ir: got 0 kernel operands but expected 1",
        "error invalid-ir: did you mean '@scale'?",
    )
    related = [d["relatedInformation"][0]["location"]["range"] for d in document.diagnostics[:2]]
    assert [span(place) for place in related] == [(0, 0, 0, 4), (3, 20, 3, 26)]


def test_unknown_dialects_are_one_warning_each():
    marked = """
        #blocked = «#blocks.blocked»<{order = [0]}>
        «kern.func» public @add(%p: !kern.ptr<f32>, %n: i32) {
          %id = kern.get_program_id x : i32
          %range = kern.make_range {end = 8 : i32} : tensor<8xi32, #blocked>
          %twice = arith.addi %ra‸nge, %range : tensor<8xi32, #blocked>
          %wrong = «arith.addf» %id, %n : i32
          %r = scf.for %i = %n to %n step %n iter_args(%a = %id) -> i32 : i32 {
            %b = «"my.op"»(%a) : (i32) -> i32
            scf.yield %b : i32
          }
          kern.return
        }
        """
    expect(
        marked,
        "warning unknown-dialect: 'blocks'",
        "warning unknown-dialect: 'kern'",
        "error invalid-ir",
        "warning unknown-dialect: 'my'",
    )
    assert "%range : tensor<8xi32, #blocks.blocked" in hover(marked)


def test_chunks_dumps_and_expectations():
    expect(
        """
        func.func private @f() attributes {note = "// -----"}
        // -----
        func.func @f(%x: f32) {
          // expected-error @+1 {{must be signless-integer-like}}
          %0 = arith.addi %x, %x : f32
          // expected-error-re @below {{operand #{{[0-9]}} must}}
          %1 = arith.muli %x, %x : f32
          %2 = arith.addf %x, %x : f32 // «expected-error {{anything}}»
          %3 = «arith.subi» %x, %x : f32
          return
        }
        // -----// IR Dump After CSE (cse) //----- //
        func.func @f() {
          call @elsewhere() : () -> ()
          return
        }
        // -----// IR Dump After CSE (cse) //----- //
        gpu.func @f() kernel {
          gpu.return
        }
        """,
        "warning expectation: line 8",
        "error invalid-ir",
    )


def test_written_locations_do_not_move_errors():
    expect(
        """
        func.func @f(%x: f32 loc("a.py":1:2)) {
          %0 = «arith.addi» %x, %x : f32 loc(#later)
          return loc(unknown)
        } loc(#later)
        #later = loc("a.py":90:1)
        """,
        "error invalid-ir",
    )


@pytest.mark.parametrize(
    "text",
    [
        "module {\nfunc.func @flat() {\nreturn\n}\nfunc.func private @g()\n}",
        "module { func.func private @f() func.func private @g() } module {}",
        '"builtin.module"() ({\n  "func.func"() <{sym_name = "f", function_type = () -> ()}> ({\n'
        '    "func.return"() : () -> ()\n  }) : () -> ()\n}) : () -> ()',
        "%a = arith.constant 1 : i32\nfunc.func private @f()\n%b = arith.addi %a, %a : i32",
        "func.func private @f(\n) attributes {\n  gpu.kernel,\n  a.b = 1\n}",
        "#set = affine_set<(i) : (i >= 0, i <= 9)>\n#list = [\n  #set,\n  #set\n]",
        "func.func @f(%c: i1) {\n  cf.br ^b\n^a:\n  cf.cond_br %d,\n    ^a,\n    ^b\n^b:\n"
        "  %d = arith.andi %c, %c : i1\n  cf.br ^a\n}",
        "memref.global @g : memref<1xi8> = dense_resource<blob>\n"
        '{-#\n  dialect_resources: {\n    builtin: {\n      blob: "0x0100000007"\n    }\n  }\n#-}',
        "",
        "// only a comment",
    ],
)
def test_unusual_but_valid_shapes(text):
    assert Document(text).diagnostics == []


@pytest.mark.parametrize("path", sorted(EXAMPLES.rglob("*.mlir")), ids=lambda path: path.name)
def test_no_example_is_flagged(path):
    assert [d for d in Document(path.read_text()).diagnostics if d["severity"] < 3] == []


def test_quick_fixes_cure_their_errors():
    document = Document("""
        #identity = affine_map<(i) -> (i)>
        func.func private @helper()
        func.func @f(%value: index, %m: memref<4xf32>) {
          %0 = arith.adi %value, %value : index
          %1 = arith.addi %valeu, %value : index
          %2 = affine.apply #identiy(%value)
          %3 = arith.muli %value, %value : i32
          %4 = arth.addi %value, %value : index
          %5 = memref.load %m[%value : memref<4xf32>
          %6 =\u00a0arith.addi %value,\u00a0%value : index
          call @helpr() : () -> ()
          return
        }
        """)
    assert len(document.diagnostics) == 8
    assert Document(document.fixed()).diagnostics == []


def test_a_function_inside_another_on_one_line_is_an_ordinary_error():
    text = "func.func @f() { func.func @g() { return } }"
    assert [d["code"] for d in Document(text).diagnostics] == ["invalid-ir"]


def test_a_redefinition_by_an_invalid_op_outlasts_an_edit():
    document = Document("func.func private @f()\ngpu.func @f() {\n  my.op\n}\nmy.use @f\n")
    redefinitions = [d for d in document.diagnostics if "redefinition" in d["message"]]
    assert [d["range"]["start"]["line"] for d in redefinitions] == [1]
    document.client.change(document.uri, "\n", (5, 0))
    assert document.client.wait_for_diagnostics(document.uri) == document.diagnostics


def test_a_bad_resource_is_called_by_its_own_key():
    [error] = Document('{-# dialect_resources: { builtin: { blob: "0xZZ" } } #-}').diagnostics
    assert error["message"].endswith("for key 'blob'")


def test_a_missing_value_and_a_missing_block_outside_any_function():
    found = Document("%d = arith.andi %c, %c : i1 cf.br ^a\n").diagnostics
    assert found and {d["code"] for d in found} == {"syntax"}
