"""Python's values as the arguments of a call."""

import numbers
from collections.abc import Sequence
from typing import Any

import numpy
from numpy.typing import NDArray

from . import _abi, _arrays, _dlpack
from ._arrays import Array
from ._channel import Channel, Owned
from ._library import int64, lib

Argument = int | float | numpy.generic | NDArray[Any] | Array | _dlpack.Tensor


class Arguments:
    """Python's values as heddle_values, with the arrays that must live as long as those."""

    def __init__(self, channel: Channel, given: Sequence[Argument], stream: int | None) -> None:
        self._channel = channel
        tensors: list[Any] = [
            value
            for value in given
            if hasattr(value, "__dlpack__") and not isinstance(value, numpy.ndarray | Array)
        ]
        on_gpu = [tensor for tensor in tensors if _dlpack.is_on_gpu(tensor)]
        self.on_gpu = on_gpu[0] if on_gpu else None
        if stream is not None and not on_gpu:
            raise ValueError("a stream is for calls on tensors in your own GPU memory")
        self.stream = _dlpack.current_stream(on_gpu[0]) if on_gpu and stream is None else stream
        self._borrowed: dict[int, Owned] = {}
        #: Arrays that C cannot describe: each with its copy, and a copy of that from before.
        self._repacked: dict[object, tuple[NDArray[Any], NDArray[Any], NDArray[Any]]] = {}
        self.values = (_abi.Value * len(given))(*map(self._convert, range(len(given)), given))

    def _convert(self, index: int, value: Any) -> _abi.Value:
        if isinstance(value, Array):
            handle = value._owned.handle
        elif isinstance(value, numpy.ndarray):
            handle = self._borrow_numpy(value)
        elif isinstance(value, numbers.Integral | numpy.bool_):
            # MLIR's integers have no sign, so the upper half of 64 bits is as good as the lower.
            bits = int(value) - 2**64 if 2**63 <= int(value) < 2**64 else int(value)
            return _abi.Value(kind=_abi.VALUE_INTEGER, integer=int64(bits))
        elif isinstance(value, numbers.Real) or (
            isinstance(value, numpy.generic) and "float" in value.dtype.name
        ):
            return _abi.Value(kind=_abi.VALUE_REAL, real=float(value))
        elif hasattr(value, "__dlpack__"):
            handle = self._borrow(value)
        else:
            kind = type(value).__name__
            raise TypeError(f"argument {index + 1} must be a number or an array, not {kind}")
        return _abi.Value(kind=_abi.VALUE_ARRAY, array=handle)

    def _borrow(self, tensor: _dlpack.Tensor) -> int:
        if id(tensor) not in self._borrowed:
            handle = _dlpack.borrow(self._channel, tensor, self.stream or 0)
            self._borrowed[id(tensor)] = Owned(self._channel, handle, lib.array_destroy)
        return self._borrowed[id(tensor)].handle

    def _borrow_numpy(self, values: NDArray[Any]) -> int:
        if not _arrays.can_borrow(values):
            view = values.ctypes.data, values.shape, values.strides, values.dtype
            if view not in self._repacked:
                copy = values.astype(values.dtype.newbyteorder("="), order="C")
                copy.flags.writeable = values.flags.writeable
                self._repacked[view] = values, copy, copy.copy()
            values = self._repacked[view][1]
        if id(values) not in self._borrowed:
            self._borrowed[id(values)] = _arrays.borrow(self._channel, values)
        return self._borrowed[id(values)].handle

    def copy_back(self) -> None:
        """Only what changed, by its bits, so that no write through another view is undone."""
        for values, copy, before in self._repacked.values():
            bits = f"u{copy.itemsize}"
            if values.flags.writeable:
                numpy.copyto(values, copy, where=copy.view(bits) != before.view(bits))
