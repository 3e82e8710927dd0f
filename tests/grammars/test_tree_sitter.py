import ctypes
import re
from collections import Counter

import pytest
from harness import EXAMPLES, ROOT, heddle
from programs import path_with, require_program, run

tree_sitter = pytest.importorskip("tree_sitter")


def is_broken(root):
    return root.has_error or "(unclosed)" in str(root)


class Grammar:
    def __init__(self, name, folder):
        self.source = ROOT / f"grammars/tree-sitter-{name}"
        get = getattr(ctypes.CDLL(folder / f"{name}.so"), f"tree_sitter_{name}")
        get.restype = ctypes.c_void_p
        types = ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
        new_capsule = ctypes.PYFUNCTYPE(*types)(("PyCapsule_New", ctypes.pythonapi))
        self.capsule_name = b"tree_sitter.Language"
        self.language = tree_sitter.Language(new_capsule(get(), self.capsule_name, None))

    def parse(self, text):
        return tree_sitter.Parser(self.language).parse(text.encode()).root_node

    def captures(self, query, text):
        """For each capture's name, the texts that it takes, in order."""
        root = self.parse(text)
        assert not is_broken(root), str(root)
        cursor = tree_sitter.QueryCursor(tree_sitter.Query(self.language, query))
        return {
            name: [node.text.decode() for node in sorted(set(nodes), key=lambda n: n.start_byte)]
            for name, nodes in cursor.captures(root).items()
        }

    def query(self, name):
        return (self.source / f"queries/{name}.scm").read_text()


@pytest.fixture(scope="session")
def parsers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parsers")
    path = path_with(require_program("tree-sitter", "tree-sitter-cli"))
    run(ROOT / "grammars/build", folder, env={"PATH": path, "CC": "clang-22"})
    return folder


@pytest.fixture
def mlir(parsers):
    return Grammar("mlir", parsers)


@pytest.fixture
def script(parsers):
    return Grammar("heddle", parsers)


def outline(node):
    """The ops by name, with regions in braces."""
    if node.type in ("op_name", "alias_definition"):
        return node.text.decode().split()[0]
    if node.type == "label" and node.parent.type == "block":
        return node.text.decode() + ":"
    inner = " ".join(filter(None, map(outline, node.children)))
    return f"{{{inner}}}" if node.type == "region" else inner


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("%a = x.one 1 : i32 %b:2, %c = x.two %a return", "x.one x.two return"),
        ("module attributes {\n gpu.container_module\n} {}", "module {}"),
        ("x.op {x.unit} {a = 1, b} { x.yield } {c}", "x.op {x.yield}"),
        ("x.op // why\n{ // what\n x.inner\n}", "x.op {x.inner}"),
        (
            '"x.op"() <{a = 1}> ({\n^bb0(%a: i32):\n "x.b"() : () -> ()\n}, {}) : () -> ()',
            '"x.op" {^bb0: "x.b"} {}',
        ),
        ('llvm.call_intrinsic "llvm.foo"(%a) : (i32) -> ()', "llvm.call_intrinsic"),
        ("affine.for %i = max #m()[%a] to 4 {\n}", "affine.for {}"),
        (
            "x.f {\n cf.cond_br %c,\n ^a(%x : i32),\n ^b\n^a(%y: i32):\n^b:\n call @f()\n}",
            "x.f {cf.cond_br ^a: ^b: call}",
        ),
        ("#s = affine_set<(d0) : (d0 >= 0, d0 <= 3, d0 == 1)>\n!t = f32\nx.op", "#s !t x.op"),
        ('x.op\n{-# dialect_resources: { builtin: { a: "0x00" } } #-}', "x.op"),
        ("\ufeffx.op {0, 1} {%a, %b} [4]x?xf32 -> <a|b>\r\nx.next", "x.op x.next"),
        (
            'llvm.func internal @"a b"(i32, ...)\nfunc.func @f() { return }',
            "llvm.func func.func {return}",
        ),
    ],
)
def test_where_ops_and_regions_begin(mlir, text, expected):
    root = mlir.parse(text)
    assert not is_broken(root), str(root)
    assert outline(root) == expected


def test_the_shape_of_an_op(mlir):
    assert str(mlir.parse("%r = x.op %a#1 {k = #x.y<z>} : memref<4x?xf32>").child(0)) == (
        "(operation results: (results (value)) name: (op_name) (value) (result_number) "
        "(dictionary (entry name: (key) (attribute (attribute_name) (angles (keyword))))) "
        "(type (builtin_type) (angles (dimensions) (type (builtin_type)))))"
    )


def test_an_unfinished_line_leaves_the_next_function_whole(mlir):
    root = mlir.parse("func.func @f() {\n  %0 = x.op (%a,\n}\n\nfunc.func @g() {\n  return\n}\n")
    assert "(unclosed)" in str(root)
    assert outline(root) == "func.func {x.op} func.func {return}"


def test_all_mlir_in_the_project_parses(mlir):
    files = [*EXAMPLES.rglob("*.mlir"), *(ROOT / "tests").rglob("*.mlir")]
    texts = {path: path.read_text(errors="replace") for path in files}
    valid = {path: text for path, text in texts.items() if "error" not in text}
    assert [path for path, text in valid.items() if is_broken(mlir.parse(text))] == []


@pytest.mark.parametrize("example", sorted(EXAMPLES.glob("*.mlir")), ids=lambda path: path.name)
def test_it_finds_the_ops_that_mlirs_parser_does(mlir, example):
    def count(text):
        names = mlir.captures("(op_name) @op", text)["op"]
        return Counter(name.strip('"').rpartition(".")[2] for name in names)

    generic = heddle("opt", example, "--mlir-print-op-generic").stdout
    expected = Counter(re.findall(r'"[\w.]+\.(\w+)"\(', generic))
    assert count(generic) == expected
    written = count(example.read_text())
    assert not written - expected
    # A custom form may leave out terminators, and a named linalg op its whole body.
    assert {"for", "func", "launch", "load", "store", "constant"}.isdisjoint(expected - written)


LOOP = """#map = affine_map<(d0) -> (d0)>
func.func @sum(%x: !row) -> f32 { // adds
  %total = scf.for %i = %first to %last step %one iter_args(%sum = %zero) -> f32 {
    scf.forall (%j) in (%n) {
    } {mapping = [#gpu.thread<x>], fast = true}
  }
  cf.br ^exit(%total : f32)
^exit(%result: f32):
  return %result : f32
}"""


def test_highlights(mlir):
    found = mlir.captures(mlir.query("highlights"), LOOP)
    assert found["function"] == ["@sum"]
    assert found["function.builtin"] == ["func.func", "scf.for", "scf.forall", "cf.br", "return"]
    assert found["variable.parameter"] == ["%x", "%result"]
    assert found["property"] == ["mapping", "fast"]
    assert found["attribute"] == ["#map", "affine_map", "#gpu.thread"]
    assert (found["type"], found["boolean"], found["comment"]) == (["!row"], ["true"], ["// adds"])


def test_locals(mlir):
    found = mlir.captures(mlir.query("locals"), LOOP)["local.definition"]
    assert found == ["#map", "%x", "%total", "%i", "%sum", "%j", "^exit", "%result"]


def test_folds_and_indents(mlir):
    folds = [text for text in mlir.captures(mlir.query("folds"), LOOP)["fold"] if "\n" in text]
    assert [text.count("\n") for text in folds] == [8, 3, 1, 1]
    assert "^exit" in mlir.captures(mlir.query("indents"), LOOP)["indent.branch"]


SCRIPT = """:load my/file.mlir // first
!row = memref<4xf32>
func.func @f(%a: !row) -> i32
{
  return // }
}
a, b = m::k<<<(4, 2), 128, shared=64>>>(randn(4x4xf32), -x[0, ::2] * [1,
  2] : f32)
(a)
"""


def test_scripts(script):
    kinds = [node.type for node in script.parse(SCRIPT).named_children]
    assert kinds == ["command", "comment", "mlir", "mlir", "assignment", "tuple"]
    found = script.captures(script.query("highlights"), SCRIPT)
    assert (found["keyword"], found["function.call"]) == ([":load"], ["m::k", "randn"])
    assert (found["type"], found["variable.parameter"]) == (["4x4xf32", "f32"], ["shared"])
    assert script.captures(script.query("locals"), SCRIPT)["local.definition"] == ["a", "b"]
    assert "[1,\n  2] : f32" in script.captures(script.query("folds"), SCRIPT)["fold"]
    assert "]" in script.captures(script.query("indents"), SCRIPT)["indent.end"]


def test_all_scripts_parse_with_the_mlir_in_them(script, mlir):
    for text in [SCRIPT, *(path.read_text() for path in EXAMPLES.rglob("*.hd"))]:
        for definition in script.captures(script.query("injections"), text).get(
            "injection.content", []
        ):
            assert not is_broken(mlir.parse(definition)), definition


@pytest.mark.parametrize("name", ["mlir", "heddle"])
def test_helix_queries_fit_the_grammars(name, mlir, script):
    queries = list((ROOT / "editors/helix/queries" / name).glob("*.scm"))
    assert queries
    for path in queries:
        tree_sitter.Query((mlir if name == "mlir" else script).language, path.read_text())
