//! Device memory and page-locked host memory, freed on drop.

use std::ptr::NonNull;

use cudarc::driver::sys::{self, CUdeviceptr};

use super::Context;
use crate::{Error, Result, cu};

/// An uninitialised allocation on a device.
#[derive(Debug)]
pub struct DeviceMemory {
    ptr: CUdeviceptr,
    context: Context,
}

impl DeviceMemory {
    /// Allocates `bytes`, which must not be zero.
    pub fn new(context: &Context, bytes: usize) -> Result<Self> {
        let mut ptr = 0;
        context.bind()?;
        // SAFETY: the call stores one address.
        unsafe { cu!(cuMemAlloc_v2(&mut ptr, bytes)) }?;
        Ok(Self { ptr, context: context.clone() })
    }

    /// The device address.
    pub fn ptr(&self) -> CUdeviceptr {
        self.ptr
    }
}

impl Drop for DeviceMemory {
    fn drop(&mut self) {
        // SAFETY: the allocation is ours, and whoever queued work on it promised that it outlives the work.
        self.context.release(|| unsafe { cu!(cuMemFree_v2(self.ptr)) });
    }
}

/// Uninitialised host memory that is page-locked for every CUDA context.
#[derive(Debug)]
pub struct HostMemory {
    ptr: NonNull<u8>,
    context: Context,
}

// SAFETY: the value only owns the allocation, which any thread may free.
unsafe impl Send for HostMemory {}
// SAFETY: a shared reference gives out only the address.
unsafe impl Sync for HostMemory {}

impl HostMemory {
    /// Allocates `bytes`, which must not be zero. The CPU reads `write_combined` memory very slowly.
    pub fn new(context: &Context, bytes: usize, write_combined: bool) -> Result<Self> {
        let flags = sys::CU_MEMHOSTALLOC_PORTABLE
            | if write_combined { sys::CU_MEMHOSTALLOC_WRITECOMBINED } else { 0 };
        let mut ptr = std::ptr::null_mut();
        context.bind()?;
        // SAFETY: the call stores one address.
        unsafe { cu!(cuMemHostAlloc(&mut ptr, bytes, flags)) }?;
        let ptr =
            NonNull::new(ptr.cast()).ok_or_else(|| Error::Invalid(format!("cannot pin {bytes} bytes")))?;
        Ok(Self { ptr, context: context.clone() })
    }

    /// The host address.
    pub fn ptr(&self) -> NonNull<u8> {
        self.ptr
    }
}

impl Drop for HostMemory {
    fn drop(&mut self) {
        // SAFETY: the allocation is ours, and whoever queued work on it promised that it outlives the work.
        self.context.release(|| unsafe { cu!(cuMemFreeHost(self.ptr.as_ptr().cast())) });
    }
}

/// Keeps someone else's host memory page-locked and mapped for every CUDA context.
#[derive(Debug)]
pub struct Registration {
    ptr: NonNull<u8>,
    context: Context,
}

// SAFETY: the value only names the range, which any thread may unregister.
unsafe impl Send for Registration {}
// SAFETY: a shared reference gives out only an address.
unsafe impl Sync for Registration {}

impl Registration {
    /// Locks `bytes` at `ptr` in place.
    ///
    /// # Safety
    /// The range must be writable and stay allocated until the result is dropped.
    pub unsafe fn new(context: &Context, ptr: NonNull<u8>, bytes: usize) -> Result<Self> {
        let flags = sys::CU_MEMHOSTREGISTER_PORTABLE | sys::CU_MEMHOSTREGISTER_DEVICEMAP;
        context.bind()?;
        // SAFETY: the caller vouches for the range.
        unsafe { cu!(cuMemHostRegister_v2(ptr.as_ptr().cast(), bytes, flags)) }?;
        Ok(Self { ptr, context: context.clone() })
    }

    /// The address at which kernels see the range. It need not equal the host's.
    pub fn device_ptr(&self) -> Result<CUdeviceptr> {
        let mut ptr = 0;
        self.context.bind()?;
        // SAFETY: the range is registered, and the call stores one address.
        unsafe { cu!(cuMemHostGetDevicePointer_v2(&mut ptr, self.ptr.as_ptr().cast(), 0)) }?;
        Ok(ptr)
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        // SAFETY: this value registered the range, which is still allocated.
        self.context.release(|| unsafe { cu!(cuMemHostUnregister(self.ptr.as_ptr().cast())) });
    }
}
