//! Pinning host memory where it already lies.

use std::ptr::NonNull;

use gpu_sys::{DeviceInfo, DeviceKind};

use crate::backend::NativeContext;
use crate::host::registry::Entry;
use crate::{Device, Result};

/// Keeps the caller's host memory pinned in place.
///
/// OpenCL has no call for this, so its discrete GPUs go on staging such memory. [`Device::is_pinned`] tells.
#[derive(Debug)]
pub struct PageLock {
    _entry: Option<Entry>,
    #[cfg(feature = "cudarc")]
    _registration: Option<gpu_sys::cuda::Registration>,
}

impl PageLock {
    /// Pins `bytes` at `ptr` for `devices`.
    ///
    /// # Safety
    /// The range must be writable, must overlap no pinned memory, and must stay allocated until the lock is
    /// dropped. No transfer may still be using it then.
    pub unsafe fn new<'a>(
        devices: impl IntoIterator<Item = &'a Device>,
        ptr: NonNull<u8>,
        bytes: usize,
    ) -> Result<Self> {
        let devices: Vec<&Device> = devices.into_iter().collect();
        // SAFETY: the caller's promise is passed on.
        unsafe { Self::extend(&devices, None, ptr, bytes) }
    }

    /// Pins for `devices` a range that the context `pinned_by` may already have pinned for itself.
    ///
    /// # Safety
    /// As for [`PageLock::new`].
    pub(super) unsafe fn extend(
        devices: &[&Device],
        pinned_by: Option<&NativeContext>,
        ptr: NonNull<u8>,
        bytes: usize,
    ) -> Result<Self> {
        // One pinning serves every CUDA context.
        #[cfg(feature = "cudarc")]
        let registration = match (cuda_context(devices), pinned_by) {
            (Some(context), by) if bytes > 0 && !matches!(by, Some(NativeContext::Cuda(_))) => {
                // SAFETY: the caller keeps the range allocated for as long as the lock lives.
                let registration = unsafe { gpu_sys::cuda::Registration::new(context, ptr, bytes) };
                Some(
                    registration
                        .map_err(|cause| crate::Error::allocation(context.info(), bytes, None, cause))?,
                )
            }
            _ => None,
        };
        let direct = devices
            .iter()
            .filter(|device| !pins_only_its_own(device.info()) || Some(device.native()) == pinned_by);
        let contexts = direct.map(|device| device.native().clone()).collect();
        Ok(Self {
            _entry: (bytes > 0).then(|| Entry::new(ptr.addr().get(), bytes, contexts)),
            #[cfg(feature = "cudarc")]
            _registration: registration,
        })
    }
}

/// Whether the device copies at full speed only the host memory that its own context allocated.
fn pins_only_its_own(device: &DeviceInfo) -> bool {
    device.api == gpu_sys::Api::OpenCl && device.kind != DeviceKind::Cpu && !device.shares_host_memory
}

/// Whether such a device should allocate the memory for all. NVIDIA's OpenCL treats what CUDA has pinned as pageable, while
/// CUDA can pin what that driver has. Another maker's may be a mapping of its own, which CUDA refuses.
#[cfg(feature = "opencl")]
pub(super) fn allocates(device: &DeviceInfo, is_beside_cuda: bool) -> bool {
    pins_only_its_own(device) && (!is_beside_cuda || device.compute_capability.is_some())
}

#[cfg(feature = "cudarc")]
pub(super) fn cuda_context<'a>(devices: &[&'a Device]) -> Option<&'a gpu_sys::cuda::Context> {
    devices.iter().find_map(|device| match device.native() {
        NativeContext::Cuda(context) => Some(context),
        _ => None,
    })
}

#[cfg(all(test, feature = "opencl"))]
mod tests {
    use super::*;

    #[test]
    fn only_nvidia_s_opencl_allocates_beside_cuda() {
        let allocates = |is_integrated, is_nvidia: bool| {
            let mut gpu = gpu_sys::devices(gpu_sys::Api::Cpu).unwrap()[0].clone();
            (gpu.api, gpu.kind, gpu.shares_host_memory) =
                (gpu_sys::Api::OpenCl, DeviceKind::Gpu, is_integrated);
            gpu.compute_capability = is_nvidia.then_some((9, 0));
            [false, true].map(|is_beside_cuda| allocates(&gpu, is_beside_cuda))
        };
        assert_eq!(
            [allocates(true, false), allocates(false, false), allocates(false, true)],
            [[false; 2], [true, false], [true; 2]]
        );
    }
}
