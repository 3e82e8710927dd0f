"""Heddle, a workbench for GPU kernels in MLIR.

module = heddle.load("examples/matmul.mlir")
module.matmul(a, b, c)
"""

from . import iree
from ._arrays import Array
from ._autograd import Parameter
from ._catalogue import (
    ComputeBitwidths,
    DotProductOps,
    Intrinsic,
    Operand,
    StorageBitwidths,
    SubgroupLayout,
    SubgroupOps,
    Target,
    intrinsic,
    intrinsics,
    target,
    targets,
)
from ._debugger import Debugger, Link, Stop, Wait
from ._diagnostics import Diagnostic, DiagnosticWarning, Error, Fix, Note, Range
from ._function import Function, Timing
from ._layout import BankConflicts, Layout, Place
from ._library import use_library
from ._magic import load_ipython_extension
from ._session import Module, Session, Symbol, compile, default_session, load
from ._tuner import Trial, TunedOp, Tuning, tune
from ._variants import Dispatch

__version__ = "0.2.0"

__all__ = [
    "Array",
    "BankConflicts",
    "ComputeBitwidths",
    "Debugger",
    "Diagnostic",
    "DiagnosticWarning",
    "Dispatch",
    "DotProductOps",
    "Error",
    "Fix",
    "Function",
    "Intrinsic",
    "Layout",
    "Link",
    "Module",
    "Note",
    "Operand",
    "Parameter",
    "Place",
    "Range",
    "Session",
    "Stop",
    "StorageBitwidths",
    "SubgroupLayout",
    "SubgroupOps",
    "Symbol",
    "Target",
    "Timing",
    "Trial",
    "TunedOp",
    "Tuning",
    "Wait",
    "compile",
    "default_session",
    "intrinsic",
    "intrinsics",
    "iree",
    "load",
    "load_ipython_extension",
    "target",
    "targets",
    "tune",
    "use_library",
]

# So that tracebacks say heddle.Error, not where it happens to be defined.
Error.__module__ = DiagnosticWarning.__module__ = __name__
