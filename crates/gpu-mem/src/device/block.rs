//! One allocation of device memory, as the pool keeps it.

use crate::backend::Memory;
use crate::order::Tracker;
use crate::pool::Pooled;

/// An access type as a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    ReadOnly,
    WriteOnly,
    ReadWrite,
}

/// A driver allocation and its running uses. The uses stay with it in the pool, so its next owner's work
/// waits for them on the device and freeing never blocks the host.
pub(crate) struct Block {
    pub tracker: Tracker,
    /// The read-only and the write-only OpenCL view, once asked for.
    #[cfg(feature = "opencl")]
    pub views: [std::sync::OnceLock<gpu_sys::opencl::Mem>; 2],
    pub memory: Memory,
    pub bytes: usize,
}

impl Block {
    pub fn new(memory: Memory, bytes: usize) -> Self {
        Self {
            tracker: Tracker::default(),
            #[cfg(feature = "opencl")]
            views: Default::default(),
            memory,
            bytes,
        }
    }

    /// The object that OpenCL kernels get under `mode`.
    #[cfg(feature = "opencl")]
    pub fn cl_mem(&self, mode: Mode) -> gpu_sys::cl3::types::cl_mem {
        let view = self.views.get(mode as usize).and_then(std::sync::OnceLock::get);
        view.map_or(self.memory.handle.cast(), gpu_sys::opencl::Mem::raw)
    }
}

impl Pooled for Block {
    fn bytes(&self) -> usize {
        self.bytes
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        self.tracker.drain();
    }
}
