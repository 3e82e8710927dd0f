use crate::error::check;
use crate::handle::{copy, string, Owned};
use crate::{sys, Error, Result};
use std::ptr::null_mut;

/// A dense, row-major array, which moves to the device and back as needed.
///
/// Its contents are only ever copied in and out, so, like a `Cell`, it changes through `&self`.
#[derive(Debug)]
pub struct Array(pub(crate) Owned);

impl Array {
    /// As MLIR spells it, such as `bf16`.
    pub fn element_type(&self) -> String {
        // SAFETY: the array is live, and so is its string.
        unsafe { string(sys::heddle_array_type(self.0.raw)) }
    }

    /// The extent of each dimension.
    pub fn shape(&self) -> Vec<usize> {
        let array = self.0.raw;
        // SAFETY: the shape has one entry for each dimension.
        let shape = unsafe {
            copy(
                sys::heddle_array_shape(array),
                sys::heddle_array_rank(array),
            )
        };
        shape.into_iter().map(|extent| extent as usize).collect()
    }

    /// All elements, converted.
    pub fn values(&self) -> Result<Vec<f64>> {
        let mut values = vec![0.0; self.count()];
        // SAFETY: the library writes as many values as there is room for.
        unsafe {
            check(sys::heddle_array_get(
                self.0.raw,
                0,
                values.len(),
                values.as_mut_ptr(),
            ))?
        };
        Ok(values)
    }

    /// Replaces all elements, each with the nearest value of the array's type.
    pub fn set_values(&self, values: &[f64]) -> Result<()> {
        require_size("elements", self.count(), values.len())?;
        // SAFETY: the library reads as many values as there are.
        unsafe {
            check(sys::heddle_array_set(
                self.0.raw,
                0,
                values.len(),
                values.as_ptr(),
            ))
        }
    }

    /// All elements as they are stored. Types narrower than a byte take a byte each.
    pub fn bytes(&self) -> Result<Vec<u8>> {
        let mut data = null_mut();
        // SAFETY: after a successful read, `data` points to all of the array's bytes.
        unsafe {
            check(sys::heddle_array_read(self.0.raw, &mut data))?;
            Ok(copy(data.cast(), self.byte_count()))
        }
    }

    /// Replaces all elements with these bytes.
    pub fn set_bytes(&self, bytes: &[u8]) -> Result<()> {
        require_size("bytes", self.byte_count(), bytes.len())?;
        let mut data = null_mut();
        // SAFETY: `data` has room for that many, and no reference into it is ever handed out.
        unsafe {
            check(sys::heddle_array_write(self.0.raw, &mut data))?;
            if !bytes.is_empty() {
                bytes
                    .as_ptr()
                    .copy_to_nonoverlapping(data.cast(), bytes.len());
            }
        }
        Ok(())
    }

    fn count(&self) -> usize {
        // SAFETY: the array is live.
        unsafe { sys::heddle_array_count(self.0.raw) }
    }

    fn byte_count(&self) -> usize {
        // SAFETY: the array is live.
        self.count() * unsafe { sys::heddle_array_element_size(self.0.raw) }
    }
}

pub(crate) fn require_size(unit: &str, wanted: usize, given: usize) -> Result<()> {
    if wanted == given {
        return Ok(());
    }
    Err(Error::argument(format!(
        "the array has {wanted} {unit}, not {given}"
    )))
}
