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


def encoded(value):
    """A value as engine/session/worker/Protocol.cpp writes it."""
    if isinstance(value, dict):
        items = (encoded(key)[1:] + encoded(item) for key, item in value.items())
        return struct.pack("<BQ", 1, len(value)) + b"".join(items)
    if isinstance(value, list):
        return struct.pack("<BQ", 2, len(value)) + b"".join(map(encoded, value))
    if isinstance(value, str):
        return struct.pack("<BQ", 3, len(value)) + value.encode()
    return struct.pack("<BQ", {type(None): 0, bool: 4, int: 5}[type(value)], value or 0)


def protocol():
    report = heddle(
        "check", "-", "--format=json", stdin="func.func @f() {\n  arith.adi\n", status=1
    )
    diagnostics = json.loads(report.stdout)["diagnostics"]
    activity = (3, {"what": "pass 'cse'", "site": diagnostics[0]["range"], "code": "fault"})
    for frames in [
        [activity],
        [activity, (3, None), (4, {"channel": 1, "text": "hello"}), (1, [1, True, {}])],
        [(6, {"variant": 1}), (2, {"diagnostics": diagnostics, "spent": True})],
        [(1, "\1" * 44 + "label\0detail\0documentation\0")],
    ]:
        bodies = [bytes([kind]) + encoded(body) for kind, body in frames]
        yield b"".join(struct.pack("<Q", len(body)) + body for body in bodies)
        yield "\n".join(f"{kind}{json.dumps(body)}" for kind, body in frames)
