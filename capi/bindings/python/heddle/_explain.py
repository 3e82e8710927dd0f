"""What targets, intrinsics and layouts share: they explain and draw themselves."""

import ctypes
from collections.abc import Callable, Sequence
from typing import Any, Literal, get_args

from . import _abi
from ._diagnostics import produce
from ._library import c_string, int64_array, take_text

Format = Literal["text", "markdown", "json", "svg"]


def explain(
    function: Callable[..., int | None],
    subject: Any,
    format: Format,
    lane: int | None = None,
    element: Sequence[int] | None = None,
    operand: str | None = None,
    col_major: bool = False,
) -> str:
    if format not in get_args(Format):
        raise ValueError(f"the format is one of {', '.join(get_args(Format))}, not {format!r}")
    lanes, coordinates = int64_array([lane or 0]), int64_array(element or ())
    options = _abi.ExplainOptions(
        format=get_args(Format).index(format),
        col_major=col_major,
        operand=c_string(operand),
        lane=None if lane is None else ctypes.addressof(lanes),
        element=None if element is None else ctypes.addressof(coordinates),
        element_rank=len(coordinates),
    )
    return take_text(produce(function, subject, ctypes.byref(options)))
