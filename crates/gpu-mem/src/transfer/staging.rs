//! Moving plain host memory through a device's rings of pinned slots.
//!
//! While the device moves one slot, the copy threads fill or empty the next. A thread blocks for a slot only
//! while it holds none, so threads that share a ring cannot deadlock.

use std::collections::VecDeque;

use super::chunks;
use crate::device::Staging;
use crate::error::check_not_forked;
use crate::host::parallel;
use crate::raw::Span;
use crate::{Event, Queue, Result};

impl Staging {
    /// # Safety
    /// As for [`Queue::upload_raw`], with `dst` on the queue's device.
    pub unsafe fn upload(&self, queue: &Queue, src: *const u8, dst: &Span) -> Result<Event> {
        check_not_forked(queue.device().info())?;
        let mut last = None;
        for chunk in chunks(dst.len()) {
            let mut lease = self.up.take();
            let staged = lease.prepare(queue.device(), chunk.len())?;
            // SAFETY: the slot is idle and large enough, and is not reused or freed before its event.
            let event = unsafe {
                parallel::copy(src.add(chunk.start), staged, chunk.len());
                queue.upload_direct(staged, &dst.part(chunk))?
            };
            lease.slot.busy_until = Some(event.clone());
            last = Some(event);
        }
        Ok(last.unwrap_or_else(|| queue.now()))
    }

    /// # Safety
    /// As for [`Queue::download_raw`], with `src` on the queue's device.
    pub unsafe fn download(&self, queue: &Queue, src: &Span, dst: *mut u8) -> Result<Event> {
        check_not_forked(queue.device().info())?;
        let (mut chunks, mut in_flight, mut last) = (chunks(src.len()).peekable(), VecDeque::new(), None);
        loop {
            while let Some(chunk) = chunks.peek().cloned()
                && let Some(mut lease) =
                    if in_flight.is_empty() { Some(self.down.take()) } else { self.down.try_take() }
            {
                let staged = lease.prepare(queue.device(), chunk.len())?;
                // SAFETY: the slot is idle and large enough, and is not reused or freed before its event.
                let event = unsafe { queue.download_direct(&src.part(chunk.clone()), staged) }?;
                lease.slot.busy_until = Some(event.clone());
                in_flight.push_back((lease, staged, chunk, event));
                chunks.next();
            }
            let Some((_lease, staged, chunk, event)) = in_flight.pop_front() else {
                return Ok(last.unwrap_or_else(|| queue.now()));
            };
            event.wait()?;
            // SAFETY: the slot is still leased and holds the chunk, and the caller vouches for `dst`.
            unsafe { parallel::copy(staged, dst.add(chunk.start), chunk.len()) };
            last = Some(event);
        }
    }
}
