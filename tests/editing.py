"""Marked-up documents in a running heddle-lsp: ‸ is the cursor, and «these» are expected ranges."""

import atexit
import functools
import itertools
import textwrap

from harness import PREFIX
from lsp_client import LspClient, utf16_length

SERVER = [PREFIX / "bin/heddle-lsp"]
MARKDOWN = ["markdown", "plaintext"]
RICH_CLIENT = {
    "textDocument": {
        "hover": {"contentFormat": MARKDOWN},
        "completion": {"completionItem": {"documentationFormat": MARKDOWN}},
        "documentSymbol": {"hierarchicalDocumentSymbolSupport": True},
    }
}
numbers = itertools.count()


def start(capabilities=RICH_CLIENT, **params):
    client = LspClient(SERVER, timeout=120)
    client.initialize(capabilities, **params)
    return client


@functools.cache
def shared_server():
    client = start()
    atexit.register(client.close)
    return client


def span(range):
    return tuple(range[end][axis] for end in ("start", "end") for axis in ("line", "character"))


def offset_of(text, position):
    lines = text.split("\n")
    units = lines[position["line"]].encode("utf-16-le")[: 2 * position["character"]]
    return sum(len(line) + 1 for line in lines[: position["line"]]) + len(units.decode("utf-16-le"))


def edited(text, edits):
    for edit in sorted(edits, key=lambda edit: span(edit["range"]), reverse=True):
        begin, end = (offset_of(text, edit["range"][side]) for side in ("start", "end"))
        text = text[:begin] + edit["newText"] + text[end:]
    return text


class Document:
    def __init__(self, marked, client=None, uri=None):
        self.text, self.cursor, self.ranges = "", None, []
        for character in textwrap.dedent(marked).lstrip("\n"):
            if character not in "‸«»":
                self.text += character
                continue
            place = (self.text.count("\n"), utf16_length(self.text.rpartition("\n")[2]))
            if character == "‸":
                self.cursor = place
            elif character == "«":
                self.ranges.append(place)
            else:
                self.ranges[-1] += place
        self.client = client or shared_server()
        self.uri = uri or f"file:///fixtures/{next(numbers)}.mlir"
        self.client.open(self.uri, self.text)
        self.diagnostics = self.client.wait_for_diagnostics(self.uri)

    def ask(self, feature, **more):
        """A request about the cursor, or about the whole document if there is none."""
        if self.cursor:
            return self.client.at(feature, self.uri, *self.cursor, **more)
        return self.client.request(
            f"textDocument/{feature}", {"textDocument": {"uri": self.uri}, **more}
        )

    def whole(self):
        return {
            "start": {"line": 0, "character": 0},
            "end": {"line": self.text.count("\n") + 1, "character": 0},
        }

    def text_at(self, range):
        return self.text[offset_of(self.text, range["start"]) : offset_of(self.text, range["end"])]

    def fixed(self):
        """The text after the preferred quick fix of every diagnostic."""
        actions = self.ask("codeAction", range=self.whole(), context={"diagnostics": []})
        preferred = [
            action["edit"]["changes"][self.uri] for action in actions if action["isPreferred"]
        ]
        return edited(self.text, itertools.chain(*preferred))


def expect(marked, *wanted):
    """Each marked range has one diagnostic, in order, described as "severity code: some words"."""
    document = Document(marked)
    severities = [None, "error", "warning", "remark"]
    found = [
        f"{severities[d['severity']]} {d['code']}: {d['message']}" for d in document.diagnostics
    ]
    assert [span(d["range"]) for d in document.diagnostics] == document.ranges, found
    for description, expectation in zip(found, wanted, strict=True):
        kind, _, words = expectation.partition(": ")
        assert description.startswith(kind + ":") and words in description, found
    return document


def hover(marked, **options):
    answer = Document(marked, **options).ask("hover")
    return answer["contents"]["value"] if answer else None


def kernel(body, threads="64, 1, 1", blocks=1, head="", parameters=""):
    """A function that launches `body`, in which %tx, %ty, %bx and some constants %cN are defined."""
    x, y, z = threads.split(", ")
    sizes = sorted({0, 1, 2, 16, 32, 50, blocks, int(x), int(y), int(z)})
    constants = "".join(f"  %c{n} = arith.constant {n} : index\n" for n in sizes)
    return (
        f"func.func @launch({parameters}) {{\n{constants}"
        f"  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c{blocks}, %gy = %c1, %gz = %c1)\n"
        f"      threads(%tx, %ty, %tz) in (%sx = %c{x}, %sy = %c{y}, %sz = %c{z}) {head} {{\n"
        f"{textwrap.indent(textwrap.dedent(body).strip(), '    ')}\n"
        "    gpu.terminator\n  }\n  return\n}\n"
    )


def generated_kernels(count):
    """A module of `count` different kernels, of 20 lines each."""
    one = """    gpu.func @kernel_N(%in: memref<1024xf32>, %out: memref<1024xf32>, %size: index) kernel {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %scale = arith.constant N.0 : f32
      %thread = gpu.thread_id x
      %block = gpu.block_id x
      %width = gpu.block_dim x
      %base = arith.muli %block, %width : index
      %i = arith.addi %base, %thread : index
      %inside = arith.cmpi ult, %i, %size : index
      scf.if %inside {
        %x = memref.load %in[%i] : memref<1024xf32>
        %y = arith.mulf %x, %scale : f32
        %z = arith.addf %x, %y : f32
        memref.store %z, %out[%i] : memref<1024xf32>
      }
      gpu.barrier
      gpu.return
    }

"""
    kernels = "".join(one.replace("N", str(number)) for number in range(count))
    return f"module attributes {{gpu.container_module}} {{\n  gpu.module @kernels {{\n{kernels}  }}\n}}\n"
