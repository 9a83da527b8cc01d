//! The caller's thread during a job: it starts the workers, works itself, and sees the job to its end.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use super::driver::drive;
use super::lineup::Lineup;
use super::shared::Run;
use crate::fleet::{CPU, Ready};
use crate::threads::{Gate, Turn};
use crate::{Control, Error};

/// How often a waiting caller looks for late workers and stalled ones.
const TICK: Duration = Duration::from_millis(1);
/// How often it does so between its own pieces, when the planner's lock is busiest.
const BUSY_TICK_SECONDS: f64 = 5e-5;
const PROGRESS_SECONDS: f64 = 0.02;
/// With more threads than this, one is left out for each device, whose feeder needs a core.
const FEW_THREADS: usize = 4;

struct Foreman<'a, 'b> {
    run: &'a Run<'a>,
    lineup: &'a mut Lineup<'b>,
    report: Option<&'a mut dyn FnMut(usize)>,
    helpers: &'a Arc<Gate<Turn>>,
    feeders: &'a Arc<Gate<(usize, Ready)>>,
    /// Whether the crew has been asked for help, and whether this thread is yet to answer the last call.
    posted: bool,
    cpu_called: bool,
    /// The devices that have been fed by other threads.
    fed: Vec<usize>,
    /// The items that had run at the last tick.
    done: usize,
    next_report: f64,
}

/// Returns when no piece is in flight and none is left that can be run. `before` items were done earlier.
pub(super) fn oversee(run: &Run<'_>, lineup: &mut Lineup<'_>, control: &mut Control<'_>, before: usize) {
    let help = |turn: &Turn| run.work_on_host(|| !turn.is_over());
    let feed = |(worker, ready): &(usize, Ready)| {
        if let Err(panic) = catch_unwind(AssertUnwindSafe(|| drive(run, *worker, ready, &mut || {}))) {
            let mut state = run.lock();
            state.fail(Error::panicked(run.arrays.task.name(), &*panic));
            state.broken = true;
        }
        true
    };
    let follows = control.follows_progress();
    let mut report = |done: usize| control.report(before + done, before + run.items.len());
    Gate::open(&help, |helpers| {
        Gate::open(&feed, |feeders| {
            let report = follows.then_some(&mut report as &mut dyn FnMut(usize));
            let next_report = PROGRESS_SECONDS;
            Foreman {
                run,
                lineup,
                report,
                helpers,
                feeders,
                posted: false,
                cpu_called: false,
                fed: Vec::new(),
                done: 0,
                next_report,
            }
            .work();
        });
    });
}

impl Foreman<'_, '_> {
    fn work(&mut self) {
        let run = self.run;
        loop {
            let seen = run.departures.load(Ordering::Acquire);
            // With nothing else to do it feeds a device itself, which saves two thread switches. A progress
            // callback must not run while it holds a device, in case the callback runs a job.
            if let Some((worker, ready)) = self.tick(self.report.is_none()) {
                drive(run, worker, &ready, &mut || drop(self.tick(false)));
            } else if std::mem::take(&mut self.cpu_called) {
                let mut next_tick = 0.0;
                run.work_on_host(|| {
                    if run.now() >= next_tick {
                        self.tick(false);
                        next_tick = run.now() + BUSY_TICK_SECONDS;
                    }
                    true
                });
            } else if run.is_over() {
                return;
            } else {
                run.await_departure(seen, TICK);
            }
        }
    }

    /// Starts the workers that have work. If `free`, it may leave one device for this thread to feed.
    fn tick(&mut self, free: bool) -> Option<(usize, Ready)> {
        let (run, now) = (self.run, self.run.now());
        let newcomers = self.lineup.newcomers(&run.sizes, now, self.done as f64 / run.items.len() as f64);
        let mut state = run.lock();
        newcomers.into_iter().for_each(|(index, worker)| state.planner.join(index, worker, now));
        let mut called: smallvec::SmallVec<[usize; 4]> =
            std::iter::from_fn(|| state.planner.call(now)).collect();
        self.done = state.done;
        drop(state);

        let wants_cpu = called.contains(&CPU);
        self.cpu_called |= wants_cpu;
        let own = if free && !self.cpu_called { called.pop() } else { None };
        called.into_iter().for_each(|worker| self.start_device(worker));
        if wants_cpu {
            let threads = run.core.crew.threads();
            let feeders = if threads > FEW_THREADS { self.fed.len().min(threads / 2) } else { 0 };
            run.core.crew.post(self.helpers, threads - 1 - feeders);
            self.posted = true;
        }
        if let Some(report) = self.report.as_mut().filter(|_| now >= self.next_report) {
            report(self.done);
            self.next_report = run.now() + PROGRESS_SECONDS;
        }
        own.and_then(|worker| Some((worker, self.lineup.ready(worker)?.clone())))
    }

    fn start_device(&mut self, worker: usize) {
        let Some(ready) = self.lineup.ready(worker).cloned() else { return };
        let gate = self.feeders.clone();
        if !self.fed.contains(&worker) {
            self.fed.push(worker);
        }
        if let Err(error) = self.run.core.fleet.feeders.send(move || _ = gate.visit(&(worker, ready))) {
            let mut state = self.run.lock();
            state.planner.drop_worker(worker, self.run.now());
            state.failures.push((worker, format!("cannot start a thread for it: {error}")));
        }
    }
}

impl Drop for Foreman<'_, '_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            // The progress callback has panicked: the gates should not wait for the whole job.
            self.run.lock().planner.stop_at(0);
        }
        if self.posted {
            self.run.core.crew.withdraw(self.helpers);
        }
    }
}
