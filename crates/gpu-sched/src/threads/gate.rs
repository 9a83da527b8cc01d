//! Lends a closure on one thread's stack to threads that may turn up late, or never.

use std::sync::Arc;

use parking_lot::RwLock;

use super::spin::spin_while;

type Work<'a, A> = &'a (dyn Fn(&A) -> bool + Sync + 'a);

/// Visitors hold the read lock while they are in the closure, and closing takes the write lock.
pub(crate) struct Gate<A: 'static>(RwLock<Option<Work<'static, A>>>);

impl<A> Gate<A> {
    /// Runs `body` with a gate to `work`. On return or panic the gate closes, and visitors are waited for.
    pub fn open<R>(work: Work<'_, A>, body: impl FnOnce(&Arc<Self>) -> R) -> R {
        struct Closer<A: 'static>(Arc<Gate<A>>);
        impl<A> Drop for Closer<A> {
            fn drop(&mut self) {
                // The last visitors are usually on their way out.
                spin_while(|| self.0.0.is_locked());
                *self.0.0.write() = None;
            }
        }
        // SAFETY: the reference is used only under the read lock, and `closer` removes it under the write
        // lock before this function ends. Nothing else can reach `closer` to forget it.
        let work = unsafe { std::mem::transmute::<Work<'_, A>, Work<'static, A>>(work) };
        let closer = Closer(Arc::new(Self(RwLock::new(Some(work)))));
        body(&closer.0)
    }

    /// Runs the closure, or gives `false` if the gate is closing or closed.
    pub fn visit(&self, argument: &A) -> bool {
        self.0.try_read().is_some_and(|work| work.is_some_and(|work| work(argument)))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering};
    use std::sync::mpsc;
    use std::time::Duration;

    use super::*;

    #[test]
    fn closing_waits_for_visitors_and_turns_away_late_ones() {
        let (entered, inside) = mpsc::sync_channel(1);
        let finished = AtomicBool::new(false);
        let work = |(): &()| {
            entered.send(()).unwrap();
            std::thread::sleep(Duration::from_millis(20));
            finished.store(true, Ordering::SeqCst);
            true
        };
        let gate = Gate::open(&work, |gate| {
            let visited = gate.clone();
            std::thread::spawn(move || visited.visit(&()));
            inside.recv().unwrap();
            gate.clone()
        });
        assert!(finished.load(Ordering::SeqCst));
        assert!(!gate.visit(&()));
    }
}
