//! One allocation of pinned host memory that is fast for a set of devices.

use std::ptr::NonNull;

use super::PageLock;
use crate::backend::{NativeContext, Owner};
use crate::error::check_not_forked;
use crate::faults::Call;
use crate::host::Pages;
use crate::pool::Pooled;
use crate::{Device, Error, Result};

/// Uninitialised pinned memory. It holds contexts but no `Device`, so a device's own pool can keep it.
pub(crate) struct PinnedBlock {
    _lock: PageLock,
    _owners: Vec<Owner>,
    ptr: NonNull<u8>,
    bytes: usize,
    contexts: Vec<NativeContext>,
    write_combined: bool,
}

// SAFETY: the value only owns the allocation, which any thread may free.
unsafe impl Send for PinnedBlock {}
// SAFETY: a shared reference gives out only the address.
unsafe impl Sync for PinnedBlock {}

impl PinnedBlock {
    /// Allocates `bytes`, not zero, for `devices`, of which there is at least one.
    pub fn new(devices: &[&Device], bytes: usize, write_combined: bool) -> Result<Self> {
        let mut counted = Vec::<Owner>::new();
        if let Some(faults) = &devices[0].0.faults {
            let failed = |cause| Error::allocation(devices[0].info(), bytes, None, cause);
            faults.check_blocking(Call::Allocate).map_err(failed)?;
            counted.push(Box::new(faults.count_allocation()));
        }
        let (ptr, owner, pinned_by) = allocate(devices, bytes, write_combined)?;
        // SAFETY: the memory is new, and the block drops the lock before its owner.
        let lock = unsafe { PageLock::extend(devices, pinned_by.as_ref(), ptr, bytes) }?;
        counted.insert(0, owner);
        let contexts = devices.iter().map(|device| device.native().clone()).collect();
        Ok(Self { _lock: lock, _owners: counted, ptr, bytes, contexts, write_combined })
    }

    /// Takes a block from the first device's pool, and under its limit. It must go back there.
    pub fn pooled(devices: &[&Device], bytes: usize, write_combined: bool) -> Result<Self> {
        devices.iter().try_for_each(|device| check_not_forked(device.info()))?;
        let suits = |block: &Self| {
            block.write_combined == write_combined
                && block.contexts.iter().eq(devices.iter().map(|it| it.native()))
        };
        devices[0].0.pinned_pool.take(bytes, suits, || {
            let charge = devices[0].0.pinned_budget.charge(bytes)?;
            let mut block = Self::new(devices, bytes, write_combined)?;
            block._owners.push(Box::new(charge));
            Ok(block)
        })
    }

    pub fn ptr(&self) -> NonNull<u8> {
        self.ptr
    }
}

impl Pooled for PinnedBlock {
    fn bytes(&self) -> usize {
        self.bytes
    }
}

/// OpenCL allocates if it has to, then CUDA, and otherwise plain pages will do.
#[cfg_attr(not(feature = "cudarc"), expect(unused_variables, reason = "only CUDA has write-combining"))]
fn allocate(
    devices: &[&Device],
    bytes: usize,
    write_combined: bool,
) -> Result<(NonNull<u8>, Owner, Option<NativeContext>)> {
    #[cfg(feature = "opencl")]
    for device in devices {
        use crate::backend::Mapping;
        if let NativeContext::OpenCl(context) = device.native()
            && super::lock::allocates(
                context.info(),
                devices.iter().any(|it| it.info().api == gpu_sys::Api::Cuda),
            )
            && bytes as u64 <= context.info().max_allocation
        {
            let failed = |cause| Error::allocation(context.info(), bytes, None, cause);
            let buffer = crate::backend::opencl::HostBuffer::pinned(context, bytes).map_err(failed)?;
            return Ok((
                buffer.give_to_host().map_err(failed)?,
                Box::new(buffer),
                Some(device.native().clone()),
            ));
        }
    }
    #[cfg(feature = "cudarc")]
    if let Some(context) = super::lock::cuda_context(devices) {
        let memory = gpu_sys::cuda::HostMemory::new(context, bytes, write_combined)
            .map_err(|cause| Error::allocation(context.info(), bytes, None, cause))?;
        return Ok((memory.ptr(), Box::new(memory), Some(NativeContext::Cuda(context.clone()))));
    }
    let pages = Pages::zeroed(bytes)?;
    Ok((pages.ptr(), Box::new(pages), None))
}
