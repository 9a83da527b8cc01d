//! loom's primitives, behind the methods that parking_lot's have.

use std::time::Duration;

pub(crate) use loom::sync::atomic::AtomicUsize;
use loom::sync::{MutexGuard, RwLockReadGuard, RwLockWriteGuard};

/// Spinning only puts off what follows it, so one look stands for any number.
pub(super) fn spin_while(_pause: fn(), mut busy: impl FnMut() -> bool) {
    busy();
}

#[derive(Default)]
pub(super) struct Mutex<T>(loom::sync::Mutex<T>);

impl<T> Mutex<T> {
    pub fn lock(&self) -> Option<MutexGuard<'_, T>> {
        self.0.lock().ok()
    }
}

#[derive(Default)]
pub(super) struct Condvar(loom::sync::Condvar);

impl Condvar {
    pub fn notify_all(&self) {
        self.0.notify_all();
    }

    pub fn wait_for<T>(&self, guard: &mut Option<MutexGuard<'_, T>>, _never: Duration) {
        *guard = self.0.wait(guard.take().unwrap()).ok();
    }
}

pub(super) struct RwLock<T>(loom::sync::RwLock<T>);

impl<T> RwLock<T> {
    pub fn new(value: T) -> Self {
        Self(loom::sync::RwLock::new(value))
    }

    pub fn is_locked(&self) -> bool {
        self.0.try_write().is_err()
    }

    pub fn try_read(&self) -> Option<RwLockReadGuard<'_, T>> {
        self.0.try_read().ok()
    }

    pub fn write(&self) -> RwLockWriteGuard<'_, T> {
        self.0.write().unwrap()
    }
}
