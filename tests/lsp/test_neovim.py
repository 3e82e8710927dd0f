import os
import shutil
import subprocess
from pathlib import Path

import pytest
from editing import SERVER


@pytest.mark.skipif(not shutil.which("nvim"), reason="Neovim is not installed")
def test_an_editing_session(tmp_path):
    path = tmp_path / "my kernel.mlir"
    path.write_text(
        "func.func @f(%x: f32) -> f32 {\n  %sum = arith.adf %x, %x : f32\nreturn %wrong\n}\n"
    )
    script = Path(__file__).with_name("session.lua")
    done = subprocess.run(
        ["nvim", "--headless", "--clean", "-n", path, "-c", f"luafile {script}"],
        env=os.environ | {"HEDDLE_LSP": str(SERVER[0])},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr
    assert path.read_text() == (
        "func.func @f(%input: f32) -> f32 {\n"
        "  %sum = arith.addf %input, %input : f32\n"
        "  return %sum : f32 // é😀\n"
        "}\n"
    )
