//! Handing memory to other libraries, and taking theirs.

#[cfg(feature = "cuda")]
mod cuda;
#[cfg(feature = "dlpack")]
mod dlpack;
#[cfg(any(feature = "cuda", feature = "opencl"))]
mod loan;
#[cfg(feature = "opencl")]
mod opencl;

#[cfg(feature = "cuda")]
pub use self::cuda::CudaArg;
#[cfg(feature = "opencl")]
pub use self::opencl::OpenClArg;
