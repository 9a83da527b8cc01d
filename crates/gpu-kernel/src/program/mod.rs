//! C and PTX for one device: compiling it, caching the result, and launching its kernels.

mod arg;
mod cache;
#[cfg(feature = "cudarc")]
mod cuda;
mod function;
mod grid;
#[cfg(feature = "cudarc")]
mod headers;
mod includes;
#[cfg(feature = "opencl")]
mod opencl;
#[cfg(feature = "opencl")]
mod rounding;
#[cfg(feature = "opencl")]
mod search_path;
mod source;
mod unit;

use gpu_mem::Device;
use gpu_mem::faults::Call;
use gpu_mem::raw::NativeContext;

pub use self::arg::Arg;
pub(crate) use self::arg::{RawArg, scratch};
pub use self::cache::{DiskCache, cache_dir};
pub use self::function::Function;
pub(crate) use self::grid::Grid;
pub(crate) use self::source::Needs;
pub use self::source::Source;
use crate::error::Error;

/// A compiled program, loaded on a device.
#[derive(Debug)]
pub(crate) struct Module {
    device: Device,
    /// The name of its main kernel, for messages.
    name: String,
    code: Code,
}

#[derive(Debug)]
enum Code {
    #[cfg(feature = "cudarc")]
    Cuda(gpu_sys::cuda::Module),
    #[cfg(feature = "opencl")]
    OpenCl(gpu_sys::opencl::Program),
}

/// Why a back end has no code for a source.
enum Refusal {
    Unsupported(String),
    Driver(gpu_sys::Error),
}

impl From<gpu_sys::Error> for Refusal {
    fn from(error: gpu_sys::Error) -> Self {
        Self::Driver(error)
    }
}

impl Refusal {
    fn into_error(self, kernel: &str, device: &Device) -> Error {
        match self {
            Self::Unsupported(reason) => Error::unsupported(kernel, device, reason),
            Self::Driver(error) if error.failure() != gpu_sys::Failure::Other => {
                gpu_mem::Error::driver(device.info(), error).into()
            }
            Self::Driver(error) => Error::Compile {
                kernel: kernel.to_owned(),
                device: device.to_string(),
                log: error.to_string(),
            },
        }
    }
}

impl Module {
    pub fn compile(device: &Device, name: &str, source: &Source) -> Result<Self, Error> {
        Self::with_symbol(device, name, source, false).map(|(module, _)| module)
    }

    /// Also gives the symbol of the kernel that `name` is an expression for, if it `is_expression` of C++. In OpenCL that is
    /// the bare name within it.
    #[cfg_attr(not(feature = "cudarc"), expect(unused_variables))]
    fn with_symbol(
        device: &Device,
        name: &str,
        source: &Source,
        is_expression: bool,
    ) -> Result<(Self, String), Error> {
        gpu_mem::__private::checkpoint(device, Call::Compile)?;
        let code = match device.native() {
            #[cfg(feature = "cudarc")]
            NativeContext::Cuda(context) => cuda::compile(context, name, source, is_expression)
                .map(|(module, symbol)| (Code::Cuda(module), symbol)),
            #[cfg(feature = "opencl")]
            NativeContext::OpenCl(context) => {
                let bare =
                    name.split('<').next().and_then(|path| path.rsplit(':').next()).unwrap_or(name).trim();
                opencl::compile(context, name, source).map(|program| (Code::OpenCl(program), bare.into()))
            }
            _ => Err(Refusal::Unsupported("it runs no CUDA or OpenCL code".into())),
        };
        let (code, symbol) = code.map_err(|refusal| refusal.into_error(name, device))?;
        Ok((Self { device: device.clone(), name: name.to_owned(), code }, symbol))
    }
}
