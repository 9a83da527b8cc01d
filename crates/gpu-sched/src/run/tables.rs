//! Where a stage's items add to bins, and how that reaches the caller's table.
//!
//! A small table in the caller's own memory gets each device piece's additions when the piece commits. Any other is
//! *kept*: each worker adds to one table of its own for the whole stage, and other stages then merge those into the
//! caller's, wherever that is best done. So a table that one device works on never leaves it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use gpu_kernel::__runtime::Operand;
use parking_lot::Mutex;

use crate::Result;
use crate::memory::{Section, Store};
use crate::plan::CPU;
use crate::tuning::BIN_LOCKS;

/// One worker's table for one operand.
pub(super) struct Private {
    pub worker: usize,
    pub operand: usize,
    pub table: Arc<Section>,
    /// Whether it is the caller's, which the CPU adds to if it is on the host.
    is_callers: bool,
}

#[derive(Default)]
pub(super) struct Tables {
    private: Mutex<Vec<Private>>,
    locks: [Mutex<()>; BIN_LOCKS],
    next_lock: AtomicUsize,
}

impl Tables {
    /// The table in which a worker adds to the kept operand `at`, which is `callers` if it is stored.
    pub fn of(
        &self,
        worker: usize,
        at: usize,
        operand: &Operand,
        callers: Option<&Arc<Section>>,
        owner: u64,
    ) -> Result<Arc<Section>> {
        let mut private = self.private.lock();
        if let Some(known) = private.iter().find(|it| (it.worker, it.operand) == (worker, at)) {
            return Ok(known.table.clone());
        }
        let callers = callers.filter(|it| worker == CPU && it.is_on_host());
        let table = match callers {
            Some(callers) => callers.clone(),
            None => Section::whole(Store::zeroed(owner, operand.len, operand.size, operand.align)),
        };
        private.push(Private { worker, operand: at, table: table.clone(), is_callers: callers.is_some() });
        Ok(table)
    }

    /// Takes out all tables of one worker that have yet to be merged into the caller's. A device that has failed while
    /// it was adding to one comes first.
    pub fn take_next(&self) -> Vec<Private> {
        let mut private = self.private.lock();
        let unmerged = private.iter().filter(|it| !it.is_callers);
        let worker = unmerged.min_by_key(|it| it.table.store.loss().is_none()).map(|it| it.worker);
        private.extract_if(.., |it| !it.is_callers && Some(it.worker) == worker).collect()
    }

    /// Merges one table in host memory into another, to which other threads may be doing the same.
    ///
    /// # Safety
    ///
    /// Both are aligned, initialised tables of that operand. While `into` is shared it is reached only here, or atomically.
    pub unsafe fn merge(&self, operand: &Operand, from: *const u8, into: *mut u8) {
        let (first, width) =
            (self.next_lock.fetch_add(1, Ordering::Relaxed), operand.len.div_ceil(BIN_LOCKS));
        for part in (0..BIN_LOCKS).map(|step| (first + step) % BIN_LOCKS) {
            let (_alone, start) = (self.locks[part].lock(), operand.len.min(part * width));
            let (bytes, len) = (start * operand.size, width.min(operand.len - start));
            // SAFETY: the part lies within both tables, and its lock is held.
            unsafe { operand.merge(from.add(bytes), into.add(bytes), len) };
        }
    }
}
