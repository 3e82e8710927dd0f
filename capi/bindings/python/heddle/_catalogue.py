"""Targets and matrix intrinsics. They need no session, and no GPU."""

import ctypes
import enum
from collections.abc import Sequence
from dataclasses import dataclass, field

from . import _abi
from ._diagnostics import Error, produce, raise_if
from ._explain import Format, explain
from ._layout import Layout, find_target
from ._library import c_string, from_c_string, lib, until_null


# These four have the names and values of IREE's.
class ComputeBitwidths(enum.IntFlag):
    FP64 = 1
    FP32 = 2
    FP16 = 4
    INT64 = 8
    INT32 = 16
    INT16 = 32
    INT8 = 64
    FP8 = 128
    FP6 = 256
    FP4 = 512


class StorageBitwidths(enum.IntFlag):
    B64 = 1
    B32 = 2
    B16 = 4
    B8 = 8


class SubgroupOps(enum.IntFlag):
    SHUFFLE = 1
    ARITHMETIC = 2


class DotProductOps(enum.IntFlag):
    DP4XI8TOI32 = 1


@dataclass(frozen=True)
class Target:
    """A unit runs whole workgroups: an SM, a compute unit or a workgroup processor."""

    name: str
    vendor: str
    architecture: str
    #: Heddle compiles for the first.
    subgroup_sizes: tuple[int, ...]
    max_workgroup_threads: int
    max_workgroup_sizes: tuple[int, ...]
    max_workgroup_counts: tuple[int, ...]
    max_cluster_size: int
    max_workgroup_memory_bytes: int
    memory_banks: int
    #: These four are 0 where a target stands for many kinds of hardware.
    simds_per_unit: int
    threads_per_unit: int
    registers_per_unit: int
    memory_bytes_per_unit: int
    compute: ComputeBitwidths
    storage: StorageBitwidths
    subgroup_ops: SubgroupOps
    dot_product_ops: DotProductOps
    #: The number of units of each card.
    products: dict[str, int] = field(hash=False)

    def __str__(self) -> str:
        return self.name

    @property
    def intrinsics(self) -> "list[Intrinsic]":
        return intrinsics(self)

    def explain(self, format: Format = "text") -> str:
        return explain(lib.target_explain, c_string(self.name), format)

    def _repr_markdown_(self) -> str:
        return self.explain("markdown")


@dataclass(frozen=True)
class SubgroupLayout:
    """IREE's GPUMMASingleSubgroupLayout."""

    outer: tuple[int, ...]
    thread: tuple[int, ...]
    tstrides: tuple[int, ...]
    element: tuple[int, ...]


@dataclass(frozen=True)
class Operand:
    name: str
    #: Of its elements, as MLIR spells it.
    type: str
    #: The elements in a lane. 0 and no layout if it is opaque or lies in shared memory.
    vector_length: int
    layout: Layout | None
    subgroup_layout: SubgroupLayout | None


@dataclass(frozen=True)
class Intrinsic:
    """A matrix instruction. A product computes C (m by n) += A (m by k) * B (k by n)."""

    name: str
    family: str
    mnemonic: str
    m: int
    n: int
    k: int
    subgroup_size: int
    #: How many subgroups issue it together.
    subgroups: int
    #: In IREE's MMAIntrinsic, VirtualMMAIntrinsic or ScaledMMAIntrinsic.
    iree_value: int | None
    #: For a virtual intrinsic, the one that it issues.
    base: "Intrinsic | None" = field(repr=False)

    def __str__(self) -> str:
        return self.name

    def operands(self, *, col_major: bool = False) -> dict[str, Operand]:
        """A, B, C and any scales; or D and address. `col_major` is IREE's, and transposes C."""
        handle, info = self._handle, _abi.IntrinsicInfo()
        raise_if(lib.intrinsic_describe(handle, ctypes.byref(info)))
        found = [_read_operand(handle, index, col_major) for index in range(info.operand_count)]
        return {operand.name: operand for operand in found}

    def __getitem__(self, operand: str) -> Operand:
        return self.operands()[operand]

    @property
    def virtual_forms(self) -> "list[Intrinsic]":
        handles = until_null(lambda index: lib.intrinsic_virtual_form(self._handle, index))
        return [_read_intrinsic(handle) for handle in handles]

    def runs_on(self, target: Target | str) -> bool:
        return bool(lib.intrinsic_runs_on(self._handle, find_target(target)))

    def explain(
        self,
        format: Format = "text",
        *,
        operand: str | None = None,
        lane: int | None = None,
        element: Sequence[int] | None = None,
        col_major: bool = False,
    ) -> str:
        """Draws the operands, with one lane or one element picked out if you name it."""
        return explain(
            lib.intrinsic_explain, self._handle, format, lane, element, operand, col_major
        )

    def _repr_svg_(self) -> str | None:
        try:
            return self.explain("svg")
        except Error:  # Nothing to draw: the notebook shows the text.
            return None

    @property
    def _handle(self) -> int:
        return produce(lib.intrinsic_find, c_string(self.name), None)


def target(name: str) -> Target:
    """By name, architecture or product, such as "gfx942", "cdna3" or "MI300X"."""
    return _read_target(produce(lib.target_find, c_string(name)))


def targets() -> list[Target]:
    return [_read_target(handle) for handle in until_null(lib.target_get)]


def intrinsic(name: str, target: Target | str | None = None) -> Intrinsic:
    """By name or mnemonic. `target` chooses among those that share a mnemonic."""
    return _read_intrinsic(produce(lib.intrinsic_find, c_string(name), find_target(target)))


def intrinsics(target: Target | str | None = None) -> list[Intrinsic]:
    """All of them, or those that a target has."""
    wanted = find_target(target)
    return [
        _read_intrinsic(handle)
        for handle in until_null(lib.intrinsic_get)
        if wanted is None or lib.intrinsic_runs_on(handle, wanted)
    ]


def _read_target(handle: int) -> Target:
    info, units = _abi.TargetInfo(), ctypes.c_int32()
    raise_if(lib.target_describe(handle, ctypes.byref(info)))
    products = until_null(lambda index: lib.target_product(handle, index, ctypes.byref(units)))
    return Target(
        name=from_c_string(info.name),
        vendor=from_c_string(info.vendor),
        architecture=from_c_string(info.architecture),
        subgroup_sizes=tuple(size for size in info.subgroup_sizes if size),
        max_workgroup_threads=info.max_workgroup_threads,
        max_workgroup_sizes=tuple(info.max_workgroup_sizes),
        max_workgroup_counts=tuple(info.max_workgroup_counts),
        max_cluster_size=info.max_cluster_size,
        max_workgroup_memory_bytes=info.max_workgroup_memory_bytes,
        memory_banks=info.memory_banks,
        simds_per_unit=info.simds_per_unit,
        threads_per_unit=info.threads_per_unit,
        registers_per_unit=info.registers_per_unit,
        memory_bytes_per_unit=info.memory_bytes_per_unit,
        compute=ComputeBitwidths(info.compute_flags),
        storage=StorageBitwidths(info.storage_flags),
        subgroup_ops=SubgroupOps(info.subgroup_flags),
        dot_product_ops=DotProductOps(info.dot_product_flags),
        products={from_c_string(name): units.value for name in products},
    )


def _read_intrinsic(handle: int) -> Intrinsic:
    info = _abi.IntrinsicInfo()
    raise_if(lib.intrinsic_describe(handle, ctypes.byref(info)))
    return Intrinsic(
        name=from_c_string(info.name),
        family=from_c_string(info.family),
        mnemonic=from_c_string(info.mnemonic),
        m=info.m,
        n=info.n,
        k=info.k,
        subgroup_size=info.subgroup_size,
        subgroups=info.subgroups,
        iree_value=None if info.iree_value < 0 else info.iree_value,
        base=_read_intrinsic(info.base) if info.base else None,
    )


def _read_operand(handle: int, index: int, col_major: bool) -> Operand:
    info = _abi.OperandInfo()
    raise_if(lib.intrinsic_describe_operand(handle, index, col_major, ctypes.byref(info)))
    lists = (
        tuple(each[: info.rank]) for each in (info.outer, info.thread, info.tstrides, info.element)
    )
    layout = produce(lib.intrinsic_layout, handle, index, col_major) if info.vector_length else 0
    return Operand(
        from_c_string(info.name),
        from_c_string(info.type),
        info.vector_length,
        Layout._adopt(layout) if layout else None,
        SubgroupLayout(*lists) if info.rank else None,
    )
