//! The planner of a running stage, and the loops by which each worker takes its pieces from it.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Instant;

use parking_lot::{Mutex, MutexGuard};

use super::cpu::{self, Timing};
use super::device::DeviceExecutor;
use super::routes;
use super::sizes::Sizes;
use super::stage::Stage;
use super::submission::Submission;
use crate::device::{OpenDevice, Ready};
use crate::memory::{DeviceError, Ranges};
use crate::plan::{CPU, PerWorker, Piece, Planner};
use crate::threads::{Signal, lock_awake};
use crate::tuning::{DEPTH, TURN_PATIENCE, TURN_SECONDS};

pub(super) struct State {
    pub planner: Planner,
    /// The items that each worker has run, and how many they are in all.
    pub ran: PerWorker<Ranges>,
    pub done: usize,
    /// The time that CPU threads have spent in pieces, added up.
    pub thread_seconds: f64,
    /// Whether a driver thread has panicked, so that its pieces may never come back.
    pub broken: bool,
}

impl State {
    fn finished(&mut self, worker: usize, piece: Piece, now: f64, moving: f64) {
        if self.ran.len() <= worker {
            self.ran.resize_with(worker + 1, Ranges::default);
        }
        self.ran[worker].insert(piece.items.clone());
        self.done += piece.items.len();
        self.planner.finished(worker, piece, now, moving);
    }
}

/// The pieces on a device, oldest first. Any that a panic leaves are retired, so that its arrays' copies still agree.
struct InFlight<'a>(&'a OpenDevice, VecDeque<(Piece, Submission)>);

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        for (_, submission) in &mut self.1 {
            if submission.retire(self.0).is_ok() {
                submission.publish(&self.0.context);
            }
        }
    }
}

pub(super) struct Schedule<'a> {
    pub stage: &'a Stage<'a>,
    pub sizes: Sizes,
    began: Instant,
    pub state: Mutex<State>,
    /// Raised whenever a worker leaves, so that the caller's thread looks again.
    pub departures: Signal,
}

impl<'a> Schedule<'a> {
    pub fn new(stage: &'a Stage<'a>, sizes: Sizes, planner: Planner) -> Self {
        let state =
            Mutex::new(State { planner, ran: PerWorker::new(), done: 0, thread_seconds: 0.0, broken: false });
        Self { stage, sizes, began: Instant::now(), state, departures: Signal::default() }
    }

    pub fn now(&self) -> f64 {
        self.began.elapsed().as_secs_f64()
    }

    /// The state, with the planner told of any error or cancellation.
    pub fn lock(&self) -> MutexGuard<'_, State> {
        let mut state = lock_awake(&self.state);
        self.stage.limit().into_iter().for_each(|limit| state.planner.stop_at(limit));
        state
    }

    /// Runs the CPU's pieces on this thread for as long as there are any and `carry_on` says so. Returns whether there
    /// may be more.
    pub fn work_on_cpu(&self, mut carry_on: impl FnMut() -> bool) -> bool {
        let (mut piece, mut stays, mut worked) = (None, true, false);
        let next = |last: Option<Timing>| {
            stays = last.is_none() || carry_on();
            let mut state = self.lock();
            if let (Some(piece), Some(last)) = (piece.take(), last) {
                let moving = if self.sizes.resident { last.moving } else { 0.0 };
                state.finished(CPU, piece, (last.ended - self.began).as_secs_f64(), moving);
                (state.thread_seconds, worked) = (state.thread_seconds + last.seconds, true);
            }
            piece = stays.then(|| state.planner.next(CPU, self.now())).flatten();
            Some(piece.as_ref()?.items.clone())
        };
        // SAFETY: the planner hands out each item to one worker at a time, and cuts on granules.
        unsafe { cpu::work(self.stage, false, next) };
        if worked {
            self.departures.raise();
        }
        !stays
    }

    /// Feeds a device, turn after turn, until it has no more to do. `poll` runs between pieces.
    pub fn feed(&self, ready: &Ready, poll: &mut dyn FnMut()) {
        let (device, mut tables) = (&ready.device, Vec::new());
        while let Some(region) = self.region(device.worker) {
            let Some(mut workspace) = device.turn(TURN_PATIENCE) else {
                poll();
                continue;
            };
            let is_over =
                match routes::find(self.stage, &self.sizes, device, &mut workspace, &region, &mut tables) {
                    Ok(routes) => self.pipeline(
                        ready,
                        DeviceExecutor::new(self.stage, ready, &mut workspace, routes),
                        poll,
                    ),
                    // Memory may be short only for a moment, so this is tried again as a piece would be.
                    Err(error) => self.give_up(device.worker, None, region.len(), error),
                };
            // The next job cannot evict these, so they wait for another turn only if they take little of its room.
            if is_over
                || tables.iter().map(|(_, table)| table.span.len()).sum::<usize>() > device.budget.total / 64
            {
                tables.clear();
            }
            if is_over {
                break;
            }
        }
        self.departures.raise();
    }

    fn region(&self, worker: usize) -> Option<Range<usize>> {
        self.lock().planner.region_or_leave(worker)
    }

    /// Keeps pieces in flight for one turn, and ends with none. Returns whether the device has had its last.
    fn pipeline(&self, ready: &Ready, mut executor: DeviceExecutor<'_>, poll: &mut dyn FnMut()) -> bool {
        let (worker, turn_ends) = (ready.device.worker, self.now() + TURN_SECONDS);
        let (mut guard, mut depth, mut failed) = (InFlight(&ready.device, VecDeque::new()), DEPTH, false);
        let in_flight = &mut guard.1;
        loop {
            if executor.retired > 0 && ready.device.is_wanted() && self.now() > turn_ends {
                depth = 0;
            }
            let piece =
                (in_flight.len() < depth).then(|| self.lock().planner.next(worker, self.now())).flatten();
            if let Some(piece) = piece {
                // SAFETY: the planner hands out each item to one worker at a time, and cuts on granules. Fewer than
                // `DEPTH` pieces are in flight, and none outlives this call.
                match unsafe { executor.submit(&piece.items) } {
                    Ok(submission) => in_flight.push_back((piece, submission)),
                    // With less room, fewer pieces overlap.
                    Err(DeviceError::NoRoom(_)) if !in_flight.is_empty() => {
                        depth = in_flight.len();
                        self.lock().planner.returned(worker, piece, self.now());
                    }
                    Err(error) => failed |= self.give_back(worker, Some(piece), error),
                }
            } else if let Some((piece, submission)) = in_flight.pop_front() {
                match executor.retire(&piece.items, submission) {
                    Ok(()) => {
                        let moving = std::mem::take(&mut executor.moving) * f64::from(self.sizes.resident);
                        self.lock().finished(worker, piece, self.now(), moving);
                        poll();
                    }
                    Err(error) => failed |= self.give_back(worker, Some(piece), error),
                }
            } else {
                if !failed && executor.retired > 0 {
                    self.stage.shared.devices.entry(worker).succeeded();
                }
                return failed || depth > 0;
            }
        }
    }

    /// Returns a device's failed piece to the planner. True if the device takes no further part.
    pub fn give_back(&self, worker: usize, piece: Option<Piece>, error: DeviceError) -> bool {
        let items = piece.as_ref().map_or(0, |piece| piece.items.len());
        self.give_up(worker, piece, items, error)
    }

    fn give_up(&self, worker: usize, piece: Option<Piece>, items: usize, error: DeviceError) -> bool {
        let room = self.stage.device_failed(worker, error, items);
        let (planner, now) = (&mut self.lock().planner, self.now());
        piece.into_iter().for_each(|piece| planner.returned(worker, piece, now));
        match room {
            Some(items) => planner.shrink(worker, items),
            None => planner.drop_worker(worker, now),
        }
        room.is_none()
    }
}
