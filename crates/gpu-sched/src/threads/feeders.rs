//! Threads that spend their time in drivers: starting them, compiling, and feeding devices.
//!
//! They block, so they are not rayon's. They are all joined before the scheduler is gone, because a
//! process that exits while a driver is starting or compiling may crash.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};

/// A thread with nothing to do for this long ends.
const IDLE: Duration = Duration::from_secs(5);

#[derive(Default)]
struct Roll {
    errands: VecDeque<Box<dyn FnOnce() + Send>>,
    idle: usize,
    threads: Vec<JoinHandle<()>>,
    closed: bool,
}

#[derive(Default)]
pub(crate) struct Feeders {
    roll: Mutex<Roll>,
    work: Condvar,
}

impl Feeders {
    /// Runs `errand` at once, on an idle thread or a new one. After [`close`](Self::close) it is dropped.
    pub fn send(self: &Arc<Self>, errand: impl FnOnce() + Send + 'static) -> io::Result<()> {
        let mut roll = self.roll.lock();
        if roll.closed {
            return Ok(());
        }
        if roll.errands.len() >= roll.idle {
            roll.threads.retain(|thread| !thread.is_finished());
            let feeders = self.clone();
            let thread =
                thread::Builder::new().name("tandem-feeder".into()).spawn(move || feeders.serve())?;
            roll.threads.push(thread);
            roll.idle += 1;
        }
        roll.errands.push_back(Box::new(errand));
        drop(roll);
        self.work.notify_one();
        Ok(())
    }

    fn serve(&self) {
        let mut roll = self.roll.lock();
        loop {
            if let Some(errand) = roll.errands.pop_front() {
                roll.idle -= 1;
                MutexGuard::unlocked(&mut roll, errand);
                roll.idle += 1;
            } else if roll.closed
                || (self.work.wait_for(&mut roll, IDLE).timed_out() && roll.errands.is_empty())
            {
                roll.idle -= 1;
                return;
            }
        }
    }

    pub fn is_closed(&self) -> bool {
        self.roll.lock().closed
    }

    /// Drops the errands that have not begun, and waits for those that have.
    pub fn close(&self) {
        let mut roll = self.roll.lock();
        roll.closed = true;
        let (threads, errands) = (std::mem::take(&mut roll.threads), std::mem::take(&mut roll.errands));
        drop((roll, errands));
        self.work.notify_all();
        for thread in threads.into_iter().filter(|thread| thread.thread().id() != thread::current().id()) {
            if thread.join().is_err() {
                tracing::error!("a feeder thread panicked");
            }
        }
    }
}
