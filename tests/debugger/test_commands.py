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


@pytest.mark.parametrize(
    "script", ["flip(x, y)\nx[127] = 127.25", "flip(y, y)\ny[0] = 1\nflip(y, y)"]
)
def test_an_origin_is_refused_if_a_repeat_gives_other_arrays(script):
    done = heddle(stdin=f"{START}{script}\n:origin y[0]", status=1)
    assert "would explain another result" in done.stderr
    assert done.stdout == ""


def test_a_call_in_place_has_an_origin_under_the_debugger():
    script = ":break 29\n:debug flip(x, x)\n:continue\n:origin x[0]"
    assert "x[0] = 254" in heddle(stdin=START + script).stdout


def test_a_value_is_drawn(tmp_path):
    heddle(
        stdin=f"{START}:break 27\n:debug flip(x, y)\n:show %buffer -o {tmp_path}/a.png\nx[5] = 37\n:show x -o {tmp_path}/b.png"
    )
    assert (tmp_path / "a.png").read_bytes() == (tmp_path / "b.png").read_bytes()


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
