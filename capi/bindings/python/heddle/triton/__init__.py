"""Runs Triton's kernels, unchanged, through Heddle.

import heddle.triton
heddle.triton.use(sanitize=True)
"""

import atexit
import gc
import os
import sys
from pathlib import Path

import triton
from triton.backends import Backend, backends

from .._session import Session
from ._compiler import Compiler
from ._driver import Driver
from ._numpy import accept_arrays, tensor
from ._settings import Settings

__all__ = ["tensor", "use"]


def use(
    device: str = "auto",
    target: str | None = None,
    *,
    sanitize: bool = False,
    profile: bool = False,
    capture: str | os.PathLike[str] | None = None,
) -> None:
    """Makes Heddle the back end of every later launch in this process.

    With `sanitize`, a finding raises heddle.Error. With `profile`, the counts of each line are
    printed at exit. `capture` is a folder for the first launch of each kernel.
    """
    folder = None if capture is None else Path(capture).resolve()
    settings = Settings(Session(device, target), sanitize, profile, folder)
    driver = Driver(settings)
    # Triton wants one back end for each target, so Heddle takes the place of the vendor's.
    for name, backend in list(backends.items()):
        if backend.compiler.supports_target(driver.get_current_target()):
            del backends[name]
    Compiler.settings = settings
    # torch.compile looks the CPU's up by name.
    backends["cpu" if settings.platform == "cpu" else "heddle"] = Backend(Compiler, Driver)
    triton.runtime.driver.set_active(driver)
    # A kernel remembers the back end of its first launch.
    for kernel in gc.get_objects():
        if issubclass(type(kernel), triton.JITFunction):
            kernel.device_caches.clear()
    # Triton's cache ignores a kernel's path, so a copy would be reported at the original's lines.
    triton.knobs.compilation.always_compile = True
    accept_arrays()
    if profile:
        atexit.register(settings.counts.write, sys.stderr)
