"""heddle-dap, as an editor drives it."""

import json
import signal
import sys
import time
from pathlib import Path

import pytest
from harness import EXAMPLES, PREFIX, ROOT
from lsp_client import LspClient, frame

FLIP = str(EXAMPLES / "flip.mlir")


class Editor(LspClient):
    def __init__(self):
        super().__init__([PREFIX / "bin/heddle-dap"], timeout=120)

    def send(self, command, **arguments):
        number = next(self._ids)
        self.send_raw(
            frame(
                json.dumps(
                    {"seq": number, "type": "request", "command": command, "arguments": arguments}
                ).encode()
            )
        )
        return self.wait_for(lambda message: message.get("request_seq") == number)

    def ask(self, command, **arguments):
        response = self.send(command, **arguments)
        assert response["success"], response
        return response["body"]

    def event(self, name):
        return self.wait_for(lambda message: message.get("event") == name)["body"]

    def send_raw(self, data):
        if not self.process.stdin.closed:
            super().send_raw(data)

    def start(self, program, file, *breakpoints, **options):
        assert self.ask("initialize", adapterID="heddle")["supportsStepBack"]
        self.event("initialized")
        self.ask("launch", program=str(program), **options)
        self.ask("setBreakpoints", source={"path": str(file)}, breakpoints=breakpoints)
        self.ask("configurationDone")

    def stop(self):
        """The reason, and the innermost frame."""
        stop = self.event("stopped")
        self.thread = stop["threadId"]
        return stop["reason"], self.ask("stackTrace", threadId=self.thread)["stackFrames"][0]

    def move(self, command):
        self.ask(command, threadId=self.thread)
        reason, frame = self.stop()
        return reason, frame["line"]

    def children(self, parent, **options):
        found = self.ask("variables", variablesReference=parent["variablesReference"], **options)
        return {each["name"]: each for each in found["variables"]}

    def values(self, frame):
        return self.children(self.ask("scopes", frameId=frame["id"])["scopes"][0])


@pytest.fixture
def editor():
    with Editor() as editor:
        yield editor


@pytest.fixture
def script(tmp_path):
    path = tmp_path / "flip.hd"
    path.write_text(f":load {FLIP}\nx = iota(128xf32)\ny = zeros(128xf32)\nflip(x, y)\ny[122]\n")
    return path


def test_a_session(editor, script):
    editor.start(script, FLIP, {"line": 22})
    reason, frame = editor.stop()
    assert (reason, frame["line"], frame["source"]["path"]) == ("breakpoint", 22, FLIP)
    assert len(editor.ask("threads")["threads"]) == 4
    assert editor.thread == 2
    assert editor.ask("stackTrace", threadId=1)["stackFrames"][0]["line"] == 24

    buffer = editor.values(frame)["%buffer"]
    assert buffer["indexedVariables"] == 128
    page = editor.children(buffer, filter="indexed", start=5, count=2)
    assert {name: float(each["value"]) for name, each in page.items()} == {"[5]": 5, "[6]": 6}
    assert (
        editor.ask("evaluate", expression="%own", context="hover", frameId=frame["id"])["result"]
        == "37"
    )
    assert (
        "flip.mlir:15"
        in editor.ask("evaluate", expression=":origin %own", context="repl")["result"]
    )

    watched = editor.ask(
        "dataBreakpointInfo", variablesReference=buffer["variablesReference"], name="[5]"
    )
    editor.ask("setDataBreakpoints", breakpoints=[{"dataId": watched["dataId"]}])
    assert editor.move("reverseContinue") == ("data breakpoint", 16)
    editor.ask("setDataBreakpoints", breakpoints=[])
    editor.ask(
        "setBreakpoints",
        source={"path": FLIP},
        breakpoints=[{"line": 28, "condition": "thread == 99"}],
    )
    assert editor.move("continue") == ("breakpoint", 28)
    assert editor.thread == 4
    assert [
        editor.move(how)[1] for how in ("stepIn", "stepOut", "stepBack", "stepBack", "next")
    ] == [5, 29, 28, 27, 28]

    editor.ask("continue", threadId=editor.thread)
    assert editor.event("exited") == {"exitCode": 0}
    assert editor.event("output")["output"] == "74.0\n"
    editor.event("terminated")
    editor.ask("disconnect")
    assert editor.process.wait(30) == 0


def test_a_tile_names_its_lanes(editor):
    matmul = EXAMPLES / "matmul.mlir"
    editor.start(matmul, matmul, {"line": 27}, {"line": 900}, target="sm_90a")
    _, frame = editor.stop()
    changed = [editor.event("breakpoint")["breakpoint"] for _ in range(2)]
    assert [(each["verified"], each.get("line")) for each in changed] == [(True, 28), (False, None)]
    row = editor.children(editor.values(frame)["%sum"], start=17, count=1)["[17]"]
    # By the PTX manual's figure of wgmma's accumulator.
    assert editor.children(row, start=3, count=1)["[3]"]["type"] == "f32 in warp 1, lane 5"
    drawn = editor.ask("heddle/array", expression="%sum")
    assert (drawn["shape"], len(drawn["values"])) == ([128, 256], 128 * 256)


def test_a_triton_kernel_stops_on_its_python_line(editor, tmp_path):
    source = tmp_path / "scale.py"
    source.write_text("""import numpy, triton, triton.language as tl, heddle.triton
@triton.jit
def scale(x, out, N: tl.constexpr):
    offsets = tl.program_id(0) * N + tl.arange(0, N)
    loaded = tl.load(x + offsets)
    tl.store(out + offsets, loaded * 3)
scale[(2,)](numpy.arange(64, dtype="f4"), numpy.zeros(64, "f4"), 32)
""")
    python = tmp_path / "python"
    python.write_text(
        f'#!/bin/sh\nPYTHONPATH={ROOT}/capi/bindings/python exec {sys.executable} "$@"'
    )
    python.chmod(0o755)
    editor.start(source, source, {"line": 6, "condition": "block == 1"}, python=str(python))
    _, frame = editor.stop()
    assert (frame["source"]["path"], frame["line"]) == (str(source), 6)
    assert editor.ask("evaluate", expression="loaded", context="hover")["result"].startswith(
        "[32, 33"
    )
    assert editor.values(frame)["%offsets"]["value"].startswith("[32, 33")


def test_wrong_requests_are_refused_and_it_goes_on(editor):
    editor.send_raw(frame(b"{") + frame(b"[1]"))
    assert "no file 'none.hd'" in editor.send("launch", program="none.hd")["message"]
    for command in "next", "variables", "stackTrace", "unheard-of", "pause":
        assert not editor.send(command, threadId="x")["success"]
    assert editor.ask("threads")["threads"]


@pytest.mark.parametrize("ending", ["closed", "interrupted"])
def test_no_process_is_left_behind(editor, tmp_path, ending):
    endless = tmp_path / "endless.mlir"
    endless.write_text(
        'func.func @main() {\n cf.br ^again\n^again:\n vector.print str ""\n cf.br ^again\n}'
    )
    editor.start(endless, endless)

    def workers():
        return [
            child
            for task in Path(f"/proc/{editor.process.pid}/task").iterdir()
            for child in (task / "children").read_text().split()
        ]

    while not (started := workers()):
        time.sleep(0.01)
    editor.process.stdin.close() if ending == "closed" else editor.process.send_signal(
        signal.SIGINT
    )
    assert editor.process.wait(60) == 0

    def is_running(process):
        try:
            return ") Z" not in Path(f"/proc/{process}/stat").read_text()
        except OSError:
            return False

    deadline = time.monotonic() + 60
    while any(map(is_running, started)):
        assert time.monotonic() < deadline
        time.sleep(0.01)
