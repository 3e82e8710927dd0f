"""A client gets only what it has announced that it understands."""

from editing import Document, edited, start

MISSPELT = "func.func @f(%x: f32) {\n  %0 = arith.adf %x, %x : f32\n  return\n}\n"
TWICE = "func.func private @f()\nfunc.func private @f()\n"


def test_a_client_without_code_actions_gets_fixes_as_commands():
    with start({"workspace": {"applyEdit": True}}) as client:
        document = Document(MISSPELT, client)
        [fix] = document.ask("codeAction", range=document.whole(), context={"diagnostics": []})
        assert set(fix) == {"title", "command", "arguments"}
        assert client.request("workspace/executeCommand", fix) is None
        asked = client.wait_for(lambda message: message.get("method") == "workspace/applyEdit")
        edits = asked["params"]["edit"]["changes"][document.uri]
        assert edited(MISSPELT, edits) == MISSPELT.replace("adf", "addf")


def test_notes_go_into_the_message_of_a_client_without_related_information():
    def diagnostic(**abilities):
        with start({"textDocument": {"publishDiagnostics": abilities}}) as client:
            return Document(TWICE, client).diagnostics[0]

    plain, rich = diagnostic(), diagnostic(relatedInformation=True)
    [note] = rich["relatedInformation"]
    assert "relatedInformation" not in plain
    assert plain["message"] == f"{rich['message']}\nline 1: {note['message']}"


def test_later_completion_kinds_are_for_clients_that_list_theirs():
    def kinds(**abilities):
        with start({"textDocument": {"completion": abilities}}) as client:
            found = Document("#a = #gpu.address_space<‸>", client).ask("completion")
            return {item["kind"] for item in found["items"]}

    value, enum_member = 12, 20
    assert kinds() == {value}
    assert kinds(completionItemKind={"valueSet": [*range(1, 26)]}) == {enum_member}
