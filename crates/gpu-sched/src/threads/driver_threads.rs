//! Threads that spend their time in drivers: starting them, compiling, and feeding devices.
//!
//! They block, so they are not rayon's. They are all joined before the scheduler is gone, because a
//! process that exits while a driver is starting or compiling may crash.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use crate::tuning::DRIVER_THREAD_IDLE;
use parking_lot::{Condvar, Mutex, MutexGuard};

#[derive(Default)]
struct State {
    tasks: VecDeque<Box<dyn FnOnce() + Send>>,
    idle: usize,
    threads: Vec<JoinHandle<()>>,
    closed: bool,
}

#[derive(Default)]
pub(crate) struct DriverThreads {
    state: Mutex<State>,
    work: Condvar,
}

impl DriverThreads {
    /// Runs `task` at once, on an idle thread or a new one. After [`close`](Self::close) it is dropped.
    pub fn spawn(self: &Arc<Self>, task: impl FnOnce() + Send + 'static) -> io::Result<()> {
        let mut state = self.state.lock();
        if state.closed {
            return Ok(());
        }
        if state.tasks.len() >= state.idle {
            state.threads.retain(|thread| !thread.is_finished());
            let threads = self.clone();
            let thread =
                thread::Builder::new().name("tandem-driver".into()).spawn(move || threads.serve())?;
            state.threads.push(thread);
            state.idle += 1;
        }
        state.tasks.push_back(Box::new(task));
        drop(state);
        self.work.notify_one();
        Ok(())
    }

    fn serve(&self) {
        let mut state = self.state.lock();
        loop {
            if let Some(task) = state.tasks.pop_front() {
                state.idle -= 1;
                MutexGuard::unlocked(&mut state, task);
                state.idle += 1;
            } else if state.closed
                || (self.work.wait_for(&mut state, DRIVER_THREAD_IDLE).timed_out() && state.tasks.is_empty())
            {
                state.idle -= 1;
                return;
            }
        }
    }

    pub fn is_closed(&self) -> bool {
        self.state.lock().closed
    }

    /// Drops the tasks that have not begun, and waits for those that have.
    pub fn close(&self) {
        let mut state = self.state.lock();
        state.closed = true;
        let (threads, tasks) = (std::mem::take(&mut state.threads), std::mem::take(&mut state.tasks));
        drop((state, tasks));
        self.work.notify_all();
        for thread in threads.into_iter().filter(|thread| thread.thread().id() != thread::current().id()) {
            if thread.join().is_err() {
                tracing::error!("a driver thread panicked");
            }
        }
    }
}
