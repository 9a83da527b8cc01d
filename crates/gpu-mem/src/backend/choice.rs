//! The one place where a back end is chosen.

use super::host::Host;
use super::{Allocator, NativeContext, Stream};

impl NativeContext {
    pub(crate) fn allocator(&self) -> gpu_sys::Result<Box<dyn Allocator>> {
        Ok(match self {
            Self::Host => Box::new(Host),
            #[cfg(feature = "cudarc")]
            Self::Cuda(context) => Box::new(context.clone()),
            #[cfg(feature = "opencl")]
            Self::OpenCl(context) => Box::new(super::opencl::Service::new(context)?),
        })
    }

    pub(crate) fn stream(&self) -> gpu_sys::Result<Box<dyn Stream>> {
        Ok(match self {
            Self::Host => Box::new(Host),
            #[cfg(feature = "cudarc")]
            Self::Cuda(context) => Box::new(gpu_sys::cuda::Stream::new(context)?),
            #[cfg(feature = "opencl")]
            Self::OpenCl(context) => Box::new(gpu_sys::opencl::Queue::new(context)?),
        })
    }
}
