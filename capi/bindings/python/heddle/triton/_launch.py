"""One launch: from Triton's arguments to Heddle's."""

import contextlib
import linecache
from collections.abc import Iterator, Sequence
from typing import Any

from triton.runtime.errors import OutOfResources

from .._diagnostics import Diagnostic, Error
from .._function import Function
from ._capture import Value, captured
from ._compiler import with_attributes
from ._pointers import Pointer, on_host
from ._settings import Settings


class _PythonSources(dict[str, bytes]):
    """Diagnostics point into the user's Python, and quote it."""

    def __missing__(self, path: str) -> bytes:
        return "".join(linecache.getlines(path)).encode()

    def __bool__(self) -> bool:
        return True

    def get(self, path: str, default: Any = None) -> Any:
        return self[path]


class _TooLarge(OutOfResources, Error):  # type: ignore[misc]
    """An error that autotuning knows to pass over."""

    __init__ = Error.__init__
    __str__ = Error.__str__
    __reduce__ = Error.__reduce__


class Kernel:
    """The TTIR of one specialisation, and what Heddle has made of it."""

    def __init__(self, settings: Settings, name: str, ttir: str) -> None:
        self.name, self.ttir = name, ttir
        self.is_captured = False
        self._settings = settings
        self._functions: dict[bool, Function] = {}

    def function(self, *, has_negatives: bool) -> Function:
        """Knowing that no size is negative lets more loads go through TMA."""
        if has_negatives not in self._functions:
            text = self.ttir if has_negatives else with_attributes(self.ttir, "heddle.nonnegative")
            module = self._settings.session.compile(text, f"{self.name}.ttir")
            module._sources = _PythonSources()
            self._functions[has_negatives] = module._uncompiled(self.name, self._settings.sanitize)
        return self._functions[has_negatives]


def _flattened(name: str, type: Any, value: Any) -> Iterator[tuple[str, Value]]:
    """The arguments of the tt.func that one of the Python function stands for."""
    if isinstance(type, tuple):
        for position, (each_type, each) in enumerate(zip(type, value, strict=True)):
            yield from _flattened(f"{name}_{position}", each_type, each)
    elif type.startswith("*"):
        yield name, Pointer.to(value, type.lstrip("*k"))
    elif type.startswith("tensordesc<"):
        if value.padding != "zero" or getattr(value, "round_f32_to_tf32", False):
            problem = f"the descriptor '{name}' must pad with zeros and round nothing, unless the kernel makes it"
            raise Error([Diagnostic("error", "unsupported", problem)])
        yield name, Pointer.to(value.base, type[len("tensordesc<") : type.index("[")])
        yield from ((name, int(number)) for number in (*value.shape, *value.strides))
    elif type != "constexpr":
        yield name, float(value) if "f" in type else int(value)


class Launcher:
    def __init__(self, settings: Settings, source: Any, metadata: Any) -> None:
        self._settings = settings
        self._signature = source.signature
        self._threads = metadata.num_warps * settings.vendor_target.warp_size

    def __call__(
        self,
        x: int,
        y: int,
        z: int,
        stream: int,
        kernel: Kernel,
        packed: None,
        metadata: Any,
        enter: Any,
        leave: Any,
        *given: Any,
    ) -> None:
        typed = zip(self._signature.items(), given, strict=True)
        arguments = [
            part for (name, type), value in typed for part in _flattened(name, type, value)
        ]
        grid = int(x), int(y), int(z)
        if enter is not None:
            enter(metadata)
        with contextlib.ExitStack() as context:
            if 0 not in grid and self._settings.capture and not kernel.is_captured:
                kernel.is_captured = True
                context.enter_context(
                    captured(
                        self._settings.capture,
                        kernel.name,
                        kernel.ttir,
                        grid,
                        self._threads,
                        arguments,
                    )
                )
            if 0 not in grid:
                self._launch(kernel, grid, [value for _, value in arguments])
        if leave is not None:
            leave(metadata)

    def _launch(self, kernel: Kernel, grid: Sequence[int], values: list[Value]) -> None:
        settings = self._settings
        has_negatives = any(isinstance(value, int) and not 0 <= value < 2**31 for value in values)
        function = kernel.function(has_negatives=has_negatives).launch(grid, self._threads)
        pointers = [value for value in values if isinstance(value, Pointer)]
        try:
            if settings.needs_host_memory or not any(pointer.is_on_gpu for pointer in pointers):
                self._run_on_host_memory(function, values, pointers)
            else:
                _enqueue(function, values, pointers)
        except Error as error:
            if error.code in ("shared-memory-limit", "input-limit"):
                raise _TooLarge(error.diagnostics) from None
            raise

    def _run_on_host_memory(
        self, function: Function, values: list[Value], pointers: list[Pointer]
    ) -> None:
        settings = self._settings
        with on_host(pointers, copies_back=True) as moved:
            # Host memory is copied for the call. A kernel may reach past a view, into its storage.
            arrays = (
                pointer.borrow(
                    settings.session._channel, pointer.own if settings.sanitize else pointer.storage
                )
                for pointer in moved
            )
            arguments = [next(arrays) if isinstance(value, Pointer) else value for value in values]
            if settings.profile:
                settings.counts.add(function.profile(*arguments))
            else:
                function(*arguments)


def _enqueue(function: Function, values: list[Value], pointers: list[Pointer]) -> None:
    """As with Triton, autograd does not hear of the stores, and an empty tensor may be anywhere."""
    like = next(pointer.tensor for pointer in pointers if pointer.is_on_gpu)

    def passed(pointer: Pointer) -> Any:
        return pointer.typed_tensor() if pointer.own else pointer.typed_tensor().to(like.device)

    arguments = [passed(value) if isinstance(value, Pointer) else value for value in values]
    function._call_as_they_are(function._code.plain, arguments, None, None)
