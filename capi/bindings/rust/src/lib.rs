//! Compiles and runs GPU kernels written in MLIR, on a GPU or lane for lane on the CPU.
//!
//! ```
//! let session = heddle::Session::new("cpu", None)?;
//! let text = "func.func @twice(%x: i32) -> i32 { %y = arith.addi %x, %x : i32 return %y : i32 }";
//! let results = session.parse(text, "twice.mlir")?.function("twice")?.call(&[21.into()])?;
//! assert!(matches!(results[..], [heddle::Value::Integer(42)]));
//! # Ok::<(), heddle::Error>(())
//! ```
//!
//! Parsing, compiling and running happen in a worker process, so a program that faults gives an
//! [`Error`]. A session and what is made from it stay on their thread; give each thread its own.
//!
//! ```compile_fail
//! let session = heddle::Session::new("cpu", None).unwrap();
//! std::thread::spawn(move || drop(session));
//! ```

mod array;
mod borrowed;
mod error;
mod function;
mod handle;
mod sys;

pub use array::Array;
pub use borrowed::{Borrowed, Element};
pub use error::{Diagnostic, Error, Place, Result, Severity};
pub use function::{Argument, Function, Launch, Value};

use handle::{bytes, c_string, Owned};
use std::mem::size_of;
use std::ptr::{null, null_mut};

/// A device and its worker processes, which last until all that was made from it is dropped.
#[derive(Debug)]
pub struct Session(Owned);

impl Session {
    /// `device` is `auto`, `cpu`, `cuda[:N]`, `vulkan[:N]`, `hip[:N]` or `ssh://HOST[/DEVICE]`.
    /// `target`, such as `sm_90a`, is by default the device's own.
    pub fn new(device: &str, target: Option<&str>) -> Result<Self> {
        let (device, target) = (c_string(device)?, target.map(c_string).transpose()?);
        let options = sys::SessionOptions {
            size: size_of::<sys::SessionOptions>(),
            device: device.as_ptr(),
            target: target.as_ref().map_or(null(), |name| name.as_ptr()),
        };
        // SAFETY: the options and their strings outlive the call.
        unsafe {
            Owned::make(sys::heddle_session_destroy, |out| {
                sys::heddle_session_create(&options, out)
            })
        }
        .map(Self)
    }

    /// Parses and verifies MLIR. Diagnostics will call the text `file`.
    pub fn parse(&self, text: &str, file: &str) -> Result<Module> {
        let file = c_string(file)?;
        // SAFETY: the text comes with its size, and the name with its NUL.
        unsafe {
            Owned::make(sys::heddle_module_destroy, |out| {
                sys::heddle_module_parse(self.0.raw, text.as_ptr(), text.len(), file.as_ptr(), out)
            })
        }
        .map(Module)
    }

    /// An array of zero bits. `element_type` is MLIR's, such as `bf16`, `i32` or `index`.
    pub fn zeros(&self, element_type: &str, shape: &[usize]) -> Result<Array> {
        let name = c_string(element_type)?;
        let to_extent = |&extent| i64::try_from(extent).unwrap_or(i64::MAX);
        let shape: Vec<_> = shape.iter().map(to_extent).collect();
        // SAFETY: the shape comes with its rank, and the name with its NUL.
        unsafe {
            Owned::make(sys::heddle_array_destroy, |out| {
                sys::heddle_array_create(
                    self.0.raw,
                    name.as_ptr(),
                    shape.len(),
                    shape.as_ptr(),
                    out,
                )
            })
        }
        .map(Array)
    }

    /// An array of these values, rounded to its type.
    pub fn array(&self, element_type: &str, shape: &[usize], values: &[f64]) -> Result<Array> {
        let array = self.zeros(element_type, shape)?;
        array.set_values(values)?;
        Ok(array)
    }
}

/// A verified program, which never changes.
#[derive(Debug)]
pub struct Module(Owned);

impl Module {
    /// The module after passes such as `canonicalize,gpu.module(cse)`.
    pub fn run_passes(&self, pipeline: &str) -> Result<Module> {
        let pipeline = c_string(pipeline)?;
        // SAFETY: the module is live, and the time is optional.
        unsafe {
            Owned::make(sys::heddle_module_destroy, |out| {
                sys::heddle_module_run_passes(self.0.raw, pipeline.as_ptr(), null_mut(), out)
            })
        }
        .map(Module)
    }

    /// As MLIR.
    pub fn print(&self) -> Result<String> {
        // SAFETY: the module is live, and the options are optional.
        let text = unsafe { bytes(|out| sys::heddle_module_print(self.0.raw, null(), out))? };
        Ok(String::from_utf8_lossy(&text).into_owned())
    }

    /// Compiled to `tiles`, `threads`, `llvm`, `ptx`, `cubin`, `isa`, `hsaco` or `spirv`.
    pub fn emit(&self, format: &str) -> Result<Vec<u8>> {
        let format = c_string(format)?;
        // SAFETY: the module is live, and the options are optional.
        unsafe { bytes(|out| sys::heddle_module_emit(self.0.raw, format.as_ptr(), null(), out)) }
    }

    /// Compiles a host function, or a kernel named `kernel` or `module::kernel`.
    pub fn function(&self, name: &str) -> Result<Function> {
        self.compile(name, false)
    }

    /// The same on the CPU device, where a race or a bad access makes a call fail.
    pub fn sanitized(&self, name: &str) -> Result<Function> {
        self.compile(name, true)
    }

    fn compile(&self, name: &str, sanitize: bool) -> Result<Function> {
        let name = c_string(name)?;
        let options = sys::FunctionOptions {
            size: size_of::<sys::FunctionOptions>(),
            sanitize: sanitize.into(),
            profile: 0,
            private_globals: 0,
        };
        // SAFETY: the name and the options outlive the call.
        let handle = unsafe {
            Owned::make(sys::heddle_function_destroy, |out| {
                sys::heddle_function_create(self.0.raw, name.as_ptr(), &options, out)
            })?
        };
        Ok(Function {
            handle,
            timeout: None,
        })
    }
}
