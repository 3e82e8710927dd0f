import json
import os
import signal
import socket
import subprocess

import pytest
from editing import SERVER, Document, generated_kernels, hover, span, start
from lsp_client import LspClient, ResponseError, frame

WRONG = 'func.func @f(%x: f32) {\n  vector.print str "😀é" %0 = «arith.addi» %x, %x : f32\n  return\n}\n'


def is_error(message):
    return "error" in message


def test_lifecycle():
    client = LspClient(SERVER)
    with pytest.raises(ResponseError, match="-32002"):
        client.request("shutdown")
    assert client.initialize()["serverInfo"]["name"] == "heddle-lsp"
    with pytest.raises(ResponseError, match="-32600"):
        client.initialize()
    with pytest.raises(ResponseError, match="-32601"):
        client.request("textDocument/unheardOf", {})
    for params in [{}, [], {"textDocument": {"uri": "untitled:closed"}}]:
        with pytest.raises(ResponseError, match="-32602"):
            client.request("textDocument/hover", params)
    assert client.request("shutdown") is None
    with pytest.raises(ResponseError, match="-32600"):
        client.request("workspace/symbol", {"query": ""})
    client.notify("exit")
    assert client.process.wait(60) == 0


def test_exit_status_without_shutdown_and_on_wrong_usage():
    assert subprocess.run(SERVER, input=b"").returncode == 1
    assert subprocess.run([*SERVER, "--listen", "many"], capture_output=True).returncode == 2


@pytest.mark.parametrize(
    ("junk", "code"),
    [
        (frame(b"{}"), -32600),
        (frame(b"[1]"), -32600),
        (frame(b'{"id": {}, "method": "shutdown"}'), -32600),
        (frame(b"{oops"), -32700),
        (frame(b'"\xff"'), -32700),
        (frame(b"[" * 100_000 + b"]" * 100_000), -32700),
        (b"Content-Length: many\r\n\r\n{}", -32700),
        (b"Content-Length: -5\r\n\r\n{}", -32700),
        (b"Content-Length: 99999999999999\r\n\r\n{}", -32700),
        (b'Content-Length: 5000\r\n\r\n{"method": "x"}', -32700),
        (b'Content-Length: 5\r\n\r\n{"method": "x"}', -32700),
        (b"Content-Type: text\r\n\r\n{}", -32700),
        (b"Content-Length: 28\r\n", -32700),
        (b"stray text", -32700),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_malformed_frame_is_one_error_and_the_server_goes_on(junk, code):
    with start() as client:
        client.send_raw(junk)
        assert client.request("workspace/symbol", {"query": ""}) == []
        assert [message["error"]["code"] for message in client.inbox] == [code]


def test_a_body_that_is_too_short_spares_a_header_that_arrives_in_parts():
    request = frame(b'{"id": "x", "method": "workspace/symbol", "params": {"query": ""}}')
    with start() as client:
        client.send_raw(b"Content-Length: 12\r\n\r\n{}" + request[:10])
        client.wait_for(is_error)
        client.send_raw(request[10:])
        assert client.wait_for_response("x") == []


def test_a_frame_may_arrive_byte_by_byte_with_other_headers():
    body = b'{"jsonrpc": "2.0", "id": "x", "method": "workspace/symbol", "params": {"query": "\\ud800"}}'
    with start() as client:
        for byte in b"Content-Type: application/vscode-jsonrpc\r\n" + frame(body).replace(
            b"Content-L", b"content-l"
        ):
            client.send_raw(bytes([byte]))
        assert client.wait_for_response("x") == []


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_columns_in_utf16(mark, line_end):
    document = Document(mark + WRONG.replace("\n", line_end))
    assert [span(d["range"]) for d in document.diagnostics] == [(1, 30, 1, 40)]
    uses = document.client.at("references", document.uri, 1, 42)
    assert [span(use["range"])[:2] for use in uses] == [(0, 13 + len(mark)), (1, 41), (1, 45)]


def test_columns_in_utf8():
    with start({"general": {"positionEncodings": ["utf-32", "utf-8", "utf-16"]}}) as client:
        assert client.capabilities["positionEncoding"] == "utf-8"
        document = Document(WRONG, client)
        assert [span(d["range"]) for d in document.diagnostics] == [(1, 33, 1, 43)]
        client.change(document.uri, "f", (1, 42), (1, 43))
        assert client.wait_for_diagnostics(document.uri) == []


@pytest.mark.parametrize(
    "uri", ["untitled:Untitled-1", "file:///a%20b/caf%C3%A9.mlir", "vscode-vfs://host/x.mlir"]
)
def test_any_uri(uri):
    document = Document("func.func private @‸f()", uri=uri)
    assert [place["uri"] for place in document.ask("definition")] == [uri]


def test_a_burst_of_edits_is_merged_and_nothing_stale_follows():
    text, uri = generated_kernels(100), "untitled:burst"
    with start() as client:
        client.open(uri, text)
        client.wait_for_diagnostics(uri)
        burst = b""
        for version in range(2, 102):
            edit = {
                "range": {end: {"line": 3, "character": 0} for end in ["start", "end"]},
                "text": "x",
            }
            params = {"textDocument": {"uri": uri, "version": version}, "contentChanges": [edit]}
            burst += frame(
                json.dumps({"method": "textDocument/didChange", "params": params}).encode()
            )
        # While the worker stands still, no result can be ready before the last edit is in.
        [worker] = client.workers()
        os.kill(worker, signal.SIGSTOP)
        client.send_raw(burst + frame(b"{}"))
        client.wait_for(is_error)
        os.kill(worker, signal.SIGCONT)
        published = client.wait_for(lambda message: "method" in message)["params"]
        assert published["version"] == 101 and "x" * 100 in published["diagnostics"][0]["message"]
        client.notify("textDocument/didClose", {"textDocument": {"uri": uri}})
        assert (
            client.wait_for(lambda m: "version" not in m["params"])["params"]["diagnostics"] == []
        )


def test_a_waiting_request_can_be_cancelled():
    with start() as client:
        document = Document("func.func private @f()", client)
        params = {"textDocument": {"uri": document.uri}}
        [worker] = client.workers()
        os.kill(worker, signal.SIGSTOP)
        first, second = (
            client.send_request("textDocument/documentSymbol", params) for _ in range(2)
        )
        client.notify("$/cancelRequest", {"id": second})
        with pytest.raises(ResponseError, match="-32800"):
            client.wait_for_response(second)
        os.kill(worker, signal.SIGCONT)
        assert client.wait_for_response(first)[0]["name"] == "f"


@pytest.mark.parametrize("far", [2**64 - 1, 1e99])
def test_a_position_far_past_the_end_is_the_end(far):
    document = Document("func.func private @f()")
    end = {"line": far, "character": far}
    change = {"range": {"start": end, "end": end}, "text": "\nfunc.func private @g()"}
    params = {"textDocument": {"uri": document.uri, "version": 2}, "contentChanges": [change]}
    document.client.notify("textDocument/didChange", params)
    assert [symbol["name"] for symbol in document.ask("documentSymbol")] == ["f", "g"]


def test_a_crash_in_analysis_is_one_diagnostic():
    # MLIR's parser recurses for each minus sign.
    fatal = "func.func private @a() attributes {m = affine_map<(i) -> (" + "-" * 300_000 + "i)>}\n"
    with start() as client:
        bystander = Document("func.func private @‸f()", client)
        document = Document(f"func.func private @before(f‸32)\n{fatal}", client)
        assert [(d["code"], d["range"]["start"]["line"]) for d in document.diagnostics] == [
            ("crash", 1)
        ]
        assert "f32" in document.ask("hover")["contents"]["value"]
        assert bystander.ask("hover")
        client.change(document.uri, "func.func private @f()")
        assert client.wait_for_diagnostics(document.uri) == []


def test_a_killed_worker_is_replaced():
    with start() as client:
        document = Document("func.func private @‸f()", client)
        [worker] = client.workers()
        os.kill(worker, signal.SIGKILL)
        client.change(document.uri, "i1", (0, 21))
        assert client.wait_for_diagnostics(document.uri) == []
        assert "@f(i1)" in document.ask("hover")["contents"]["value"]


def test_the_target_comes_from_the_file_else_the_settings():
    kernel = "gpu.module @m TARGET {\n  gpu.func @k() workgroup(%t: memref<20000xf32, 3>) kernel { gpu.return }\n}"
    with start(initializationOptions={"target": "gfx942"}) as client:
        assert (
            Document(kernel.replace("TARGET", '[#nvvm.target<chip = "sm_80">]'), client).diagnostics
            == []
        )
        document = Document(kernel.replace("TARGET", ""), client)
        assert [d["code"] for d in document.diagnostics] == ["shared-memory-limit"]
        client.notify(
            "workspace/didChangeConfiguration", {"settings": {"heddle": {"target": "sm_99"}}}
        )
        assert (
            "sm_99"
            in client.wait_for(lambda m: m["method"] == "window/showMessage")["params"]["message"]
        )
        assert client.wait_for_diagnostics(document.uri) == []
        assert "sm_90a" in hover(kernel.replace("TARGET", "").replace("@k", "@‸k"), client=client)


def test_workspace_symbols_cover_open_and_saved_files(tmp_path):
    (tmp_path / "a b").mkdir()
    saved, opened = tmp_path / "a b/saved.MLIR", tmp_path / "open.mlir"
    saved.write_text("func.func private @saved_matmul()\nfunc.func private @other()")
    opened.write_text("func.func private @stale_matmul()")
    with start(rootUri=tmp_path.as_uri()) as client:
        Document("func.func private @MatMul()", client, opened.as_uri())

        def search():
            return {
                s["name"]: s["location"]["uri"]
                for s in client.request("workspace/symbol", {"query": "mtmul"})
            }

        assert search() == {"MatMul": opened.as_uri(), "saved_matmul": saved.as_uri()}
        saved.unlink()
        assert list(search()) == ["MatMul"]


MESSAGES = [
    {"id": 1, "method": "initialize", "params": {}},
    {"id": 2, "method": "shutdown"},
    {"method": "exit"},
]
SESSION = b"".join(frame(json.dumps(message).encode()) for message in MESSAGES)


@pytest.fixture
def listening():
    with subprocess.Popen([*SERVER, "--listen", "0"], stderr=subprocess.PIPE, text=True) as server:
        try:
            address, _, number = server.stderr.readline().rpartition(":")
            assert address.endswith("127.0.0.1")
            server.port = int(number)
            yield server
        finally:
            server.kill()


def connect(server, host="127.0.0.1"):
    return socket.create_connection((host, server.port), timeout=120)


def exchange(connection, data):
    with connection:
        connection.sendall(data)
        return connection.makefile("rb").read()


@pytest.mark.parametrize("host", ["127.0.0.1", "::ffff:127.0.0.1"])
def test_listening_on_loopback(host, listening):
    if ":" in host and not os.path.exists("/proc/net/tcp6"):
        pytest.skip("no IPv6")
    assert exchange(connect(listening, host), b"POST / HTTP/1.1\r\n" + SESSION) == b""
    assert b"hoverProvider" in exchange(connect(listening, host), SESSION)
    assert listening.wait(60) == 0


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
def test_another_user_is_refused(listening):
    def connect_as_nobody():
        os.seteuid(65534)
        try:
            stranger = socket.socket()
        finally:
            os.seteuid(0)
        stranger.settimeout(120)
        stranger.connect(("127.0.0.1", listening.port))
        return stranger

    with connect_as_nobody() as stranger:
        assert stranger.recv(1) == b""
    # One that has hung up before its turn is listed as root's.
    with connect(listening), connect_as_nobody() as stranger:
        stranger.sendall(SESSION)
    assert b"hoverProvider" in exchange(connect(listening), SESSION)
    assert listening.stderr.read().count("refused a connection") >= 2


def test_a_script_is_not_formatted_as_mlir():
    document = Document(":compare a  [1,2]", uri="file:///fixtures/script.hd")
    assert document.ask("formatting", options={}) is None
