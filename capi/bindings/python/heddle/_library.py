"""Finds and loads libheddle, and converts its plain data."""

import ctypes
import functools
import itertools
import json
import os
import sysconfig
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from . import _abi

T = TypeVar("T")

NAME = f"libheddle.so.{_abi.VERSION[0]}"
PACKAGE = Path(__file__).resolve().parent
# What a wheel carries: an install, with lib/ and bin/.
CARRIED = PACKAGE / "prefix"


class _Library:
    """`lib.text_size` is `heddle_text_size`. The first use loads the library."""

    def __init__(self) -> None:
        self._loaded: ctypes.CDLL | None = None

    def __getattr__(self, name: str) -> Any:
        if name not in _abi.FUNCTIONS:
            raise AttributeError(name)
        if self._loaded is None:
            self._loaded = _load(_default_path())
        function = getattr(self._loaded, "heddle_" + name)
        function.restype, *parameters = _abi.FUNCTIONS[name]
        function.argtypes = parameters
        setattr(self, name, function)
        return function


lib = _Library()


def use_library(path: str | os.PathLike[str]) -> None:
    """Loads this libheddle.so, or that of this install or build folder. Call it before all else."""
    given = Path(path).resolve()
    loaded = _load(str(given / "lib" / NAME if given.is_dir() else given))
    if lib._loaded is not None and lib._loaded._handle != loaded._handle:
        raise RuntimeError(f"{lib._loaded._name} is already in use")
    lib._loaded = loaded


@functools.cache
def quick_call(tensor_type: type) -> tuple[Any, Any] | None:
    """The function of Enqueue.c, and the table through which it reads such tensors."""
    exchange = getattr(tensor_type, "__dlpack_c_exchange_api__", None)
    # PyTorch has the table since 2.10, and a Python without the GIL has no stable ABI.
    if not exchange or sysconfig.get_config_var("Py_GIL_DISABLED") or not lib._loaded:
        return None
    make = ctypes.PyDLL(
        str(Path(lib._loaded._name).with_name("libheddle-python.so"))
    ).heddle_python_enqueue
    make.restype = ctypes.py_object
    return make(), exchange


def _default_path() -> str:
    if prefix := os.environ.get("HEDDLE_PREFIX"):
        return str(Path(prefix, "lib", NAME).resolve())
    # In a checkout this package is capi/bindings/python/heddle.
    for folder in [CARRIED, *(root / "build" for root in PACKAGE.parents[3:4])]:
        if (folder / "lib" / NAME).exists():
            return str(folder / "lib" / NAME)
    return NAME


def _load(path: str) -> ctypes.CDLL:
    try:
        library = ctypes.CDLL(path)
        major, minor = divmod(library.heddle_version(), 1 << 16)
    except (OSError, AttributeError) as error:
        raise OSError(
            f"cannot load Heddle's library ({error}): set HEDDLE_PREFIX to an install or a build "
            "folder, or call heddle.use_library(path)"
        ) from None
    if major != _abi.VERSION[0] or minor < _abi.VERSION[1]:
        raise OSError(
            "{} is version {}.{}, but this package needs {}.{}".format(
                path, major, minor, *_abi.VERSION
            )
        )
    return library


def c_string(name: str | None) -> bytes | None:
    if name is not None and "\0" in name:
        raise ValueError(f"{name!r} holds a NUL character")
    return None if name is None else name.encode(errors="replace")


def from_c_string(text: bytes | None) -> str:
    return (text or b"").decode(errors="replace")


def int64(value: int) -> int:
    """ctypes would silently drop the high bits."""
    if not -(2**63) <= value < 2**63:
        raise OverflowError(f"{value} does not fit in 64 bits")
    return value


def int32(value: int) -> int:
    if not -(2**31) <= value < 2**31:
        raise OverflowError(f"{value} does not fit in 32 bits")
    return value


def int64_array(values: Iterable[int]) -> "ctypes.Array[ctypes.c_int64]":
    checked = [int64(value) for value in values]
    return (ctypes.c_int64 * len(checked))(*checked)


def read_shape(address: int, rank: int) -> tuple[int, ...]:
    return tuple((ctypes.c_int64 * rank).from_address(address)) if rank else ()


def until_null(get: Callable[[int], T | None]) -> Iterator[T]:
    """The items of an accessor that returns NULL past the last one."""
    for index in itertools.count():
        item = get(index)
        if item is None:
            return
        yield item


def take_bytes(text: int) -> bytes:
    try:
        return ctypes.string_at(lib.text_data(text), lib.text_size(text))
    finally:
        lib.text_destroy(text)


def take_text(text: int) -> str:
    return take_bytes(text).decode(errors="replace")


def take_json(text: int) -> Any:
    return json.loads(take_bytes(text))
