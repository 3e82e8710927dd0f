"""IR tests: every .mlir and .hd file here, outside the excluded folders, holds its RUN lines."""

import os
import subprocess
from pathlib import Path

import lit.formats

config = globals()["config"]  # lit provides it.
root = Path(__file__).resolve().parent.parent
llvm_tools = subprocess.check_output(["llvm-config-22", "--bindir"], text=True).strip()

config.name = "Heddle"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".hd"]
config.excludes = ["inputs", "benchmarks", "bindings", "compatibility", "editors"]
config.test_exec_root = str(root / "build/tests/lit")
config.environment["PATH"] = os.pathsep.join(
    [str(root / "build/bin"), llvm_tools, os.environ["PATH"]]
)
config.environment["XDG_CACHE_HOME"] = str(root / "build/tests/cache")
config.substitutions.append(("%examples", str(root / "examples")))
