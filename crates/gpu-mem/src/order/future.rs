//! Awaiting an event under any executor.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::thread::JoinHandle;
use std::time::Duration;

use gpu_sys::process::generation;
use parking_lot::Mutex;

use crate::{Error, Event, Result};

/// The time between two looks at the event.
const NAP: Duration = Duration::from_micros(100);

/// What an [`Event`] becomes when it is awaited.
///
/// While the work runs, a thread watches it: CUDA's own callbacks are never called after a fault.
#[derive(Debug)]
#[must_use = "a future does nothing until it is awaited"]
pub struct EventFuture {
    event: Event,
    shared: Arc<Mutex<Shared>>,
    watcher: Option<JoinHandle<()>>,
    /// The process that it was made in. A forked child lacks the watcher.
    generation: u32,
}

#[derive(Debug, Default)]
struct Shared {
    /// Taken away when the future is dropped.
    waker: Option<Waker>,
    outcome: Option<Result<()>>,
}

impl IntoFuture for Event {
    type Output = Result<()>;
    type IntoFuture = EventFuture;

    fn into_future(self) -> EventFuture {
        EventFuture { event: self, shared: Arc::default(), watcher: None, generation: generation() }
    }
}

impl EventFuture {
    fn leave_the_parents_watcher(&mut self) {
        if std::mem::replace(&mut self.generation, generation()) != generation() {
            std::mem::forget((self.watcher.take(), std::mem::take(&mut self.shared)));
        }
    }
}

impl Future for EventFuture {
    type Output = Result<()>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        self.leave_the_parents_watcher();
        if self.watcher.is_none() && self.event.is_done()? {
            return Poll::Ready(Ok(()));
        }
        let mut shared = self.shared.lock();
        if let Some(outcome) = &shared.outcome {
            return Poll::Ready(outcome.clone());
        }
        shared.waker = Some(context.waker().clone());
        drop(shared);
        if self.watcher.is_none() {
            let (event, shared) = (self.event.clone(), self.shared.clone());
            let thread =
                std::thread::Builder::new().name("gpu-mem await".into()).spawn(move || watch(event, &shared));
            self.watcher =
                Some(thread.map_err(|error| Error::Invalid(format!("cannot start a thread: {error}")))?);
        }
        Poll::Pending
    }
}

fn watch(event: Event, shared: &Mutex<Shared>) {
    let outcome = loop {
        match event.is_done() {
            Ok(false) if shared.lock().waker.is_none() => return,
            Ok(false) => std::thread::park_timeout(NAP),
            ended => break ended.map(drop),
        }
    };
    drop(event);
    let mut shared = shared.lock();
    shared.outcome = Some(outcome);
    let waker = shared.waker.take();
    drop(shared);
    if let Some(waker) = waker {
        waker.wake();
    }
}

impl Drop for EventFuture {
    fn drop(&mut self) {
        self.leave_the_parents_watcher();
        let mut shared = self.shared.lock();
        let (waker, has_ended) = (shared.waker.take(), shared.outcome.is_some());
        drop((shared, waker));
        // A watcher with an outcome is done with the driver, and may be in `wake`, waiting for our caller.
        if let Some(watcher) = self.watcher.take().filter(|_| !has_ended) {
            watcher.thread().unpark();
            let _ = watcher.join();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::{self, SyncSender};
    use std::task::Wake;

    use super::*;
    use crate::Device;
    use crate::faults::{Call, Fault, Faults};

    struct Task(Mutex<()>, SyncSender<()>);

    impl Wake for Task {
        fn wake(self: Arc<Self>) {
            self.1.send(()).unwrap();
            drop(self.0.lock());
        }
    }

    #[test]
    fn an_executor_can_drop_it_under_the_lock_that_waking_takes() {
        let (faults, (waking, woken)) = (Faults::new(), mpsc::sync_channel(1));
        let device = Device::builder().faults(&faults).open("cpu").unwrap();
        let (mut buffer, task) = (device.zeros::<u8>(1).unwrap(), Arc::new(Task(Mutex::new(()), waking)));
        faults.inject(Call::Submit, 0, Fault::Stall(Duration::MAX));
        let mut future = device.queue().fill(&mut buffer, 1).unwrap().into_future();
        assert!(Pin::new(&mut future).poll(&mut Context::from_waker(&task.clone().into())).is_pending());
        let _cancelling = task.0.lock();
        faults.heal();
        woken.recv().unwrap();
        drop(future);
    }
}
