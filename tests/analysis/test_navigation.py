"""Names and structure. In each fixture of references, the first range is the definition."""

import pytest
from editing import Document, edited, span
from lsp_client import ResponseError

REFERENCES = {
    "value": """
        func.func @f(«%x»: f32) {
          %y = arith.addf «%‸x», «%x» : f32
          %broken = arith.addf «%x»,
          my.op «%x»
          return
        }
        func.func @g(%x: f32) { return }""",
    "one of two loops": """
        func.func @f(%n: index) {
          scf.for %i = %n to %n step %n {
            vector.print %i : index
          }
          scf.for «%i» = %n to %n step %n {
            vector.print «%i‸» : index
          }
          %i = arith.constant 0 : index
          return
        }""",
    "result group": """
        func.func @f(%x: i8) {
          «%pair»:2 = arith.addui_extended %x, %x : i8, i1
          vector.print «%pa‸ir»#1 : i1
          return
        }""",
    "block": """
        func.func @f() {
          cf.br ^start
        «^loop»:
          cf.br «^lo‸op»
        ^start:
          cf.br «^loop»
        }""",
    "nested symbol": """
        module attributes {gpu.container_module} {
          gpu.module @a {
            gpu.func «@‸k»() kernel { gpu.return }
          }
          gpu.module @b {
            gpu.func @k() kernel { gpu.return }
          }
          func.func @k(%n: index) {
            gpu.launch_func @a::«@k» blocks in (%n, %n, %n) threads in (%n, %n, %n)
            gpu.launch_func @b::@k blocks in (%n, %n, %n) threads in (%n, %n, %n)
            return
          }
        }""",
    "alias": """
        «!row» = memref<4xf32>
        !rows = tuple<«!row», «!r‸ow»>
        func.func private @f(«!row») // !row
        // -----
        !row = i1""",
}


@pytest.mark.parametrize("name", REFERENCES)
def test_definition_references_highlights_and_rename(name):
    document = Document(REFERENCES[name])

    def places(feature, **more):
        return [span(place["range"]) for place in document.ask(feature, **more)]

    assert places("definition") == document.ranges[:1]
    assert places("references", context={"includeDeclaration": True}) == document.ranges
    assert places("references", context={"includeDeclaration": False}) == document.ranges[1:]
    assert places("documentHighlight") == document.ranges
    old = document.ask("prepareRename")["placeholder"]
    edits = document.ask("rename", newName="renamed")["changes"][document.uri]
    assert [(span(e["range"]), e["newText"]) for e in edits] == [
        (r, old[0] + "renamed") for r in document.ranges
    ]
    codes = [d["code"] for d in Document(edited(document.text, edits)).diagnostics]
    assert codes == [d["code"] for d in document.diagnostics]


def test_a_value_from_a_later_block():
    document = Document("""
        func.func @f() -> i1 {
          cf.br ^second
        ^first:
          return %‸x : i1
        ^second:
          «%x» = arith.constant true
          cf.br ^first
        }""")
    assert [span(place["range"]) for place in document.ask("definition")] == document.ranges


@pytest.mark.parametrize(
    ("fixture", "name", "complaint"),
    [
        ("value", "%y", "already defined"),
        ("value", "two words", "not a valid name"),
        ("one of two loops", "n", "already defined"),
        ("block", "start", "already defined"),
        ("alias", "rows", "already defined"),
        ("alias", "a.b", "not a valid name"),
        ("nested symbol", "9lives", "not a valid name"),
    ],
)
def test_a_rename_that_would_break_the_file_is_refused(fixture, name, complaint):
    with pytest.raises(ResponseError, match=complaint):
        Document(REFERENCES[fixture]).ask("rename", newName=name)


OUTLINED = """
    // Two lines
    // of comment.
    !row = memref<4xf32>
    module {
      gpu.module @kernels {
        gpu.func @k(%r: !row) kernel {
          %t = gpu.thread_id x // 😀 lane
          oops
          gpu.return
        }
      }
      memref.global "private" @table : !row
    }"""


def test_document_symbols():
    def tree(symbols):
        return [
            (s["name"], s["kind"], document.text_at(s["selectionRange"]), *tree(s["children"]))
            for s in symbols
        ]

    document = Document(OUTLINED)
    assert tree(document.ask("documentSymbol")) == [
        ("!row", 5, "!row"),
        (
            "module",
            2,
            "module",
            ("kernels", 2, "@kernels", ("k", 12, "@k")),
            ("table", 13, "@table"),
        ),
    ]


def test_folds():
    folds = Document(OUTLINED).ask("foldingRange")
    assert [(f["startLine"], f["endLine"], f["kind"]) for f in folds] == [
        (0, 1, "comment"),
        (3, 11, "region"),
        (4, 9, "region"),
        (5, 8, "region"),
    ]


def test_semantic_tokens():
    document = Document(OUTLINED)
    types = document.client.capabilities["semanticTokensProvider"]["legend"]["tokenTypes"]
    lines = {"start": {"line": 5, "character": 0}, "end": {"line": 6, "character": 99}}
    data = document.ask("semanticTokens/range", range=lines)["data"]
    tokens, line, column = [], 0, 0
    for down, right, length, type, defines in zip(*[iter(data)] * 5, strict=True):
        line, column = line + down, right if down else column + right
        ends = {
            "start": {"line": line, "character": column},
            "end": {"line": line, "character": column + length},
        }
        tokens.append((document.text_at(ends), types[type] + "!" * defines))
    assert tokens == [
        ("gpu.func", "method"),
        ("@k", "function!"),
        ("%r", "parameter!"),
        ("!row", "type"),
        ("kernel", "keyword"),
        ("%t", "variable!"),
        ("gpu.thread_id", "method"),
        ("x", "keyword"),
        ("// 😀 lane", "comment"),
    ]
