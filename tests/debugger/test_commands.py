"""The debugger in the REPL."""

import pytest
from harness import EXAMPLES, heddle

START = f":load {EXAMPLES}/flip.mlir\nx = iota(128xf32)\ny = zeros(128xf32)\n"


def test_arrays_change_once_at_the_end():
    script = (
        ":break 29\n:debug flip(x, y)\ny[0]\n:continue\ny[0]\ny[0] = 1\n:reverse\n:continue\ny[0]"
    )
    assert [
        line
        for line in heddle(stdin=START + script).stdout.splitlines()
        if line.replace(".", "").isdigit()
    ] == ["0.0", "254.0", "1.0"]


def test_a_failed_comparison_suggests_an_origin_that_works():
    script = START + "flip(x, y)\n"
    assert "`:origin y[122]`" in heddle(stdin=script + ":compare y 2*x[::-1]", status=1).stderr
    chain = heddle(stdin=script + ":origin y[122]").stdout.splitlines()
    assert any("flip.mlir:22" in link and "thread 37" in link for link in chain)


def test_an_origin_from_changed_arrays_says_so():
    done = heddle(stdin=START + "flip(x, y)\nx[127] = 5\n:origin y[0]")
    assert "the array holds 254" in done.stderr


def test_values_are_arrays_like_any_other(tmp_path):
    script = f":break 27\n:debug flip(x, y)\n:compare %own x\n:stats %own\nkept = %buffer\n:save {tmp_path}/own.npy %own\n:continue\nkept[5]"
    assert heddle(stdin=START + script).stdout.endswith("37.0\n")
    assert (tmp_path / "own.npy").exists()


@pytest.mark.parametrize(
    "script, words",
    [
        (":next", "start one with :debug"),
        ("%own", "no kernel has stopped"),
        (":debug flip(x, y)\n%result", "it is defined later"),
        (":debug flip(x, y)\n%x[0] = 1", "cannot be assigned to"),
        (":debug flip(x, y)\n:break 500", "has an op on line 500"),
        (":debug flip(x, y)\n:focus warp 4", "no thread 128"),
        (":debug flip(x, y)\n:origin y[128]", "no element of 128"),
        (":origin y[0]", "no recent call"),
    ],
)
def test_errors(script, words):
    assert words in heddle(stdin=START + script, status=1).stderr
