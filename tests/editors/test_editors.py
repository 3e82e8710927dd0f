import json
import os
import re
import secrets
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from harness import EXAMPLES, PREFIX, ROOT
from programs import path_with, require_program, run

pytestmark = pytest.mark.editors
HERE = Path(__file__).parent


def with_tree_sitter():
    return {"PATH": path_with(require_program("tree-sitter", "tree-sitter-cli"))}


def test_neovim(home):
    nvim = require_program("nvim", "nvim")
    if int(re.search(r"v0\.(\d+)|$", run(nvim, "--version"))[1] or 99) < 11:
        pytest.skip("Neovim is older than 0.11")
    (home / "init.lua").write_text(f'vim.opt.runtimepath:append("{ROOT}/editors/neovim")')
    command = nvim, "--headless", "-n", "-u", "init.lua", "-l", HERE / "neovim.lua"
    assert "all done" in run(*command, env=with_tree_sitter())


def test_emacs(home):
    emacs = require_program("emacs"), "--batch", "-f", "package-initialize"
    source = shutil.copy(ROOT / "editors/emacs/heddle.el", home)
    run(*emacs, "--eval", "(setq byte-compile-error-on-warn t)", "-f", "batch-byte-compile", source)
    install = f'(let ((package-archives nil)) (package-install-file "{source}"))'
    run(*emacs, "--eval", install)
    run(*emacs, "-l", HERE / "emacs.el", "-f", "ert-run-tests-batch-and-exit")


def test_helix(home):
    hx = require_program("hx", "helix")
    for _ in range(2):
        run(ROOT / "editors/helix/install", env=with_tree_sitter())
    health = re.sub(r"\x1b\[[\d;]*m", "", run(hx, "--health", "mlir"))
    assert f"{PREFIX}/bin/heddle-lsp" in health
    assert "✘" not in health and "Tree-sitter parser: ✓" in health
    assert re.search(r"Highlight queries: \S*✓", run(hx, "--health", "heddle"))


@pytest.fixture
def extension():
    require_program("npm")
    run(ROOT / "dev", "package", "vsix")
    return ROOT / "build/packages/heddle.vsix"


def test_vscode(extension, tmp_path):
    chromium = require_program("chromium")
    workspace, data = tmp_path / "kernels", tmp_path / "data"
    (workspace / "build").mkdir(parents=True)
    (workspace / "build/bin").symlink_to(PREFIX / "bin")
    for source in [*HERE.glob("*.mlir"), EXAMPLES / "matmul.mlir", EXAMPLES / "softmax.mlir"]:
        shutil.copy(source, workspace)
    (workspace / "scripts").mkdir()
    shutil.copy(EXAMPLES / "matmul.mlir", workspace / "scripts/beside.mlir")
    shutil.copy(HERE / "tour.hd", workspace / "scripts")
    (data / "User").mkdir(parents=True)
    shutil.copy(HERE / "vscode-settings.json", data / "User/settings.json")

    program = require_program("code-server", "code-server")
    server = [program, "--user-data-dir", data, "--config", tmp_path / "config.yaml"]
    env = {"PASSWORD": secrets.token_hex(), "EXTENSIONS_GALLERY": "{}", "HOME": str(tmp_path)}
    env["PATH"] = os.pathsep.join([os.path.dirname(program), "/bin"])
    run(*server, "--install-extension", extension, env=env)
    server += ["--bind-addr", "127.0.0.1:0", "--disable-telemetry", "--disable-update-check"]
    options = {"stdout": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen(server, env=os.environ | env, **options) as process:
        try:
            addresses = (re.search(r"listening on (http\S+)", line) for line in process.stdout)
            address = next(filter(None, addresses))[1]
            arguments = chromium, address, workspace, ROOT / "build/screenshots"
            password = {"PASSWORD": env["PASSWORD"]}
            run(require_program("node"), HERE / "vscode.mjs", *arguments, env=password, timeout=900)
        finally:
            os.killpg(process.pid, signal.SIGKILL)
    assert json.loads((workspace / ".vscode/settings.json").read_text()) == {
        "heddle.target": "sm_8"
    }
