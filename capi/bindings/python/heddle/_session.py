"""Sessions and modules."""

import ctypes
import functools
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_args, overload

import numpy
from numpy.typing import ArrayLike, DTypeLike

from . import _abi, _arrays, _variants
from ._arrays import Array
from ._channel import CFunction, Channel, Owned
from ._diagnostics import Sources
from ._function import Code, Function
from ._layout import Layout
from ._library import c_string, int64, lib, take_bytes, take_json, take_text
from ._variants import Generator

Level = Literal["tiles", "threads"]
TextFormat = Literal["tiles", "threads", "llvm", "ptx", "isa"]
BinaryFormat = Literal["cubin", "hsaco", "spirv"]


@dataclass(frozen=True)
class Symbol:
    #: A kernel's is "module::kernel".
    name: str
    kind: Literal["function", "kernel", "other"]
    type: str


def as_bytes(text: str | bytes) -> bytes:
    if not isinstance(text, str | bytes):
        raise TypeError(f"expected MLIR text, not {type(text).__name__}; load() reads a file")
    return text.encode() if isinstance(text, str) else text


class Session:
    """A device and its worker processes, which end when the last object made from it is gone.

    `device` is "auto", "cpu", "cuda[:N]", "vulkan[:N]", "hip[:N]" or "ssh://HOST[/DEVICE]".
    Threads may share a session, and then take turns; separate sessions run side by side.
    """

    def __init__(self, device: str = "auto", target: str | None = None) -> None:
        self._channel = Channel(device, target)

    @property
    def device(self) -> str:
        """The device's full name, such as "cuda:0"."""
        return take_text(self._channel.produce(lib.session_device, self._channel.handle))

    def select(self, device: str = "auto", target: str | None = None) -> None:
        """Moves to another device or target. Modules, functions and arrays follow."""
        names = c_string(device), c_string(target)
        self._channel.call(lib.session_select, self._channel.handle, *names)

    def devices(self) -> list[dict[str, str]]:
        """The name, description and target of each device of this machine."""
        return self._list(b"devices")

    def variants(self) -> list[dict[str, Any]]:
        """The op, name and priority of each implementation of a tile op."""
        return self._list(b"variants")

    def variant(
        self, op: str, name: str | None = None, *, priority: int = 0, target_kind: str | None = None
    ) -> Callable[[Generator], Generator]:
        """A decorator that adds a way to implement an op such as "tile.fill", before Heddle's own.

        The function gets a Dispatch, and returns MLIR whose `func.func @variant` replaces the op.
        It may run on another thread. What it raises comes out of the call that was compiling.
        """

        def add(generate: Generator) -> Generator:
            label = name or generate.__name__
            _variants.add(self._channel, op, label, priority, target_kind, generate)
            return generate

        return add

    def add_target_kind(
        self,
        name: str,
        *,
        scopes: Sequence[str] | None = None,
        lanes: int = 1,
        memories: Sequence[tuple[str, str | None, int]] = (),
    ) -> None:
        """Describes a kind for `Module.dispatch`. A memory is its name, its space and its bytes."""
        given = [
            _abi.TargetMemory(c_string(own), c_string(space), int64(size))
            for own, space, size in memories
        ]
        array = (_abi.TargetMemory * len(given))(*given)
        kind = _abi.TargetKind(
            name=c_string(name),
            scopes=None if scopes is None else c_string(" ".join(scopes)),
            lanes=int64(lanes),
            memories=ctypes.addressof(array),
            memory_count=len(given),
        )
        self._channel.call(lib.session_add_target_kind, self._channel.handle, ctypes.byref(kind))

    def add_dialects(self, irdl: str, name: str = "<dialects>") -> None:
        """Lets later modules use the dialects that this IRDL defines. Their ops do not run."""
        arguments = self._channel.handle, c_string(irdl), c_string(name)
        self._channel.call(lib.session_add_dialects, *arguments, sources={name: irdl.encode()})

    def compile(self, text: str | bytes, name: str = "<text>") -> "Module":
        """Parses and verifies MLIR. Each function is compiled when it is first asked for."""
        source = as_bytes(text)
        sources = {name: source}
        arguments = self._channel.handle, source, len(source), c_string(name)
        handle = self._channel.produce(lib.module_parse, *arguments, sources=sources)
        return Module(self, handle, sources)

    def load(self, path: str | os.PathLike[str]) -> "Module":
        return self.compile(Path(path).read_bytes(), os.fspath(path))

    def array(self, values: ArrayLike, dtype: DTypeLike | None = None) -> Array:
        """A copy of `values` that can stay on the device. `dtype` may be MLIR's, such as "bf16"."""
        type = None if dtype is None else _arrays.mlir_type(dtype)
        return _arrays.copy_in(self._channel, numpy.asarray(values), type)

    def zeros(self, shape: int | Sequence[int], dtype: DTypeLike = "f32") -> Array:
        sizes = shape if isinstance(shape, Sequence) else [shape]
        return _arrays.zeros(self._channel, sizes, _arrays.mlir_type(dtype))

    def layout_of(self, type: str) -> Layout:
        """The layout in the text of a type, such as a tensor with a #ttg encoding."""
        return Layout._adopt(
            self._channel.produce(lib.layout_of_type, self._channel.handle, c_string(type))
        )

    def _list(self, kind: bytes) -> list[dict[str, Any]]:
        return list(take_json(self._channel.produce(lib.session_list, self._channel.handle, kind)))


class Module:
    """A verified program, which never changes. `module.name` and `module["name"]` are functions."""

    def __init__(self, session: Session, handle: int, sources: Sources) -> None:
        self.session = session
        self._owned = Owned(session._channel, handle, lib.module_destroy)
        self._sources = sources
        self._functions: dict[tuple[str, bool], Function] = {}

    def function(self, name: str, *, sanitize: bool = False) -> Function:
        """With `sanitize` it runs on the CPU device, and a race or a bad access raises Error."""
        if (name, sanitize) not in self._functions:
            function = self._uncompiled(name, sanitize)
            _ = function._code.plain  # Now, so that a fault shows here and not at the first call.
            self._functions[name, sanitize] = function
        return self._functions[name, sanitize]

    def __getitem__(self, name: str) -> Function:
        return self.function(name)

    def __getattr__(self, name: str) -> Function:
        if name.startswith("_") or name not in self._callable_names:
            raise AttributeError(f"the module has no function '{name}'", name=name, obj=self)
        return self.function(name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *filter(str.isidentifier, self._callable_names)]

    def __str__(self) -> str:
        return self.print()

    def __repr__(self) -> str:
        return f"<heddle.Module of {', '.join('@' + s.name for s in self.symbols) or 'nothing'}>"

    @functools.cached_property
    def symbols(self) -> tuple[Symbol, ...]:
        found = take_json(self._produce(lib.module_symbols))
        return tuple(Symbol(symbol["name"], symbol["kind"], symbol["type"]) for symbol in found)

    @property
    def target(self) -> str:
        """The name of the target that the module would be lowered for."""
        return take_text(self._produce(lib.module_target))

    def print(self, symbol: str | None = None, *, locations: bool = False) -> str:
        """The module, or one of its functions, as MLIR."""
        options = _abi.PrintOptions(symbol=c_string(symbol), locations=locations)
        return take_text(self._produce(lib.module_print, ctypes.byref(options)))

    @overload
    def emit(self, format: TextFormat, *, line_markers: bool = False) -> str: ...
    @overload
    def emit(self, format: BinaryFormat, *, line_markers: bool = False) -> bytes: ...
    def emit(self, format: str, *, line_markers: bool = False) -> str | bytes:
        options = _abi.EmitOptions(line_markers=line_markers)
        output = self._produce(lib.module_emit, c_string(format), ctypes.byref(options))
        return take_bytes(output) if format in get_args(BinaryFormat) else take_text(output)

    def define(self, text: str | bytes, name: str = "<definitions>") -> "Module":
        """With these definitions added, in place of any of the same names."""
        return self._with_text(lib.module_define, as_bytes(text), name)

    def transform(self, script: str | bytes, name: str = "<script>") -> "Module":
        """After the transform dialect's sequence @__transform_main from `script`."""
        return self._with_text(lib.module_run_script, as_bytes(script), name)

    def run_passes(self, pipeline: str) -> "Module":
        """After passes such as "canonicalize,gpu.module(cse)"."""
        handle = self._produce(lib.module_run_passes, c_string(pipeline), None)
        return Module(self.session, handle, self._sources)

    def lower(self, level: Level) -> "Module":
        if level not in get_args(Level):
            raise ValueError(f"the level is 'tiles' or 'threads', not {level!r}")
        handle = self._produce(lib.module_lower, get_args(Level).index(level))
        return Module(self.session, handle, self._sources)

    def tile_report(self) -> list[dict[str, Any]]:
        """The layouts of each tile op, and which of its variants was chosen and why."""
        return list(take_json(self._produce(lib.module_tile_report)))

    def dispatch(self, target_kind: str) -> "Module":
        """With every tile op replaced through your variants for a target kind of your own."""
        handle = self._produce(lib.module_dispatch, c_string(target_kind))
        return Module(self.session, handle, self._sources)

    @functools.cached_property
    def _callable_names(self) -> set[str]:
        return {s.name.rpartition("::")[2] for s in self.symbols if s.kind != "other"}

    def _uncompiled(self, name: str, sanitize: bool) -> Function:
        return Function(Code(self._owned, name, sanitize, self._sources))

    def _produce(self, function: CFunction, *arguments: Any, sources: Sources | None = None) -> int:
        return self._owned.channel.produce(
            function, self._owned.handle, *arguments, sources=sources or self._sources
        )

    def _with_text(self, function: CFunction, text: bytes, name: str) -> "Module":
        # Older ops may point into another text of this name, so then neither is quoted later.
        sources = {**self._sources, name: text}
        handle = self._produce(function, text, len(text), c_string(name), sources=sources)
        if name in self._sources:
            sources[name] = b""
        return Module(self.session, handle, sources)


@functools.cache
def _shared_session(process: int, device: str, target: str | None) -> Session:
    return Session(device, target)


def default_session(device: str = "auto", target: str | None = None) -> Session:
    """The session that `compile` and `load` use for this device and target."""
    return _shared_session(os.getpid(), device, target)


def compile(
    text: str | bytes, name: str = "<text>", *, device: str = "auto", target: str | None = None
) -> Module:
    """Parses and verifies MLIR. Diagnostics will call the text `name`."""
    return default_session(device, target).compile(text, name)


def load(
    path: str | os.PathLike[str], *, device: str = "auto", target: str | None = None
) -> Module:
    """The same for a file."""
    return default_session(device, target).load(path)
