"""A small LSP client for a server on stdio. Standard library only (POSIX).

with LspClient(["mlir-lsp-server"]) as client:
    client.initialize()
    client.open(uri, text)
    print(client.wait_for_diagnostics(uri))
    print(client.at("hover", uri, line=3, character=8))
"""

import itertools
import json
import queue
import subprocess
import tempfile
import threading
import time
from pathlib import Path


class ServerExited(Exception):
    """The server closed its output."""

    def __init__(self, returncode):
        super().__init__(f"server exited with status {returncode}")
        self.returncode = returncode


class ResponseError(Exception):
    """The server answered a request with a JSON-RPC error."""

    def __init__(self, error):
        super().__init__(f"{error.get('code')}: {error.get('message')}")
        self.code = error.get("code")


def utf16_length(text):
    """Length of `text` in UTF-16 code units, the default unit of LSP columns."""
    return len(text.encode("utf-16-le")) // 2


def frame(body):
    """Prefix the bytes `body` with an LSP header."""
    return b"Content-Length: %d\r\n\r\n%s" % (len(body), body)


class LspClient:
    """Owns one server process. Messages nobody has waited for stay in `inbox`."""

    def __init__(self, argv, timeout=30.0):
        self.timeout = timeout
        self.inbox = []
        self.capabilities = {}
        self._ids = itertools.count(1)
        self._versions = {}
        self._texts = {}
        self._incoming = queue.Queue()
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115 (closed by close)
        self.process = subprocess.Popen(
            argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._stderr
        )
        threading.Thread(target=self._read_messages, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    # Transport.

    def _read_messages(self):
        stream, length = self.process.stdout, None
        try:
            for line in stream:
                if line.lower().startswith(b"content-length:"):
                    length = int(line.split(b":")[1])
                elif not line.strip() and length is not None:
                    self._incoming.put(json.loads(stream.read(length).decode(errors="replace")))
                    length = None
        finally:
            self._incoming.put(None)

    def send_raw(self, data):
        try:
            self.process.stdin.write(data)
            self.process.stdin.flush()
        except BrokenPipeError:
            raise ServerExited(self.process.wait(self.timeout)) from None

    def _send(self, **message):
        self.send_raw(frame(json.dumps({"jsonrpc": "2.0", **message}, ensure_ascii=False).encode()))

    def wait_for(self, predicate, timeout=None):
        """Remove and return the first message that satisfies `predicate`."""
        for index, message in enumerate(self.inbox):
            if predicate(message):
                return self.inbox.pop(index)
        deadline = time.monotonic() + (self.timeout if timeout is None else timeout)
        while True:
            try:
                message = self._incoming.get(timeout=max(0, deadline - time.monotonic()))
            except queue.Empty:
                raise TimeoutError("no matching message from the server") from None
            if message is None:
                self._incoming.put(None)
                raise ServerExited(self.process.wait(self.timeout))
            if predicate(message):
                return message
            self.inbox.append(message)

    # JSON-RPC.

    def notify(self, method, params=None):
        self._send(method=method, **({} if params is None else {"params": params}))

    def send_request(self, method, params=None):
        """Send a request without waiting. Returns its id."""
        request_id = next(self._ids)
        self._send(id=request_id, method=method, **({} if params is None else {"params": params}))
        return request_id

    def wait_for_response(self, request_id, timeout=None):
        message = self.wait_for(lambda m: "method" not in m and m.get("id") == request_id, timeout)
        if "error" in message:
            raise ResponseError(message["error"])
        return message.get("result")

    def request(self, method, params=None, timeout=None):
        return self.wait_for_response(self.send_request(method, params), timeout)

    def answer(self, method, timeout=None, **outcome):
        """Wait for a request of the server's, and give it a `result` or an `error`."""
        self._send(id=self.wait_for(lambda m: m.get("method") == method, timeout)["id"], **outcome)

    # LSP.

    def initialize(self, capabilities=None, **more):
        params = {"processId": None, "rootUri": None, "capabilities": capabilities or {}}
        result = self.request("initialize", params | more)
        self.capabilities = result["capabilities"]
        self.notify("initialized", {})
        return result

    def open(self, uri, text, language="mlir"):
        self._versions[uri] = 1
        self._texts[uri] = text
        self.notify(
            "textDocument/didOpen",
            {"textDocument": {"uri": uri, "languageId": language, "version": 1, "text": text}},
        )

    def change(self, uri, text, start=None, end=None):
        """Replace the document, or the range between two (line, character) pairs.

        A ranged edit goes out as full text unless the server syncs incrementally.
        """
        edit = {"text": text}
        if start is not None:
            end, old = end or start, self._texts[uri]
            whole = old[: _offset(old, *start)] + text + old[_offset(old, *end) :]
            if self._is_incremental():
                edit["range"] = {"start": _position(*start), "end": _position(*end)}
            else:
                edit["text"] = whole
            text = whole
        self._texts[uri] = text
        self._versions[uri] += 1
        self.notify(
            "textDocument/didChange",
            {
                "textDocument": {"uri": uri, "version": self._versions[uri]},
                "contentChanges": [edit],
            },
        )

    def _is_incremental(self):
        sync = self.capabilities.get("textDocumentSync")
        return (sync.get("change") if isinstance(sync, dict) else sync) == 2

    def wait_for_diagnostics(self, uri, timeout=None):
        """Diagnostics for the latest version sent (or unversioned ones)."""
        version = self._versions[uri]

        def matches(message):
            return (
                message.get("method") == "textDocument/publishDiagnostics"
                and message["params"]["uri"] == uri
                and message["params"].get("version", version) == version
            )

        return self.wait_for(matches, timeout)["params"]["diagnostics"]

    def at(self, feature, uri, line, character, **extra):
        """A positional request, e.g. feature="hover" or "completion"."""
        return self.request(
            "textDocument/" + feature,
            {"textDocument": {"uri": uri}, "position": _position(line, character), **extra},
        )

    # Process.

    def workers(self):
        """The ids of the server's child processes. Linux only."""
        threads = Path(f"/proc/{self.process.pid}/task").iterdir()
        return [int(pid) for thread in threads for pid in (thread / "children").read_text().split()]

    def memory_mib(self, field="VmRSS"):
        """VmRSS or VmHWM (peak) of the server and its workers together."""
        statuses = [Path(f"/proc/{pid}/status") for pid in [self.process.pid, *self.workers()]]
        lines = [line.split() for status in statuses for line in status.read_text().splitlines()]
        return sum(int(words[1]) / 1024 for words in lines if words[0] == field + ":")

    def stderr(self):
        self._stderr.seek(0)
        return self._stderr.read().decode(errors="replace")

    def close(self):
        """Shut the server down, killing it if it does not answer. Returns its status."""
        try:
            self.request("shutdown", timeout=1)
            self.notify("exit")
            self.process.wait(2)
        except (ServerExited, ResponseError, TimeoutError, subprocess.TimeoutExpired):
            self.process.kill()
        self._stderr.close()
        return self.process.wait()


def _position(line, character):
    return {"line": line, "character": character}


def _offset(text, line, character):
    """Index into `text` of an LSP position."""
    rest = text.split("\n", line)[line]
    units = rest[:character].encode("utf-16-le")[: 2 * character]
    return len(text) - len(rest) + len(units.decode("utf-16-le"))
