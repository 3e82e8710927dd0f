"""The README and the manual show only what works."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from docs.manual import blocks, first_missing, prose
from harness import EXAMPLES, HEDDLE, PREFIX, ROOT, heddle
from programs import path_with

PAGES = [*sorted(ROOT.glob("*.md")), ROOT / "editors/vscode/README.md"]
PAGES += sorted(ROOT.glob("docs/*.md"))
PROMPT = "heddle> "
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def assert_shows(shown, actual):
    missing = first_missing(shown, actual)
    assert missing is None, f"no line is\n{missing}\nin\n{actual}"


def shell(commands, shown="", status=0):
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    strict = ["bash", "-xeo", "pipefail", "-c", commands]
    done = subprocess.run(strict, text=True, errors="replace", timeout=300, **options)
    assert done.returncode == status, done.stdout[-3000:]
    assert_shows(shown, done.stdout)


class Reader:
    """Follows a page from top to bottom, in one folder, one Python and one REPL."""

    def __init__(self):
        self.variables, self.statements, self.transcript = {}, [], ""

    def follow(self, block):
        options = block.options
        assert set(options) <= {"file", "from", "by", "skip", "output"}
        if "file" in options:
            Path(options["file"]).write_text(block.text)
        elif "from" in options:
            assert_shows(block.text, (ROOT / options["from"]).read_text())
        elif "by" in options:
            assert (ROOT / options["by"]).exists()
        elif "skip" in options:
            assert options["skip"] in ("gpu", "slow", "root", "cluster")
        else:
            assert block.language in ("sh", "console", "mlir", "python", "text"), "cannot be run"
            getattr(self, block.language)(block)

    def text(self, block):
        assert not re.search(rf"^(\$ |{PROMPT}|heddle |\./dev )", block.text, re.MULTILINE)

    def sh(self, block):
        shell(block.text)

    def mlir(self, block):
        assert heddle("check", "-", stdin=block.text).stderr == ""

    def python(self, block):
        exec(block.text, self.variables)

    def console(self, block):
        if not block.text.startswith(PROMPT):
            assert block.text.startswith("$ ")
            for entry in re.split(r"^\$ ", block.text, flags=re.MULTILINE)[1:]:
                command, shown = entry.split("\n", 1)
                shell(command, shown, status=int("error:" in shown))
            return
        self.statements += re.findall(rf"^{PROMPT}(.*)", block.text, re.MULTILINE)
        if block.options.get("output") != "gpu":
            self.transcript += block.text

    def finish(self):
        if self.statements:
            Path("page.hd").write_text("\n".join(self.statements))
            shell("heddle --echo page.hd", self.transcript)


@every_page
def test_the_code_blocks(page, tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    (tmp_path / "capi").symlink_to(ROOT / "capi")
    (tmp_path / "build").symlink_to(PREFIX)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(
        "PATH", os.pathsep.join([os.path.dirname(sys.executable), path_with(HEDDLE)])
    )
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "capi/bindings/python"), prepend=os.pathsep)
    text, reader = page.read_text(), Reader()
    assert not re.search(r"\n\n    +\S", prose(text)), "code needs a fence, so that it is tested"
    for block in blocks(text):
        print(f"{page}:{block.line}")  # The last one shown is the one that failed.
        reader.follow(block)
    reader.finish()


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@every_page
def test_links_and_paths_lead_somewhere(page):
    text = re.sub("`.*?`", "", prose(page.read_text()))
    for path, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", text):
        linked = page.parent / path if path else page
        assert linked.exists() and (not anchor or anchor in anchors(linked)), f"{path}#{anchor}"
    folders = "|".join(each.name for each in os.scandir(ROOT) if each.name != "build")
    for path in re.findall(rf"[` ]((?:{folders})/[\w/.*-]*[\w*])[` ]", page.read_text()):
        assert "NAME" in path or list(ROOT.glob(path)), path


def test_the_readme_links_every_page():
    linked = set(re.findall(r"\]\(docs/([\w-]+\.md)", (ROOT / "README.md").read_text()))
    assert linked == {path.name for path in (ROOT / "docs").glob("*.md")}


@pytest.mark.parametrize(
    ("shown", "missing"),
    [("b ...\ntook 9 us", None), ("c\na", "a"), ("b", "b"), ("took 3 days", "took 3 days")],
)
def test_shown_output_is_matched_by_whole_lines_in_order(shown, missing):
    assert first_missing(shown, "a\nb 1\nc\ntook 1.5 ms") == missing
