//! Loading compiled CUDA code and launching its kernels.

use std::ffi::c_void;
use std::ptr::{null_mut, without_provenance_mut};
use std::sync::Arc;

use cudarc::driver::sys::{CUfunction, CUfunction_attribute, CUjit_option, CUmodule};

use super::{Context, Stream};
use crate::error::{c_string, c_text};
use crate::{Error, Failure, Result, cu};

/// Code loaded into a context. It is unloaded when the last clone and the last [`Function`] are dropped,
/// which first waits for all work in the context.
#[derive(Clone, Debug)]
pub struct Module(Arc<Loaded>);

#[derive(Debug)]
struct Loaded {
    raw: CUmodule,
    context: Context,
}

// SAFETY: the driver's module calls are thread-safe, and each binds the context first.
unsafe impl Send for Loaded {}
// SAFETY: as for `Send`.
unsafe impl Sync for Loaded {}

impl Module {
    /// Loads a CUBIN, a fat binary or PTX text. Rejected PTX gives [`Error::Compile`] with the driver's log.
    ///
    /// # Safety
    /// A binary image must be whole: the driver takes no length and trusts the sizes in its headers.
    pub unsafe fn load(context: &Context, image: &[u8]) -> Result<Self> {
        // The copy ends PTX with a NUL and aligns a binary's headers.
        let mut aligned = vec![0u64; image.len() / 8 + 1];
        let mut log = vec![0u8; 16 << 10];
        let mut options =
            [CUjit_option::CU_JIT_ERROR_LOG_BUFFER, CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values = [log.as_mut_ptr().cast(), without_provenance_mut(log.len())];
        let mut raw = null_mut();
        context.bind()?;
        // SAFETY: `aligned` is longer than `image`, which the caller vouches for; the log has the stated size.
        let loaded = unsafe {
            aligned.as_mut_ptr().cast::<u8>().copy_from_nonoverlapping(image.as_ptr(), image.len());
            cu!(cuModuleLoadDataEx(
                &mut raw,
                aligned.as_ptr().cast(),
                2,
                options.as_mut_ptr(),
                values.as_mut_ptr()
            ))
        };
        match (loaded, c_text(&log)) {
            (Ok(()), _) => Ok(Self(Arc::new(Loaded { raw, context: context.clone() }))),
            (Err(error), log) if log.is_empty() || error.failure() != Failure::Other => Err(error),
            (Err(error), log) => {
                Err(Error::Compile { compiler: "the CUDA driver", log: format!("{error}\n{log}") })
            }
        }
    }

    /// Finds a kernel by its symbol, which is its name if it was declared `extern "C"`.
    pub fn function(&self, name: &str) -> Result<Function> {
        let (name, mut raw) = (c_string("kernel name", name)?, null_mut());
        self.0.context.bind()?;
        // SAFETY: the module is alive, and the call stores one handle.
        unsafe { cu!(cuModuleGetFunction(&mut raw, self.0.raw, name.as_ptr())) }?;
        Ok(Function { raw, module: self.clone() })
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        // SAFETY: the module is ours, and none of its kernels runs once the context has been synchronised.
        self.context.release(|| unsafe {
            let _ = cu!(cuCtxSynchronize());
            cu!(cuModuleUnload(self.raw))
        });
    }
}

/// The shape of one launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Launch {
    /// Blocks along x, y and z.
    pub grid: [u32; 3],
    /// Threads of a block along x, y and z.
    pub block: [u32; 3],
    /// Dynamic shared memory of a block.
    pub shared_bytes: u32,
}

impl Launch {
    /// A launch with no dynamic shared memory.
    pub fn new(grid: [u32; 3], block: [u32; 3]) -> Self {
        Self { grid, block, shared_bytes: 0 }
    }
}

/// A kernel of a loaded [`Module`].
#[derive(Clone, Debug)]
pub struct Function {
    raw: CUfunction,
    module: Module,
}

// SAFETY: a function handle holds no arguments, and the driver's calls on it are thread-safe.
unsafe impl Send for Function {}
// SAFETY: as for `Send`.
unsafe impl Sync for Function {}

impl Function {
    /// The driver's handle.
    pub fn raw(&self) -> CUfunction {
        self.raw
    }

    /// Allows launches with more dynamic shared memory than the default 48 KiB.
    pub fn allow_shared_bytes(&self, bytes: u32) -> Result<()> {
        let which = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        self.module.0.context.bind()?;
        // SAFETY: the function is alive.
        unsafe { cu!(cuFuncSetAttribute(self.raw, which, bytes as i32)) }
    }

    /// Queues the kernel. The driver copies the arguments before this returns.
    ///
    /// # Safety
    /// `args` must point at one value of the right type for each parameter, and the memory that the kernel
    /// touches must stay valid, and free of conflicting use, until it ends.
    #[inline]
    pub unsafe fn launch(&self, stream: &Stream, shape: Launch, args: &mut [*mut c_void]) -> Result<()> {
        let Launch { grid: [gx, gy, gz], block: [bx, by, bz], shared_bytes } = shape;
        let (args, on) = (args.as_mut_ptr(), stream.raw());
        stream.context().bind()?;
        // SAFETY: the caller vouches for the arguments and for what the kernel does.
        unsafe { cu!(cuLaunchKernel(self.raw, gx, gy, gz, bx, by, bz, shared_bytes, on, args, null_mut())) }
    }
}
