//! Awaiting an event under any executor.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::thread::JoinHandle;
use std::time::Duration;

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
        EventFuture { event: self, shared: Arc::default(), watcher: None }
    }
}

impl Future for EventFuture {
    type Output = Result<()>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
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
            let thread = std::thread::Builder::new()
                .name("gpu-mem await".into())
                .spawn(move || watch(&event, &shared));
            self.watcher =
                Some(thread.map_err(|error| Error::Invalid(format!("cannot start a thread: {error}")))?);
        }
        Poll::Pending
    }
}

fn watch(event: &Event, shared: &Mutex<Shared>) {
    let outcome = loop {
        match event.is_done() {
            Ok(false) if shared.lock().waker.is_none() => return,
            Ok(false) => std::thread::park_timeout(NAP),
            ended => break ended.map(drop),
        }
    };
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
        self.shared.lock().waker = None;
        // An executor may drop the future from within `wake`, on the watcher itself.
        if let Some(watcher) =
            self.watcher.take().filter(|it| it.thread().id() != std::thread::current().id())
        {
            watcher.thread().unpark();
            let _ = watcher.join();
        }
    }
}
