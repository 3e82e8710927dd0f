"""The man pages and the shell completions."""

import shlex
import sys

import pexpect
import pytest
from harness import HEDDLE, ROOT
from programs import path_with, require_program, run


@pytest.fixture(scope="module")
def share(tmp_path_factory):
    folder = tmp_path_factory.mktemp("share")
    run(sys.executable, ROOT / "packaging/manual.py", HEDDLE.parent, folder)
    return folder


@pytest.mark.parametrize(
    ("page", "phrases"),
    [
        ("heddle", ["heddle run FILE", "--sanitize", "--target TARGET"]),
        ("heddle-lsp", ["--listen"]),
    ],
)
def test_man_pages(share, page, phrases):
    groff = require_program("groff"), "-man", "-Tascii", "-ww"
    text = run("sh", "-c", '"$@" 2>&1', "sh", *groff, "-P-cbou", share / f"man/man1/{page}.1")
    assert "warning" not in text.partition("NAME")[0]
    assert [phrase for phrase in phrases if phrase not in text] == []


def bash(share, line):
    words = line.replace("=", " = ").split(" ")
    script = f"""source {share}/bash-completion/completions/heddle
        COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1}
        _heddle heddle {shlex.join([words[-1], words[-2]])}
        echo "${{COMPREPLY[@]}}" """
    (only,) = run("bash", "-c", script).split()
    return only


def fish(share, line):
    script = f"source {share}/fish/vendor_completions.d/heddle.fish; complete -C '{line}'"
    (only,) = run(require_program("fish"), "--no-config", "-c", script).splitlines()
    return only.split("\t")[0].rpartition("=")[2]


def zsh(share, line):
    shell = pexpect.spawn(require_program("zsh"), ["-f"], encoding="utf-8", timeout=120)
    shell.sendline(f"fpath+={share}/zsh/vendor-completions; autoload compinit; compinit -uD")
    # The completed line is turned into one that prints its last word.
    shell.sendline("bindkey -e; echo rea''dy")
    shell.expect("ready")
    shell.sendline(f"{line}\t\x01printf '[%s]' ")
    shell.expect(r"\[heddle\].*\[(?:\S*=)?([\w.-]+)\]")
    shell.close()
    return shell.match[1]


@pytest.mark.parametrize(
    "shell", [bash, *(pytest.param(each, marks=pytest.mark.packages) for each in (zsh, fish))]
)
@pytest.mark.parametrize(
    ("line", "completion"),
    [
        ("heddle compi", "compile"),
        ("heddle run --sani", "--sanitize"),
        ("heddle run ker", "kernel.mlir"),
        ("heddle --device cpu compile --emit hs", "hsaco"),
        ("heddle check --target=gfx94", "gfx942"),
        ("heddle list intr", "intrinsics"),
        ("heddle explain divergent-b", "divergent-barrier"),
    ],
)
def test_completions(share, shell, line, completion, tmp_path, monkeypatch):
    (tmp_path / "kernel.mlir").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", path_with(HEDDLE))
    assert shell(share, line) == completion
