"""Saves a launch as a folder that the REPL can run on any machine."""

import contextlib
import ctypes
import itertools
import math
import re
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy
from numpy.typing import NDArray

from .._arrays import numpy_type
from ._pointers import Pointer, on_host

Value = int | float | Pointer


def _bits(pointers: dict[str, Pointer]) -> dict[str, NDArray[Any]]:
    """Each tensor in its own shape if it is dense, and otherwise all that lies between its ends."""
    copies = {}
    with on_host(list(pointers.values()), copies_back=False) as moved:
        for name, pointer in zip(pointers, moved, strict=True):
            memory = bytes(
                (ctypes.c_char * (pointer.own.stop - pointer.address)).from_address(pointer.address)
            )
            flat = numpy.frombuffer(memory, f"u{numpy_type(pointer.type).itemsize}")
            tensor = pointer.tensor
            is_dense = (
                tensor.flags.c_contiguous
                if isinstance(tensor, numpy.ndarray)
                else tensor.is_contiguous()
            )
            copies[name] = (
                flat.reshape(tensor.shape)
                if is_dense and flat.size == math.prod(tensor.shape)
                else flat
            )
    return copies


def _save(folder: Path, stem: str, bits: NDArray[Any], type: str) -> str:
    """Returns the expression that reads it back."""
    dtype = numpy_type(type)
    is_standard = dtype.type.__module__ == "numpy"
    numpy.save(folder / f"{stem}.npy", bits.view(dtype) if is_standard else bits)
    return f'load("{stem}.npy"{"" if is_standard else f", bits={type}"})'


def _new_folder(parent: Path, name: str) -> Path:
    parent.mkdir(parents=True, exist_ok=True)
    for number in itertools.count(len(list(parent.iterdir())) + 1):
        with contextlib.suppress(FileExistsError):
            (folder := parent / f"{number:03}-{name}").mkdir()
            break
    return folder


@contextlib.contextmanager
def captured(
    parent: Path,
    name: str,
    ttir: str,
    grid: Sequence[int],
    threads: int,
    arguments: Sequence[tuple[str, Value]],
) -> Iterator[None]:
    """Writes the script before the launch, so that one which fails is saved too."""
    pointers: dict[str, Pointer] = {}
    words = []
    for parameter, value in arguments:
        if not isinstance(value, Pointer):
            words.append(repr(value))
            continue
        same = (
            known
            for known, other in pointers.items()
            if (other.own, other.type) == (value.own, value.type)
        )
        words.append(next(same, re.sub(r"[^\w]", "_", parameter, flags=re.ASCII)))
        pointers.setdefault(words[-1], value)

    folder, before = _new_folder(parent, name), _bits(pointers)
    (folder / "kernel.ttir").write_text(ttir, encoding="utf-8")
    lines = [":load kernel.ttir"]
    lines += [
        f"{array} = {_save(folder, array, bits, pointers[array].type)}"
        for array, bits in before.items()
    ]
    lines.append(f"{name}<<<({', '.join(map(str, grid))}), {threads}>>>({', '.join(words)})")
    script = folder / "launch.hd"
    script.write_text("\n".join([*lines, ""]), encoding="utf-8")
    yield

    for array, bits in _bits(pointers).items():
        if (bits == before[array]).all():
            continue
        own = pointers[array].own
        others = [
            other
            for other, pointer in pointers.items()
            if other != array
            and max(own.start, pointer.own.start) < min(own.stop, pointer.own.stop)
        ]
        if others:
            lines.append(f"// {array} overlapped {' and '.join(others)}, which it does not here.")
            warnings.warn(f"{script}: {lines[-1][3:]}", stacklevel=1)
        else:
            lines.append(
                f":compare {array} {_save(folder, f'{array}.after', bits, pointers[array].type)}"
            )
    script.write_text("\n".join([*lines, ""]), encoding="utf-8")
