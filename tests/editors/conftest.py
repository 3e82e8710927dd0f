import shutil
from pathlib import Path

import pytest
from harness import HEDDLE
from programs import path_with


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A new user's home and working folder, with kernel.mlir in it and Heddle on the PATH."""
    shutil.copy(Path(__file__).with_name("kernel.mlir"), tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", path_with(HEDDLE))
    for name in "XDG_CONFIG_HOME", "XDG_DATA_HOME":
        monkeypatch.delenv(name, raising=False)
    return tmp_path
