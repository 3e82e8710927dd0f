"""Whatever edits led to a text, the answers are those of opening that text afresh."""

import json
import random
import subprocess

import pytest
from editing import generated_kernels, start
from harness import EXAMPLES

LINKED = """#map = affine_map<(i) -> (i + 1)>
!tile = memref<32x32xf32, #gpu.address_space<workgroup>>
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @transpose(%out: memref<64xf32>) workgroup(%tile: !tile) kernel {
      %c0 = arith.constant 0 : index
      %c32 = arith.constant 32 : index
      %t = gpu.thread_id x
      %low = arith.cmpi ult, %t, %c32 : index
      scf.if %low {
        gpu.barrier
      }
      %x = memref.load %tile[%t, %c0] : !tile
      %i = affine.apply #map(%t)
      memref.store %x, %out[%i] : memref<64xf32>
      gpu.return
    }
  }
  func.func private @helper(f32) -> f32 // 😀
  func.func @main(%out: memref<64xf32>, %x: f32, %c: i1) {
    %c1 = arith.constant 1 : index
    %c32 = arith.constant 32 : index
    gpu.launch_func @kernels::@transpose blocks in (%c1, %c1, %c1) threads in (%c32, %c1, %c1)
        args(%out : memref<64xf32>)
    cf.cond_br %c, ^call(%x : f32), ^done
  ^call(%y: f32):
    %z = func.call @helper(%y) : (f32) -> f32
    cf.br ^done
  ^done:
    return
  }
}
// -----
func.func private @helper(f32) -> f32
"""
TEXTS = {
    "linked": LINKED,
    "kernels": generated_kernels(3),
    "matmul": (EXAMPLES / "matmul.mlir").read_text(),
}
INSERTIONS = [
    "{",
    "}",
    "(",
    ")",
    "<",
    '"',
    "\n",
    " ",
    "%x",
    "@helper",
    "#map",
    "6",
    "//",
    "\n// -----\n",
    "my.op ",
    "é",
]


def place(text, offset):
    before = text[:offset]
    return before.count("\n"), len(before.rpartition("\n")[2].encode("utf-16-le")) // 2


def random_edit(generator, text):
    begin = generator.randrange(len(text) + 1)
    line_start = text.rfind("\n", 0, begin) + 1
    line_end = text.find("\n", begin) + 1 or len(text)
    return generator.choice(
        [
            (begin, begin, generator.choice(INSERTIONS)),
            (begin, min(begin + generator.randint(1, 12), len(text)), ""),
            (line_start, line_end, ""),
            (line_start, line_start, generator.choice(text.splitlines()) + "\n"),
        ]
    )


def edits(seed, text, count):
    """Undoes its edits now and then, so that the text passes in and out of being valid."""
    generator, history = random.Random(seed), []
    for _ in range(count):
        if history and generator.random() < 0.55:
            begin, end, new = history.pop()
        else:
            begin, end, new = random_edit(generator, text)
            history.append((begin, begin + len(new), text[begin:end]))
        before, text = text, text[:begin] + new + text[end:]
        yield place(before, begin), place(before, end), new, text


def answers(client, uri, cursor):
    found = [client.wait_for_diagnostics(uri)]
    for feature in ["hover", "completion", "signatureHelp", "references"]:
        found.append(client.at(feature, uri, *cursor))
    for feature in [
        "documentSymbol",
        "foldingRange",
        "semanticTokens/full",
        "inlayHint",
        "formatting",
    ]:
        found.append(client.request(f"textDocument/{feature}", {"textDocument": {"uri": uri}}))
    return json.loads(json.dumps(found).replace(uri, "uri"))


@pytest.mark.parametrize("name", TEXTS)
def test_incremental_equals_fresh(name):
    with start() as edited, start() as fresh:
        edited.open("untitled:edited", TEXTS[name])
        workers = edited.workers()
        for step, (begin, end, new, text) in enumerate(edits(name, TEXTS[name], 150)):
            edited.change("untitled:edited", new, begin, end)
            uri = f"untitled:fresh-{step}"
            fresh.open(uri, text)
            assert answers(edited, "untitled:edited", begin) == answers(fresh, uri, begin), text
            fresh.notify("textDocument/didClose", {"textDocument": {"uri": uri}})
            assert edited.workers() == workers, f"the analysis crashed on:\n{text}"


def test_errors_are_found_exactly_where_upstream_finds_one():
    """Cutting a file up must neither hide an error nor invent one."""
    tools = subprocess.check_output(["llvm-config-22", "--bindir"], text=True).strip()
    texts = {text for *_, text in edits("upstream", LINKED.partition("// -----")[0], 200)}
    with start() as client:
        client.open("untitled:text", "")
        for text in sorted(texts):
            client.change("untitled:text", text)
            codes = {d["code"] for d in client.wait_for_diagnostics("untitled:text")}
            if "unknown-dialect" in codes or "-----" in text:
                continue
            upstream = subprocess.run(
                [f"{tools}/mlir-opt"], input=text.encode(), capture_output=True
            )
            assert (upstream.returncode == 0) == codes.isdisjoint(
                {"syntax", "invalid-ir", "encoding"}
            ), text
