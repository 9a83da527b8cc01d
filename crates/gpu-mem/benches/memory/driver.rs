//! The peer: bare driver calls on memory of their own.

use gpu_mem::Device;
use gpu_mem::gpu_sys::cl3::memory::{CL_MEM_ALLOC_HOST_PTR, CL_MEM_READ_WRITE};
use gpu_mem::gpu_sys::{cuda, opencl};
use gpu_mem::raw::NativeContext;
use testkit::Result;

/// A queue, device memory, and pinned memory of the same size.
pub enum Bare {
    Cuda(cuda::Stream, cuda::DeviceMemory, cuda::HostMemory),
    OpenCl(opencl::Queue, opencl::Mem, opencl::Mem, std::ptr::NonNull<u8>),
}

impl Bare {
    pub fn new(device: &Device, values: &[u8]) -> Result<Self> {
        let bytes = values.len();
        let bare = match device.native() {
            NativeContext::Cuda(it) => Self::Cuda(
                cuda::Stream::new(it)?,
                cuda::DeviceMemory::new(it, bytes)?,
                cuda::HostMemory::new(it, bytes, false)?,
            ),
            NativeContext::OpenCl(it) => {
                let (queue, host) =
                    (opencl::Queue::new(it)?, opencl::Mem::new(it, CL_MEM_ALLOC_HOST_PTR, bytes)?);
                // SAFETY: the buffer is used only through this mapping.
                let mapped = unsafe { queue.map(host.raw(), bytes) }?;
                Self::OpenCl(queue, opencl::Mem::new(it, CL_MEM_READ_WRITE, bytes)?, host, mapped)
            }
            _ => return Err("the host has no driver".into()),
        };
        // SAFETY: the pinned memory has `bytes` bytes.
        unsafe { bare.pinned().copy_from_nonoverlapping(values.as_ptr(), bytes) };
        Ok(bare)
    }

    pub fn pinned(&self) -> *mut u8 {
        match self {
            Self::Cuda(_, _, host) => host.ptr().as_ptr(),
            Self::OpenCl(.., mapped) => mapped.as_ptr(),
        }
    }

    /// Copies to or from the device, and waits.
    ///
    /// # Safety
    /// `host` and the device memory must both have `bytes` bytes.
    pub unsafe fn copy(&self, up: bool, host: *mut u8, bytes: usize) -> Result {
        // SAFETY: the caller vouches for the sizes, and the copy ends before this returns.
        Ok(unsafe {
            match self {
                Self::Cuda(it, memory, _) if up => it.upload(host, memory.ptr(), bytes).and(it.finish()),
                Self::Cuda(it, memory, _) => it.download(memory.ptr(), host, bytes).and(it.finish()),
                Self::OpenCl(it, mem, ..) if up => it.upload(host, (mem.raw(), 0), bytes).and(it.finish()),
                Self::OpenCl(it, mem, ..) => it.download((mem.raw(), 0), host, bytes).and(it.finish()),
            }
        }?)
    }
}

impl Drop for Bare {
    fn drop(&mut self) {
        if let Self::OpenCl(queue, _, host, mapped) = self {
            // SAFETY: this is the live mapping, which is not used again.
            let _ = unsafe { queue.unmap(host.raw(), *mapped) };
        }
    }
}
