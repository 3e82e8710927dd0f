"""What docs/compatibility.md promises. The folders beside this are never edited."""

from pathlib import Path

import pytest
from compatibility import names
from harness import heddle

RELEASES = sorted(Path(__file__).parent.glob("[0-9]*"))


def test_no_promised_name_is_gone():
    assert sorted(names.promised() - names.present()) == []


@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_saved_files_open_and_hold_what_they_did(release):
    """A failed comparison stops the script."""
    script = release / "check.hd"
    output = heddle(script, cwd=release).stdout
    assert output.count("match: ") == script.read_text().count(":compare ") > 0
