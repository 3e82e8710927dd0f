"""A tensor as Triton sees it: the address of its first element, and the memory around that."""

import contextlib
import ctypes
import dataclasses
import functools
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy

from .. import _abi
from .._arrays import Array, numpy_type
from .._channel import Channel
from .._library import c_string, int64_array, lib

_FLOATS = {
    "fp8e4nv": "f8E4M3FN",
    "fp8e4b8": "f8E4M3FNUZ",
    "fp8e5": "f8E5M2",
    "fp8e5b16": "f8E5M2FNUZ",
    "fp8e4b15": "i8",
    "fp16": "f16",
    "fp32": "f32",
    "fp64": "f64",
}


@functools.cache
def _torch_type(spelling: str) -> Any:
    return getattr(sys.modules["torch"], numpy_type(spelling).name)


def _bounds(address: int, shape: Sequence[int], byte_strides: Sequence[int], size: int) -> range:
    if 0 in shape:
        return range(address, address)
    steps = [(extent - 1) * stride for extent, stride in zip(shape, byte_strides, strict=True)]
    return range(
        address + sum(min(step, 0) for step in steps),
        address + sum(max(step, 0) for step in steps) + size,
    )


@dataclass(frozen=True)
class Pointer:
    #: Of its elements, as MLIR spells it.
    type: str
    address: int
    #: The addresses of the tensor, and those of the storage that it is a view of.
    own: range
    storage: range
    is_on_gpu: bool
    read_only: bool
    tensor: Any

    @staticmethod
    def to(tensor: Any, element: str) -> "Pointer":
        """`element` is Triton's name for the type, which triton.reinterpret may have changed."""
        type = _FLOATS.get(element, element.replace("u", "i"))
        if isinstance(tensor, numpy.ndarray):
            root = tensor
            while isinstance(root.base, numpy.ndarray):
                root = root.base
            own, storage = (
                _bounds(each.ctypes.data, each.shape, each.strides, each.itemsize)
                for each in (tensor, root)
            )
            return Pointer(
                type, tensor.ctypes.data, own, storage, False, not tensor.flags.writeable, tensor
            )
        if not hasattr(tensor, "untyped_storage"):
            if hasattr(tensor, "base"):
                return Pointer.to(tensor.base, element)
            raise TypeError(
                f"a pointer must be a PyTorch tensor or a NumPy array, not {tensor.__class__.__name__}"
            )
        size, whole = tensor.element_size(), tensor.untyped_storage()
        own = _bounds(
            tensor.data_ptr(), tensor.shape, [stride * size for stride in tensor.stride()], size
        )
        storage = range(whole.data_ptr(), whole.data_ptr() + whole.nbytes()) if own else own
        return Pointer(type, tensor.data_ptr(), own, storage, tensor.is_cuda, False, tensor)

    def typed_tensor(self) -> Any:
        """PyTorch's tensor, with elements that the kernel takes for its own."""
        tensor, wanted = self.tensor.detach(), _torch_type(self.type)
        return tensor if tensor.dtype == wanted else tensor.view(wanted)

    def borrow(self, channel: Channel, reach: range) -> Array:
        """An array that starts at the address, and whose elements span `reach`."""
        size = numpy_type(self.type).itemsize
        before, count = (self.address - reach.start) // size, (reach.stop - self.address) // size
        shape, strides = int64_array([2 if before else 1, count]), int64_array([-before, 1])
        memory = _abi.Memory(
            data=self.address,
            type=c_string(self.type),
            rank=2,
            shape=ctypes.addressof(shape),
            strides=ctypes.addressof(strides),
            read_only=self.read_only,
        )
        handle = channel.produce(lib.array_borrow, channel.handle, ctypes.byref(memory), brief=True)
        return Array(channel, handle)


@contextlib.contextmanager
def on_host(pointers: Sequence[Pointer], *, copies_back: bool) -> Iterator[list[Pointer]]:
    """The same pointers, with those on a GPU pointing into copies of their storage."""
    copies: dict[range, tuple[Any, Any]] = {}

    def moved(pointer: Pointer) -> Pointer:
        if not pointer.is_on_gpu or not pointer.own:
            return dataclasses.replace(pointer, is_on_gpu=False)
        if pointer.storage not in copies:
            storage = pointer.tensor.untyped_storage()
            copies[pointer.storage] = storage, storage.cpu()
        shift = copies[pointer.storage][1].data_ptr() - pointer.storage.start
        own, whole = (
            range(part.start + shift, part.stop + shift) for part in (pointer.own, pointer.storage)
        )
        return dataclasses.replace(
            pointer, address=pointer.address + shift, own=own, storage=whole, is_on_gpu=False
        )

    yield [moved(pointer) for pointer in pointers]
    if copies_back:
        for storage, copy in copies.values():
            storage.copy_(copy)
