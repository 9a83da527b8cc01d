//! The caller's thread while the planner runs a stage: it starts the workers, works itself, and sees it to its end.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::schedule::Schedule;
use super::workers::Workers;
use crate::device::Ready;
use crate::memory::DeviceError;
use crate::plan::{CPU, PerWorker};
use crate::threads::{Scope, Turn};
use crate::tuning::{BUSY_POLL_SECONDS, FEW_THREADS, POLL, PROGRESS_SECONDS};
use crate::{Control, Error};

struct Caller<'a, 'b, 'c> {
    schedule: &'a Schedule<'a>,
    workers: &'a mut Workers<'b>,
    control: &'a mut Control<'c>,
    /// How the pool's threads, and the driver threads, reach the stage.
    cpu: &'a Arc<Scope<Turn>>,
    devices: &'a Arc<Scope<Ready>>,
    /// Whether the planner has called the CPU since this thread last worked.
    cpu_called: bool,
    /// The devices that other threads have fed.
    fed: Vec<usize>,
    /// The items that had run before the planner began.
    before: usize,
    next_progress: f64,
}

/// Returns when no piece is in flight and none is left that can be run.
pub(super) fn run(schedule: &Schedule<'_>, workers: &mut Workers<'_>, control: &mut Control<'_>) {
    let (stage, before) = (schedule.stage, schedule.stage.results().done());
    let help = |turn: &Turn| schedule.work_on_cpu(|| !turn.is_over());
    let feed = |ready: &Ready| {
        if let Err(panic) = catch_unwind(AssertUnwindSafe(|| schedule.feed(ready, &mut || {}))) {
            stage.fail(Error::panicked(stage.task.name(), &*panic));
            schedule.lock().broken = true;
        }
        true
    };
    stage.shared.pool.lend(&help, |cpu| {
        Scope::open(&feed, |devices| {
            let (fed, next_progress) = (Vec::new(), PROGRESS_SECONDS);
            Caller {
                schedule,
                workers,
                control,
                cpu,
                devices,
                cpu_called: false,
                fed,
                before,
                next_progress,
            }
            .work();
        });
    });
}

impl Caller<'_, '_, '_> {
    fn work(&mut self) {
        let schedule = self.schedule;
        loop {
            let seen = schedule.departures.count();
            // With nothing else to do it feeds a device itself, which saves two thread switches. A progress
            // callback must not run while it holds a device, in case the callback runs a job.
            if let Some(ready) = self.poll(!self.control.follows_progress()) {
                schedule.feed(&ready, &mut || drop(self.poll(false)));
            } else if std::mem::take(&mut self.cpu_called) {
                let mut next_poll = 0.0;
                schedule.work_on_cpu(|| {
                    if schedule.now() >= next_poll {
                        self.poll(false);
                        next_poll = schedule.now() + BUSY_POLL_SECONDS;
                    }
                    true
                });
            } else if Some(schedule.lock()).is_some_and(|state| state.planner.is_over() || state.broken) {
                return;
            } else {
                schedule.departures.wait(seen, POLL);
            }
        }
    }

    /// Starts the workers that have work. If `free`, it may leave one device for this thread to feed.
    fn poll(&mut self, free: bool) -> Option<Ready> {
        let (schedule, stage, now) = (self.schedule, self.schedule.stage, self.schedule.now());
        let newcomers = self.workers.newcomers(stage, &schedule.sizes);
        let mut state = schedule.lock();
        newcomers.into_iter().for_each(|(index, worker)| state.planner.join(index, worker, now));
        let mut called: PerWorker<usize> = std::iter::from_fn(|| state.planner.call(now)).collect();
        let done = state.done;
        drop(state);
        self.workers.wake_if_due(now, done as f64 / (stage.items.len() - self.before) as f64);

        let wants_cpu = called.contains(&CPU);
        self.cpu_called |= wants_cpu;
        let own = if free && !self.cpu_called { called.pop() } else { None };
        called.into_iter().for_each(|worker| self.start_device(worker));
        if wants_cpu {
            let threads = stage.shared.pool.threads();
            let feeding = if threads > FEW_THREADS { self.fed.len().min(threads / 2) } else { 0 };
            stage.shared.pool.post(self.cpu, threads - 1 - feeding);
        }
        if now >= self.next_progress {
            self.control.report(self.before + done, stage.items.len());
            self.next_progress = schedule.now() + PROGRESS_SECONDS;
        }
        self.workers.ready(own?).cloned()
    }

    fn start_device(&mut self, worker: usize) {
        let (Some(ready), scope) = (self.workers.ready(worker).cloned(), self.devices.clone()) else {
            return;
        };
        if !self.fed.contains(&worker) {
            self.fed.push(worker);
        }
        if let Err(error) = self.schedule.stage.shared.devices.threads.spawn(move || _ = scope.enter(&ready))
        {
            self.schedule.give_back(
                worker,
                None,
                DeviceError::Failed(format!("cannot start a thread for it: {error}")),
            );
        }
    }
}

impl Drop for Caller<'_, '_, '_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            // The progress callback has panicked: the scopes should not wait for the whole stage.
            self.schedule.lock().planner.stop_at(0);
        }
    }
}
