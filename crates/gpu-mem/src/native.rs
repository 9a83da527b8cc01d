//! The driver's own contexts and queues.

use gpu_sys::{Api, DeviceInfo};

/// The driver's context behind a [`Device`](crate::Device).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NativeContext {
    /// The host has none.
    Host,
    /// A CUDA context.
    #[cfg(feature = "cudarc")]
    Cuda(gpu_sys::cuda::Context),
    /// An OpenCL context and device.
    #[cfg(feature = "opencl")]
    OpenCl(gpu_sys::opencl::Context),
}

/// The driver's queue behind a [`Queue`](crate::Queue).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum NativeQueue<'a> {
    /// The host has none: its work runs on the calling thread.
    #[non_exhaustive]
    Host(&'a ()),
    /// A CUDA stream.
    #[cfg(feature = "cudarc")]
    Cuda(&'a gpu_sys::cuda::Stream),
    /// An in-order OpenCL queue.
    #[cfg(feature = "opencl")]
    OpenCl(&'a gpu_sys::opencl::Queue),
}

impl NativeContext {
    pub(crate) fn new(info: &DeviceInfo) -> gpu_sys::Result<Self> {
        match info.api {
            #[cfg(feature = "cudarc")]
            Api::Cuda => gpu_sys::cuda::Context::new(info.index).map(Self::Cuda),
            #[cfg(feature = "opencl")]
            Api::OpenCl => gpu_sys::opencl::Context::new(info.index).map(Self::OpenCl),
            Api::Cpu => Ok(Self::Host),
            _ => {
                Err(gpu_sys::Error::Invalid(format!("gpu-mem was built without the `{}` feature", info.api)))
            }
        }
    }

    /// Whether a stream of this context can copy from memory of `other` with no help from the host.
    pub(crate) fn reaches(&self, other: &Self) -> bool {
        match (self, other) {
            #[cfg(feature = "cudarc")]
            (Self::Cuda(_), Self::Cuda(_)) => true,
            _ => self == other,
        }
    }

    /// How far into an allocation a fill or a pitched copy may go. NVIDIA's OpenCL computes their offsets in
    /// 32 bits: beyond that, a fill faults and a pitched copy moves the wrong bytes.
    pub(crate) fn command_reach(&self) -> usize {
        match self {
            #[cfg(feature = "opencl")]
            Self::OpenCl(_) => 1 << 30,
            _ => usize::MAX,
        }
    }

    /// Whether the driver copies a box whose padded planes `end` there, in an allocation of `len` bytes.
    /// NVIDIA's OpenCL wants room for the padding, and CUDA's pitches have 31 bits.
    #[cfg_attr(not(feature = "opencl"), expect(unused_variables, reason = "only OpenCL minds the padding"))]
    pub(crate) fn takes_box(&self, at: gpu_sys::Layout, end: usize, len: usize) -> bool {
        match self {
            #[cfg(feature = "opencl")]
            Self::OpenCl(_) => end <= len.min(self.command_reach()),
            _ => i32::try_from(at.row_bytes).is_ok(),
        }
    }

    /// The memory that is left on a device whose allocations do not fail when it is gone. Windows spills into the host's
    /// memory, and a device that shares that would have the system end some process.
    pub(crate) fn room(&self, info: &DeviceInfo) -> Option<u64> {
        match info.api {
            Api::Cpu => None,
            _ if info.shares_host_memory => gpu_sys::host::Memory::now().map(|memory| memory.left),
            _ => cfg!(windows).then(|| self.free_memory())?,
        }
    }

    /// The memory that no process has allocated, where the driver says.
    pub(crate) fn free_memory(&self) -> Option<u64> {
        match self {
            #[cfg(feature = "cudarc")]
            Self::Cuda(context) => context.free_memory().ok(),
            _ => None,
        }
    }
}

impl NativeQueue<'_> {
    pub(crate) fn finish(self) -> gpu_sys::Result<()> {
        match self {
            Self::Host(_) => Ok(()),
            #[cfg(feature = "cudarc")]
            Self::Cuda(stream) => stream.finish(),
            #[cfg(feature = "opencl")]
            Self::OpenCl(queue) => queue.finish(),
        }
    }
}
