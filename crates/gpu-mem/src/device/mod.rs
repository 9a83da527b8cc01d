//! A device: its queues, its pools and the buffers that it makes.

mod block;
mod lock;
mod open;
mod pinned_block;
mod ring;

use std::fmt;
use std::sync::Arc;

use gpu_sys::DeviceInfo;

pub(crate) use self::block::{Block, Mode};
pub use self::lock::PageLock;
pub use self::open::{DeviceBuilder, find};
pub(crate) use self::pinned_block::PinnedBlock;
pub(crate) use self::ring::Staging;
use crate::backend::{Allocator, Budget, NativeContext, Stream};
use crate::error::check_not_forked;
use crate::faults::{Call, Faults, Faulty};
use crate::host::registry;
use crate::order::Timeline;
use crate::pool::Pool;
use crate::{Error, PoolStats, Result};

/// The host, a CUDA device or an OpenCL device. Clones are the same device, and any thread may use one.
///
/// The driver's context, the queues and the pools last until the last clone and the last buffer are dropped.
///
/// ```
/// let device = gpu_mem::Device::open("cpu")?;
/// let squares = device.upload(&[1, 4, 9])?;
/// assert_eq!(squares.to_vec()?, [1, 4, 9]);
/// assert_eq!(device.stats().live, 12);
/// # Ok::<(), gpu_mem::Error>(())
/// ```
#[derive(Clone)]
pub struct Device(pub(crate) Arc<Shared>);

/// Fields drop in order: first the work ends, then its memory goes, then the context.
pub(crate) struct Shared {
    pub timeline: Arc<Timeline>,
    pub staging: Staging,
    pub pool: Pool<Block>,
    pub pinned_pool: Pool<PinnedBlock>,
    pub allocator: Box<dyn Allocator>,
    budget: Arc<Budget>,
    pub pinned_budget: Arc<Budget>,
    pub faults: Option<Faults>,
    context: Arc<NativeContext>,
    info: &'static DeviceInfo,
}

impl Device {
    /// Opens `cpu`, `cuda:N` or `opencl:N`. While a device opened this way lives, its name gives it again.
    pub fn open(name: &str) -> Result<Self> {
        open::shared(name)
    }

    /// Starts on a device with limits or injected faults, or on one that uses the caller's own queue.
    pub fn builder() -> DeviceBuilder {
        DeviceBuilder::default()
    }

    /// What the driver says about the device.
    pub fn info(&self) -> &'static DeviceInfo {
        self.0.info
    }

    /// The driver's context.
    pub fn native(&self) -> &NativeContext {
        &self.0.context
    }

    /// Fails in a forked child, and lets injected faults count and fail a step.
    pub(crate) fn checkpoint(&self, call: Call) -> Result<()> {
        check_not_forked(self.info())?;
        let Some(faults) = &self.0.faults else { return Ok(()) };
        faults.check_blocking(call).map_err(|cause| Error::driver(self.info(), cause))
    }

    /// Whether `bytes` at `ptr` lie within [`Pinned`](crate::Pinned) memory that this device copies directly.
    pub fn is_pinned(&self, ptr: *const u8, bytes: usize) -> bool {
        registry::covers(self.native(), ptr.addr(), bytes)
    }

    /// The limit on device memory that the device was opened with.
    pub fn memory_limit(&self) -> Option<u64> {
        self.0.budget.limit()
    }

    /// An estimate of the bytes that can still be allocated, the pool's cache included.
    /// Only CUDA, and devices that share the host's memory, account for other processes.
    pub fn available_memory(&self) -> u64 {
        let free = self.native().room(self.info()).or_else(|| self.native().free_memory());
        self.0.budget.remaining().min(free.unwrap_or(u64::MAX)) + self.stats().cached
    }

    /// What the pool of device memory holds.
    pub fn stats(&self) -> PoolStats {
        check_not_forked(self.info()).map(|()| self.0.pool.stats()).unwrap_or_default()
    }

    /// What the pool of pinned memory holds.
    pub fn pinned_stats(&self) -> PoolStats {
        check_not_forked(self.info()).map(|()| self.0.pinned_pool.stats()).unwrap_or_default()
    }

    /// Gives the blocks that both pools have cached back to the driver, and returns their size.
    pub fn trim(&self) -> u64 {
        check_not_forked(self.info()).map_or(0, |()| self.0.pool.trim() + self.0.pinned_pool.trim())
    }
}

pub(crate) fn timeline(
    stream: Box<dyn Stream>,
    info: &'static DeviceInfo,
    faults: Option<&Faults>,
) -> Arc<Timeline> {
    match faults {
        Some(faults) => Timeline::new(Box::new(Faulty { inner: stream, faults: faults.clone(), info }), info),
        None => Timeline::new(stream, info),
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Device {}

impl std::hash::Hash for Device {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).hash(state);
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Device").field(&self.info().name()).finish()
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.info().fmt(f)
    }
}
