//! One allocation's lifetime: from the pool, through its uses, and back.

use std::mem::ManuallyDrop;

use crate::device::{Block, Mode};
use crate::error::check_not_forked;
use crate::{Device, Result};

/// A block in use.
pub(super) struct Allocation {
    pub block: ManuallyDrop<Block>,
    pub device: Device,
    pub pooled: bool,
}

impl Allocation {
    /// Makes whatever object the driver needs to enforce `mode`.
    #[cfg_attr(not(feature = "opencl"), expect(unused_variables, reason = "only OpenCL has access flags"))]
    pub fn prepare(&self, mode: Mode) -> Result<()> {
        #[cfg(feature = "opencl")]
        if let crate::raw::NativeContext::OpenCl(_) = self.device.native()
            && let Some(view) = self.block.views.get(mode as usize)
            && view.get().is_none()
        {
            use gpu_sys::cl3::memory::{CL_MEM_READ_ONLY, CL_MEM_WRITE_ONLY};
            let flags = if mode == Mode::ReadOnly { CL_MEM_READ_ONLY } else { CL_MEM_WRITE_ONLY };
            // SAFETY: the handle is a buffer that the block keeps alive.
            let made = unsafe { gpu_sys::opencl::Mem::retain(self.block.memory.handle.cast()) }
                .and_then(|root| root.sub_buffer(flags, 0, self.block.bytes))
                .map_err(|cause| crate::Error::driver(self.device.info(), cause))?;
            view.get_or_init(|| made);
        }
        Ok(())
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if check_not_forked(self.device.info()).is_err() {
            return;
        }
        // SAFETY: the field is not used again.
        let block = unsafe { ManuallyDrop::take(&mut self.block) };
        if self.pooled {
            self.device.0.pool.give_back(block);
        }
    }
}
