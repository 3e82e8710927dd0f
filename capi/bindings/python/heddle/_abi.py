"""heddle.h for ctypes. tools/python_abi.py writes this file."""

import ctypes as c
from typing import Any


class Sized(c.Structure):
    """A struct that starts with its own size."""

    def __init__(self, **values: Any) -> None:
        super().__init__(size=c.sizeof(self), **values)


VERSION = (0, 2)
Severity = c.c_int
SEVERITY_ERROR = 0
SEVERITY_WARNING = 1
SEVERITY_REMARK = 2


class Range(c.Structure):
    _fields_ = (
        ("file", c.c_char_p),
        ("line", c.c_int32),
        ("column", c.c_int32),
        ("end_line", c.c_int32),
        ("end_column", c.c_int32),
    )


Output = c.c_int
OUTPUT_STDOUT = 0
OUTPUT_STDERR = 1
OnOutput = c.CFUNCTYPE(None, c.c_void_p, Output, c.c_void_p, c.c_size_t)
OnDiagnostic = c.CFUNCTYPE(None, c.c_void_p, c.c_void_p)


class SessionOptions(Sized):
    _fields_ = (
        ("size", c.c_size_t),
        ("device", c.c_char_p),
        ("target", c.c_char_p),
        ("on_output", OnOutput),
        ("on_diagnostic", OnDiagnostic),
        ("context", c.c_void_p),
        ("cache_folder", c.c_char_p),
    )


Level = c.c_int
LEVEL_TILES = 0
LEVEL_THREADS = 1


class PrintOptions(Sized):
    _fields_ = (
        ("size", c.c_size_t),
        ("symbol", c.c_char_p),
        ("locations", c.c_int),
    )


class Mark(Sized):
    _fields_ = (
        ("size", c.c_size_t),
        ("op", c.c_char_p),
        ("line", c.c_int32),
        ("path", c.c_char_p),
        ("note", c.c_char_p),
    )


class AnnotateOptions(Sized):
    _fields_ = (
        ("size", c.c_size_t),
        ("symbol", c.c_char_p),
        ("color", c.c_int),
        ("line_numbers", c.c_int),
        ("locations", c.c_int),
        ("generic", c.c_int),
        ("indent", c.c_int),
        ("marks", c.c_void_p),
        ("mark_count", c.c_size_t),
        ("only_marks", c.c_int),
        ("context_lines", c.c_int),
    )


class EmitOptions(Sized):
    _fields_ = (
        ("size", c.c_size_t),
        ("line_markers", c.c_int),
    )


EmitKind = c.c_int
EMIT_IR = 0
EMIT_ASSEMBLY = 1
EMIT_BINARY = 2


class Memory(Sized):
    _fields_ = (
        ("size", c.c_size_t),
        ("data", c.c_void_p),
        ("type", c.c_char_p),
        ("rank", c.c_size_t),
        ("shape", c.c_void_p),
        ("strides", c.c_void_p),
        ("read_only", c.c_int64),
    )


class LadderOptions(Sized):
    _fields_ = (
        ("size", c.c_size_t),
        ("kind", c.c_int),
        ("is_a", c.c_int),
        ("operand_bits", c.c_int),
        ("packed_bits", c.c_int),
        ("interleave", c.c_int),
    )


class FunctionOptions(Sized):
    _fields_ = (
        ("size", c.c_size_t),
        ("sanitize", c.c_int),
        ("profile", c.c_int),
        ("private_globals", c.c_int64),
        ("debug", c.c_int64),
    )


ValueKind = c.c_int
VALUE_INTEGER = 0
VALUE_REAL = 1
VALUE_ARRAY = 2
VALUE_TENSOR = 3


class Value(c.Structure):
    _fields_ = (
        ("kind", ValueKind),
        ("integer", c.c_int64),
        ("real", c.c_double),
        ("array", c.c_void_p),
    )


Allocate = c.CFUNCTYPE(c.c_void_p, c.c_void_p, c.c_size_t)
Release = c.CFUNCTYPE(None, c.c_void_p, c.c_void_p)


class Call(Sized):
    _fields_ = (
        ("size", c.c_size_t),
        ("arguments", c.c_void_p),
        ("argument_count", c.c_size_t),
        ("grid", c.c_int64 * 3),
        ("block", c.c_int64 * 3),
        ("cluster", c.c_int64 * 3),
        ("dynamic_shared_bytes", c.c_int64),
        ("timeout_seconds", c.c_double),
        ("stream", c.c_void_p),
        ("allocate", Allocate),
        ("release", Release),
        ("context", c.c_void_p),
        ("tensors", c.c_void_p),
    )


class TimingOptions(Sized):
    _fields_ = (
        ("size", c.c_size_t),
        ("repeats", c.c_int64),
        ("flush_cache", c.c_int),
    )


class Source(c.Structure):
    _fields_ = (
        ("name", c.c_char_p),
        ("text", c.c_char_p),
    )


class Breakpoint(c.Structure):
    _fields_ = (
        ("file", c.c_char_p),
        ("line", c.c_int64),
        ("element", c.c_char_p),
        ("condition", c.c_char_p),
    )


Move = c.c_int
MOVE_CONTINUE = 0
MOVE_REVERSE = 1
MOVE_NEXT = 2
MOVE_BACK = 3
MOVE_INTO = 4
MOVE_OUT = 5
Markup = c.c_int
MARKUP_PLAIN = 0
MARKUP_MARKDOWN = 1


class DocumentOptions(Sized):
    _fields_ = (
        ("size", c.c_size_t),
        ("target", c.c_char_p),
        ("override_target", c.c_int),
        ("markup", Markup),
        ("dialects", c.c_char_p),
    )


ItemKind = c.c_int
ITEM_TEXT = 0
ITEM_DIALECT = 1
ITEM_OP = 2
ITEM_VALUE = 3
ITEM_ARGUMENT = 4
ITEM_BLOCK = 5
ITEM_MODULE = 6
ITEM_FUNCTION = 7
ITEM_KERNEL = 8
ITEM_SYMBOL = 9
ITEM_TYPE = 10
ITEM_ATTRIBUTE = 11
ITEM_KEY = 12
ITEM_ENUM_CASE = 13
ITEM_INTRINSIC = 14
ITEM_KEYWORD = 15
ITEM_NUMBER = 16
ITEM_STRING = 17
ITEM_COMMENT = 18
ITEM_REGION = 19
ITEM_PASS = 20
ItemFlag = c.c_int
ITEM_DEFINITION = 1
ITEM_ACTIVE = 2
ITEM_RUNNABLE = 4
ITEM_DEVICE_CODE = 8


class Item(c.Structure):
    _fields_ = (
        ("kind", ItemKind),
        ("flags", c.c_uint32),
        ("parent", c.c_int32),
        ("range", Range),
        ("extent", Range),
        ("label", c.c_char_p),
        ("detail", c.c_char_p),
        ("documentation", c.c_char_p),
    )


Format = c.c_int
FORMAT_TEXT = 0
FORMAT_MARKDOWN = 1
FORMAT_JSON = 2
FORMAT_SVG = 3


class ExplainOptions(Sized):
    _fields_ = (
        ("size", c.c_size_t),
        ("format", Format),
        ("color", c.c_int),
        ("width", c.c_int),
        ("col_major", c.c_int),
        ("operand", c.c_char_p),
        ("lane", c.c_void_p),
        ("element", c.c_void_p),
        ("element_rank", c.c_size_t),
    )


class TargetInfo(Sized):
    _fields_ = (
        ("size", c.c_size_t),
        ("name", c.c_char_p),
        ("vendor", c.c_char_p),
        ("architecture", c.c_char_p),
        ("subgroup_sizes", c.c_int32 * 4),
        ("max_workgroup_threads", c.c_int64),
        ("max_workgroup_sizes", c.c_int64 * 3),
        ("max_workgroup_counts", c.c_int64 * 3),
        ("max_cluster_size", c.c_int64),
        ("max_workgroup_memory_bytes", c.c_int64),
        ("memory_banks", c.c_int32),
        ("simds_per_unit", c.c_int32),
        ("threads_per_unit", c.c_int32),
        ("registers_per_unit", c.c_int32),
        ("memory_bytes_per_unit", c.c_int64),
        ("compute_flags", c.c_uint32),
        ("storage_flags", c.c_uint32),
        ("subgroup_flags", c.c_uint32),
        ("dot_product_flags", c.c_uint32),
    )


Axis = c.c_int
AXIS_REGISTER = 0
AXIS_LANE = 1
AXIS_WARP = 2
AXIS_OFFSET = 3


class Place(c.Structure):
    _fields_ = (
        ("element", c.c_int64),
        ("lane", c.c_int64),
        ("warp", c.c_int64),
    )


Conversion = c.c_int
CONVERSION_FREE = 0
CONVERSION_WITHIN_SUBGROUP = 1
CONVERSION_THROUGH_SHARED_MEMORY = 2


class BankConflicts(Sized):
    _fields_ = (
        ("size", c.c_size_t),
        ("access_bits", c.c_int64),
        ("ways", c.c_int64),
        ("passes", c.c_int64),
        ("ideal_passes", c.c_int64),
    )


class IntrinsicInfo(Sized):
    _fields_ = (
        ("size", c.c_size_t),
        ("name", c.c_char_p),
        ("family", c.c_char_p),
        ("mnemonic", c.c_char_p),
        ("m", c.c_int32),
        ("n", c.c_int32),
        ("k", c.c_int32),
        ("subgroup_size", c.c_int32),
        ("subgroups", c.c_int32),
        ("iree_value", c.c_int32),
        ("operand_count", c.c_size_t),
        ("base", c.c_void_p),
    )


class OperandInfo(Sized):
    _fields_ = (
        ("size", c.c_size_t),
        ("name", c.c_char_p),
        ("type", c.c_char_p),
        ("vector_length", c.c_int64),
        ("rank", c.c_size_t),
        ("outer", c.c_int64 * 3),
        ("thread", c.c_int64 * 3),
        ("tstrides", c.c_int64 * 3),
        ("element", c.c_int64 * 3),
    )


class TuneProgress(c.Structure):
    _fields_ = (
        ("op", c.c_size_t),
        ("op_count", c.c_size_t),
        ("tried", c.c_size_t),
        ("candidate_count", c.c_size_t),
        ("baseline_seconds", c.c_double),
        ("best_seconds", c.c_double),
        ("fraction", c.c_double),
    )


OnProgress = c.CFUNCTYPE(None, c.c_void_p, c.c_void_p)


class TuneOptions(Sized):
    _fields_ = (
        ("size", c.c_size_t),
        ("budget_seconds", c.c_double),
        ("max_trials", c.c_int64),
        ("jobs", c.c_int),
        ("extents", c.c_void_p),
        ("extent_count", c.c_size_t),
        ("on_progress", OnProgress),
        ("context", c.c_void_p),
    )


Check = c.CFUNCTYPE(None, c.c_void_p, c.c_void_p)
Generate = c.CFUNCTYPE(None, c.c_void_p, c.c_void_p)


class Variant(Sized):
    _fields_ = (
        ("size", c.c_size_t),
        ("op", c.c_char_p),
        ("name", c.c_char_p),
        ("priority", c.c_int),
        ("target_kind", c.c_char_p),
        ("check", Check),
        ("generate", Generate),
        ("context", c.c_void_p),
    )


class TargetMemory(c.Structure):
    _fields_ = (
        ("name", c.c_char_p),
        ("space", c.c_char_p),
        ("bytes", c.c_int64),
    )


class TargetKind(Sized):
    _fields_ = (
        ("size", c.c_size_t),
        ("name", c.c_char_p),
        ("scopes", c.c_char_p),
        ("lanes", c.c_int64),
        ("memories", c.c_void_p),
        ("memory_count", c.c_size_t),
    )


# The result, then the parameters.
FUNCTIONS: dict[str, tuple[Any, ...]] = {
    "version": (c.c_uint32,),
    "text_data": (c.c_void_p, c.c_void_p),
    "text_size": (c.c_size_t, c.c_void_p),
    "text_destroy": (None, c.c_void_p),
    "diagnostic_severity": (Severity, c.c_void_p),
    "diagnostic_code": (c.c_char_p, c.c_void_p),
    "diagnostic_message": (c.c_char_p, c.c_void_p),
    "diagnostic_range": (Range, c.c_void_p),
    "diagnostic_note_count": (c.c_size_t, c.c_void_p),
    "diagnostic_note": (c.c_char_p, c.c_void_p, c.c_size_t, c.c_void_p),
    "diagnostic_fix_count": (c.c_size_t, c.c_void_p),
    "diagnostic_fix": (c.c_char_p, c.c_void_p, c.c_size_t, c.c_void_p, c.c_void_p),
    "diagnostics_count": (c.c_size_t, c.c_void_p),
    "diagnostics_get": (c.c_void_p, c.c_void_p, c.c_size_t),
    "diagnostics_destroy": (None, c.c_void_p),
    "error_message": (c.c_char_p, c.c_void_p),
    "error_code": (c.c_char_p, c.c_void_p),
    "error_diagnostics": (c.c_void_p, c.c_void_p),
    "error_destroy": (None, c.c_void_p),
    "code_get": (c.c_char_p, c.c_size_t, c.c_void_p),
    "session_create": (c.c_void_p, c.c_void_p, c.c_void_p),
    "session_destroy": (None, c.c_void_p),
    "session_add_dialects": (c.c_void_p, c.c_void_p, c.c_char_p, c.c_char_p),
    "session_select": (c.c_void_p, c.c_void_p, c.c_char_p, c.c_char_p),
    "session_device": (c.c_void_p, c.c_void_p, c.c_void_p),
    "session_list": (c.c_void_p, c.c_void_p, c.c_char_p, c.c_void_p),
    "session_split_pipeline": (c.c_void_p, c.c_void_p, c.c_char_p, c.c_void_p),
    "session_interrupt": (None, c.c_void_p),
    "session_opt": (
        c.c_void_p,
        c.c_void_p,
        c.c_char_p,
        c.c_size_t,
        c.c_char_p,
        c.c_void_p,
        c.c_size_t,
        c.c_void_p,
        c.c_void_p,
    ),
    "worker_main": (c.c_int, c.c_int, c.c_void_p),
    "module_parse": (c.c_void_p, c.c_void_p, c.c_char_p, c.c_size_t, c.c_char_p, c.c_void_p),
    "module_destroy": (None, c.c_void_p),
    "module_define": (c.c_void_p, c.c_void_p, c.c_char_p, c.c_size_t, c.c_char_p, c.c_void_p),
    "module_run_passes": (c.c_void_p, c.c_void_p, c.c_char_p, c.c_void_p, c.c_void_p),
    "module_run_script": (c.c_void_p, c.c_void_p, c.c_char_p, c.c_size_t, c.c_char_p, c.c_void_p),
    "module_lower": (c.c_void_p, c.c_void_p, Level, c.c_void_p),
    "module_pipeline": (c.c_void_p, c.c_void_p, Level, c.c_void_p),
    "module_target": (c.c_void_p, c.c_void_p, c.c_void_p),
    "module_symbols": (c.c_void_p, c.c_void_p, c.c_void_p),
    "module_find": (c.c_void_p, c.c_void_p, c.c_char_p, c.c_void_p),
    "module_tile_report": (c.c_void_p, c.c_void_p, c.c_void_p),
    "module_print": (c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p),
    "module_annotate": (c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p),
    "emit_format_get": (c.c_char_p, c.c_size_t, c.c_void_p),
    "module_emit": (c.c_void_p, c.c_void_p, c.c_char_p, c.c_void_p, c.c_void_p),
    "array_create": (c.c_void_p, c.c_void_p, c.c_char_p, c.c_size_t, c.c_void_p, c.c_void_p),
    "array_destroy": (None, c.c_void_p),
    "array_set_name": (c.c_void_p, c.c_void_p, c.c_char_p),
    "array_type": (c.c_char_p, c.c_void_p),
    "array_rank": (c.c_size_t, c.c_void_p),
    "array_shape": (c.c_void_p, c.c_void_p),
    "array_count": (c.c_size_t, c.c_void_p),
    "array_element_size": (c.c_size_t, c.c_void_p),
    "array_device_address": (c.c_void_p, c.c_void_p),
    "array_read": (c.c_void_p, c.c_void_p, c.c_void_p),
    "array_write": (c.c_void_p, c.c_void_p, c.c_void_p),
    "array_get": (c.c_void_p, c.c_void_p, c.c_size_t, c.c_size_t, c.c_void_p),
    "array_set": (c.c_void_p, c.c_void_p, c.c_size_t, c.c_size_t, c.c_void_p),
    "array_borrow": (c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p),
    "array_from_dlpack": (c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p),
    "array_to_dlpack": (c.c_void_p, c.c_void_p, c.c_void_p),
    "array_from_dlpack_versioned": (c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p),
    "array_to_dlpack_versioned": (c.c_void_p, c.c_void_p, c.c_void_p),
    "array_ladder": (c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p),
    "function_create": (c.c_void_p, c.c_void_p, c.c_char_p, c.c_void_p, c.c_void_p),
    "function_destroy": (None, c.c_void_p),
    "function_parameters": (c.c_void_p, c.c_void_p, c.c_void_p),
    "function_call": (c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p),
    "results_count": (c.c_size_t, c.c_void_p),
    "results_type": (c.c_char_p, c.c_void_p, c.c_size_t),
    "results_get": (c.c_void_p, c.c_void_p, c.c_size_t, c.c_void_p),
    "results_profile": (c.c_void_p, c.c_void_p, c.c_void_p),
    "results_destroy": (None, c.c_void_p),
    "function_time": (c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p),
    "function_find_writers": (
        c.c_void_p,
        c.c_void_p,
        c.c_void_p,
        c.c_size_t,
        c.c_void_p,
        c.c_size_t,
        c.c_void_p,
    ),
    "debugger_create": (c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p, c.c_size_t, c.c_void_p),
    "debugger_destroy": (None, c.c_void_p),
    "debugger_set_breakpoints": (
        c.c_void_p,
        c.c_void_p,
        c.c_void_p,
        c.c_size_t,
        c.c_int,
        c.c_void_p,
    ),
    "debugger_move": (c.c_void_p, c.c_void_p, Move, c.c_void_p),
    "debugger_focus": (c.c_void_p, c.c_void_p, c.c_void_p, c.c_int64, c.c_int64, c.c_void_p),
    "debugger_value": (c.c_void_p, c.c_void_p, c.c_char_p, c.c_int64, c.c_void_p),
    "debugger_origin": (c.c_void_p, c.c_void_p, c.c_char_p, c.c_int64, c.c_void_p),
    "workspace_create": (c.c_void_p, c.c_void_p),
    "workspace_destroy": (None, c.c_void_p),
    "workspace_interrupt": (None, c.c_void_p),
    "document_create": (
        c.c_void_p,
        c.c_void_p,
        c.c_char_p,
        c.c_size_t,
        c.c_char_p,
        c.c_void_p,
        c.c_void_p,
    ),
    "document_destroy": (None, c.c_void_p),
    "document_configure": (c.c_void_p, c.c_void_p, c.c_void_p),
    "document_edit": (c.c_void_p, c.c_void_p, c.c_size_t, c.c_size_t, c.c_char_p, c.c_size_t),
    "document_check": (c.c_void_p, c.c_void_p, c.c_void_p),
    "document_format": (c.c_void_p, c.c_void_p, c.c_char_p, c.c_void_p),
    "items_count": (c.c_size_t, c.c_void_p),
    "items_get": (c.c_void_p, c.c_void_p, c.c_size_t),
    "items_destroy": (None, c.c_void_p),
    "document_hover": (c.c_void_p, c.c_void_p, c.c_int32, c.c_int32, c.c_void_p),
    "document_complete": (c.c_void_p, c.c_void_p, c.c_int32, c.c_int32, c.c_void_p),
    "document_signature": (c.c_void_p, c.c_void_p, c.c_int32, c.c_int32, c.c_void_p),
    "document_references": (c.c_void_p, c.c_void_p, c.c_int32, c.c_int32, c.c_void_p),
    "document_rename": (c.c_void_p, c.c_void_p, c.c_int32, c.c_int32, c.c_char_p, c.c_void_p),
    "document_symbols": (c.c_void_p, c.c_void_p, c.c_void_p),
    "document_folds": (c.c_void_p, c.c_void_p, c.c_void_p),
    "document_tokens": (c.c_void_p, c.c_void_p, c.c_int32, c.c_int32, c.c_void_p),
    "document_hints": (c.c_void_p, c.c_void_p, c.c_int32, c.c_int32, c.c_void_p),
    "document_target": (c.c_void_p, c.c_void_p, c.c_int32, c.c_int32, c.c_void_p),
    "reference_find": (c.c_void_p, c.c_char_p, Markup, c.c_void_p),
    "target_get": (c.c_void_p, c.c_size_t),
    "target_find": (c.c_void_p, c.c_char_p, c.c_void_p),
    "target_describe": (c.c_void_p, c.c_void_p, c.c_void_p),
    "target_product": (c.c_char_p, c.c_void_p, c.c_size_t, c.c_void_p),
    "target_explain": (c.c_void_p, c.c_char_p, c.c_void_p, c.c_void_p),
    "layout_parse": (c.c_void_p, c.c_char_p, c.c_void_p, c.c_void_p),
    "layout_of_type": (c.c_void_p, c.c_void_p, c.c_char_p, c.c_void_p),
    "layout_destroy": (None, c.c_void_p),
    "layout_text": (c.c_char_p, c.c_void_p),
    "layout_rank": (c.c_size_t, c.c_void_p),
    "layout_shape": (c.c_void_p, c.c_void_p),
    "layout_size": (c.c_int64, c.c_void_p, Axis),
    "layout_equal": (c.c_int, c.c_void_p, c.c_void_p),
    "layout_element_bits": (c.c_int32, c.c_void_p),
    "layout_apply": (c.c_void_p, c.c_void_p, Place, c.c_void_p),
    "layout_owners": (c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p, c.c_size_t, c.c_void_p),
    "layout_offset": (c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p),
    "layout_repeat": (c.c_void_p, c.c_void_p, Axis, c.c_int64, c.c_int64, c.c_void_p),
    "layout_replicate": (c.c_void_p, c.c_void_p, Axis, c.c_int64, c.c_void_p),
    "layout_slice": (c.c_void_p, c.c_void_p, c.c_int64, c.c_void_p),
    "layout_permute": (c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p),
    "layout_reshape": (c.c_void_p, c.c_void_p, c.c_void_p, c.c_size_t, c.c_void_p),
    "layout_invert": (c.c_void_p, c.c_void_p, c.c_void_p),
    "layout_compose": (c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p),
    "layout_conversion": (c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p),
    "layout_bank_conflicts": (
        c.c_void_p,
        c.c_void_p,
        c.c_void_p,
        c.c_int32,
        c.c_void_p,
        c.c_void_p,
    ),
    "layout_remove_conflicts": (
        c.c_void_p,
        c.c_void_p,
        c.c_size_t,
        c.c_void_p,
        c.c_int32,
        c.c_void_p,
        c.c_void_p,
        c.c_void_p,
    ),
    "layout_explain": (c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p),
    "intrinsic_get": (c.c_void_p, c.c_size_t),
    "intrinsic_find": (c.c_void_p, c.c_char_p, c.c_void_p, c.c_void_p),
    "intrinsic_describe": (c.c_void_p, c.c_void_p, c.c_void_p),
    "intrinsic_runs_on": (c.c_int, c.c_void_p, c.c_void_p),
    "intrinsic_virtual_form": (c.c_void_p, c.c_void_p, c.c_size_t),
    "intrinsic_describe_operand": (c.c_void_p, c.c_void_p, c.c_size_t, c.c_int, c.c_void_p),
    "intrinsic_layout": (c.c_void_p, c.c_void_p, c.c_size_t, c.c_int, c.c_void_p),
    "intrinsic_explain": (c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p),
    "iree_enum_get": (c.c_char_p, c.c_size_t, c.c_void_p),
    "iree_enum_case": (c.c_char_p, c.c_char_p, c.c_size_t, c.c_void_p, c.c_void_p),
    "iree_explain_attribute": (c.c_void_p, c.c_void_p, c.c_char_p, c.c_void_p, c.c_void_p),
    "iree_explain_schedules": (c.c_void_p, c.c_void_p, c.c_char_p, c.c_void_p, c.c_void_p),
    "tune": (
        c.c_void_p,
        c.c_void_p,
        c.c_char_p,
        c.c_size_t,
        c.c_char_p,
        c.c_void_p,
        c.c_void_p,
        c.c_void_p,
    ),
    "tune_candidates": (
        c.c_void_p,
        c.c_void_p,
        c.c_char_p,
        c.c_size_t,
        c.c_char_p,
        c.c_void_p,
        c.c_void_p,
    ),
    "tune_measure": (
        c.c_void_p,
        c.c_void_p,
        c.c_char_p,
        c.c_size_t,
        c.c_char_p,
        c.c_void_p,
        c.c_size_t,
        c.c_char_p,
        c.c_void_p,
    ),
    "tune_apply": (
        c.c_void_p,
        c.c_void_p,
        c.c_char_p,
        c.c_size_t,
        c.c_char_p,
        c.c_size_t,
        c.c_char_p,
        c.c_void_p,
    ),
    "session_add_variant": (c.c_void_p, c.c_void_p, c.c_void_p),
    "dispatch_fact": (c.c_char_p, c.c_void_p, c.c_char_p),
    "dispatch_number": (c.c_int64, c.c_void_p, c.c_char_p, c.c_int64),
    "dispatch_require": (c.c_int, c.c_void_p, c.c_char_p, c.c_int),
    "dispatch_emit": (None, c.c_void_p, c.c_char_p),
    "dispatch_decline": (None, c.c_void_p, c.c_char_p),
    "dispatch_fail": (None, c.c_void_p, c.c_char_p),
    "session_add_target_kind": (c.c_void_p, c.c_void_p, c.c_void_p),
    "module_dispatch": (c.c_void_p, c.c_void_p, c.c_char_p, c.c_void_p),
}
