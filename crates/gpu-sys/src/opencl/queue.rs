//! An in-order OpenCL queue and the copies that it can run.

use std::ptr::{NonNull, null, null_mut};
use std::sync::Arc;

use cl3::command_queue::{
    CL_QUEUE_CONTEXT, CL_QUEUE_DEVICE, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, CL_QUEUE_PROFILING_ENABLE,
    CL_QUEUE_PROPERTIES,
};
use cl3::memory::{CL_MAP_READ, CL_MAP_WRITE};
use cl3::types::{CL_FALSE, CL_TRUE, cl_command_queue, cl_mem};

use super::call::{owns_handle, value};
use super::{Context, Event, handle};
use crate::process::{Call, Watch};
use crate::{Error, Layout, Result, cl};

/// One reference to a queue. Copies are queued and return at once; a place is a buffer and a byte offset.
#[derive(Debug)]
pub struct Queue {
    _watch: Option<Watch>,
    owned: Arc<Owned>,
    context: Context,
}

#[derive(Debug)]
struct Owned {
    raw: cl_command_queue,
}

owns_handle!(Owned, cl_command_queue, clReleaseCommandQueue);

impl Queue {
    /// Takes over one reference.
    fn watched(call: &Call, raw: cl_command_queue, context: Context) -> Self {
        let owned = Arc::new(Owned { raw });
        let (queue, mut end) = (Self { _watch: None, owned: owned.clone(), context: context.clone() }, None);
        let is_idle = move || {
            let end = end.get_or_insert_with(|| Event::record(&queue));
            end.as_ref().map_or(true, |end| end.is_done() != Ok(false))
        };
        Self { _watch: Some(Watch::new(call, is_idle)), owned, context }
    }

    /// The driver's handle, valid while `self` lives.
    pub fn raw(&self) -> cl_command_queue {
        self.owned.raw()
    }

    /// Makes a queue whose events carry timestamps.
    pub fn new(context: &Context) -> Result<Self> {
        let call = Call::enter()?;
        let properties = [CL_QUEUE_PROPERTIES.into(), CL_QUEUE_PROFILING_ENABLE, 0];
        // SAFETY: the context holds the device, the list ends in zero, and each version gets the call it has.
        let raw = unsafe {
            if context.info().api_version >= (2, 0) {
                cl!(new clCreateCommandQueueWithProperties(context.raw(), context.device(), properties.as_ptr()))
            } else {
                cl!(new clCreateCommandQueue(context.raw(), context.device(), CL_QUEUE_PROFILING_ENABLE))
            }
        }?;
        Ok(Self::watched(&call, raw, context.clone()))
    }

    /// Takes a reference of its own to the caller's queue, which must be in order, and to its context.
    ///
    /// # Safety
    /// `raw` must be a live queue. Most other addresses give an error, but not one that is laid out as a queue is.
    pub unsafe fn retain(raw: cl_command_queue) -> Result<Self> {
        let call = Call::enter()?;
        handle::check("queue", raw)?;
        // SAFETY: the caller vouches for the queue, which keeps its context alive; `value` passes enough room.
        unsafe {
            let property = |which, n, to, len| cl!(clGetCommandQueueInfo(raw, which, n, to, len));
            // A driver may take one of its other objects for a queue, and answer with whatever lies there.
            let context = value(|n, to, len| property(CL_QUEUE_CONTEXT, n, to, len))?;
            handle::check("context of a queue", context)?;
            let flags: u64 = value(|n, to, len| property(CL_QUEUE_PROPERTIES, n, to, len))?;
            if flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0 {
                return Err(Error::Invalid(
                    "the OpenCL queue runs out of order; pass an in-order one".into(),
                ));
            }
            let context =
                Context::retain(context, value(|n, to, len| property(CL_QUEUE_DEVICE, n, to, len))?)?;
            cl!(clRetainCommandQueue(raw))?;
            Ok(Self::watched(&call, raw, context))
        }
    }

    /// The queue's context.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// Sends the queued work to the device.
    pub fn flush(&self) -> Result<()> {
        // SAFETY: the queue is alive.
        unsafe { cl!(clFlush(self.raw())) }
    }

    /// Blocks until the queued work has ended.
    pub fn finish(&self) -> Result<()> {
        // SAFETY: the queue is alive.
        unsafe { cl!(clFinish(self.raw())) }
    }

    /// Makes later work wait for `event`. One of another context is an error.
    pub fn wait_for(&self, event: &Event) -> Result<()> {
        // A driver would take another driver's event for one of its own.
        if *event.context() != self.context {
            return Err(Error::Invalid("an OpenCL queue cannot wait for an event of another context".into()));
        }
        // SAFETY: the queue is alive, and the list holds one live event of its context.
        unsafe { cl!(clEnqueueBarrierWithWaitList(self.raw(), 1, &event.raw(), null_mut())) }
    }

    /// Copies from the host to the device.
    ///
    /// # Safety
    /// Both ranges must stay valid, and free of conflicting use, until the copy ends.
    pub unsafe fn upload(&self, src: *const u8, (dst, at): (cl_mem, usize), bytes: usize) -> Result<()> {
        // SAFETY: the caller vouches for the ranges.
        unsafe {
            cl!(clEnqueueWriteBuffer(self.raw(), dst, CL_FALSE, at, bytes, src.cast(), 0, null(), null_mut()))
        }
    }

    /// Copies from the device to the host.
    ///
    /// # Safety
    /// As for [`Queue::upload`].
    pub unsafe fn download(&self, (src, at): (cl_mem, usize), dst: *mut u8, bytes: usize) -> Result<()> {
        // SAFETY: the caller vouches for the ranges.
        unsafe {
            cl!(clEnqueueReadBuffer(self.raw(), src, CL_FALSE, at, bytes, dst.cast(), 0, null(), null_mut()))
        }
    }

    /// Copies within the context.
    ///
    /// # Safety
    /// As for [`Queue::upload`].
    pub unsafe fn copy(
        &self,
        (src, from): (cl_mem, usize),
        (dst, to): (cl_mem, usize),
        bytes: usize,
    ) -> Result<()> {
        // SAFETY: the caller vouches for the ranges.
        unsafe { cl!(clEnqueueCopyBuffer(self.raw(), src, dst, from, to, bytes, 0, null(), null_mut())) }
    }

    /// Copies a box of `[planes, rows, bytes]` between two buffers of the context.
    ///
    /// # Safety
    /// As for [`Queue::upload`].
    pub unsafe fn copy_pitched(
        &self,
        (src, from): (cl_mem, Layout),
        (dst, to): (cl_mem, Layout),
        [planes, rows, bytes]: [usize; 3],
    ) -> Result<()> {
        let (origins, region) = ([[from.offset, 0, 0], [to.offset, 0, 0]], [bytes, rows, planes]);
        // SAFETY: the caller vouches for the boxes; the three lists have three sizes each.
        unsafe {
            cl!(clEnqueueCopyBufferRect(
                self.raw(),
                src,
                dst,
                origins[0].as_ptr(),
                origins[1].as_ptr(),
                region.as_ptr(),
                from.row_bytes,
                from.row_bytes * from.plane_rows,
                to.row_bytes,
                to.row_bytes * to.plane_rows,
                0,
                null(),
                null_mut()
            ))
        }
    }

    /// Repeats a pattern whose length is a power of two up to 128, and divides the offset and `bytes`.
    ///
    /// # Safety
    /// The range must stay valid, and free of conflicting use, until the fill ends.
    pub unsafe fn fill(&self, (dst, at): (cl_mem, usize), bytes: usize, pattern: &[u8]) -> Result<()> {
        let (size, pattern) = (pattern.len(), pattern.as_ptr().cast());
        // SAFETY: the caller vouches for the range; the driver copies the pattern before it returns.
        unsafe { cl!(clEnqueueFillBuffer(self.raw(), dst, pattern, size, at, bytes, 0, null(), null_mut())) }
    }

    /// Blocks until the first `bytes` of a buffer are mapped for the host to read and write.
    ///
    /// # Safety
    /// `mem` must be a live buffer that no command uses until it is unmapped.
    pub unsafe fn map(&self, mem: cl_mem, bytes: usize) -> Result<NonNull<u8>> {
        let flags = CL_MAP_READ | CL_MAP_WRITE;
        // SAFETY: the caller vouches for the buffer.
        let ptr = unsafe {
            cl!(new clEnqueueMapBuffer(self.raw(), mem, CL_TRUE, flags, 0, bytes, 0, null(), null_mut()))
        }?;
        NonNull::new(ptr.cast())
            .ok_or_else(|| Error::Invalid("clEnqueueMapBuffer returned no address".into()))
    }

    /// Blocks until a mapping has been handed back to the device.
    ///
    /// # Safety
    /// `ptr` must be a live mapping of `mem`, and is not to be used again.
    pub unsafe fn unmap(&self, mem: cl_mem, ptr: NonNull<u8>) -> Result<()> {
        // SAFETY: the caller vouches for the mapping.
        unsafe { cl!(clEnqueueUnmapMemObject(self.raw(), mem, ptr.as_ptr().cast(), 0, null(), null_mut())) }?;
        self.finish()
    }
}

impl Event {
    /// Marks the end of the work now in `queue`, and flushes it so that others may wait for the mark.
    pub fn record(queue: &Queue) -> Result<Self> {
        let mut raw = null_mut();
        // SAFETY: the queue is alive, and the call stores one handle.
        unsafe { cl!(clEnqueueMarkerWithWaitList(queue.raw(), 0, null(), &mut raw)) }?;
        let event = Self { raw, context: queue.context().clone() };
        queue.flush()?;
        Ok(event)
    }
}
