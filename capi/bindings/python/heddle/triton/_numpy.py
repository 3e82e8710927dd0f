"""NumPy's arrays as arguments of Triton's kernels."""

from collections.abc import Callable
from typing import Any

import numpy
from numpy.typing import NDArray
from triton.runtime.jit import KernelInterface


class _Tensor(numpy.ndarray):
    """A view with the methods of a PyTorch tensor that launching and autotuning call."""

    def data_ptr(self) -> int:
        return self.ctypes.data

    def element_size(self) -> int:
        return self.itemsize

    def clone(self) -> "_Tensor":
        return self.copy()

    def copy_(self, other: "_Tensor") -> None:
        self[...] = other

    def zero_(self) -> None:
        self[...] = 0


def tensor(array: NDArray[Any]) -> NDArray[Any]:
    """A view that Triton takes for a tensor, as in a TensorDescriptor. Launches make their own."""
    if not array.dtype.isnative:
        raise TypeError("a kernel cannot read an array in another byte order")
    return array.view(_Tensor)


def _adapted(value: Any) -> Any:
    if isinstance(value, numpy.ndarray):
        return tensor(value)
    if isinstance(value, numpy.generic):
        return value.item()
    return tuple(map(_adapted, value)) if type(value) is tuple else value


def _launch_on(kernel: Any, grid: Any) -> Callable[..., Any]:
    def launch(*arguments: Any, **named: Any) -> Any:
        named = {name: _adapted(value) for name, value in named.items()}
        return kernel.run(*map(_adapted, arguments), grid=grid, warmup=False, **named)

    return launch


def accept_arrays() -> None:
    KernelInterface.__getitem__ = _launch_on
