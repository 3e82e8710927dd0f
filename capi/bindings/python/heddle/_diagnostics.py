"""Diagnostics as data, exceptions and warnings."""

import ctypes
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from . import _abi
from ._library import from_c_string, lib, until_null

Severity = Literal["error", "warning", "remark"]
SEVERITIES: dict[int, Severity] = {0: "error", 1: "warning"}
# The text of each file that a diagnostic may point into.
Sources = Mapping[str, bytes]


@dataclass(frozen=True)
class Range:
    """Lines and columns count from 1, columns in UTF-8 bytes. The end is exclusive."""

    file: str
    line: int
    column: int
    end_line: int
    end_column: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


@dataclass(frozen=True)
class Note:
    message: str
    range: Range | None


@dataclass(frozen=True)
class Fix:
    title: str
    range: Range | None
    replacement: str


@dataclass(frozen=True)
class Diagnostic:
    severity: Severity
    code: str
    message: str
    range: Range | None = None
    notes: tuple[Note, ...] = ()
    fixes: tuple[Fix, ...] = ()
    #: The source line with a caret under it, where the text is known.
    excerpt: str = field(default="", repr=False, compare=False)

    def __str__(self) -> str:
        lines = [f"{_prefix(self.range)}{self.severity}: {self.message} [{self.code}]"]
        lines += [self.excerpt] if self.excerpt else []
        lines += [f"{_prefix(note.range)}note: {note.message}" for note in self.notes]
        return "\n".join(lines)


class Error(Exception):
    """A failure of Heddle's. `code`, `message` and `range` are those of the first error."""

    def __init__(self, diagnostics: Sequence[Diagnostic]) -> None:
        super().__init__(diagnostics)
        self.diagnostics = tuple(diagnostics)
        first = next(found for found in diagnostics if found.severity == "error")
        self.code, self.message, self.range = first.code, first.message, first.range

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


class DiagnosticWarning(UserWarning):
    """A warning about a call that succeeded."""

    def __init__(self, diagnostic: Diagnostic) -> None:
        super().__init__(diagnostic)
        self.diagnostic = diagnostic


def _prefix(place: Range | None) -> str:
    return f"{place}: " if place else ""


def _read_range(place: _abi.Range) -> Range | None:
    if place.line == 0:
        return None
    file = from_c_string(place.file)
    return Range(file, place.line, place.column, place.end_line, place.end_column)


def _excerpt(place: Range | None, sources: Sources) -> str:
    lines = sources[place.file].split(b"\n") if place and sources.get(place.file) else []
    if not place or place.line > len(lines) or len(lines[place.line - 1]) > 400:
        return ""
    line = lines[place.line - 1].rstrip()
    before = line[: max(place.column - 1, 0)].decode(errors="replace").expandtabs()
    return f"{line.decode(errors='replace').expandtabs()}\n{' ' * len(before)}^"


def read_diagnostic(handle: int, sources: Sources) -> Diagnostic:
    place, replacement = _abi.Range(), ctypes.c_char_p()
    at, with_text = ctypes.byref(place), ctypes.byref(replacement)
    notes = tuple(
        Note(from_c_string(message), _read_range(place))
        for message in until_null(lambda index: lib.diagnostic_note(handle, index, at))
    )
    fixes = tuple(
        Fix(from_c_string(title), _read_range(place), from_c_string(replacement.value))
        for title in until_null(lambda index: lib.diagnostic_fix(handle, index, at, with_text))
    )
    where = _read_range(lib.diagnostic_range(handle))
    return Diagnostic(
        SEVERITIES.get(lib.diagnostic_severity(handle), "remark"),
        from_c_string(lib.diagnostic_code(handle)),
        from_c_string(lib.diagnostic_message(handle)),
        where,
        notes,
        fixes,
        _excerpt(where, sources),
    )


def read_diagnostics(handle: int, sources: Sources) -> list[Diagnostic]:
    found = until_null(lambda index: lib.diagnostics_get(handle, index))
    return [read_diagnostic(diagnostic, sources) for diagnostic in found]


def raise_if(error: int | None, sources: Sources | None = None) -> None:
    if error:
        diagnostics = read_diagnostics(lib.error_diagnostics(error), sources or {})
        lib.error_destroy(error)
        raise Error(diagnostics)


def produce(function: Callable[..., int | None], *arguments: Any) -> int:
    """Calls a function that needs no session, and returns the pointer that it writes last."""
    result = ctypes.c_void_p()
    raise_if(function(*arguments, ctypes.byref(result)))
    return result.value or 0
