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


def test_arrays_keep_the_types_that_0_1_computed(tmp_path):
    session = Path(__file__).parent / "0.1-mixed/session.hd"
    again = f":load {session}\n:save again.hd\n:names"
    for text in again, ":load again.hd\n:names":
        listed = heddle("--device", "cpu", stdin=text, cwd=tmp_path).stdout.splitlines()
        assert dict(line.split(",")[0].split() for line in listed if line.endswith(" B")) == {
            "capped": "2xi8", "fnuz": "2xf8E4M3FNUZ", "halves": "4xf32", "narrow": "2xf16",
            "other": "2xf8E5M2FNUZ", "product": "1x1xf32", "scaled": "4xf32",
        }  # fmt: skip
