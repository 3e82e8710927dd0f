"""heddle.h for ctypes. tests/capi/bindings/python/test_abi.py holds it to the header."""

from ctypes import (
    CFUNCTYPE,
    Structure,
    c_char_p,
    c_double,
    c_int,
    c_int32,
    c_int64,
    c_size_t,
    c_uint32,
    c_void_p,
    sizeof,
)
from typing import Any

VERSION = (0, 1)

Pointer, String, Size, Error = c_void_p, c_char_p, c_size_t, c_void_p
OnOutput = CFUNCTYPE(None, Pointer, c_int, Pointer, Size)
OnDiagnostic = OnDispatch = CFUNCTYPE(None, Pointer, Pointer)


def _fields(**types: Any) -> list[tuple[str, Any]]:
    return list(types.items())


class Sized(Structure):
    """A struct that starts with its own size."""

    def __init__(self, **values: Any) -> None:
        super().__init__(size=sizeof(self), **values)


class Range(Structure):
    _fields_ = _fields(
        file=String, line=c_int32, column=c_int32, end_line=c_int32, end_column=c_int32
    )


class SessionOptions(Sized):
    _fields_ = _fields(
        size=Size,
        device=String,
        target=String,
        on_output=OnOutput,
        on_diagnostic=OnDiagnostic,
        context=Pointer,
        cache_folder=String,
    )


class PrintOptions(Sized):
    _fields_ = _fields(size=Size, symbol=String, locations=c_int)


class EmitOptions(Sized):
    _fields_ = _fields(size=Size, line_markers=c_int)


class Memory(Sized):
    _fields_ = _fields(
        size=Size,
        data=Pointer,
        type=String,
        rank=Size,
        shape=Pointer,
        strides=Pointer,
        read_only=c_int64,
    )


class FunctionOptions(Sized):
    _fields_ = _fields(size=Size, sanitize=c_int, profile=c_int, private_globals=c_int64)


class Value(Structure):
    INTEGER, REAL, ARRAY = range(3)
    _fields_ = _fields(kind=c_int, integer=c_int64, real=c_double, array=Pointer)


class Call(Sized):
    _fields_ = _fields(
        size=Size,
        arguments=Pointer,
        argument_count=Size,
        grid=c_int64 * 3,
        block=c_int64 * 3,
        cluster=c_int64 * 3,
        dynamic_shared_bytes=c_int64,
        timeout_seconds=c_double,
        stream=Pointer,
    )


class TimingOptions(Sized):
    _fields_ = _fields(size=Size, repeats=c_int64, flush_cache=c_int)


class ExplainOptions(Sized):
    _fields_ = _fields(
        size=Size,
        format=c_int,
        color=c_int,
        width=c_int,
        col_major=c_int,
        operand=String,
        lane=Pointer,
        element=Pointer,
        element_rank=Size,
    )


class TargetInfo(Sized):
    _fields_ = _fields(
        size=Size,
        name=String,
        vendor=String,
        architecture=String,
        subgroup_sizes=c_int32 * 4,
        max_workgroup_threads=c_int64,
        max_workgroup_sizes=c_int64 * 3,
        max_workgroup_counts=c_int64 * 3,
        max_cluster_size=c_int64,
        max_workgroup_memory_bytes=c_int64,
        memory_banks=c_int32,
        simds_per_unit=c_int32,
        threads_per_unit=c_int32,
        registers_per_unit=c_int32,
        memory_bytes_per_unit=c_int64,
        compute_flags=c_uint32,
        storage_flags=c_uint32,
        subgroup_flags=c_uint32,
        dot_product_flags=c_uint32,
    )


class Place(Structure):
    _fields_ = _fields(element=c_int64, lane=c_int64, warp=c_int64)


class BankConflicts(Sized):
    _fields_ = _fields(
        size=Size, access_bits=c_int64, ways=c_int64, passes=c_int64, ideal_passes=c_int64
    )


class IntrinsicInfo(Sized):
    _fields_ = _fields(
        size=Size,
        name=String,
        family=String,
        mnemonic=String,
        m=c_int32,
        n=c_int32,
        k=c_int32,
        subgroup_size=c_int32,
        subgroups=c_int32,
        iree_value=c_int32,
        operand_count=Size,
        base=Pointer,
    )


class OperandInfo(Sized):
    _fields_ = _fields(
        size=Size,
        name=String,
        type=String,
        vector_length=c_int64,
        rank=Size,
        outer=c_int64 * 3,
        thread=c_int64 * 3,
        tstrides=c_int64 * 3,
        element=c_int64 * 3,
    )


class TuneOptions(Sized):
    _fields_ = _fields(
        size=Size,
        budget_seconds=c_double,
        max_trials=c_int64,
        jobs=c_int,
        extents=Pointer,
        extent_count=Size,
    )


class Variant(Sized):
    _fields_ = _fields(
        size=Size,
        op=String,
        name=String,
        priority=c_int,
        target_kind=String,
        check=OnDispatch,
        generate=OnDispatch,
    )


class LadderOptions(Sized):
    _fields_ = _fields(
        size=Size, kind=c_int, is_a=c_int, operand_bits=c_int, packed_bits=c_int, interleave=c_int
    )


# The result, then the parameters.
FUNCTIONS: dict[str, tuple[Any, ...]] = {
    "version": (c_uint32,),
    "text_data": (Pointer, Pointer),
    "text_size": (Size, Pointer),
    "text_destroy": (None, Pointer),
    "diagnostic_severity": (c_int, Pointer),
    "diagnostic_code": (String, Pointer),
    "diagnostic_message": (String, Pointer),
    "diagnostic_range": (Range, Pointer),
    "diagnostic_note": (String, Pointer, Size, Pointer),
    "diagnostic_fix": (String, Pointer, Size, Pointer, Pointer),
    "diagnostics_get": (Pointer, Pointer, Size),
    "error_diagnostics": (Pointer, Pointer),
    "error_destroy": (None, Pointer),
    "session_create": (Error, Pointer, Pointer),
    "session_destroy": (None, Pointer),
    "session_select": (Error, Pointer, String, String),
    "session_device": (Error, Pointer, Pointer),
    "session_list": (Error, Pointer, String, Pointer),
    "session_interrupt": (None, Pointer),
    "session_add_variant": (Error, Pointer, Pointer),
    "dispatch_fact": (String, Pointer, String),
    "dispatch_require": (c_int, Pointer, String, c_int),
    "dispatch_emit": (None, Pointer, String),
    "dispatch_decline": (None, Pointer, String),
    "dispatch_fail": (None, Pointer, String),
    "module_parse": (Error, Pointer, String, Size, String, Pointer),
    "module_destroy": (None, Pointer),
    "module_define": (Error, Pointer, String, Size, String, Pointer),
    "module_run_passes": (Error, Pointer, String, Pointer, Pointer),
    "module_run_script": (Error, Pointer, String, Size, String, Pointer),
    "module_lower": (Error, Pointer, c_int, Pointer),
    "module_target": (Error, Pointer, Pointer),
    "module_symbols": (Error, Pointer, Pointer),
    "module_dispatch": (Error, Pointer, String, Pointer),
    "module_tile_report": (Error, Pointer, Pointer),
    "module_print": (Error, Pointer, Pointer, Pointer),
    "module_emit": (Error, Pointer, String, Pointer, Pointer),
    "array_create": (Error, Pointer, String, Size, Pointer, Pointer),
    "array_borrow": (Error, Pointer, Pointer, Pointer),
    "array_destroy": (None, Pointer),
    "array_type": (String, Pointer),
    "array_rank": (Size, Pointer),
    "array_shape": (Pointer, Pointer),
    "array_read": (Error, Pointer, Pointer),
    "array_write": (Error, Pointer, Pointer),
    "array_from_dlpack": (Error, Pointer, Pointer, Pointer),
    "array_to_dlpack": (Error, Pointer, Pointer),
    "array_from_dlpack_versioned": (Error, Pointer, Pointer, Pointer),
    "array_to_dlpack_versioned": (Error, Pointer, Pointer),
    "array_ladder": (Error, Pointer, Pointer, Pointer),
    "function_create": (Error, Pointer, String, Pointer, Pointer),
    "function_destroy": (None, Pointer),
    "function_call": (Error, Pointer, Pointer, Pointer),
    "function_time": (Error, Pointer, Pointer, Pointer, Pointer),
    "results_count": (Size, Pointer),
    "results_type": (String, Pointer, Size),
    "results_get": (Error, Pointer, Size, Pointer),
    "results_profile": (Error, Pointer, Pointer),
    "results_destroy": (None, Pointer),
    "target_get": (Pointer, Size),
    "target_find": (Error, String, Pointer),
    "target_describe": (Error, Pointer, Pointer),
    "target_product": (String, Pointer, Size, Pointer),
    "target_explain": (Error, String, Pointer, Pointer),
    "layout_parse": (Error, String, Pointer, Pointer),
    "layout_destroy": (None, Pointer),
    "layout_text": (String, Pointer),
    "layout_rank": (Size, Pointer),
    "layout_shape": (Pointer, Pointer),
    "layout_size": (c_int64, Pointer, c_int),
    "layout_equal": (c_int, Pointer, Pointer),
    "layout_element_bits": (c_int32, Pointer),
    "layout_apply": (Error, Pointer, Place, Pointer),
    "layout_owners": (Error, Pointer, Pointer, Pointer, Size, Pointer),
    "layout_offset": (Error, Pointer, Pointer, Pointer),
    "layout_repeat": (Error, Pointer, c_int, c_int64, c_int64, Pointer),
    "layout_replicate": (Error, Pointer, c_int, c_int64, Pointer),
    "layout_slice": (Error, Pointer, c_int64, Pointer),
    "layout_permute": (Error, Pointer, Pointer, Pointer),
    "layout_reshape": (Error, Pointer, Pointer, Size, Pointer),
    "layout_invert": (Error, Pointer, Pointer),
    "layout_compose": (Error, Pointer, Pointer, Pointer),
    "layout_conversion": (Error, Pointer, Pointer, Pointer),
    "layout_bank_conflicts": (Error, Pointer, Pointer, c_int32, Pointer, Pointer),
    "layout_remove_conflicts": (Error, Pointer, Size, Pointer, c_int32, Pointer, Pointer, Pointer),
    "layout_explain": (Error, Pointer, Pointer, Pointer),
    "intrinsic_get": (Pointer, Size),
    "intrinsic_find": (Error, String, Pointer, Pointer),
    "intrinsic_describe": (Error, Pointer, Pointer),
    "intrinsic_runs_on": (c_int, Pointer, Pointer),
    "intrinsic_virtual_form": (Pointer, Pointer, Size),
    "intrinsic_describe_operand": (Error, Pointer, Size, c_int, Pointer),
    "intrinsic_layout": (Error, Pointer, Size, c_int, Pointer),
    "intrinsic_explain": (Error, Pointer, Pointer, Pointer),
    "iree_enum_get": (String, Size, Pointer),
    "iree_enum_case": (String, String, Size, Pointer, Pointer),
    "iree_explain_attribute": (Error, Pointer, String, Pointer, Pointer),
    "iree_explain_schedules": (Error, Pointer, String, Pointer, Pointer),
    "tune": (Error, Pointer, String, Size, String, Pointer, Pointer, Pointer),
    "tune_candidates": (Error, Pointer, String, Size, String, Pointer, Pointer),
    "tune_measure": (Error, Pointer, String, Size, String, Pointer, Size, String, Pointer),
    "tune_apply": (Error, Pointer, String, Size, String, Size, String, Pointer),
}
