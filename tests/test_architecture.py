"""The invariants of docs/architecture.md that are about the source itself."""

import re

import pytest
from harness import EXAMPLES, ROOT, heddle

LAYERS = [
    "support",
    "layout",
    "hardware",
    "workarounds",
    "dialects",
    "source",
    "values",
    "lowering",
    "analysis",
    "backends",
    "devices",
    "session",
]
FREE_OF_MLIR = LAYERS[:3]


def sources(folder):
    found = [path for path in (ROOT / folder).rglob("*") if path.suffix in (".h", ".cpp")]
    assert found
    return found


def includes(folder):
    """Each file with the first component of each path that it includes."""
    for path in sources(folder):
        for first in re.findall(r'^#include ["<](?:\.\./)*([\w-]+)/', path.read_text(), re.M):
            yield path, first


def test_every_engine_folder_is_a_layer():
    assert {path.name for path in (ROOT / "engine").iterdir() if path.is_dir()} == set(LAYERS)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_includes_only_earlier_ones(layer):
    banned = {*LAYERS[LAYERS.index(layer) + 1 :], "heddle", "capi", "lsp", "repl"}
    if layer in FREE_OF_MLIR:
        banned |= {"mlir", "llvm"}
    # Upstream calls the hooks, so they stand on top of the engine.
    found = [pair for pair in includes(f"engine/{layer}") if pair[0].parent.name != "hooks"]
    assert [pair for pair in found if pair[1] in banned] == []


def test_each_workaround_says_when_it_can_go():
    folder = ROOT / "engine/workarounds"
    hooks = ["GpuSyntax.cpp", "Mend.h", "RocdlPipeline.cpp", "XevmPipeline.cpp"]
    for path in [*folder.glob("*.h"), *(folder / "hooks" / name for name in hooks)]:
        assert "can go" in path.read_text().lower(), path
    reaches = re.compile(r"__wrap_|struct \w+ : (mlir::)?(Pass|Dialect) \{\s+using")
    assert all(
        folder in path.parents for path in sources("engine") if reaches.search(path.read_text())
    )


@pytest.mark.parametrize(
    "side, banned", [("protocol", "caller|worker"), ("caller", "worker"), ("worker", "caller")]
)
def test_the_sides_of_a_session_share_only_the_protocol(side, banned):
    crossing = re.compile(f'#include "session/({banned})/')
    found = [
        each.name for each in sources(f"engine/session/{side}") if crossing.search(each.read_text())
    ]
    # A relay is the caller of the worker behind it.
    assert found == ["Relay.cpp"] * (side == "worker")


@pytest.mark.parametrize("client", ["repl", "lsp", "dap"])
def test_clients_see_only_the_c_abi(client):
    own = {path.name for path in (ROOT / {"dap": "repl"}.get(client, client)).iterdir()}
    banned = {*LAYERS, "engine", "capi", "mlir", "llvm"} - own
    assert [pair for pair in includes(client) if pair[1] in banned] == []


def test_what_both_sides_share_knows_neither():
    assert {first for _, first in includes("common")} == {"project", "strings"}


@pytest.mark.parametrize("folder", ["common", "engine", "capi/src", "lsp", "repl", "dap"])
def test_constants_have_one_style(folder):
    declared = re.compile(r"\bconstexpr [^=(){};]*?\b(\w+)(?:\[[^]]*\])* (?:=|\{)")
    names = {name for path in sources(folder) for name in declared.findall(path.read_text())}
    # MLIR asks each attribute and type for its `name`.
    assert {name for name in names if not re.match("k[A-Z]", name)} <= {"name"}


def test_lowerings_write_no_assembly():
    writes = re.compile(r"Inline(Asm|Ptx)Op::create")
    found = [path.name for path in sources("engine/lowering") if writes.search(path.read_text())]
    # This one passes on what the user wrote in a Triton kernel.
    assert found == ["ExpandPerThread.cpp"]


def test_generated_code_keeps_the_users_lines():
    matmul = EXAMPLES / "matmul.mlir"
    line = next(n for n, text in enumerate(matmul.open(), 1) if "tile.mma" in text)
    passes = ["--gpu-sink-into-launches", "--gpu-kernel-outlining"] + [
        f"--tile-{name}=target=sm_80"
        for name in ("prepare", "infer-layouts", "pack-buffers", "insert-barriers", "dispatch")
    ]
    lowered = heddle("opt", matmul, *passes, "--mlir-print-debuginfo", "--mlir-print-local-scope")
    loads = [text for text in lowered.stdout.splitlines() if "ldmatrix" in text]
    assert loads
    assert all(f'matmul.mlir":{line}:' in text for text in loads)
