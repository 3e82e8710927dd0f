"""A call that stops, goes either way, and says where a value came from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from . import _abi
from ._arrays import Array
from ._channel import CFunction, Owned
from ._diagnostics import Diagnostic, Note, Range
from ._layout import Layout
from ._library import c_string, int64, int64_array, lib, take_json


@dataclass(frozen=True)
class Wait:
    """Threads of the block that are somewhere else."""

    threads: list[int]
    site: Range
    reason: str


@dataclass(frozen=True)
class Stop:
    #: "entry", "step", "breakpoint", "watchpoint", "finding", "not-finite", "limit" or "end".
    reason: str
    message: str
    #: The op that is about to run, and then the calls that led to it. Empty at the end.
    stack: list[Range]
    block: tuple[int, ...]
    thread: int
    #: The threads of the block that are about to run the op.
    active: list[int]
    waits: list[Wait]
    #: The state of each mbarrier, in words.
    barriers: list[str]
    #: The type of each value in scope.
    types: dict[str, str]
    findings: list[Diagnostic]

    @property
    def line(self) -> int:
        return self.stack[0].line if self.stack else 0


@dataclass(frozen=True)
class Link:
    """One step of the way that a value came."""

    number: int
    #: How many forks lie between it and the first link.
    depth: int
    site: Range
    op: str
    subject: str
    value: str
    note: str
    #: Whether `origin(link)` has more to tell.
    open: bool
    block: tuple[int, ...] | None = None
    thread: int | None = None


def _finding(found: dict[str, Any]) -> Diagnostic:
    notes = tuple(Note(note["message"], Range(**note["site"])) for note in found["notes"])
    return Diagnostic("error", found["code"], found["message"], Range(**found["site"]), notes)


class Debugger:
    """Made by `Function.debug`. It works on copies of the arrays, and starts before any kernel.

    An element is spelt "%tile[1, 2]", or given as one of the call's arrays and its indices.
    """

    def __init__(self, owned: Owned, arguments: Sequence[object]) -> None:
        self._owned, self._arguments = owned, arguments
        self._breakpoints: list[_abi.Breakpoint] = []
        self._at_not_finite = False
        self._variables: dict[str, dict[str, Any]] = {}

    def break_at(self, line: int, condition: str = "", *, file: str = "") -> Range:
        """Stops before the first op from this line on, and returns where that is."""
        return self._add(_abi.Breakpoint(c_string(file), int64(line), None, c_string(condition)))

    def watch(self, element: object, *index: int, condition: str = "") -> None:
        """Stops after each store to an element of memory."""
        self._add(_abi.Breakpoint(None, 0, self._spell(element, index), c_string(condition)))

    def break_at_nan(self) -> None:
        """Stops where an op makes a NaN or an infinity from finite operands."""
        self._at_not_finite = True
        self._set(self._breakpoints)

    def clear(self) -> None:
        """Removes every breakpoint."""
        self._breakpoints, self._at_not_finite = [], False
        self._set([])

    def resume(self) -> Stop:
        return self._stop(lib.debugger_move, _abi.MOVE_CONTINUE)

    def reverse(self) -> Stop:
        return self._stop(lib.debugger_move, _abi.MOVE_REVERSE)

    def next(self) -> Stop:
        return self._stop(lib.debugger_move, _abi.MOVE_NEXT)

    def back(self) -> Stop:
        return self._stop(lib.debugger_move, _abi.MOVE_BACK)

    def into(self) -> Stop:
        return self._stop(lib.debugger_move, _abi.MOVE_INTO)

    def out(self) -> Stop:
        return self._stop(lib.debugger_move, _abi.MOVE_OUT)

    def focus(self, *, block: int | Sequence[int] | None = None, thread: int | None = None) -> Stop:
        """The same place in another block or thread."""
        if thread is not None and thread < 0:
            raise ValueError(f"threads count from 0, and there is no thread {thread}")
        axes = list(block) if isinstance(block, Sequence) else [block or 0]
        chosen = None if block is None else int64_array(axes + [0] * (3 - len(axes)))
        return self._stop(lib.debugger_focus, chosen, -1 if thread is None else int64(thread), 0)

    def goto(self, link: Link) -> Stop:
        """The moment of a link of the last origin."""
        return self._stop(lib.debugger_focus, None, -1, link.number)

    def __getitem__(self, name: str) -> NDArray[Any]:
        """A value in scope. One that differs by thread has a first axis for them."""
        channel = self._owned.channel
        value = channel.produce(
            lib.debugger_value, self._owned.handle, c_string("%" + name.removeprefix("%")), 0
        )
        return Array(channel, value).numpy()

    def layout(self, name: str) -> Layout:
        """Who holds each element of a tile in registers."""
        text = self._variables.get("%" + name.removeprefix("%"), {}).get("layout")
        if not text:
            raise ValueError(f"no tile in registers is called {name} here")
        return Layout(text)

    def origin(self, element: object, *index: int) -> list[Link]:
        """Follows an element back, or goes on from an open link."""
        subject = (
            (None, element.number)
            if isinstance(element, Link)
            else (self._spell(element, index), 0)
        )
        links = self._ask(lib.debugger_origin, *subject)
        return [
            Link(
                **link
                | {"site": Range(**link["site"]), "block": tuple(link.get("block", ())) or None}
            )
            for link in links
        ]

    def _spell(self, element: object, index: Sequence[int]) -> bytes | None:
        if not isinstance(element, str):
            positions = [at for at, given in enumerate(self._arguments) if given is element]
            if not positions:
                raise ValueError("the call was not given that array")
            element = f"${positions[0]}"
        return c_string(element + (str([int(each) for each in index]) if index else ""))

    def _ask(self, function: CFunction, *arguments: object) -> Any:
        return take_json(self._owned.channel.produce(function, self._owned.handle, *arguments))

    def _set(self, breakpoints: list[_abi.Breakpoint]) -> Any:
        listed = (_abi.Breakpoint * len(breakpoints))(*breakpoints)
        return self._ask(lib.debugger_set_breakpoints, listed, len(listed), self._at_not_finite)

    def _add(self, added: _abi.Breakpoint) -> Range:
        outcome = self._set([*self._breakpoints, added])[-1]
        if outcome["problem"]:
            raise ValueError(outcome["problem"])
        self._breakpoints.append(added)
        return Range(**outcome["site"])

    def _stop(self, function: CFunction, *arguments: object) -> Stop:
        stop = self._ask(function, *arguments)
        frames = stop["frames"]
        self._variables = {
            each["name"]: each for frame in frames[::-1] for each in frame["variables"]
        }
        return Stop(
            stop["reason"],
            stop["message"],
            [Range(**frame["site"]) for frame in frames],
            tuple(stop["block"]),
            stop["thread"],
            stop["active"],
            [
                Wait(wait["threads"], Range(**wait["site"]), wait["reason"])
                for wait in stop["waits"]
            ],
            stop["barriers"],
            {name: each["type"] for name, each in self._variables.items()},
            [_finding(found) for found in stop["findings"]],
        )
