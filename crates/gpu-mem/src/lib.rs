//! One safe memory API for CUDA, OpenCL and the host.
//!
//! ```
//! use gpu_mem::{Buffer, Device, ReadOnly};
//!
//! let device = Device::open("cpu")?;                    // or "cuda:0" or "opencl:0": the same code for all
//! let mut buffer: Buffer<f32> = device.zeros(1024)?;    // pooled; freed on drop, after the work that uses it
//! buffer.write(&[1.0; 1024])?;
//! buffer.slice_mut(3..9)?.slice_mut(1..4)?.fill(2.0)?;  // any range: nested, unaligned or empty
//! let frozen: Buffer<f32, ReadOnly> = buffer.freeze()?; // new access flags, no copy
//! let values: Vec<f32> = frozen.to_vec()?;
//! let buffer: Buffer<f32> = frozen.thaw()?;
//! assert_eq!(values[3..8], [1.0, 2.0, 2.0, 2.0, 1.0]);
//! # Ok::<(), gpu_mem::Error>(())
//! ```
//!
//! Work is queued and returns at once. Every allocation remembers which ranges each [`Queue`] reads and
//! writes, and a later use waits for the ones it conflicts with. So safe code cannot cause a use after
//! free, a race between queues or a read of another allocation's old bytes, even with [`std::mem::forget`].

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;
mod backend;
mod device;
mod ecosystem;
mod error;
pub mod faults;
mod host;
mod in_place;
mod native;
mod order;
mod pool;
mod queue;
pub mod raw;
mod transfer;
mod view;

pub use bytemuck::{self, Pod};
#[cfg(feature = "dlpack")]
pub use dlpark;
#[cfg(feature = "cudarc")]
pub use gpu_sys::cudarc;
#[cfg(feature = "opencl")]
pub use gpu_sys::opencl3;
pub use gpu_sys::{self, Api, DeviceInfo, DeviceKind};

pub use device::{Device, DeviceBuilder};
#[cfg(feature = "cudarc")]
pub use ecosystem::CudaArg;
#[cfg(feature = "opencl")]
pub use ecosystem::OpenClArg;
pub use error::{Error, Rejected, Result};
pub use order::{Event, EventFuture};
pub use pool::PoolStats;
pub use queue::Queue;
pub use transfer::{Pitch, Transfer};
pub use view::{
    Access, Buffer, Destination, Mapped, Pinned, Place, PlaceMut, ReadOnly, ReadWrite, Readable, Slice,
    SliceMut, Source, Writable, WriteOnly,
};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

/// Fails to compile if a handle stops being usable from any thread.
const _: () = {
    const fn shareable<T: Send + Sync>() {}
    shareable::<(
        Device,
        DeviceBuilder,
        Queue,
        Event,
        EventFuture,
        Error,
        faults::Faults,
        raw::Span,
        raw::PageLock,
    )>();
    shareable::<(Buffer<f32>, Slice<f32>, SliceMut<f32>, Pinned<f32>, Mapped<f32>, Transfer<f32>)>();
    shareable::<Rejected<Buffer<f32>>>();
};
