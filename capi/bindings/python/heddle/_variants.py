"""Implementations of tile ops that are written in Python."""

import ctypes
import json
from collections.abc import Callable
from typing import Any, NoReturn

from . import _abi
from ._channel import Channel
from ._library import c_string, int32, lib


class Dispatch:
    """One attempt at one tile op."""

    def __init__(self, facts: dict[str, Any]) -> None:
        #: What is known about the op, such as `facts["operands"][0]["type"]`; heddle.h lists it.
        self.facts = facts

    def require(self, name: str, holds: object) -> None:
        """Passes the op on unless `holds`. The name is worded to follow "needs that"."""
        if not holds:
            raise _Unfit(lambda handle: lib.dispatch_require(handle, c_string(name), False))

    def decline(self, reason: str) -> NoReturn:
        """Passes the op on to the next variant."""
        raise _Unfit(lambda handle: lib.dispatch_decline(handle, c_string(reason)))


class _Unfit(BaseException):
    """Leaves a generator early. It is no Exception, so that the generator does not catch it."""

    def __init__(self, report: Callable[[int], object]) -> None:
        self.report = report


Generator = Callable[[Dispatch], str]


def _attempt(generate: Generator, handle: int) -> None:
    try:
        code = generate(Dispatch(json.loads(lib.dispatch_fact(handle, b""))))
    except _Unfit as unfit:
        unfit.report(handle)
        return
    if not isinstance(code, str):
        raise TypeError(f"a variant returns MLIR text, not {type(code).__name__}")
    lib.dispatch_emit(handle, c_string(code))


def add(
    channel: Channel, op: str, name: str, priority: int, kind: str | None, generate: Generator
) -> None:
    inbox = channel.inbox

    def callback(context: int, handle: int) -> None:
        if not inbox.run_callers_code(lambda: _attempt(generate, handle)):
            lib.dispatch_fail(handle, b"it raised an exception")

    variant = _abi.Variant(
        op=c_string(op),
        name=c_string(name),
        priority=int32(priority),
        target_kind=c_string(kind),
        generate=_abi.Generate(callback),
    )
    channel.callbacks.append(variant)
    channel.call(lib.session_add_variant, channel.handle, ctypes.byref(variant))
