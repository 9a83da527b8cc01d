//! The process's pinned address ranges, so that any part of one is recognised as pinned.

use std::collections::BTreeMap;

use gpu_sys::process::PerProcess;
use parking_lot::RwLock;

use crate::native::NativeContext;

/// By start address: the length, and the contexts that copy the range directly.
type Ranges = BTreeMap<usize, (usize, Vec<NativeContext>)>;

static RANGES: PerProcess<RwLock<Ranges>> = PerProcess::new();

/// Keeps a range listed.
#[derive(Debug)]
pub(crate) struct Entry(usize);

impl Entry {
    /// Lists a range that is not empty and overlaps no other.
    pub fn new(start: usize, bytes: usize, contexts: Vec<NativeContext>) -> Self {
        RANGES.get().write().insert(start, (bytes, contexts));
        Self(start)
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        // The contexts are dropped after the lock is released, as the last reference tears one down.
        let _contexts = RANGES.get().write().remove(&self.0);
    }
}

/// Whether an address is pinned for any device.
pub(super) fn contains(address: usize) -> bool {
    RANGES.get().read().range(..=address).next_back().is_some_and(|(base, (len, _))| address - base < *len)
}

pub(crate) fn covers(context: &NativeContext, start: usize, bytes: usize) -> bool {
    RANGES.get().read().range(..=start).next_back().is_some_and(|(base, (len, contexts))| {
        (start - base).checked_add(bytes).is_some_and(|end| end <= *len) && contexts.contains(context)
    })
}
