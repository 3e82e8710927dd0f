use crate::array::require_size;
use crate::handle::{c_string, Owned};
use crate::{sys, Argument, Array, Result, Session};
use std::cell::Cell;
use std::marker::PhantomData;

/// A number that Heddle can work on where it lies.
///
/// # Safety
/// It has the size of MLIR's type `NAME`, and any bits are a value of it.
pub unsafe trait Element: Copy {
    /// As MLIR spells it.
    const NAME: &'static str;
}

macro_rules! elements {
    ($($number:ty: $name:literal),*) => {
        // SAFETY: these are plain numbers.
        $(unsafe impl Element for $number { const NAME: &'static str = $name; })*
    };
}
elements!(f32: "f32", f64: "f64", i8: "i8", i16: "i16", i32: "i32", i64: "i64");
elements!(u8: "ui8", u16: "ui16", u32: "ui32", u64: "ui64");

/// Your own memory, as an argument. Arguments that overlap do so for the function too.
#[derive(Debug)]
pub struct Borrowed<'a>(Array, PhantomData<&'a ()>);

impl<'a> From<&'a Borrowed<'_>> for Argument<'a> {
    fn from(value: &'a Borrowed) -> Self {
        Self::Array(&value.0)
    }
}

impl Session {
    /// A dense, row-major array over `cells`, which `Cell::as_slice_of_cells` makes of a slice.
    pub fn borrow<'a, T: Element>(
        &self,
        cells: &'a [Cell<T>],
        shape: &[usize],
    ) -> Result<Borrowed<'a>> {
        let count = shape
            .iter()
            .fold(1, |count: usize, &extent| count.saturating_mul(extent));
        require_size("elements", count, cells.len())?;
        let name = c_string(T::NAME)?;
        let shape: Vec<_> = shape.iter().map(|&extent| extent as i64).collect();
        let memory = sys::Memory {
            size: std::mem::size_of::<sys::Memory>(),
            data: cells.as_ptr() as *mut _,
            element_type: name.as_ptr(),
            rank: shape.len(),
            shape: shape.as_ptr(),
        };
        // SAFETY: the shape covers just the cells, which may be written and outlive the array.
        unsafe {
            Owned::make(sys::heddle_array_destroy, |out| {
                sys::heddle_array_borrow(self.0.raw, &memory, out)
            })
        }
        .map(|array| Borrowed(Array(array), PhantomData))
    }
}
