"""Code lenses, and the commands behind them."""

from pathlib import Path
from urllib.parse import unquote

import pytest
from editing import Document, kernel, start
from harness import has_device
from lsp_client import ResponseError

CLIENT = {"window": {"workDoneProgress": True, "showDocument": {"support": True}}}
TILE = "memref<64x32xi32, #gpu.address_space<workgroup>>"
RACY = kernel(
    f"""
    %mine = arith.index_cast %tx : index to i32
    memref.store %mine, %t[%tx, %c0] : {TILE}
    // barrier
    %first = memref.load %t[%c0, %c0] : {TILE}
    %last = arith.cmpi eq, %tx, %c50 : index
    scf.if %last {{
      gpu.printf "got %d\\n", %first : i32
    }}
    """,
    head=f"workgroup(%t: {TILE})",
)
SOUND = RACY.replace("// barrier", "gpu.barrier")
ENDLESS = "func.func @ma‸in() {\n  cf.br ^again\n^again:\n  cf.br ^again\n}"


@pytest.fixture
def client():
    with start(CLIENT, initializationOptions={"device": "cpu"}) as client:
        yield client


def lenses(document):
    return {lens["command"]["title"]: lens["command"] for lens in document.ask("codeLens")}


def click(document, title):
    return document.client.request("workspace/executeCommand", lenses(document)[title])


def is_progress(message):
    return message.get("method") == "$/progress"


def line_of(document, words):
    return document.text[: document.text.index(words)].count("\n")


def findings(document, source):
    return [d for d in document.client.wait_for_diagnostics(document.uri) if d["source"] == source]


def test_lenses_fit_the_function_and_run_nothing(client):
    assert list(lenses(Document(SOUND, client))) == [
        "Run",
        "Sanitize",
        "Profile",
        "Tiles",
        "PTX",
        "ISA",
    ]
    assert list(lenses(Document(kernel("", parameters="%n: index"), client))) == [
        "Tiles",
        "PTX",
        "ISA",
    ]
    assert lenses(Document("func.func private @declared()", client)) == {}
    assert len(client.workers()) == 1 and client.inbox == []


def test_run_in_its_own_chunk(client):
    document = Document("not even MLIR\n// -----\n" + SOUND, client)
    assert click(document, "Run") == {"ok": True, "output": "got 0\n"}


def test_a_race_is_shown_on_its_lines_until_the_next_edit(client):
    document = Document(RACY, client)
    assert not click(document, "Sanitize")["ok"]
    race = next(d for d in findings(document, "heddle.sanitize") if d["code"] == "race")
    places = [race["range"], *(note["location"]["range"] for note in race["relatedInformation"])]
    assert {place["start"]["line"] for place in places} >= {
        line_of(document, "memref.store"),
        line_of(document, "memref.load"),
    }
    client.change(document.uri, SOUND)
    assert findings(document, "heddle.sanitize") == []


def test_profile_counts_are_shown_on_their_lines(client):
    document = Document(SOUND, client)
    assert click(document, "Profile")["ok"]
    shown = {
        d["range"]["start"]["line"]: d["message"] for d in findings(document, "heddle.profile")
    }
    # Two subgroups each store down a column, in 32 passes where one would do.
    assert "62 bank conflicts in 64 passes" in shown[line_of(document, "memref.store")]


@pytest.mark.parametrize(
    ("title", "words"), [("Tiles", "gpu.func"), ("PTX", "bar.sync"), ("ISA", "s_endpgm")]
)
def test_listings_are_returned_and_opened(client, title, words):
    quiet = SOUND.replace("gpu.printf", "// ")
    listing = click(Document(quiet, client), title)
    assert words in listing["text"]
    assert (
        client.wait_for(lambda m: m["method"] == "window/showDocument")["params"]["uri"]
        == listing["uri"]
    )
    path = Path(unquote(listing["uri"].removeprefix("file://")))
    assert path.read_text() == listing["text"]
    client.close()
    assert not path.parent.exists()


@pytest.mark.parametrize("by_token", [False, True])
def test_an_endless_run_blocks_nothing_and_can_be_cancelled(client, by_token):
    document = Document(ENDLESS, client)
    request = client.send_request("workspace/executeCommand", lenses(document)["Run"])
    client.answer("window/workDoneProgress/create", result=None)
    token = client.wait_for(is_progress)["params"]["token"]
    assert document.ask("hover")
    if by_token:
        client.notify("window/workDoneProgress/cancel", {"token": token})
        assert client.wait_for_response(request) == {"ok": False, "stopped": True, "output": ""}
    else:
        client.notify("$/cancelRequest", {"id": request})
        with pytest.raises(ResponseError, match="-32800"):
            client.wait_for_response(request)
    assert client.wait_for(is_progress)["params"]["value"] == {"kind": "end"}


def test_progress_needs_the_clients_consent_or_its_own_token(client):
    document = Document(ENDLESS, client)
    run = lenses(document)["Run"]
    refused = client.send_request("workspace/executeCommand", run)
    client.answer("window/workDoneProgress/create", error={"code": -32603, "message": "no"})
    assert document.ask("hover")
    client.notify("$/cancelRequest", {"id": refused})
    client.send_request("workspace/executeCommand", run | {"workDoneToken": 7})
    first = client.wait_for(is_progress)["params"]
    assert (first["token"], first["value"]["kind"]) == (7, "begin")


def test_commands_can_be_turned_off():
    with start(initializationOptions={"lenses": False}) as client:
        document = Document(SOUND, client)
        assert lenses(document) == {}
        with pytest.raises(ResponseError, match="turn commands off"):
            client.request(
                "workspace/executeCommand", {"command": "heddle.run", "arguments": [document.uri]}
            )


def test_a_race_is_shown_on_both_lines_and_outlasts_a_listing(client):
    document = Document(RACY, client)
    click(document, "Sanitize")
    findings(document, "heddle.sanitize")
    click(document, "PTX")
    lines = {each["range"]["start"]["line"] for each in findings(document, "heddle.sanitize")}
    assert lines == {line_of(document, "memref.store"), line_of(document, "memref.load")}


def test_sanitize_needs_no_card():
    with start(CLIENT, initializationOptions={"device": "cuda:99"}) as client:
        assert click(Document(SOUND, client), "Sanitize")["ok"]


def test_output_streams_and_a_second_click_does_not_queue(client):
    document = Document(ENDLESS.replace("{\n", '{\n  vector.print str "begun\\n"\n', 1), client)
    run = lenses(document)["Run"]
    request = client.send_request("workspace/executeCommand", run)
    printed = client.wait_for(lambda message: message.get("method") == "heddle/output")
    assert printed["params"] == {"uri": document.uri, "text": "begun\n"}
    with pytest.raises(ResponseError, match="running already"):
        client.request("workspace/executeCommand", run)
    client.notify("$/cancelRequest", {"id": request})


def test_run_shows_what_is_returned(client):
    text = "func.func @main() -> i32 {\n  %c = arith.constant 7 : i32\n  return %c : i32\n}"
    assert click(Document(text, client), "Run")["output"] == "returned 7 : i32\n"


@pytest.mark.parametrize("device", ["cpu", "cuda", "vulkan", "ssh"])
def test_run_stop_and_sanitize_on_each_kind_of_device(device, request):
    if device == "ssh":
        device = request.getfixturevalue("lab")
    elif not has_device(device):
        pytest.skip(f"no {device} device")
    refreshes = {"workspace": {"codeLens": {"refreshSupport": True}}}
    with start(refreshes, initializationOptions={"device": device}) as client:
        document = Document(
            SOUND.replace("  return", "  cf.br ^again\n^again:\n  cf.br ^again"), client
        )
        running = client.send_request("workspace/executeCommand", lenses(document)["Run"])
        client.wait_for(lambda message: message.get("method") == "workspace/codeLens/refresh")
        client.wait_for(lambda message: message.get("method") == "heddle/output")
        assert list(lenses(document))[:2] == ["Stop", "Sanitize"]
        assert click(document, "Stop")["ok"]
        assert client.wait_for_response(running) == {
            "ok": False,
            "stopped": True,
            "output": "got 0\n",
        }
        assert list(lenses(document))[:2] == ["Run", "Sanitize"]
        assert click(Document(SOUND, client), "Run") == {"ok": True, "output": "got 0\n"}
        assert "no barrier orders" in click(Document(RACY, client), "Sanitize")["error"]


def test_the_target_in_force_is_the_files_own_or_a_valid_setting():
    def target(document):
        place = {"textDocument": {"uri": document.uri}, "position": {"line": 1, "character": 0}}
        return document.client.request("heddle/target", place)

    with start(initializationOptions={"target": "gfx9422"}) as client:
        plain, own = Document(SOUND, client), Document("// TARGET: sm_80\n" + SOUND, client)
        assert target(plain)["target"] == "" and "gfx942" in target(plain)["problem"]
        client.notify("workspace/didChangeConfiguration", {"settings": {"target": "MI300X"}})
        assert target(plain) == {"target": "gfx942", "problem": ""}
        assert target(own)["target"] == "sm_80"


LAUNCHER = """
gpu.module @m {
  gpu.func @k() kernel { gpu.return }
}
ALIAS
func.func @main() {
  %c1 = arith.constant 1 : !size
  gpu.launch_func @m::@k blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
  return
}"""


@pytest.mark.parametrize("head", [None, "", "@name", "attributes {}", "@name attributes {a.b = 1}"])
def test_a_missing_container_module_has_a_fix_and_keeps_the_lenses(client, head):
    alias = "!size = index"
    text = LAUNCHER.replace("ALIAS", alias)
    if head is not None:
        text = f"{alias}\nmodule {head} {{{LAUNCHER.replace('ALIAS', '')}\n}}"
    document = Document(text, client)
    assert "Run" in lenses(document)
    assert click(Document(document.fixed(), client), "Run")["ok"]
