//! Someone else's host memory, which kernels use where it is.

use gpu_sys::host::PAGE;

use crate::raw::Span;
use crate::{Device, Queue, Result};

/// Where the kernels of a CUDA device see these bytes, if they are pinned for it.
#[cfg_attr(not(feature = "cudarc"), expect(unused_variables))]
pub fn address_on(device: &Device, start: *mut u8, bytes: usize) -> Option<u64> {
    match device.native() {
        #[cfg(feature = "cudarc")]
        crate::raw::NativeContext::Cuda(context) if device.is_pinned(start, bytes) => {
            let mut address = 0;
            context.bind().ok()?;
            // SAFETY: the call only stores an address.
            unsafe { gpu_sys::cu!(cuMemHostGetDevicePointer_v2(&mut address, start.cast(), 0)) }.ok()?;
            Some(address)
        }
        _ => None,
    }
}

/// Whole pages that kernels use where they are. Dropping it waits for them.
#[derive(Debug)]
pub struct InPlace {
    span: Span,
    #[cfg_attr(not(feature = "opencl"), expect(dead_code, reason = "only OpenCL has to give them back"))]
    writes: bool,
}

impl InPlace {
    /// `None` unless the device can use these bytes with no copy.
    ///
    /// # Safety
    /// They stay valid, and are part of no other such loan, until it and all clones of its span are dropped. Meanwhile the
    /// host does not write them, nor read them if kernels may write them, which needs `writes`.
    #[cfg_attr(not(any(feature = "cudarc", feature = "opencl")), expect(unreachable_code, unused_variables))]
    pub unsafe fn new(device: &Device, start: *mut u8, bytes: usize, writes: bool) -> Option<Self> {
        if !device.info().shares_host_memory || !(start.addr() | bytes).is_multiple_of(PAGE) {
            return None;
        }
        let span = match device.native() {
            #[cfg(feature = "cudarc")]
            crate::raw::NativeContext::Cuda(_) => {
                let address = std::ptr::without_provenance_mut(address_on(device, start, bytes)? as usize);
                // SAFETY: the caller vouches for the bytes.
                unsafe { Span::from_foreign(device, address, bytes, ()) }
            }
            #[cfg(feature = "opencl")]
            crate::raw::NativeContext::OpenCl(context) => {
                use gpu_sys::cl3::memory::{CL_MEM_READ_ONLY, CL_MEM_READ_WRITE, CL_MEM_USE_HOST_PTR};

                let flags = CL_MEM_USE_HOST_PTR | if writes { CL_MEM_READ_WRITE } else { CL_MEM_READ_ONLY };
                // SAFETY: the caller vouches for the bytes, and the span keeps their buffer.
                unsafe {
                    let mem = gpu_sys::opencl::Mem::with_host_ptr(context, flags, bytes, start).ok()?;
                    Span::from_foreign(device, mem.raw().cast(), bytes, mem)
                }
            }
            _ => return None,
        };
        Some(Self { span, writes })
    }

    /// What kernels are given.
    pub fn span(&self) -> &Span {
        &self.span
    }

    /// Waits for the kernels, and has the host see what they wrote.
    pub fn give_back(self, queue: &Queue) -> Result<()> {
        self.span.wait()?;
        match queue.native() {
            #[cfg(feature = "opencl")]
            crate::raw::NativeQueue::OpenCl(native) if self.writes => {
                let mem = self.span.address().handle.cast();
                // SAFETY: no command uses the buffer now. Mapping it is what makes a driver write back any copy.
                unsafe { native.map(mem, self.span.len()).and_then(|mapped| native.unmap(mem, mapped)) }
                    .map_err(|cause| crate::Error::driver(self.span.device().info(), cause))
            }
            _ => Ok(()),
        }
    }
}
