//! Handing memory to other libraries, and taking theirs.

#[cfg(feature = "cudarc")]
mod cuda;
#[cfg(feature = "dlpack")]
mod dlpack;
#[cfg(any(feature = "cudarc", feature = "opencl"))]
mod loan;
#[cfg(feature = "opencl")]
mod opencl;

#[cfg(feature = "cudarc")]
pub use self::cuda::CudaArg;
#[cfg(feature = "opencl")]
pub use self::opencl::OpenClArg;
