"""DLPack capsules, and the streams of the libraries that make them."""

import contextlib
import ctypes
import functools
import sys
from typing import Any, NamedTuple, Protocol

from ._autograd import is_torch_on_gpu
from ._channel import Channel
from ._library import lib

CPU, CUDA, ROCM, CUDA_MANAGED = 1, 2, 10, 13
_VERSION = (1, 1)


class Tensor(Protocol):
    """An array of PyTorch, JAX, CuPy or any other library that speaks DLPack."""

    def __dlpack__(self, *arguments: Any, **options: Any) -> Any: ...
    def __dlpack_device__(self) -> Any: ...


_Deleter = ctypes.CFUNCTYPE(None, ctypes.c_void_p)


class _Form(NamedTuple):
    """DLManagedTensor, or DLManagedTensorVersioned."""

    #: The names of its capsule, before and after a consumer has taken it.
    fresh: bytes
    used: bytes
    deleter_offset: int


_LEGACY = _Form(b"dltensor", b"used_dltensor", 56)
_VERSIONED = _Form(b"dltensor_versioned", b"used_dltensor_versioned", 16)


def _capsule_function(name: str, *types: Any) -> Any:
    """A private prototype, since other packages set their own on those of ctypes.pythonapi."""
    return ctypes.PYFUNCTYPE(*types)(("PyCapsule_" + name, ctypes.pythonapi))


_Address, _Name, _Object = ctypes.c_void_p, ctypes.c_char_p, ctypes.py_object
_new = _capsule_function("New", _Object, _Address, _Name, _Deleter)
_pointer = _capsule_function("GetPointer", _Address, _Object, _Name)
_is_valid = _capsule_function("IsValid", ctypes.c_int, _Object, _Name)
_rename = _capsule_function("SetName", ctypes.c_int, _Object, _Name)
# A capsule that is being destroyed must not be referenced again, so these take its address.
_dying_is_valid = _capsule_function("IsValid", ctypes.c_int, _Address, _Name)
_dying_pointer = _capsule_function("GetPointer", _Address, _Address, _Name)


def _drop_if_unused(capsule: int) -> None:
    for form in (_LEGACY, _VERSIONED):
        if _dying_is_valid(capsule, form.fresh):
            tensor = _dying_pointer(capsule, form.fresh)
            _Deleter.from_address(tensor + form.deleter_offset)(tensor)


_drop_unused = _Deleter(_drop_if_unused)
# Capsules point at these, and may outlive this module as Python shuts down.
ctypes.pythonapi.Py_IncRef(_Object((_drop_unused, _LEGACY, _VERSIONED)))


def share(channel: Channel, array: int, max_version: tuple[int, int] | None) -> object:
    """A capsule in the newest form that its consumer knows."""
    if max_version and max_version[0] >= _VERSION[0]:
        tensor = channel.produce(lib.array_to_dlpack_versioned, array)
        return _new(tensor, _VERSIONED.fresh, _drop_unused)
    return _new(channel.produce(lib.array_to_dlpack, array), _LEGACY.fresh, _drop_unused)


def is_on_gpu(tensor: Tensor) -> bool:
    return tensor.__dlpack_device__()[0] in (CUDA, ROCM, CUDA_MANAGED)


def current_stream(tensor: Tensor) -> int | None:
    """The stream on which the tensor's library now works. None if it does not tell, like JAX."""
    index = tensor.__dlpack_device__()[1]
    if (torch := sys.modules.get("torch")) and isinstance(tensor, torch.Tensor):
        return int(torch._C._cuda_getCurrentRawStream(index))
    if (cupy := sys.modules.get("cupy")) and isinstance(tensor, cupy.ndarray):
        return int(cupy.cuda.get_current_stream(index).ptr)
    return None


def wait_for_default_stream(tensor: Tensor) -> None:
    """For a library whose own stream we cannot join, so that it reads finished results."""
    kind, index = map(int, tensor.__dlpack_device__())

    def call(library: str, name: str, *arguments: object) -> None:
        if status := getattr(ctypes.CDLL(library), name)(*arguments):
            raise RuntimeError(f"{name} failed with error {status}")

    if kind == ROCM:
        call("libamdhip64.so", "hipSetDevice", index)
        call("libamdhip64.so", "hipStreamSynchronize", None)
        return
    cuda = functools.partial(call, "libcuda.so.1")
    device, context = ctypes.c_int(), ctypes.c_void_p()
    cuda("cuDeviceGet", ctypes.byref(device), index)
    with contextlib.ExitStack() as undo:
        cuda("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
        undo.callback(cuda, "cuDevicePrimaryCtxRelease_v2", device)
        cuda("cuCtxPushCurrent_v2", context)
        undo.callback(cuda, "cuCtxPopCurrent_v2", ctypes.byref(context))
        cuda("cuStreamSynchronize", None)


def borrow(channel: Channel, tensor: Tensor, stream: int) -> int:
    """A heddle_array over the tensor's memory. If that is on a GPU, it is ready on `stream`."""
    kind = tensor.__dlpack_device__()[0]
    # DLPack calls CUDA's default stream 1.
    streams = {CUDA: stream or 1, CUDA_MANAGED: stream or 1, ROCM: stream}
    options = {"stream": streams[kind]} if kind in streams else {}
    # PyTorch exports only from its current device.
    with (
        sys.modules["torch"].cuda.device_of(tensor)
        if is_torch_on_gpu(tensor)
        else contextlib.nullcontext()
    ):
        try:
            capsule = tensor.__dlpack__(**options, max_version=_VERSION)
        except TypeError:
            # DLPack's own way to tell a library from before versions.
            capsule = tensor.__dlpack__(**options)
    form, take = _LEGACY, lib.array_from_dlpack
    if _is_valid(capsule, _VERSIONED.fresh):
        form, take = _VERSIONED, lib.array_from_dlpack_versioned
    handle = channel.produce(take, channel.handle, _pointer(capsule, form.fresh), brief=True)
    _rename(capsule, form.used)
    return handle
