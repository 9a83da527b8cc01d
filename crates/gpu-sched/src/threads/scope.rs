//! Lends a closure on one thread's stack to threads that may turn up late, or never.

use std::sync::Arc;

use super::sync::{RwLock, spin_while};

pub(super) type Work<'a, A> = &'a (dyn Fn(&A) -> bool + Sync + 'a);

/// Threads hold the read lock while they are in the closure, and closing takes the write lock.
pub(crate) struct Scope<A: 'static>(RwLock<Option<Work<'static, A>>>);

impl<A> Scope<A> {
    /// Runs `body` with a scope to `work`. On return or panic the scope closes, and those inside are waited for.
    pub fn open<R>(work: Work<'_, A>, body: impl FnOnce(&Arc<Self>) -> R) -> R {
        struct Closer<A: 'static>(Arc<Scope<A>>);
        impl<A> Drop for Closer<A> {
            fn drop(&mut self) {
                // The last threads are usually on their way out.
                spin_while(std::hint::spin_loop, || self.0.0.is_locked());
                *self.0.0.write() = None;
            }
        }
        // SAFETY: the reference is used only under the read lock, and `closer` removes it under the write
        // lock before this function ends. Nothing else can reach `closer` to forget it.
        let work = unsafe { std::mem::transmute::<Work<'_, A>, Work<'static, A>>(work) };
        let closer = Closer(Arc::new(Self(RwLock::new(Some(work)))));
        body(&closer.0)
    }

    /// Runs the closure, or gives `false` if the scope is closing or closed.
    pub fn enter(&self, argument: &A) -> bool {
        self.0.try_read().is_some_and(|work| work.is_some_and(|work| work(argument)))
    }
}
