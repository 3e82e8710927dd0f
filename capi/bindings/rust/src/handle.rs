//! Ownership of the library's handles and strings.

use crate::{error::check, sys, Error, Result};
use std::ffi::{CStr, CString};

/// A live handle. Its pointer keeps it, and all that holds it, on one thread, as heddle.h asks.
#[derive(Debug)]
pub struct Owned {
    pub raw: sys::Handle,
    destroy: unsafe extern "C" fn(sys::Handle),
}

impl Owned {
    /// Safety: `raw` is the caller's to give away, and `destroy` is for its kind.
    pub unsafe fn new(raw: sys::Handle, destroy: unsafe extern "C" fn(sys::Handle)) -> Self {
        Self { raw, destroy }
    }

    /// Safety: `call` returns a heddle_error, or writes a handle that suits `new`.
    pub unsafe fn make(
        destroy: unsafe extern "C" fn(sys::Handle),
        call: impl FnOnce(*mut sys::Handle) -> sys::Handle,
    ) -> Result<Self> {
        let mut raw = std::ptr::null_mut();
        check(call(&mut raw))?;
        Ok(Self::new(raw, destroy))
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: the handle is ours alone, and the library lets handles go in any order.
        unsafe { (self.destroy)(self.raw) }
    }
}

/// Safety: `call` returns a heddle_error, or writes a heddle_text.
pub unsafe fn bytes(call: impl FnOnce(*mut sys::Handle) -> sys::Handle) -> Result<Vec<u8>> {
    let text = Owned::make(sys::heddle_text_destroy, call)?;
    Ok(copy(
        sys::heddle_text_data(text.raw),
        sys::heddle_text_size(text.raw),
    ))
}

/// Safety: `data` points to `count` values, unless that is 0.
pub unsafe fn copy<T: Clone>(data: *const T, count: usize) -> Vec<T> {
    match count {
        0 => Vec::new(),
        _ => std::slice::from_raw_parts(data, count).to_vec(),
    }
}

/// Safety: `name` points to text that ends in a NUL.
pub unsafe fn string(name: sys::Name) -> String {
    CStr::from_ptr(name).to_string_lossy().into_owned()
}

pub fn c_string(name: &str) -> Result<CString> {
    CString::new(name).map_err(|_| Error::argument(format!("{name:?} holds a NUL character")))
}
