"""Arrays that Heddle keeps, and their exchange with NumPy."""

import ctypes
import importlib
import math
from collections.abc import Sequence
from typing import Any

import numpy
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _abi, _dlpack
from ._channel import Channel, Owned
from ._diagnostics import Error
from ._library import c_string, from_c_string, int32, int64_array, lib, read_shape

# MLIR's name for each of NumPy's types, then for those that ml_dtypes adds.
_STANDARD = {
    "bool": "i1",
    **{f"int{bits}": f"i{bits}" for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": f"ui{bits}" for bits in (8, 16, 32, 64)},
    **{f"float{bits}": f"f{bits}" for bits in (16, 32, 64)},
}
_EXTRA = {
    "bfloat16": "bf16",
    "int4": "i4",
    "uint4": "ui4",
    **{
        f"float8_{kind}": f"f8{kind.upper()}"
        for kind in ("e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu")
    },
    "float6_e2m3fn": "f6E2M3FN",
    "float6_e3m2fn": "f6E3M2FN",
    "float4_e2m1fn": "f4E2M1FN",
}
_MLIR_NAMES = _STANDARD | _EXTRA
_NUMPY_NAMES = {"index": "int64", "tf32": "float32"} | {b: a for a, b in _MLIR_NAMES.items()}


def mlir_type(dtype: DTypeLike) -> str:
    """Text is MLIR's own spelling if it can be: "i8" has 8 bits, not NumPy's 8 bytes."""
    if isinstance(dtype, str) and (dtype in _NUMPY_NAMES or dtype in _MLIR_NAMES):
        return _MLIR_NAMES.get(dtype, dtype)
    name = numpy.dtype(dtype).name
    if name not in _MLIR_NAMES:
        raise TypeError(f"Heddle has no arrays of {name}")
    return _MLIR_NAMES[name]


def numpy_type(spelling: str) -> numpy.dtype[Any]:
    name = _NUMPY_NAMES[spelling]
    if name in _STANDARD:
        return numpy.dtype(name)
    try:
        found: type[numpy.generic] = getattr(importlib.import_module("ml_dtypes"), name)
    except ImportError:
        raise TypeError(f"NumPy needs the package ml_dtypes for arrays of {spelling}") from None
    return numpy.dtype(found)


class Array:
    """A dense array that stays on the device between calls. `Session.array` makes one."""

    def __init__(self, channel: Channel, handle: int) -> None:
        self._owned = Owned(channel, handle, lib.array_destroy)
        #: As MLIR spells it.
        self.type = from_c_string(lib.array_type(handle))
        self.shape = read_shape(lib.array_shape(handle), lib.array_rank(handle))

    def __repr__(self) -> str:
        return f"<heddle.Array {'x'.join([*map(str, self.shape), self.type])}>"

    def numpy(self) -> NDArray[Any]:
        """A copy of the current contents."""
        with self._owned.channel.lock:
            return self._view(writable=False).copy()

    def write(self, values: ArrayLike) -> None:
        """Replaces the contents, converting and broadcasting as NumPy's assignment does."""
        with self._owned.channel.lock:
            self._view(writable=True)[...] = values

    def ladder(
        self,
        kind: int,
        *,
        is_a: bool = False,
        operand_bits: int = 0,
        packed_bits: int = 0,
        interleave: bool = False,
    ) -> "Array":
        """This matrix of weights, permuted and packed as tile.warp.load_a or load_b reads it."""
        options = _abi.LadderOptions(
            kind=int32(kind),
            is_a=is_a,
            operand_bits=int32(operand_bits),
            packed_bits=int32(packed_bits),
            interleave=interleave,
        )
        channel, matrix = self._owned.channel, self._owned.handle
        return Array(channel, channel.produce(lib.array_ladder, matrix, ctypes.byref(options)))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("use numpy.from_dlpack to see a heddle.Array without a copy")
        return self.numpy() if dtype is None else self.numpy().astype(dtype, copy=False)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _dlpack.CPU, 0

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        """Shares the elements in host memory, which is then kept up to date around each call."""
        if stream is not None or dl_device not in (None, self.__dlpack_device__()):
            raise BufferError("a heddle.Array is shared only in host memory, which has no streams")
        channel = self._owned.channel
        source = copy_in(channel, self.numpy(), self.type) if copy else self
        try:
            return _dlpack.share(channel, source._owned.handle, max_version)
        except Error as error:
            if error.code != "unsupported":
                raise
            raise BufferError(error.message) from None

    def _view(self, *, writable: bool) -> NDArray[Any]:
        """Valid while this array lives, and until it is next passed to a function."""
        dtype = numpy_type(self.type)
        access = lib.array_write if writable else lib.array_read
        address = self._owned.channel.produce(access, self._owned.handle, brief=True)
        size = math.prod(self.shape) * dtype.itemsize
        memory = (ctypes.c_char * size).from_address(address) if size else bytearray()
        return numpy.ndarray(self.shape, dtype, memoryview(memory))


def zeros(channel: Channel, shape: Sequence[int], type: str) -> Array:
    arguments = channel.handle, c_string(type), len(shape), int64_array(shape)
    return Array(channel, channel.produce(lib.array_create, *arguments, brief=True))


def copy_in(channel: Channel, values: NDArray[Any], type: str | None = None) -> Array:
    array = zeros(channel, values.shape, type or mlir_type(values.dtype))
    array.write(values)
    return array


def can_borrow(values: NDArray[Any]) -> bool:
    return values.dtype.isnative and not any(stride % values.itemsize for stride in values.strides)


def borrow(channel: Channel, values: NDArray[Any]) -> Owned:
    """A heddle_array over the memory of `values`, which has to outlive it."""
    shape = int64_array(values.shape)
    strides = int64_array(stride // values.itemsize for stride in values.strides)
    memory = _abi.Memory(
        data=values.ctypes.data,
        type=c_string(mlir_type(values.dtype)),
        rank=values.ndim,
        shape=ctypes.addressof(shape),
        strides=ctypes.addressof(strides),
        read_only=not values.flags.writeable,
    )
    handle = channel.produce(lib.array_borrow, channel.handle, ctypes.byref(memory), brief=True)
    return Owned(channel, handle, lib.array_destroy)
