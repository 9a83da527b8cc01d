//! Waits that are likely to be over sooner than a sleeping thread could be woken.

use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};

/// Waking a sleeping thread takes about this long, so a thread that waits first stays awake as long.
pub(crate) const WAKING: Duration = Duration::from_micros(60);

/// Returns when `busy` no longer holds, or when it is time to sleep.
pub(super) fn spin_while(mut busy: impl FnMut() -> bool) {
    let mut began = None;
    while busy() && began.get_or_insert_with(Instant::now).elapsed() < WAKING {
        std::hint::spin_loop();
    }
}

/// Takes a lock that many threads want at once, each for a moment.
pub(crate) fn lock_awake<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    let mut guard = None;
    spin_while(|| {
        guard = mutex.try_lock();
        guard.is_none()
    });
    guard.unwrap_or_else(|| mutex.lock())
}
