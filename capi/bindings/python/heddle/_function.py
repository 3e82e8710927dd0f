"""Compiled functions and kernels, and the passing of their arguments."""

import contextlib
import ctypes
import dataclasses
import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from . import _abi, _dlpack
from ._arguments import Argument, Arguments
from ._arrays import Array, numpy_type
from ._autograd import Parameter, TorchArguments, is_torch_on_gpu, on_stream
from ._channel import Owned
from ._debugger import Debugger
from ._diagnostics import Error, Sources
from ._gpu_memory import has_allocator
from ._library import c_string, int64, int64_array, lib, take_json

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


def _extent(name: str, extent: Extent) -> "ctypes.Array[ctypes.c_int64]":
    sizes = list(extent) if isinstance(extent, Sequence) else [extent]
    if not 1 <= len(sizes) <= 3 or min(sizes) < 1:
        raise ValueError(f"the {name} must be one to three positive sizes, not {extent}")
    return int64_array([*sizes, 1, 1][:3])


def _sizes(extent: Extent) -> Extent:
    return tuple(extent) if isinstance(extent, tuple | Sequence) else extent


@functools.lru_cache(maxsize=1024, typed=True)
def _launch(base: bytes, grid: Any, block: Any, cluster: Any, shared_bytes: int) -> bytes:
    """The heddle_call `base`, with these set."""
    call = _abi.Call.from_buffer_copy(base)
    call.grid, call.block = _extent("grid", grid), _extent("block", block)
    call.cluster = _extent("cluster", 1 if cluster is None else cluster)
    call.dynamic_shared_bytes = int64(shared_bytes)
    return bytes(call)


class Code:
    """What all launches of a function share."""

    def __init__(self, module: Owned, name: str, sanitize: bool, sources: Sources) -> None:
        self.channel, self.name, self.sources = module.channel, name, sources
        self._module, self._sanitize = module, sanitize
        memory = self.channel.gpu_memory
        self.call = bytes(_abi.Call(allocate=memory.allocate, release=memory.release))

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
    def written(self) -> list[int] | None:
        """The positions of the arguments that it may store to, if they are known."""
        known = self.known_parameters
        return [position for position, each in enumerate(known) if each.written] if known else None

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

    A call returns None, a value or a tuple, with NumPy arrays for memrefs and tensors. If it
    was given GPU arrays of PyTorch or CuPy, they are of that library instead.
    """

    def __init__(self, code: Code, launch: bytes | None = None) -> None:
        self._code, self._launch = code, launch or code.call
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
        sizes = [
            each if isinstance(each, int | None) else _sizes(each)
            for each in (grid, block, cluster)
        ]
        return Function(self._code, _launch(self._code.call, *sizes, shared_bytes))

    def __getitem__(self, launch: tuple[Extent, Extent]) -> "Function":
        if not isinstance(launch, tuple) or len(launch) != 2:
            raise TypeError(f"a kernel is launched as {self.name}[grid, block](arguments)")
        return self.launch(*launch)

    def __call__(
        self, *arguments: Argument, timeout: float | None = None, stream: int | None = None
    ) -> Any:
        code = self._code
        if stream is None and timeout is None and (written := code.written) is not None:
            results = code.channel.enqueue(
                code.plain.handle, self._launch, arguments, written, code.sources
            )
            if results is not NotImplemented:
                return results and _values(results)
        return _values(self._call(code.plain, arguments, timeout, stream))

    def profile(self, *arguments: Argument, timeout: float | None = None) -> list[dict[str, Any]]:
        """Calls it on the CPU device, and returns the counts of each kernel, line by line."""
        handle = self._run(lib.function_call, self._code.profiled, arguments, timeout)
        results = Owned(self._code.channel, handle, lib.results_destroy)
        return list(take_json(results.channel.produce(lib.results_profile, results.handle)))

    def debug(self, *arguments: Argument) -> Debugger:
        """Prepares the call on the CPU device. Set breakpoints, then `resume()` or `next()`."""
        code = self._code
        texts = [_abi.Source(c_string(name), text) for name, text in code.sources.items()]
        sources = (_abi.Source * len(texts))(*texts)
        handle = self._run(
            lib.debugger_create, code.observed, arguments, None, sources, len(sources)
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
            self._run(lib.function_time, code, arguments, timeout, ctypes.byref(options))
        )
        return Timing(**{field.name: report[field.name] for field in dataclasses.fields(Timing)})

    def _call(
        self, code: Owned, arguments: Sequence[Argument], timeout: float | None, stream: int | None
    ) -> Owned | None:
        with self._prepared(arguments, timeout, stream) as (values, stream):
            return self._call_as_they_are(code, values, timeout, stream)

    def _call_as_they_are(
        self, code: Owned, values: Sequence[Argument], timeout: float | None, stream: int | None
    ) -> Owned | None:
        channel = code.channel
        if stream is None:
            results: Owned | None = channel.enqueue(
                code.handle, self._launch, tuple(values), None, self._code.sources
            )
            if results is not NotImplemented:
                return results
        handle = self._lend(lib.function_call, code, values, timeout, stream)
        return Owned(channel, handle, lib.results_destroy)

    def _run(
        self,
        function: Any,
        code: Owned,
        given: Sequence[Argument],
        timeout: float | None,
        *options: object,
    ) -> int:
        with self._prepared(given, timeout, None) as (values, _):
            return self._lend(function, code, values, timeout, None, *options)

    @contextlib.contextmanager
    def _prepared(
        self, given: Sequence[Argument], timeout: float | None, stream: int | None
    ) -> Iterator[tuple[list[Any], int | None]]:
        """Does what PyTorch's tensors need around a call. Their stream becomes the current one."""
        if timeout is not None and not timeout > 0:
            raise ValueError(f"the timeout must be positive, not {timeout}")
        first = next(filter(is_torch_on_gpu, given), None)
        with contextlib.ExitStack() as context:
            if first is not None and stream is not None:
                context.enter_context(on_stream(first, stream))
            tensors = TorchArguments(given, lambda: self._code.known_parameters)
            yield tensors.values, stream if first is None else None
            tensors.finish()

    def _lend(
        self,
        function: Any,
        code: Owned,
        given: Sequence[Argument],
        timeout: float | None,
        stream: int | None,
        *options: object,
    ) -> int:
        """Runs it with a handle for each array."""
        channel, memory = code.channel, code.channel.gpu_memory
        with channel.lock:
            arguments = Arguments(channel, given, stream)
            call = _abi.Call.from_buffer_copy(self._launch)
            call.arguments, call.argument_count = ctypes.addressof(arguments.values), len(given)
            call.timeout_seconds, call.stream = timeout or 0, arguments.stream
            # An allocator knows only the order of its library's current stream.
            if stream is not None or not has_allocator(arguments.on_gpu):
                call.allocate, call.release = _abi.Allocate(), _abi.Release()
            memory.arguments = given
            try:
                result = channel.produce(
                    function,
                    code.handle,
                    ctypes.byref(call),
                    *options,
                    sources=self._code.sources,
                    brief=arguments.on_gpu is not None,
                )
            except Error as error:
                # As NumPy reports a store to a read-only array.
                if error.code == "argument" and error.message.endswith("the function wrote to it"):
                    raise ValueError(error.message) from None
                raise
            finally:
                memory.arguments = ()
            if arguments.on_gpu is not None and arguments.stream is None:
                _dlpack.wait_for_default_stream(arguments.on_gpu)
            arguments.copy_back()
        return result


def _values(results: Owned | None) -> Any:
    if not results:
        return None
    values = [_result(results, index) for index in range(lib.results_count(results.handle))]
    return tuple(values) if len(values) > 1 else next(iter(values), None)


def _result(results: Owned, index: int) -> Any:
    value = _abi.Value()
    results.channel.call(lib.results_get, results.handle, index, ctypes.byref(value), brief=True)
    if value.kind == _abi.VALUE_ARRAY:
        found = Array(results.channel, value.array)
        if address := lib.array_device_address(value.array):
            return results.channel.gpu_memory.tensor_at(
                address, found.shape, numpy_type(found.type)
            )
        return found.numpy()
    if value.kind == _abi.VALUE_REAL:
        return value.real
    type = lib.results_type(results.handle, index)
    if type == b"i1":
        return bool(value.integer)
    return value.integer % 2**64 if type == b"ui64" else value.integer
