//! Rings of pinned slots through which plain host memory travels.

use std::collections::VecDeque;

use parking_lot::{Condvar, Mutex};

use super::{Device, PinnedBlock};
use crate::pool::Pooled;
use crate::{Event, Result};

const SLOTS: usize = 4;
const SMALLEST_SLOT: usize = 64 << 10;

/// One ring for each direction, so that uploads and downloads overlap.
#[derive(Default)]
pub(crate) struct Staging {
    pub up: Ring,
    pub down: Ring,
}

#[derive(Default)]
pub(crate) struct Slot {
    /// Pinned at first use, and only as large as the transfers have needed.
    block: Option<PinnedBlock>,
    pub busy_until: Option<Event>,
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.busy_until.iter().for_each(Event::drain);
    }
}

pub(crate) struct Ring {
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
    pub fn try_take(&self) -> Option<Lease<'_>> {
        self.free.lock().pop_front().map(|slot| Lease { slot, ring: self })
    }

    pub fn take(&self) -> Lease<'_> {
        let mut free = self.free.lock();
        loop {
            match free.pop_front() {
                Some(slot) => return Lease { slot, ring: self },
                None => self.returned.wait(&mut free),
            }
        }
    }
}

pub(crate) struct Lease<'a> {
    pub slot: Slot,
    ring: &'a Ring,
}

impl Lease<'_> {
    /// Waits for the slot's last transfer, and gives the address of at least `bytes`.
    pub fn prepare(&mut self, device: &Device, bytes: usize) -> Result<*mut u8> {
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
