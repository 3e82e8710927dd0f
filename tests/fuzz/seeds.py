"""Each fuzzer's first inputs, made from the examples, the manual and the tests."""

import ast
import functools
import io
import json
import re
import struct

import numpy as np
from harness import ROOT, heddle
from lsp_client import frame

OWN_SYNTAX = re.compile(r"\b(tile|ptx|iree_\w+|hal|flow|stream|util)\.|gpu\.(ballot|barrier \w)")


def files(*patterns):
    folders = [ROOT / "examples", ROOT / "tests"]
    found = {path for folder in folders for pattern in patterns for path in folder.rglob(pattern)}
    return [path.read_text() for path in sorted(found)]


@functools.cache
def strings_in_tests(folder):
    trees = [ast.parse(path.read_text()) for path in (ROOT / "tests" / folder).rglob("test_*.py")]
    constants = (
        node.value for tree in trees for node in ast.walk(tree) if type(node) is ast.Constant
    )
    return sorted({re.sub("[‸«»]", "", text) for text in constants if isinstance(text, str)})


def programs():
    """Small inputs run faster, so files are also cut into their functions."""
    for text in files("*.mlir"):
        for part in text.split("// -----"):
            part = re.sub(r"(?m)^\s*// (?!expected|TARGET).*\n", "", part)
            yield part
            aliases = "".join(re.findall(r"(?m)^[#!]\w+ = .*\n", part))
            for function in re.findall(r"(?ms)^\w+\.func .*?^}\n", part):
                yield aliases + function
    yield from (text for text in strings_in_tests(".") if re.search(r"\.func|module", text))


def source():
    return programs()


def dialects():
    for text in filter(OWN_SYNTAX.search, programs()):
        yield text
        # The generic form lets mutation give an op what its own parser never would.
        yield heddle("opt", "-", "--mlir-print-op-generic", stdin=text, status=None).stdout
    for text in files("*.mlir"):
        for attribute in re.findall(r"(?m)#(?:tile|iree_\w+|hal)\.\w+<.*>", text):
            yield f"module attributes {{a.b = {attribute}}} {{}}"


def statements():
    yield from files("*.hd")
    yield from strings_in_tests("repl")
    yield "\n".join(re.findall(r"(?m)^heddle> (.*)", (ROOT / "docs/repl.md").read_text()))
    for call in re.findall(r"\w+\(.*?\)", heddle(stdin=":help arrays").stdout):
        yield f"a = iota(4x8xf32)\nb = {call}\nb[1:, ::-1] = -b[0] * 2\nb / b"


def arrays():
    for descr in ["?", "i1", ">i2", "<u8", "<f2", ">f8", "V1", "V2", "c8", "i4,f4"]:
        for shape, version in [
            ((), (1, 0)),
            ((2, 3), (1, 0)),
            ((0, 2), (2, 0)),
            ((1, 2, 2), (3, 0)),
        ]:
            file = io.BytesIO()
            np.lib.format.write_array(
                file, np.zeros(shape, descr, order="CF"[version[0] % 2]), version
            )
            yield file.getvalue()
    for dtype, size in [("BOOL", 1), ("U8", 1), ("BF16", 2), ("F32", 4), ("I64", 8)]:
        header = {
            "__metadata__": {"heddle.type.b": "f4E2M1FN"},
            "a": {"dtype": dtype, "shape": [2, 3], "data_offsets": [0, 6 * size]},
            "b": {"dtype": "U8", "shape": [], "data_offsets": [6 * size, 6 * size + 1]},
        }
        text = json.dumps(header).encode().ljust(256)
        yield struct.pack("<Q", len(text)) + text + bytes(6 * size + 1)


def framing():
    position = {"textDocument": {"uri": "file:///a%20b.mlir"}, "position": {"line": 1}}
    request = json.dumps({"id": 1, "method": "textDocument/hover", "params": position}).encode()
    yield frame(request) + frame(json.dumps({"params": ["\ud83d", "😀\r\n", 1e9]}).encode())
    yield b"content-length:2\nContent-Type: application/vscode-jsonrpc\n\n{}"
    yield b"POST / HTTP/1.1\r\n" + frame(request)
    yield from strings_in_tests("lsp")


def protocol():
    """Frames as engine/session/protocol writes them."""

    def sized(contents):
        return struct.pack("<Q", len(contents)) + contents

    none, one = struct.pack("<Q", 0), struct.pack("<Q", 1)
    site = sized(b"a.mlir") + struct.pack("<4i", 2, 3, 2, 9)
    diagnostic = b"\0\1" + sized(b"wrong") + site + one + sized(b"note") + site + none
    item = bytes(17) + sized(b"label") + sized(b"detail") + none + bytes(21)
    blame = b"\2" + sized(b"pass 'cse'") + site + b"\1"
    question = b"\0" + sized(b"type") + sized(b"bytes") + 4 * none + b"\0" + 2 * none
    for frames in [
        [blame],
        [blame, b"\3\1" + sized(b"hello"), b"\1\1" + sized(one + item) + none + b"\0"],
        [question, b"\1\0" + one + diagnostic + b"\1"],
    ]:
        yield b"".join(map(sized, frames))
        yield frames[-1]
