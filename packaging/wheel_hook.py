"""Builds Heddle for `pip wheel` and `pip install`, and puts an install of it into the wheel."""

import os
import platform
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


def find_program(*names: str) -> str:
    for name in names:
        if found := shutil.which(name):
            return found
    raise RuntimeError(
        f"building Heddle needs {names[0]}: docs/installing.md lists the packages to install first"
    )


def build(source: Path, folder: Path) -> None:
    """As `./dev build` does, and in the same folder, but it installs no packages."""
    cmake = find_program("cmake")
    if not (folder / "build.ninja").exists():
        settings = {
            "CMAKE_C_COMPILER": find_program("clang-22", "clang"),
            "CMAKE_CXX_COMPILER": find_program("clang++-22", "clang++"),
            "CMAKE_CXX_COMPILER_LAUNCHER": "ccache" if shutil.which("ccache") else "",
            "HEDDLE_BUILD_TESTS": "OFF",
        }
        flags = [f"-D{name}={value}" for name, value in settings.items()]
        subprocess.run([cmake, "-S", source, "-B", folder, "-G", "Ninja", *flags], check=True)
    # Ninja would start two more, and each compiler takes a gigabyte.
    jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(len(os.sched_getaffinity(0)))
    subprocess.run([cmake, "--build", folder, "--parallel", jobs], check=True)


class CarryInstall(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        folder = Path(self.root, "build")
        build(Path(self.root), folder)
        self.staging = tempfile.TemporaryDirectory()
        if version == "editable":  # The package finds the library in the checkout.
            return
        prefix = Path(self.staging.name)
        subprocess.run(["cmake", "--install", folder, "--prefix", prefix, "--strip"], check=True)
        # A wheel has no links, so this would be a second copy of the library.
        (prefix / "lib/libheddle.so").unlink()
        for part in "bin", "lib", "include":
            build_data["force_include"][str(prefix / part)] = f"heddle/prefix/{part}"
        build_data["shared_data"][str(prefix / "share")] = "share"
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-linux_{platform.machine()}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.staging.cleanup()
