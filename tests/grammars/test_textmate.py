import json
from pathlib import Path

import pytest
from harness import EXAMPLES, ROOT
from programs import require_program, run


def tokenize(language, text):
    if not (ROOT / "editors/vscode/node_modules/vscode-textmate").exists():
        pytest.skip("vscode-textmate is not installed")
    program = Path(__file__).with_name("scopes.mjs")
    return json.loads(run(require_program("node"), program, f"source.{language}", input=text))


def assert_scopes(language, text, expected):
    found = {word: scopes[-1] for line in tokenize(language, text) for word, scopes in line}
    assert {word: found.get(word, "").rpartition(".")[0] for word in expected} == expected


def test_mlir():
    text = """func.func private @f(%a: memref<4x?xbf16, #gpu.address_space<workgroup>>) -> !t {
      %c#1 = arith.constant {my.key = 0x7F800000} dense<-1.5e3> : vector<[8]x0xf32>
      "any.op"() {my.flag} : () -> f8E4M3FN // CHECK: x
      scf.for %i = %c to %d step %e { cf.br ^exit }
      call @g() {set = affine_set<(d0) : (d0 >= 0)>} : () -> index
    }"""
    expected = {
        "func.func": "storage.type.function",
        "private ": "storage.modifier",
        "@f": "entity.name.function",
        "4x?x": "constant.numeric.dimensions",
        "bf16": "support.type.builtin",
        "#gpu.address_space": "entity.other.attribute-name",
        "workgroup": "variable.other.enummember",
        "!t": "entity.name.type",
        "%c#1": "variable.other.value",
        "arith.constant": "support.function.op",
        "my.key": "support.type.property-name",
        "my.flag": "support.type.property-name",
        "0x7F800000": "constant.numeric",
        "1.5e3": "constant.numeric",
        "[8]x0x": "constant.numeric.dimensions",
        '"any.op"': "support.function.op",
        "f8E4M3FN": "support.type.builtin",
        "CHECK:": "keyword.other.directive",
        "scf.for": "keyword.control",
        "step": "keyword.other",
        "^exit": "entity.name.label",
        "@g": "entity.name.function.symbol",
        ">=": "keyword.operator",
    }
    assert_scopes("mlir", text, expected)


def test_scripts():
    text = """:device ssh://host // far away
func.func @f() {
  scf.if %c { gpu.barrier }
  return
}
x = randn(4x4xf32, 2.5)
m::k<<<1, 2>>>(x)"""
    expected = {
        ":device": "keyword.control.command",
        "// far away": "comment.line.double-slash",
        "@f": "entity.name.function",
        "return": "keyword.control",
        "randn": "entity.name.function",
        "4x4xf32": "support.type.shape",
        "2.5": "constant.numeric",
        "m::k": "entity.name.function",
        "<<<": "keyword.operator.launch",
    }
    assert_scopes("heddle", text, expected)


@pytest.mark.parametrize(("language", "suffix"), [("mlir", "mlir"), ("heddle", "hd")])
def test_no_example_leaves_a_scope_open(language, suffix):
    texts = [path.read_text() for path in sorted(EXAMPLES.rglob(f"*.{suffix}"))]
    lines = tokenize(language, "".join(f"{text}\nEND_OF_FILE\n" for text in texts))
    depths = [len(line[0][1]) for line in lines if line[0][0] == "END_OF_FILE"]
    assert depths == [2] * len(texts)
