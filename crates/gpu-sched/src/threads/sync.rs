//! What threads synchronise with. `tests/loom` puts loom's models in place of this module.

pub(crate) use std::sync::atomic::AtomicUsize;
use std::time::Instant;

use parking_lot::MutexGuard;
pub(super) use parking_lot::{Condvar, Mutex, RwLock};

use crate::tuning::WAKING;

/// Calls `pause` until `busy` no longer holds, or until it is time to sleep.
pub(super) fn spin_while(pause: fn(), mut busy: impl FnMut() -> bool) {
    let mut began = None;
    while busy() && began.get_or_insert_with(Instant::now).elapsed() < WAKING {
        pause();
    }
}

/// Takes a lock that many threads want at once, each for a moment.
pub(crate) fn lock_awake<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    let mut guard = None;
    spin_while(std::hint::spin_loop, || {
        guard = mutex.try_lock();
        guard.is_none()
    });
    guard.unwrap_or_else(|| mutex.lock())
}
