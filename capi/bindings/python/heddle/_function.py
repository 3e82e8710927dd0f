"""Compiled functions and kernels, and the passing of their arguments."""

import ctypes
import dataclasses
import functools
import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy
from numpy.typing import NDArray

from . import _abi, _arrays, _dlpack
from ._arrays import Array, GpuArray
from ._autograd import Parameter, TorchArguments
from ._channel import Channel, Owned
from ._debugger import Debugger
from ._diagnostics import Error, Sources
from ._library import c_string, int64, int64_array, lib, take_json

Argument = int | float | numpy.generic | NDArray[Any] | Array | _dlpack.Tensor
Extent = int | Sequence[int]


@dataclass(frozen=True)
class Timing:
    """The time of one call on the device, without compiling or copying."""

    device: str
    target: str
    repeats: int
    median_seconds: float
    lower_quartile_seconds: float
    upper_quartile_seconds: float
    min_seconds: float
    max_seconds: float
    #: The name, registers and shared_bytes of each kernel that ran.
    kernels: list[dict[str, Any]]


class _Arguments:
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
        if (
            stream is not None
            and not on_gpu
            and not any(isinstance(value, GpuArray) for value in given)
        ):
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


def _extent(name: str, extent: Extent) -> "ctypes.Array[ctypes.c_int64]":
    sizes = list(extent) if isinstance(extent, Sequence) else [extent]
    if not 1 <= len(sizes) <= 3 or min(sizes) < 1:
        raise ValueError(f"the {name} must be one to three positive sizes, not {extent}")
    return int64_array([*sizes, 1, 1][:3])


class Code:
    """What all launches of a function share."""

    def __init__(self, module: Owned, name: str, sanitize: bool, sources: Sources) -> None:
        self.channel, self.name, self.sources = module.channel, name, sources
        self._module, self._sanitize = module, sanitize

    @functools.cached_property
    def plain(self) -> Owned:
        return self._compile()

    @functools.cached_property
    def parameters(self) -> list[Parameter]:
        listed = take_json(self.channel.produce(lib.function_parameters, self.plain.handle))
        return [Parameter(**each) for each in listed]

    @functools.cached_property
    def known_parameters(self) -> list[Parameter]:
        """None are known of a kernel that is compiled for each launch."""
        try:
            return self.parameters
        except Error:
            return []

    @functools.cached_property
    def profiled(self) -> Owned:
        return self._compile(profile=True)

    @functools.cached_property
    def observed(self) -> Owned:
        return self._compile(debug=True)

    def _compile(self, *, profile: bool = False, debug: bool = False) -> Owned:
        options = _abi.FunctionOptions(sanitize=self._sanitize, profile=profile, debug=debug)
        arguments = self._module.handle, c_string(self.name), ctypes.byref(options)
        handle = self.channel.produce(lib.function_create, *arguments, sources=self.sources)
        return Owned(self.channel, handle, lib.function_destroy)


class Function:
    """A host function or a kernel. Call it; give a kernel its launch first, as `k[grid, block]`.

    A call returns None, a value or a tuple, with NumPy arrays for memrefs and tensors.
    """

    def __init__(self, code: Code, **launch: Any) -> None:
        self._code, self._launch = code, launch
        self.name = code.name

    def __repr__(self) -> str:
        return f"<heddle.Function @{self.name}>"

    @property
    def parameters(self) -> list[Parameter]:
        return self._code.parameters

    def launch(
        self, grid: Extent, block: Extent, *, cluster: Extent | None = None, shared_bytes: int = 0
    ) -> "Function":
        """This kernel with its blocks, the threads of a block, and its dynamic shared memory."""
        launch = {"grid": _extent("grid", grid), "block": _extent("block", block)}
        if cluster is not None:
            launch["cluster"] = _extent("cluster", cluster)
        return Function(self._code, dynamic_shared_bytes=int64(shared_bytes), **launch)

    def __getitem__(self, launch: tuple[Extent, Extent]) -> "Function":
        if not isinstance(launch, tuple) or len(launch) != 2:
            raise TypeError(f"a kernel is launched as {self.name}[grid, block](arguments)")
        return self.launch(*launch)

    def __call__(
        self, *arguments: Argument, timeout: float | None = None, stream: int | None = None
    ) -> Any:
        results = self._call(self._code.plain, arguments, timeout, stream)
        values = [_result(results, index) for index in range(lib.results_count(results.handle))]
        return tuple(values) if len(values) > 1 else next(iter(values), None)

    def profile(self, *arguments: Argument, timeout: float | None = None) -> list[dict[str, Any]]:
        """Calls it on the CPU device, and returns the counts of each kernel, line by line."""
        results = self._call(self._code.profiled, arguments, timeout, None)
        return list(take_json(results.channel.produce(lib.results_profile, results.handle)))

    def debug(self, *arguments: Argument) -> Debugger:
        """Prepares the call on the CPU device. Set breakpoints, then `resume()` or `next()`."""
        code = self._code
        texts = [_abi.Source(c_string(name), text) for name, text in code.sources.items()]
        sources = (_abi.Source * len(texts))(*texts)
        handle = self._run(
            lib.debugger_create, code.observed, arguments, None, None, sources, len(sources)
        )
        return Debugger(Owned(code.channel, handle, lib.debugger_destroy), arguments)

    def time(
        self,
        *arguments: Argument,
        repeats: int | None = None,
        flush_cache: bool = False,
        timeout: float | None = None,
    ) -> Timing:
        """Times repeated calls, and leaves the arrays as one call would."""
        options = _abi.TimingOptions(repeats=int64(repeats or 0), flush_cache=flush_cache)
        code = self._code.plain
        report = take_json(
            self._run(lib.function_time, code, arguments, timeout, None, ctypes.byref(options))
        )
        return Timing(**{field.name: report[field.name] for field in dataclasses.fields(Timing)})

    def _call(
        self, code: Owned, arguments: Sequence[Argument], timeout: float | None, stream: int | None
    ) -> Owned:
        results = self._run(lib.function_call, code, arguments, timeout, stream)
        return Owned(code.channel, results, lib.results_destroy)

    def _run(
        self,
        function: Any,
        code: Owned,
        given: Sequence[Argument],
        timeout: float | None,
        stream: int | None,
        *options: object,
    ) -> int:
        if timeout is not None and not timeout > 0:
            raise ValueError(f"the timeout must be positive, not {timeout}")
        channel = code.channel
        with channel.lock:
            tensors = TorchArguments(given, lambda: self._code.known_parameters)
            arguments = _Arguments(channel, tensors.values, stream)
            call = _abi.Call(
                arguments=ctypes.addressof(arguments.values),
                argument_count=len(given),
                timeout_seconds=timeout or 0,
                stream=arguments.stream,
                **self._launch,
            )
            try:
                result = channel.produce(
                    function,
                    code.handle,
                    ctypes.byref(call),
                    *options,
                    sources=self._code.sources,
                    brief=arguments.on_gpu is not None or stream is not None,
                )
            except Error as error:
                # As NumPy reports a store to a read-only array.
                if error.code == "argument" and error.message.endswith("the function wrote to it"):
                    raise ValueError(error.message) from None
                raise
            if arguments.on_gpu is not None and arguments.stream is None:
                _dlpack.wait_for_default_stream(arguments.on_gpu)
            arguments.copy_back()
            tensors.finish()
        return result


def _result(results: Owned, index: int) -> Any:
    value = _abi.Value()
    results.channel.call(lib.results_get, results.handle, index, ctypes.byref(value), brief=True)
    if value.kind == _abi.VALUE_ARRAY:
        return Array(results.channel, value.array).numpy()
    if value.kind == _abi.VALUE_REAL:
        return value.real
    type = lib.results_type(results.handle, index)
    if type == b"i1":
        return bool(value.integer)
    return value.integer % 2**64 if type == b"ui64" else value.integer
