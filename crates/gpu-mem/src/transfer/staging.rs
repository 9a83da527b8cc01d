//! Rings of pinned slots through which plain host memory travels.
//!
//! While the device moves one slot, the copy threads fill or empty the next. A thread blocks for a slot only
//! while it holds none, so threads that share a ring cannot deadlock.

use std::collections::VecDeque;

use parking_lot::{Condvar, Mutex};

use super::chunks;
use crate::error::check_not_forked;
use crate::host::{PinnedBlock, parallel};
use crate::pool::Pooled;
use crate::raw::Span;
use crate::{Device, Event, Queue, Result};

const SLOTS: usize = 4;
const SMALLEST_SLOT: usize = 64 << 10;

/// One ring for each direction, so that uploads and downloads overlap.
#[derive(Default)]
pub(crate) struct Staging {
    up: Ring,
    down: Ring,
}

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

#[derive(Default)]
struct Slot {
    /// Pinned at first use, and only as large as the transfers have needed.
    block: Option<PinnedBlock>,
    busy_until: Option<Event>,
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.busy_until.iter().for_each(Event::drain);
    }
}

struct Ring {
    /// The longest idle first.
    free: Mutex<VecDeque<Slot>>,
    returned: Condvar,
}

impl Default for Ring {
    fn default() -> Self {
        Self { free: Mutex::new((0..SLOTS).map(|_| Slot::default()).collect()), returned: Condvar::new() }
    }
}

impl Ring {
    fn try_take(&self) -> Option<Lease<'_>> {
        self.free.lock().pop_front().map(|slot| Lease { slot, ring: self })
    }

    fn take(&self) -> Lease<'_> {
        let mut free = self.free.lock();
        loop {
            match free.pop_front() {
                Some(slot) => return Lease { slot, ring: self },
                None => self.returned.wait(&mut free),
            }
        }
    }
}

struct Lease<'a> {
    slot: Slot,
    ring: &'a Ring,
}

impl Lease<'_> {
    /// Waits for the slot's last transfer, and gives the address of at least `bytes`.
    fn prepare(&mut self, device: &Device, bytes: usize) -> Result<*mut u8> {
        self.slot.busy_until.take().map_or(Ok(()), |event| event.wait())?;
        let block = match self.slot.block.take().filter(|block| block.bytes() >= bytes) {
            Some(block) => block,
            None => PinnedBlock::new(&[device], bytes.next_power_of_two().max(SMALLEST_SLOT), false)?,
        };
        Ok(self.slot.block.insert(block).ptr().as_ptr())
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        self.ring.free.lock().push_back(std::mem::take(&mut self.slot));
        self.ring.returned.notify_one();
    }
}
