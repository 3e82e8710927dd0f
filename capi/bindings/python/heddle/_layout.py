"""Layouts and their algebra."""

import ctypes
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, get_args

from . import _abi
from ._diagnostics import Error, produce, raise_if
from ._explain import Format, explain
from ._library import c_string, from_c_string, int64, int64_array, lib, read_shape

Axis = Literal["register", "lane", "warp", "offset"]
Conversion = Literal["free", "within-subgroup", "through-shared-memory"]


class Place(NamedTuple):
    """`element` is the position in the lane's vector."""

    lane: int
    element: int
    warp: int = 0


@dataclass(frozen=True)
class BankConflicts:
    #: What a lane moves in one instruction.
    access_bits: int
    #: The most different words that are wanted from one bank at once. 1 is no conflict.
    ways: int
    #: Trips to memory for the whole fragment, and how many it would be without conflicts.
    passes: int
    ideal_passes: int


def _axis(axis: Axis) -> int:
    if axis not in get_args(Axis):
        raise ValueError(f"the axis is one of {', '.join(get_args(Axis))}, not {axis!r}")
    return get_args(Axis).index(axis)


def find_target(name: object) -> int | None:
    return None if name is None else produce(lib.target_find, c_string(str(name)))


class Layout:
    """Which element of a tile each register, lane and warp holds, or each shared-memory offset.

    The text is a layout's own, as "8x8 register[2:d1] lane[4:d1*2, 8:d0]" or a row-major "64x64",
    or names an operand, as "MFMA_F32_16x16x16_F16.C".
    """

    _handle = 0

    def __init__(self, text: str, target: object = None) -> None:
        self._own(produce(lib.layout_parse, c_string(text), find_target(target)))

    def _own(self, handle: int) -> None:
        self._destroy, self._handle = lib.layout_destroy, handle

    @classmethod
    def _adopt(cls, handle: int) -> "Layout":
        layout = cls.__new__(cls)
        layout._own(handle)
        return layout

    def __del__(self) -> None:
        if self._handle:
            self._destroy(self._handle)

    def __reduce__(self) -> tuple[Any, ...]:
        return Layout, (str(self),)

    def __str__(self) -> str:
        return from_c_string(lib.layout_text(self._handle))

    def __repr__(self) -> str:
        return f"Layout({str(self)!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Layout) and bool(lib.layout_equal(self._handle, other._handle))

    def __hash__(self) -> int:
        return hash(self.shape)

    @property
    def shape(self) -> tuple[int, ...]:
        return read_shape(lib.layout_shape(self._handle), lib.layout_rank(self._handle))

    @property
    def bases(self) -> dict[Axis, list[list[int]]] | None:
        """As Triton writes a linear layout. None unless every size is a power of two."""
        bases: dict[Axis, list[list[int]]] | None = json.loads(self.explain("json")).get("bases")
        return bases

    def size(self, axis: Axis) -> int:
        """How many registers, lanes or warps there are; or offsets, with any padding."""
        return int(lib.layout_size(self._handle, _axis(axis)))

    def at(self, lane: int, element: int, warp: int = 0) -> tuple[int, ...]:
        """The coordinates that a place of a fragment holds."""
        coordinates = int64_array(self.shape)
        place = _abi.Place(int64(element), int64(lane), int64(warp))
        raise_if(lib.layout_apply(self._handle, place, coordinates))
        return tuple(coordinates)

    def owners(self, *coordinates: int) -> list[Place]:
        """Every place of a fragment that holds an element."""
        element, count = self._one_for_each_dimension(coordinates), ctypes.c_size_t()
        raise_if(lib.layout_owners(self._handle, element, None, 0, ctypes.byref(count)))
        places = (_abi.Place * count.value)()
        raise_if(lib.layout_owners(self._handle, element, places, len(places), ctypes.byref(count)))
        return [Place(place.lane, place.element, place.warp) for place in places]

    def offset(self, *coordinates: int) -> int:
        """Where shared memory keeps an element."""
        element, offset = self._one_for_each_dimension(coordinates), ctypes.c_int64()
        raise_if(lib.layout_offset(self._handle, element, ctypes.byref(offset)))
        return offset.value

    def repeat(self, axis: Axis, dim: int, count: int) -> "Layout":
        """`count` tiles side by side along `dim`, told apart by `axis`."""
        return self._derive(lib.layout_repeat, _axis(axis), int64(dim), int64(count))

    def replicate(self, axis: Axis, count: int) -> "Layout":
        """The same tile on `count` times as many registers, lanes or warps."""
        return self._derive(lib.layout_replicate, _axis(axis), int64(count))

    def slice(self, dim: int) -> "Layout":
        """What a reduction along `dim` leaves."""
        return self._derive(lib.layout_slice, int64(dim))

    def permute(self, *order: int) -> "Layout":
        return self._derive(lib.layout_permute, self._one_for_each_dimension(order))

    def reshape(self, *shape: int) -> "Layout":
        return self._derive(lib.layout_reshape, int64_array(shape), len(shape))

    def invert(self) -> "Layout":
        """From an element's row-major number to its [warp, lane, register] or [offset]."""
        return self._derive(lib.layout_invert)

    def compose(self, other: "Layout") -> "Layout":
        """From each place of this layout to where `other` keeps the same element."""
        return self._derive(lib.layout_compose, other._handle)

    def conversion(self, to: "Layout") -> Conversion:
        """What it takes to turn this fragment into another."""
        kind = ctypes.c_int()
        raise_if(lib.layout_conversion(self._handle, to._handle, ctypes.byref(kind)))
        kinds: tuple[Conversion, ...] = get_args(Conversion)
        return kinds[kind.value]

    def bank_conflicts(
        self, shared: "Layout", element_bits: int | None = None, target: object = None
    ) -> BankConflicts:
        """Of reading this fragment at the origin of `shared`. An operand knows its own bits."""
        found = _abi.BankConflicts()
        arguments = shared._handle, self._bits(element_bits), find_target(target)
        raise_if(lib.layout_bank_conflicts(self._handle, *arguments, ctypes.byref(found)))
        return BankConflicts(found.access_bits, found.ways, found.passes, found.ideal_passes)

    def without_conflicts(
        self,
        fragment: "Layout",
        *more: "Layout",
        element_bits: int | None = None,
        target: object = None,
    ) -> "tuple[Layout | None, Layout | None]":
        """This shared layout swizzled, and padded, so that no fragment conflicts; None if not."""
        handles = (ctypes.c_void_p * (1 + len(more)))(*(f._handle for f in (fragment, *more)))
        arguments = self._handle, fragment._bits(element_bits), find_target(target)
        found = ctypes.c_void_p(), ctypes.c_void_p()
        raise_if(
            lib.layout_remove_conflicts(
                handles, len(handles), *arguments, *map(ctypes.byref, found)
            )
        )
        swizzled, padded = (Layout._adopt(each.value) if each.value else None for each in found)
        return swizzled, padded

    def explain(
        self,
        format: Format = "text",
        *,
        lane: int | None = None,
        element: Sequence[int] | None = None,
    ) -> str:
        """Draws the layout, with one lane or one element picked out if you name it."""
        return explain(lib.layout_explain, self._handle, format, lane, element)

    def _repr_svg_(self) -> str | None:
        try:
            return self.explain("svg")
        except Error:  # Too large to draw: the notebook shows the text.
            return None

    def _derive(self, function: Any, *arguments: object) -> "Layout":
        return Layout._adopt(produce(function, self._handle, *arguments))

    def _bits(self, given: int | None) -> int:
        bits = lib.layout_element_bits(self._handle) if given is None else given
        if not 0 < bits < 2**31:
            raise ValueError("element_bits must give the width of the elements")
        return int(bits)

    def _one_for_each_dimension(self, numbers: Sequence[int]) -> "ctypes.Array[ctypes.c_int64]":
        if len(numbers) != len(self.shape):
            raise ValueError(f"the layout has {len(self.shape)} dimensions, not {len(numbers)}")
        return int64_array(numbers)
