"""The %%heddle cell magic."""

import argparse
import shlex
import sys
from typing import Any, NoReturn, get_args

from ._diagnostics import Error
from ._session import TextFormat, compile


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise sys.modules["IPython.core.error"].UsageError(message)


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        "%%heddle",
        description="Compiles the cell as MLIR, and makes its functions and kernels Python's.",
        add_help=False,
    )
    parser.add_argument("name", nargs="?", help="set only this variable, to the module")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--target")
    parser.add_argument("--passes", help="run this pipeline first")
    parser.add_argument("--sanitize", action="store_true", help="check each call on the CPU device")
    parser.add_argument("--emit", choices=get_args(TextFormat), help="print it in this form")
    parser.add_argument("--run", action="store_true", help="call @main")
    return parser


def _run_cell(line: str, cell: str, variables: dict[str, Any]) -> None:
    options = _parser().parse_args(shlex.split(line))
    # The magic's own line is the cell's first.
    module = compile("\n" + cell, "<cell>", device=options.device, target=options.target)
    if options.passes:
        module = module.run_passes(options.passes)
    if options.name:
        variables[options.name] = module
    else:
        variables |= {
            name: module._uncompiled(symbol.name, options.sanitize)
            for symbol in module.symbols
            if symbol.kind != "other" and (name := symbol.name.rpartition("::")[2]).isidentifier()
        }
    if options.emit:
        print(module.emit(options.emit))
    if options.run:
        module.function("main", sanitize=options.sanitize)()


def load_ipython_extension(shell: Any) -> None:
    """Called by `%load_ext heddle`."""

    def heddle(line: str, cell: str) -> None:
        try:
            _run_cell(line, cell, shell.user_ns)
        except Error as error:
            # The place in the cell says more than Python's stack would.
            lines = str(error).splitlines()
            error._render_traceback_ = lambda: lines  # type: ignore[attr-defined]
            raise

    heddle.__doc__ = _parser().format_help()
    shell.register_magic_function(heddle, "cell")
