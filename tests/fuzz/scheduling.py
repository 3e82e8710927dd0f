"""Random sessions against a language server, sent without waiting for answers.

Every request must get exactly one answer, and the last diagnostics must be those of the last text.
Under ThreadSanitizer, a race or a wrong order of locks also makes the server's status nonzero.
"""

import contextlib
import os
import random
import signal
import time

from editing import kernel
from lsp_client import LspClient

CLIENT = {"window": {"workDoneProgress": True, "showDocument": {"support": True}}}
TEXTS = [
    kernel('gpu.printf "%d\\n", %c1 : index', threads="2, 1, 1").replace("@launch", "@main"),
    "func.func @main() {\n  cf.br ^again\n^again:\n  cf.br ^again\n}\n",
    "func.func @main() {\n  return\n}\n",
]
QUESTIONS = ["hover", "completion", "references", "documentSymbol", "codeLens", "formatting"]
COMMANDS = ["run", "sanitize", "profile", "showTiles"]


class Session:
    def __init__(self, client, seed):
        self.client, self.random = client, random.Random(seed)
        self.uris, self.requests, self.commands = ["untitled:a", "untitled:b"], [], []

    def edit(self, uri):
        self.client.change(uri, self.random.choice([" ", " ", "// ", "{"]), (0, 0))

    def reopen(self, uri):
        self.client.notify("textDocument/didClose", {"textDocument": {"uri": uri}})
        self.client.open(uri, self.random.choice(TEXTS))

    def ask(self, uri):
        params = {"textDocument": {"uri": uri}, "position": {"line": 1, "character": 4}}
        method = f"textDocument/{self.random.choice(QUESTIONS)}"
        self.requests.append(self.client.send_request(method, params))

    def command(self, uri):
        params = {"command": f"heddle.{self.random.choice(COMMANDS)}", "arguments": [uri]}
        self.commands.append(self.client.send_request("workspace/executeCommand", params))
        self.requests.append(self.commands[-1])

    def cancel(self, _):
        request = self.random.choice(self.commands[-3:] + self.requests[-3:] + [0])
        if self.random.random() < 0.7:
            self.client.notify("$/cancelRequest", {"id": request})
        else:
            self.client.notify("window/workDoneProgress/cancel", {"token": f"heddle-run-{request}"})

    def configure(self, _):
        settings = {"target": self.random.choice(["", "sm_80", "gfx942"])}
        self.client.notify("workspace/didChangeConfiguration", {"settings": settings})

    def kill_a_worker(self, _):
        with contextlib.suppress(OSError, IndexError):
            os.kill(self.random.choice(self.client.workers()), signal.SIGKILL)

    def pause(self, _):
        with contextlib.suppress(TimeoutError):
            seconds = self.random.random() / 20
            self.client.answer("window/workDoneProgress/create", seconds, result=None)

    def play(self, steps):
        client = self.client
        client.initialize(CLIENT, initializationOptions={"device": "cpu"})
        for uri in self.uris:
            client.open(uri, TEXTS[0])
        weights = {self.edit: 6, self.reopen: 2, self.ask: 8, self.command: 2, self.cancel: 5}
        weights |= {self.configure: 1, self.kill_a_worker: 0.3, self.pause: 4}
        for action in self.random.choices(list(weights), weights.values(), k=steps):
            action(self.random.choice(self.uris))
        client.request("workspace/symbol", {"query": ""})
        client.open("untitled:last", "func.func @main() {\n  return\n}")
        client.change("untitled:last", "%missing : i1", (1, 8))
        assert client.wait_for_diagnostics("untitled:last")
        client.request("shutdown")
        client.notify("exit")
        assert client.process.wait(client.timeout) == 0
        assert sorted(m["id"] for m in client.inbox if "method" not in m) == self.requests


def play(server, seed, steps):
    with LspClient([server], timeout=120) as client:
        try:
            Session(client, seed).play(steps)
        except Exception as error:
            error.add_note(f"in session {seed}; the server said:\n{client.stderr()}")
            raise


def run(server, seconds):
    steps, sessions, deadline = 300, 0, time.monotonic() + seconds
    while time.monotonic() < deadline:
        play(server, random.randrange(1 << 32), steps)
        sessions += 1
    print(f"scheduling: {sessions} sessions of {steps} steps in {seconds} s")
