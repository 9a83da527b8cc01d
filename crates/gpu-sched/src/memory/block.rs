//! Zeroed, aligned host memory that threads reach through raw pointers.

use std::ptr::NonNull;

use crate::tuning::{CACHE_LINE, PAGED_FROM};
use crate::{Error, Result};

#[derive(Debug)]
pub(crate) struct Block {
    start: NonNull<u8>,
    _memory: Vec<u8>,
}

// SAFETY: the block owns its bytes, and gives out only their address.
unsafe impl Send for Block {}
// SAFETY: as above.
unsafe impl Sync for Block {}

impl Block {
    /// Large blocks cost nothing until their pages are touched.
    pub fn zeroed(bytes: usize, align: usize) -> Result<Self> {
        let align = align.max(if bytes >= PAGED_FROM { gpu_mem::gpu_sys::host::PAGE } else { CACHE_LINE });
        let full = || Error::array(format!("cannot allocate {bytes} bytes of host memory"));
        let padded = bytes.checked_add(2 * align).ok_or_else(full)?;
        let mut memory = bytemuck::allocation::try_zeroed_vec::<u8>(padded).map_err(|()| full())?;
        let start = memory.as_mut_ptr().wrapping_add(memory.as_ptr().addr().wrapping_neg() % align);
        #[cfg(target_os = "linux")]
        if bytes >= PAGED_FROM {
            // SAFETY: the pages are ours, and this advice changes none of their bytes. It may be refused.
            let _ = unsafe { rustix::mm::madvise(start.cast(), bytes, rustix::mm::Advice::LinuxHugepage) };
        }
        Ok(Self { start: NonNull::new(start).ok_or_else(full)?, _memory: memory })
    }

    pub fn start(&self) -> NonNull<u8> {
        self.start
    }
}
