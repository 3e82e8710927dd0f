use crate::error::check;
use crate::handle::Owned;
use crate::{sys, Array, Result};
use std::time::Duration;

/// An argument. A number is converted to its parameter's type, but never a real to an integer.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Argument<'a> {
    /// For an integer, an `index` or a float.
    Integer(i64),
    /// For a float.
    Real(f64),
    /// For a memref or a tensor.
    Array(&'a Array),
}

impl From<i64> for Argument<'_> {
    fn from(value: i64) -> Self {
        Self::Integer(value)
    }
}

impl From<f64> for Argument<'_> {
    fn from(value: f64) -> Self {
        Self::Real(value)
    }
}

impl<'a> From<&'a Array> for Argument<'a> {
    fn from(value: &'a Array) -> Self {
        Self::Array(value)
    }
}

/// A result of a function.
#[derive(Debug)]
#[non_exhaustive]
pub enum Value {
    /// An integer or an `index`.
    Integer(i64),
    /// A float.
    Real(f64),
    /// A memref or a tensor.
    Array(Array),
}

/// The threads that run a kernel, as x, y and z. A 0 after the first entry stands for 1.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Launch {
    /// Blocks.
    pub grid: [u32; 3],
    /// Threads of a block.
    pub block: [u32; 3],
    /// Blocks of a cluster; all 0 for none.
    pub cluster: [u32; 3],
    /// Dynamic shared memory of a block.
    pub shared_bytes: u32,
}

impl Launch {
    /// With no cluster and no dynamic shared memory, which can be set afterwards.
    pub fn new(grid: [u32; 3], block: [u32; 3]) -> Self {
        Self {
            grid,
            block,
            ..Self::default()
        }
    }
}

/// A host function or a kernel, compiled.
#[derive(Debug)]
pub struct Function {
    pub(crate) handle: Owned,
    /// After this long a call is stopped, and fails with the code `timeout`.
    pub timeout: Option<Duration>,
}

impl Function {
    /// Calls a host function, and waits for its kernels.
    pub fn call(&self, arguments: &[Argument]) -> Result<Vec<Value>> {
        self.run(Launch::default(), arguments)
    }

    /// Launches a kernel, and waits for it.
    pub fn launch(&self, launch: Launch, arguments: &[Argument]) -> Result<()> {
        self.run(launch, arguments).map(drop)
    }

    fn run(&self, launch: Launch, arguments: &[Argument]) -> Result<Vec<Value>> {
        let values: Vec<_> = arguments.iter().map(to_value).collect();
        let call = sys::Call {
            size: std::mem::size_of::<sys::Call>(),
            arguments: values.as_ptr(),
            argument_count: values.len(),
            grid: launch.grid.map(i64::from),
            block: launch.block.map(i64::from),
            cluster: launch.cluster.map(i64::from),
            dynamic_shared_bytes: launch.shared_bytes.into(),
            // To the library, 0 is no limit.
            timeout_seconds: self
                .timeout
                .map_or(0.0, |limit| limit.as_secs_f64().max(1e-9)),
        };
        // SAFETY: `call` and its arrays outlive the call, and the code runs in another process.
        unsafe {
            let results = Owned::make(sys::heddle_results_destroy, |out| {
                sys::heddle_function_call(self.handle.raw, &call, out)
            })?;
            (0..sys::heddle_results_count(results.raw))
                .map(|index| take_result(&results, index))
                .collect()
        }
    }
}

fn to_value(argument: &Argument) -> sys::Value {
    match *argument {
        Argument::Integer(integer) => sys::Value {
            integer,
            ..sys::NO_VALUE
        },
        Argument::Real(real) => sys::Value {
            kind: sys::REAL,
            real,
            ..sys::NO_VALUE
        },
        Argument::Array(array) => sys::Value {
            kind: sys::ARRAY,
            array: array.0.raw,
            ..sys::NO_VALUE
        },
    }
}

/// Safety: `results` is a heddle_results.
unsafe fn take_result(results: &Owned, index: usize) -> Result<Value> {
    let mut value = sys::NO_VALUE;
    check(sys::heddle_results_get(results.raw, index, &mut value))?;
    Ok(match value.kind {
        sys::ARRAY => Value::Array(Array(Owned::new(value.array, sys::heddle_array_destroy))),
        sys::REAL => Value::Real(value.real),
        _ => Value::Integer(value.integer),
    })
}
