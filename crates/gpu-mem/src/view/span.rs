//! An untyped, owning range of device memory.

use std::any::Any;
use std::fmt;
use std::mem::ManuallyDrop;
use std::ops::{Bound, Range, RangeBounds};
use std::ptr::NonNull;
use std::sync::Arc;

use super::allocation::Allocation;
use crate::backend::{Address, Memory, NativeContext};
use crate::device::{Block, Mode};
use crate::error::check_not_forked;
use crate::order::{Conflicts, Request, Tracker};
use crate::pool::Pooled;
use crate::{Device, Error, Result};

/// A range of bytes on a device, which keeps its allocation alive. Clones name the same bytes.
///
/// ```
/// use gpu_mem::raw::Span;
///
/// let device = gpu_mem::Device::open("cpu")?;
/// let span = Span::allocate(&device, 64)?;
/// let mut tail = [0u8; 4];
/// // SAFETY: nothing else uses the span, the fill initialises it, and `tail` outlives the wait.
/// unsafe {
///     device.queue().fill_raw(&span, &[1, 2])?;
///     device.queue().download_raw(&span.slice(60..)?, tail.as_mut_ptr())?.wait()?;
/// }
/// assert_eq!(tail, [1, 2, 1, 2]);
/// # Ok::<(), gpu_mem::Error>(())
/// ```
#[derive(Clone)]
pub struct Span {
    allocation: Arc<Allocation>,
    offset: usize,
    len: usize,
    mode: Mode,
    /// Whether it only orders work: its user has borrowed just some of it.
    is_claim: bool,
}

impl Span {
    /// Takes `bytes` from the device's pool. Their contents are whatever an earlier owner left.
    pub fn allocate(device: &Device, bytes: usize) -> Result<Self> {
        check_not_forked(device.info())?;
        // Drivers refuse empty allocations, and a kernel's empty argument still needs an object.
        let size = bytes.max(1);
        let block = device.0.pool.take(
            size,
            |_| true,
            || Ok(Block::new(device.0.allocator.allocate(size)?, size)),
        )?;
        Ok(Self::whole(device, block, bytes, true))
    }

    /// Wraps memory that somebody else allocated. `handle` is a host pointer, a CUDA address or a `cl_mem`
    /// buffer, as suits the device. `owner` is dropped after the last clone, once all queued uses have ended.
    ///
    /// # Safety
    /// `handle` must name at least `bytes` of the device's context, and stay valid until `owner` is dropped.
    /// Every use of those bytes that does not go through this span must be ordered by the caller.
    pub unsafe fn from_foreign(
        device: &Device,
        handle: *mut u8,
        bytes: usize,
        owner: impl Any + Send + Sync,
    ) -> Self {
        Self::whole(device, Block::new(Memory::new(handle, owner), bytes), bytes, false)
    }

    pub(crate) fn whole(device: &Device, block: Block, len: usize, pooled: bool) -> Self {
        let allocation = Allocation { block: ManuallyDrop::new(block), device: device.clone(), pooled };
        Self { allocation: Arc::new(allocation), offset: 0, len, mode: Mode::ReadWrite, is_claim: false }
    }

    /// The device that holds the bytes.
    pub fn device(&self) -> &Device {
        &self.allocation.device
    }

    /// The number of bytes.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no bytes.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// A part of the span, by byte offsets.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Self> {
        Ok(self.part(resolve(range, self.len)?))
    }

    /// The address for the CPU, if the device is the host.
    pub fn host_ptr(&self) -> Option<*mut u8> {
        matches!(self.device().native(), NativeContext::Host).then(|| self.address().flat())
    }

    /// The address for kernels, if the device is a CUDA device.
    #[cfg(feature = "cudarc")]
    pub fn cuda_ptr(&self) -> Option<u64> {
        matches!(self.device().native(), NativeContext::Cuda(_)).then(|| self.address().flat().addr() as u64)
    }

    /// The object for kernels and the span's byte offset in it, if the device is an OpenCL device. The object
    /// has the access flags of the buffer that the span came from.
    #[cfg(feature = "opencl")]
    pub fn cl_mem(&self) -> Option<(gpu_sys::cl3::types::cl_mem, usize)> {
        matches!(self.device().native(), NativeContext::OpenCl(_))
            .then(|| (self.allocation.block.cl_mem(self.mode), self.offset))
    }

    /// Blocks until every queued read and write of these bytes has ended.
    pub fn wait(&self) -> Result<()> {
        check_not_forked(self.device().info())?;
        let mut conflicts = Conflicts::new();
        if !self.is_empty() {
            self.tracker().conflicts(&self.request(true), None, &mut conflicts);
        }
        // Every queue is waited for even after an error, since the caller may go on to free the memory.
        conflicts.iter().map(|(timeline, number)| timeline.wait(*number)).fold(Ok(()), Result::and)
    }

    /// A part that is known to lie within the span.
    pub(crate) fn part(&self, range: Range<usize>) -> Self {
        assert!(range.start <= range.end && range.end <= self.len, "a part lies within its span");
        Self { offset: self.offset + range.start, len: range.len(), ..self.clone() }
    }

    pub(crate) fn with_mode(&self, mode: Mode) -> Result<Self> {
        check_not_forked(self.device().info())?;
        self.allocation.prepare(mode)?;
        Ok(Self { mode, ..self.clone() })
    }

    /// All of its allocation.
    pub(crate) fn widened(&self) -> Self {
        Self { offset: 0, len: self.allocation_len(), is_claim: true, ..self.clone() }
    }

    /// What a kernel's use of it has to be ordered as, if that is more. OpenCL enforces an access mode by a sub-buffer, and
    /// leaves it undefined to use one beside any part of its buffer, unless both are only read.
    pub(crate) fn claimed(&self) -> Option<Self> {
        let is_sub_buffer = self.mode != Mode::ReadWrite && self.device().info().api == gpu_sys::Api::OpenCl;
        (is_sub_buffer && !self.is_empty()).then(|| self.widened())
    }

    /// An access to it, as its tracker lists it.
    pub(crate) fn request(&self, write: bool) -> Request {
        Request { range: self.range(), write, is_claim: self.is_claim }
    }

    /// The span's place within its allocation.
    pub(crate) fn range(&self) -> Range<usize> {
        self.offset..self.offset + self.len
    }

    pub(crate) fn allocation_len(&self) -> usize {
        self.allocation.block.bytes()
    }

    pub(crate) fn address(&self) -> Address {
        Address { handle: self.allocation.block.memory.handle, offset: self.offset }
    }

    /// A number whose low bits give the alignment of the byte at `offset`. OpenCL promises only its base alignment.
    pub(crate) fn alignment_bits(&self, offset: usize) -> usize {
        match self.device().info().api {
            gpu_sys::Api::OpenCl => self.device().info().base_alignment | (self.offset + offset),
            _ => self.address().flat().addr() + offset,
        }
    }

    pub(crate) fn tracker(&self) -> &Tracker {
        &self.allocation.block.tracker
    }

    pub(crate) fn shares_allocation_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.allocation, &other.allocation)
    }

    /// Takes mapped memory back from the host.
    pub(crate) fn give_to_device(&self) -> Result<()> {
        let Some(mapping) = &self.allocation.block.memory.mapping else { return Ok(()) };
        mapping.give_to_device().map_err(|cause| Error::driver(self.device().info(), cause))
    }

    /// Waits for every use of mapped memory, and gives it to the host.
    pub(crate) fn give_to_host(&self) -> Result<NonNull<u8>> {
        let mapping =
            self.allocation.block.memory.mapping.as_ref().expect("only `Mapped` asks, and it has a mapping");
        self.wait()?;
        mapping.give_to_host().map_err(|cause| Error::driver(self.device().info(), cause))
    }
}

/// Checks a range against a length.
pub fn resolve(range: impl RangeBounds<usize>, len: usize) -> Result<Range<usize>> {
    let start = match range.start_bound() {
        Bound::Included(&start) => Some(start),
        Bound::Excluded(&start) => start.checked_add(1),
        Bound::Unbounded => Some(0),
    };
    let end = match range.end_bound() {
        Bound::Included(&end) => end.checked_add(1),
        Bound::Excluded(&end) => Some(end),
        Bound::Unbounded => Some(len),
    };
    match (start, end) {
        (Some(start), Some(end)) if start <= end && end <= len => Ok(start..end),
        _ => Err(Error::OutOfBounds {
            start: start.unwrap_or(usize::MAX),
            end: end.unwrap_or(usize::MAX),
            len,
        }),
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Span").field("device", self.device()).field("bytes", &self.range()).finish()
    }
}
