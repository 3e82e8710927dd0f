"""What Triton and its libraries ask of a device."""

import functools
import importlib
import time
from collections.abc import Callable, Sequence
from typing import Any

from triton.backends.compiler import GPUTarget
from triton.backends.driver import DriverBase

from ._launch import Kernel, Launcher
from ._settings import Settings

#: More than the L2 cache of any card.
_FLUSHED_BYTES = 256 << 20


class _HostEvent:
    """A launch on the CPU device is over when it returns, so the clock will do for an event."""

    def __init__(self, enable_timing: bool = True) -> None:
        self._seconds = 0.0

    def record(self) -> None:
        self._seconds = time.perf_counter()

    def elapsed_time(self, later: "_HostEvent") -> float:
        return 1e3 * (later._seconds - self._seconds)


class _Host:
    """The part of torch.cuda that triton.testing uses."""

    Event = _HostEvent

    @staticmethod
    def synchronize() -> None:
        pass


class Driver(DriverBase):  # type: ignore[misc]
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self._settings = settings
        self._is_on_gpu = settings.platform != "cpu"
        self.utils = self
        self.launcher_cls = functools.partial(Launcher, settings)

    @classmethod
    def is_active(cls) -> bool:
        return False

    def get_current_target(self) -> GPUTarget:
        vendor = self._settings.vendor_target
        return GPUTarget(self._settings.platform, vendor.arch, vendor.warp_size)

    def get_device_interface(self) -> Any:
        return importlib.import_module("torch").cuda if self._is_on_gpu else _Host

    def get_current_device(self) -> int:
        return self.get_device_interface().current_device() if self._is_on_gpu else 0

    def set_current_device(self, device: int) -> None:
        if self._is_on_gpu:
            self.get_device_interface().set_device(device)

    def get_current_stream(self, device: int) -> int:
        """A launch finds the stream of its tensors itself, but hooks and other libraries ask."""
        torch = self._is_on_gpu and importlib.import_module("torch")
        return int(torch._C._cuda_getCurrentRawStream(device)) if torch else 0

    def get_active_torch_device(self) -> Any:
        name = f"cuda:{self.get_current_device()}" if self._is_on_gpu else "cpu"
        return importlib.import_module("torch").device(name)

    def get_benchmarker(self) -> Any:
        if self._settings.needs_host_memory:
            return self._tie
        return importlib.import_module("triton.testing").do_bench

    def _tie(
        self, launch: Callable[[], object], *, quantiles: Sequence[float], **_: Any
    ) -> list[float]:
        """Times on the CPU say nothing about a GPU, so autotuning takes the first config."""
        if self._settings.sanitize:
            launch()
        return [1.0] * len(quantiles)

    def get_empty_cache_for_benchmark(self) -> Any:
        if not self._is_on_gpu:
            return None
        torch = importlib.import_module("torch")
        return torch.empty(_FLUSHED_BYTES, dtype=torch.int8, device="cuda")

    def clear_cache(self, cache: Any) -> None:
        if self._is_on_gpu:
            cache.zero_()

    def map_python_to_cpp_type(self, type: str) -> str:
        raise NotImplementedError("Heddle launches kernels with no C++ launcher")

    # The rest is what Triton looks for under `utils`.

    def get_device_properties(self, device: int) -> dict[str, int]:
        played = self._settings.target
        card = (
            self.get_device_interface().get_device_properties(device) if self._is_on_gpu else None
        )
        return {
            "max_shared_mem": played.max_workgroup_memory_bytes,
            "max_num_regs": played.registers_per_unit,
            "max_threads_per_sm": played.threads_per_unit,
            "multiprocessor_count": card.multi_processor_count if card else 8,
            "warpSize": played.subgroup_sizes[0],
        }

    def load_binary(self, name: str, ttir: bytes, shared: int, device: int) -> tuple[Any, ...]:
        kernel = Kernel(self._settings, name, ttir.decode())
        # Heddle picks a kernel at each launch, so it cannot count registers or spills here.
        return kernel, kernel, 1, 0, self._settings.target.max_workgroup_threads

    def unload_module(self, kernel: Kernel) -> None:
        pass
