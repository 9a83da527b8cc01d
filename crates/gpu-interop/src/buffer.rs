//! A shared buffer, and its guard for CUDA and OpenCL.

use std::marker::PhantomData;

use gpu_mem::{Buffer, Destination, Device, Place, PlaceMut, Pod, Slice, SliceMut, Source};

use crate::allocation::{Allocation, Side};
use crate::{GlBuffer, Result, Routing, WithGl};

/// A buffer that each API of a [`Bridge`](crate::Bridge) can have in turn.
///
/// Asking for a guard waits for the work of the API that had the memory last: all that gpu-mem has ordered,
/// on any queue, and whatever else is on the device's default queue.
///
/// ```no_run
/// # let device = gpu_mem::Device::open("opencl:0")?;
/// let bridge = gpu_interop::Bridge::builder().opencl(&device).headless_gl().build()?;
/// let mut shared = bridge.buffer::<u32>(4)?;
/// shared.opencl()?.slice_mut(1..3)?.fill(7)?;
/// assert_eq!(shared.gl()?.to_vec()?, [0, 7, 7, 0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// Two APIs cannot have it at once, and a slice cannot outlive its API's turn:
/// ```compile_fail,E0499
/// fn both(shared: &mut gpu_interop::SharedBuffer<u32>) {
///     let (first, second) = (shared.opencl(), shared.cuda());
/// }
/// ```
/// ```compile_fail,E0499
/// fn late(shared: &mut gpu_interop::SharedBuffer<u32>) {
///     let guard = shared.opencl().unwrap();
///     let slice = guard.as_slice();
///     shared.gl();
///     slice.to_vec();
/// }
/// ```
#[derive(Debug)]
pub struct SharedBuffer<T, G = WithGl> {
    /// What the last guard borrowed. It is kept here so that forgetting the guard leaks nothing.
    lent: Option<Buffer<T>>,
    allocation: Allocation,
    len: usize,
    threads: PhantomData<G>,
}

impl<T: Pod, G> SharedBuffer<T, G> {
    pub(crate) fn new(allocation: Allocation, len: usize) -> Self {
        Self { lent: None, allocation, len, threads: PhantomData }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The route that this buffer takes, and why the better ones were closed.
    pub fn route(&self) -> &Routing {
        &self.allocation.routing
    }

    /// The bytes that hand-offs have copied through the host so far.
    pub fn staged_bytes(&self) -> u64 {
        self.allocation.staged_bytes
    }

    /// Gives the buffer to CUDA.
    #[cfg(feature = "cudarc")]
    pub fn cuda(&mut self) -> Result<BufferGuard<'_, T>> {
        self.guard(Side::Cuda)
    }

    /// Gives the buffer to OpenCL.
    #[cfg(feature = "opencl")]
    pub fn opencl(&mut self) -> Result<BufferGuard<'_, T>> {
        self.guard(Side::OpenCl)
    }

    fn guard(&mut self, side: Side) -> Result<BufferGuard<'_, T>> {
        self.lent = None;
        let (view, changed) = self.allocation.take_view(side)?;
        let span = view.rows()?.slice(..self.len * size_of::<T>())?.cast::<T>()?.span();
        // SAFETY: the span is initialised and was just cast to `len` elements; the borrow of `self` makes this
        // its only buffer, and the next hand-off drops it first.
        let buffer = self.lent.insert(unsafe { Buffer::from_span(span, self.len) });
        Ok(BufferGuard { buffer, changed })
    }
}

impl<T: Pod> SharedBuffer<T, WithGl> {
    /// Gives the buffer to GL. It counts as changed.
    pub fn gl(&mut self) -> Result<GlBuffer<'_, T>> {
        self.lent = None;
        GlBuffer::new(&mut self.allocation, self.len, true)
    }

    /// Gives the buffer to GL for drawing or other reading, which saves the staged route a copy back. What
    /// GL calls write under this guard may or may not reach the other APIs.
    pub fn gl_for_reading(&mut self) -> Result<GlBuffer<'_, T>> {
        self.lent = None;
        GlBuffer::new(&mut self.allocation, self.len, false)
    }
}

/// A [`SharedBuffer`] while CUDA or OpenCL has it. It acts as a gpu-mem slice, and is an array to a job.
///
/// The contents count as changed once the guard has been borrowed for writing.
#[derive(Debug)]
pub struct BufferGuard<'a, T> {
    buffer: &'a mut Buffer<T>,
    changed: &'a mut bool,
}

impl<T: Pod> BufferGuard<'_, T> {
    /// The device whose context has the memory: build kernels for this one. It is the bridge's own, except
    /// for OpenCL on the GL-object route, which needs a context that was made to share with GL.
    pub fn device(&self) -> &Device {
        self.buffer.device()
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.buffer.len()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.buffer.is_empty()
    }

    /// All the elements, for reading.
    pub fn as_slice(&self) -> Slice<'_, T> {
        self.buffer.as_slice()
    }

    /// All the elements, for writing.
    pub fn as_slice_mut(&mut self) -> SliceMut<'_, T> {
        *self.changed = true;
        self.buffer.as_slice_mut()
    }

    gpu_mem::read_methods!();
    gpu_mem::write_methods!(gpu_mem::ReadWrite);
}

impl<T: Pod> Source for BufferGuard<'_, T> {
    type Item = T;

    fn place(&self) -> Place<'_, T> {
        Place::Device(self.as_slice())
    }
}

impl<T: Pod> Destination for BufferGuard<'_, T> {
    type Item = T;

    fn place_mut(&mut self) -> PlaceMut<'_, T> {
        PlaceMut::Device(self.as_slice_mut().into_write_only())
    }
}
