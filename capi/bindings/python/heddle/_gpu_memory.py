"""Temporaries and results in the GPU memory of PyTorch or CuPy, from that library's allocator."""

import math
import sys
from collections.abc import Callable, Sequence
from typing import Any

from . import _abi


def _is_cupy(value: Any) -> bool:
    return bool((cupy := sys.modules.get("cupy")) and isinstance(value, cupy.ndarray))


def has_allocator(value: Any) -> bool:
    torch = sys.modules.get("torch")
    return bool(torch and isinstance(value, torch.Tensor)) or _is_cupy(value)


class GpuMemory:
    """The `allocate` and `release` of one session's calls."""

    def __init__(self, run_callers_code: Callable[[Callable[[], object]], bool]) -> None:
        #: Of the call in progress. Its first array tells the library and the device.
        self.arguments: Sequence[Any] = ()
        self._held: dict[int, Any] = {}
        self._run_callers_code = run_callers_code
        self.allocate, self.release = _abi.Allocate(self._allocate), _abi.Release(self._release)

    def _allocate(self, context: None, size: int) -> int | None:
        addresses: list[int] = []

        def take() -> None:
            like = next(filter(has_allocator, self.arguments))
            if _is_cupy(like):
                with like.device:
                    memory = sys.modules["cupy"].cuda.alloc(size)
                addresses.append(memory.ptr)
            else:
                memory = like.new_empty(size, dtype=sys.modules["torch"].uint8)
                addresses.append(memory.data_ptr())
            self._held[addresses[0]] = memory

        return addresses[0] if self._run_callers_code(take) else None

    def _release(self, context: None, address: int) -> None:
        del self._held[address]

    def tensor_at(self, address: int, shape: tuple[int, ...], dtype: Any) -> Any:
        """A result as an array of the library that allocated it. `dtype` is NumPy's."""
        memory = self._held[address]
        if not hasattr(memory, "data_ptr"):
            return sys.modules["cupy"].ndarray(shape, dtype, memory)
        # A 4-bit or 6-bit element takes a byte, and PyTorch has no type for that.
        torch = sys.modules["torch"]
        own = getattr(torch, dtype.name, torch.uint8)
        return memory[: math.prod(shape) * dtype.itemsize].view(own).view(shape).detach()
