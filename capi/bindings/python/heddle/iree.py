"""The queries of IREE's Python module, on text. The answers' keys are its properties' names."""

import ctypes
import enum
import functools
from typing import Any

from . import _abi
from ._library import c_string, from_c_string, lib, take_json, until_null
from ._session import Module, default_session

__all__ = ["attribute", "enums", "schedules"]

_AS_JSON = _abi.ExplainOptions(format=2)


def _read_enum(name: bytes) -> dict[str, int]:
    value = ctypes.c_int64()
    cases = until_null(lambda index: lib.iree_enum_case(name, index, ctypes.byref(value), None))
    return {from_c_string(case): value.value for case in cases}


@functools.cache
def enums() -> dict[str, Any]:
    """Each enum of iree_codegen and iree_gpu, such as "TilingLevel", as an enum.IntEnum."""
    make: Any = enum.IntEnum
    names = until_null(lambda index: lib.iree_enum_get(index, None))
    return {from_c_string(name): make(from_c_string(name), _read_enum(name)) for name in names}


def attribute(text: str) -> dict[str, Any]:
    """The properties of a lowering config, a translation info, an MMA layout or a target."""
    channel = default_session("cpu")._channel
    arguments = channel.handle, c_string(text), ctypes.byref(_AS_JSON)
    return dict(take_json(channel.produce(lib.iree_explain_attribute, *arguments)))


def schedules(module: Module, function: str | None = None) -> list[dict[str, Any]]:
    """Each op's configs, and its "attention", "igemm" or "scaled_contraction" dimensions."""
    text = module._produce(lib.iree_explain_schedules, c_string(function), ctypes.byref(_AS_JSON))
    return list(take_json(text)["ops"])
