"""Programs that a machine may lack."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import ROOT


def require_program(name, package=None):
    """Its path: in what `./dev` got of this conda-forge package, or on the PATH. Else a skip."""
    fetched = [str(ROOT / "build/tools" / package / "bin")] if package else []
    found = shutil.which(name, path=os.pathsep.join([*fetched, *os.get_exec_path()]))
    return found or pytest.skip(f"{name} is not installed")


def llvm_tool(name):
    """One of the LLVM that Heddle is built against."""
    return Path(run(require_program("llvm-config-22"), "--bindir").strip()) / name


def path_with(*programs):
    """A PATH on which these come first."""
    return os.pathsep.join([*(os.path.dirname(each) for each in programs), *os.get_exec_path()])


def run(*command, env=None, timeout=600, **options):
    """The output of a command that must succeed. `env` adds to the environment."""
    done = subprocess.run(
        list(map(str, command)),
        env=os.environ | {name: str(value) for name, value in (env or {}).items()},
        capture_output=True,
        text=True,
        timeout=timeout,
        **options,
    )
    assert done.returncode == 0, f"{command}: exit {done.returncode}\n{done.stderr}{done.stdout}"
    return done.stdout


def assembled(ptx, target, folder):
    """What ptxas says of each module."""
    said = ""
    for module in ptx.split("\n.version")[1:]:
        (folder / "k.ptx").write_text(".version" + module)
        command = require_program("ptxas", "cuda-nvcc-tools"), "-v", f"-arch={target}", "k.ptx"
        said += run("sh", "-c", '"$@" 2>&1', "sh", *command, cwd=folder)
    return said
