//! C and PTX for one device: compiling it, caching the result, and launching its kernels.

mod arg;
mod cache;
#[cfg(feature = "cudarc")]
mod cuda;
mod function;
#[cfg(feature = "opencl")]
mod opencl;
mod source;

use gpu_mem::Device;
use gpu_mem::faults::Call;
use gpu_mem::raw::NativeContext;

pub use self::arg::Arg;
pub(crate) use self::arg::RawArg;
use self::cache::Cache;
pub use self::cache::{cache_dir, create_private};
pub use self::function::Function;
pub(crate) use self::function::Grid;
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
        gpu_mem::__private::checkpoint(device, Call::Compile)?;
        let code = match device.native() {
            #[cfg(feature = "cudarc")]
            NativeContext::Cuda(context) => cuda::compile(context, name, source).map(Code::Cuda),
            #[cfg(feature = "opencl")]
            NativeContext::OpenCl(context) => opencl::compile(context, name, source).map(Code::OpenCl),
            _ => Err(Refusal::Unsupported("it runs no CUDA or OpenCL code".into())),
        };
        let code = code.map_err(|refusal| refusal.into_error(name, device))?;
        Ok(Self { device: device.clone(), name: name.to_owned(), code })
    }
}

/// What one compiler is given.
struct Unit<'a> {
    name: &'a str,
    /// `cu` or `cl`.
    extension: &'a str,
    text: String,
    headers: Vec<(&'a str, &'a str)>,
    options: Vec<&'a str>,
    /// The device and the compiler's version.
    target: String,
}

impl<'a> Unit<'a> {
    fn new(name: &'a str, extension: &'a str, code: &str, source: &'a Source, target: String) -> Self {
        let mut text = code.to_owned();
        if !source.defines.is_empty() {
            text.insert_str(0, &format!("{}#line 1\n", source.defines));
        }
        let own = source.headers.iter().map(|(name, text)| (name.as_str(), text.as_str()));
        let headers = own.filter(|(name, _)| *name != HEADER.0).chain([HEADER]).collect();
        Self { name, extension, text, headers, options: Vec::new(), target }
    }

    /// Loads the code from the disk cache, or else builds it. `build` gives the bytes to keep too.
    fn cached<T>(
        &self,
        load: impl FnOnce(&[u8]) -> gpu_sys::Result<T>,
        build: impl FnOnce() -> Result<(T, Option<Vec<u8>>), Refusal>,
    ) -> Result<T, Refusal> {
        let headers = self.headers.iter().flat_map(|&(name, text)| [name, text]);
        let parts = [self.target.as_str(), &self.text].into_iter().chain(headers).chain([""]);
        let key = cache::key(parts.chain(self.options.iter().copied()));
        self.dump(&key);
        // The key cannot cover files that the compiler finds by itself.
        let reads_files = |option: &&str| {
            ["-I", "-include", "--include", "--pre-include"].iter().any(|flag| option.contains(flag))
        };
        let cache = Cache::open().filter(|_| !self.options.iter().any(reads_files));
        if let Some(Ok(code)) = cache.as_ref().and_then(|cache| cache.get(&key)).map(|bytes| load(&bytes)) {
            tracing::debug!(kernel = self.name, target = self.target, "loaded from the kernel cache");
            return Ok(code);
        }
        let (code, bytes) = build()?;
        tracing::debug!(kernel = self.name, target = self.target, "compiled");
        if let (Some(cache), Some(bytes)) = (cache, bytes) {
            cache.put(&key, &bytes);
        }
        Ok(code)
    }

    fn dump(&self, key: &str) {
        let Some(dir) = std::env::var_os("TANDEM_DUMP").filter(|dir| !dir.is_empty()) else { return };
        let dir = std::path::PathBuf::from(dir);
        let name = self.name.replace(|c: char| !c.is_alphanumeric(), "_");
        let path = dir.join(format!("{name}-{}.{}", &key[..8], self.extension));
        if let Err(error) = std::fs::create_dir_all(&dir).and_then(|()| std::fs::write(&path, &self.text)) {
            tracing::warn!(path = %path.display(), %error, "cannot dump the kernel's source");
        }
    }
}

const HEADER: (&str, &str) = ("tandem.h", include_str!("tandem.h"));
