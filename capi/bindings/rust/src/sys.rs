//! The part of heddle.h that this crate uses. Handles are untyped here, and typed by their owners.

use std::ffi::{c_char, c_int, c_void};

pub type Handle = *mut c_void;
pub type Name = *const c_char;

#[repr(C)]
pub struct Range {
    pub file: Name,
    pub line: i32,
    pub column: i32,
    pub end_line: i32,
    pub end_column: i32,
}

/// The first fields; the library takes the others to be zero.
#[repr(C)]
pub struct SessionOptions {
    pub size: usize,
    pub device: Name,
    pub target: Name,
}

#[repr(C)]
pub struct FunctionOptions {
    pub size: usize,
    pub sanitize: c_int,
    pub profile: c_int,
    pub private_globals: i64,
}

pub const INTEGER: c_int = 0;
pub const REAL: c_int = 1;
pub const ARRAY: c_int = 2;

#[repr(C)]
pub struct Value {
    pub kind: c_int,
    pub integer: i64,
    pub real: f64,
    pub array: Handle,
}

pub const NO_VALUE: Value = Value {
    kind: INTEGER,
    integer: 0,
    real: 0.0,
    array: std::ptr::null_mut(),
};

#[repr(C)]
pub struct Call {
    pub size: usize,
    pub arguments: *const Value,
    pub argument_count: usize,
    pub grid: [i64; 3],
    pub block: [i64; 3],
    pub cluster: [i64; 3],
    pub dynamic_shared_bytes: i64,
    pub timeout_seconds: f64,
}

#[repr(C)]
pub struct Memory {
    pub size: usize,
    pub data: *mut c_void,
    pub element_type: Name,
    pub rank: usize,
    pub shape: *const i64,
}

extern "C" {
    pub fn heddle_text_data(text: Handle) -> *const u8;
    pub fn heddle_text_size(text: Handle) -> usize;
    pub fn heddle_text_destroy(text: Handle);

    pub fn heddle_diagnostic_severity(diagnostic: Handle) -> c_int;
    pub fn heddle_diagnostic_code(diagnostic: Handle) -> Name;
    pub fn heddle_diagnostic_message(diagnostic: Handle) -> Name;
    pub fn heddle_diagnostic_range(diagnostic: Handle) -> Range;
    pub fn heddle_diagnostic_note_count(diagnostic: Handle) -> usize;
    pub fn heddle_diagnostic_note(diagnostic: Handle, index: usize, range: *mut Range) -> Name;
    pub fn heddle_diagnostics_count(diagnostics: Handle) -> usize;
    pub fn heddle_diagnostics_get(diagnostics: Handle, index: usize) -> Handle;
    pub fn heddle_error_diagnostics(error: Handle) -> Handle;
    pub fn heddle_error_destroy(error: Handle);

    pub fn heddle_session_create(options: *const SessionOptions, session: *mut Handle) -> Handle;
    pub fn heddle_session_destroy(session: Handle);

    pub fn heddle_module_parse(
        session: Handle,
        text: *const u8,
        size: usize,
        file: Name,
        module: *mut Handle,
    ) -> Handle;
    pub fn heddle_module_run_passes(
        module: Handle,
        pipeline: Name,
        seconds: *mut f64,
        result: *mut Handle,
    ) -> Handle;
    pub fn heddle_module_print(module: Handle, options: *const c_void, text: *mut Handle)
        -> Handle;
    pub fn heddle_module_emit(
        module: Handle,
        format: Name,
        options: *const c_void,
        output: *mut Handle,
    ) -> Handle;
    pub fn heddle_module_destroy(module: Handle);

    pub fn heddle_array_create(
        session: Handle,
        element_type: Name,
        rank: usize,
        shape: *const i64,
        array: *mut Handle,
    ) -> Handle;
    pub fn heddle_array_borrow(
        session: Handle,
        memory: *const Memory,
        array: *mut Handle,
    ) -> Handle;
    pub fn heddle_array_type(array: Handle) -> Name;
    pub fn heddle_array_rank(array: Handle) -> usize;
    pub fn heddle_array_shape(array: Handle) -> *const i64;
    pub fn heddle_array_count(array: Handle) -> usize;
    pub fn heddle_array_element_size(array: Handle) -> usize;
    pub fn heddle_array_read(array: Handle, data: *mut Handle) -> Handle;
    pub fn heddle_array_write(array: Handle, data: *mut Handle) -> Handle;
    pub fn heddle_array_get(array: Handle, first: usize, count: usize, values: *mut f64) -> Handle;
    pub fn heddle_array_set(
        array: Handle,
        first: usize,
        count: usize,
        values: *const f64,
    ) -> Handle;
    pub fn heddle_array_destroy(array: Handle);

    pub fn heddle_function_create(
        module: Handle,
        name: Name,
        options: *const FunctionOptions,
        function: *mut Handle,
    ) -> Handle;
    pub fn heddle_function_call(
        function: Handle,
        call: *const Call,
        results: *mut Handle,
    ) -> Handle;
    pub fn heddle_function_destroy(function: Handle);
    pub fn heddle_results_count(results: Handle) -> usize;
    pub fn heddle_results_get(results: Handle, index: usize, value: *mut Value) -> Handle;
    pub fn heddle_results_destroy(results: Handle);
}
