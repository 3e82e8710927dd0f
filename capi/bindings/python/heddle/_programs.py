"""The commands that the wheel installs, which hand over to the programs that it carries."""

import os
import signal
import sys
from typing import NoReturn

from ._library import CARRIED


def _become(name: str) -> NoReturn:
    # Python ignores this signal, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(CARRIED / "bin" / name, [name, *sys.argv[1:]])


def heddle() -> NoReturn:
    _become("heddle")


def heddle_dap() -> NoReturn:
    _become("heddle-dap")


def heddle_lsp() -> NoReturn:
    _become("heddle-lsp")
