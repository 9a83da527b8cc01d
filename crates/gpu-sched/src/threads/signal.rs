//! A count of events that a thread can sleep on.

use std::sync::atomic::Ordering;
use std::time::Duration;

use super::sync::{AtomicUsize, Condvar, Mutex, spin_while};

/// A waiter reads the count, looks at what it is waiting for, and then waits for the count to change. An event that
/// it missed has either changed the count already, or passes through the lock after the waiter is asleep.
#[derive(Default)]
pub(crate) struct Signal {
    count: AtomicUsize,
    sleep: Mutex<()>,
    raised: Condvar,
}

impl Signal {
    pub fn count(&self) -> usize {
        self.count.load(Ordering::Acquire)
    }

    pub fn raise(&self) {
        self.count.fetch_add(1, Ordering::Release);
        drop(self.sleep.lock());
        self.raised.notify_all();
    }

    /// Returns when the count is no longer `seen`, or after `patience`.
    pub fn wait(&self, seen: usize, patience: Duration) {
        spin_while(std::thread::yield_now, || self.count() == seen);
        let sleep = self.sleep.lock();
        if self.count() == seen {
            self.raised.wait_for(&mut { sleep }, patience);
        }
    }
}
