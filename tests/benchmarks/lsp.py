"""heddle-lsp beside mlir-lsp-server, on one module of 20-line kernels. Medians, in milliseconds.

python3 tests/benchmarks/lsp.py [--edits 10000]
"""

import argparse
import statistics
import subprocess
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))
from editing import RICH_CLIENT, SERVER, generated_kernels  # noqa: E402
from lsp_client import LspClient  # noqa: E402

TOOLS = subprocess.check_output(["llvm-config-22", "--bindir"], text=True).strip()
SERVERS = {"heddle-lsp": SERVER, "mlir-lsp-server": [f"{TOOLS}/mlir-lsp-server"]}
URI = "file:///benchmark.mlir"
WHOLE_TEXT = 1  # The only kind of edit that mlir-lsp-server takes.


def milliseconds(action):
    start = time.perf_counter()
    action()
    return 1000 * (time.perf_counter() - start)


class Session:
    def __init__(self, client, lines):
        self.client, self.version = client, 1
        self.text = generated_kernels(lines // 20)
        self.line = 2 + 20 * (lines // 40)  # The head of the middle kernel.
        self.before, self.constant, self.after = self.text.partition(f"{lines // 40}.0 : f32")
        client.initialize(RICH_CLIENT)

    def wait(self):
        message = self.client.wait_for(lambda m: m.get("params", {}).get("version") == self.version)
        self.client.inbox.clear()
        return message["params"]["diagnostics"]

    def open(self):
        self.client.open(URI, self.text)
        assert self.wait() == []

    def set_constant(self, text):
        """Edits the middle kernel. LspClient.change would also time its own copy of the text."""
        self.version += 1
        start = {"line": self.line + 3, "character": 30}
        end = start | {"character": 30 + len(self.constant)}
        edit = {"range": {"start": start, "end": end}, "text": text}
        if self.client.capabilities["textDocumentSync"]["change"] == WHOLE_TEXT:
            edit = {"text": self.before + text + self.after}
        document = {"uri": URI, "version": self.version}
        self.client.notify(
            "textDocument/didChange", {"textDocument": document, "contentChanges": [edit]}
        )
        self.constant = text

    def edit(self, keystrokes=1):
        for _ in range(keystrokes):
            self.set_constant(f"{self.version}.5 : f32")
        assert self.wait() == []

    def break_and_mend(self):
        self.set_constant("1.5 : f3")
        assert len(self.wait()) == 1
        self.edit()

    def hover(self):
        assert self.client.at("hover", URI, self.line + 12, 25)

    def complete(self):
        assert self.client.at("completion", URI, self.line + 12, 25)["items"]


def measure(command, lines):
    opening = []
    for _ in range(5):
        with LspClient(command, timeout=300) as client:
            opening.append(milliseconds(Session(client, lines).open))
    with LspClient(command, timeout=300) as client:
        session = Session(client, lines)
        session.open()

        def median(action, repeats=9):
            return statistics.median(milliseconds(action) for _ in range(repeats))

        return [
            statistics.median(opening),
            median(session.edit),
            median(session.break_and_mend, 5) / 2,
            median(session.hover),
            median(session.complete),
            median(lambda: session.edit(10), 3),
            client.memory_mib("VmHWM"),
        ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, nargs="+", default=[200, 5000, 50000])
    parser.add_argument("--edits", type=int, default=10000, help="for the memory run")
    options = parser.parse_args()
    print(
        "| Lines | Server | Open | Edit | Break or mend | Hover | Completion | Ten keystrokes | Peak MiB |"
    )
    print("|---" * 9 + "|")
    for lines in options.lines:
        for name, command in SERVERS.items():
            figures = " | ".join(f"{figure:.1f}" for figure in measure(command, lines))
            print(f"| {lines:,} | {name} | {figures} |", flush=True)

    with LspClient(SERVER) as client:
        session = Session(client, 5000)
        session.open()
        memory = []
        for _ in range(5):
            for _ in range(options.edits // 5):
                session.edit()
            memory.append(f"{client.memory_mib():.1f}")
        print(
            f"\nMiB with workers, at 5,000 lines, after each fifth of {options.edits:,} edits:",
            *memory,
        )


if __name__ == "__main__":
    main()
