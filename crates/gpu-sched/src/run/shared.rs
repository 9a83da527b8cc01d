//! The state of one job that all of its threads share: the planner, and what has come of the pieces.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use gpu_kernel::runtime::Partial;
use parking_lot::{Condvar, Mutex, MutexGuard};

use super::arrays::{Arrays, Hand};
use super::profile::Sizes;
use crate::array::Ranges;
use crate::fleet::CPU;
use crate::plan::{Piece, Planner};
use crate::scheduler::Core;
use crate::threads::{WAKING, lock_awake};
use crate::trace::Track;
use crate::{Cancel, Error};

/// How many pieces a worker runs between calls of [`Run::hand_in`].
pub(super) const HAND_IN_EVERY: usize = 128;

pub(super) struct State {
    pub planner: Planner,
    pub partial: Partial,
    pub error: Option<Error>,
    /// Whether a feeder has panicked, so that its piece may never come back.
    pub broken: bool,
    /// The items committed so far: their count, and which each worker ran.
    pub done: usize,
    pub ran: Vec<Ranges>,
    /// The workers that were dropped, and why.
    pub failures: Vec<(usize, String)>,
    /// The time that CPU threads spent in pieces, added up.
    pub thread_seconds: f64,
}

/// Of two errors, the one with the lower rank is returned. An error that stops the job at once comes
/// first, since the lowest failing item may then never have run.
fn rank(error: &Error) -> (u8, usize) {
    match error {
        Error::Kernel(gpu_kernel::Error::Item { item, .. }) => (1, *item),
        Error::Kernel(gpu_kernel::Error::Reduction { .. }) => (2, 0),
        _ => (0, 0),
    }
}

impl State {
    pub fn fail(&mut self, error: Error) {
        if let (0 | 1, item) = rank(&error) {
            self.planner.stop_at(item);
        }
        if self.error.as_ref().is_none_or(|first| rank(&error) < rank(first)) {
            self.error = Some(error);
        }
    }

    /// A piece has run, well or to a failing item, and will not run again.
    pub fn finished(
        &mut self,
        worker: usize,
        piece: Piece,
        now: f64,
        moving: f64,
        outcome: Result<(), Error>,
    ) {
        if self.ran.len() <= worker {
            self.ran.resize_with(worker + 1, Ranges::default);
        }
        self.ran[worker].insert(piece.items.clone());
        self.done += piece.items.len();
        self.planner.finished(worker, piece, now, moving);
        outcome.unwrap_or_else(|error| self.fail(error));
    }
}

pub(super) struct Run<'a> {
    pub core: &'a Core,
    pub arrays: &'a Arrays<'a>,
    pub items: Range<usize>,
    pub sizes: Sizes,
    /// Whether pieces that ran on a device are checked against the CPU.
    pub verify: bool,
    pub cancel: Option<&'a Cancel>,
    pub began: Instant,
    pub state: Mutex<State>,
    /// Counts the times that a worker has left.
    pub departures: AtomicUsize,
    pub departed: Condvar,
}

impl Run<'_> {
    pub fn now(&self) -> f64 {
        self.began.elapsed().as_secs_f64()
    }

    /// The state, after stopping the job if it has been cancelled.
    pub fn lock(&self) -> MutexGuard<'_, State> {
        let mut state = lock_awake(&self.state);
        if self.cancel.is_some_and(Cancel::is_cancelled) && state.planner.has_items_to_start() {
            let (kernel, items) = (self.arrays.task.name().into(), self.arrays.task.items());
            state.fail(Error::Cancelled { kernel, done: 0, items });
        }
        state
    }

    pub fn is_over(&self) -> bool {
        let state = self.lock();
        state.planner.is_over() || state.broken
    }

    /// Moves a worker's share of the reduction to the job's, and merges what can be merged. Done now and
    /// then, it keeps the memory of a reduction from growing with its running time.
    pub fn hand_in(&self, partial: &mut Partial) {
        let mut all = std::mem::take(&mut lock_awake(&self.state).partial);
        all.merge(std::mem::take(partial));
        let all = self.arrays.task.condense(all);
        lock_awake(&self.state).partial.merge(all);
    }

    /// Hands in a worker's share of the reduction, and tells the caller's thread to look again.
    pub fn leave(&self, partial: Result<Partial, Error>) {
        let mut state = lock_awake(&self.state);
        match partial {
            Ok(partial) => state.partial.merge(partial),
            Err(error) => state.fail(error),
        }
        self.departures.fetch_add(1, Ordering::Release);
        drop(state);
        self.departed.notify_one();
    }

    /// Waits until the count of departures is no longer `seen`, or for `patience`.
    pub fn await_departure(&self, seen: usize, patience: Duration) {
        let (began, unchanged) = (Instant::now(), || self.departures.load(Ordering::Acquire) == seen);
        while unchanged() && began.elapsed() < WAKING {
            std::thread::yield_now();
        }
        let mut state = lock_awake(&self.state);
        if unchanged() {
            self.departed.wait_for(&mut state, patience);
        }
    }

    /// Traces a piece that this thread has just finished, and gives the time.
    pub fn trace_piece(&self, items: &Range<usize>, began: Instant) -> Instant {
        let ended = Instant::now();
        if let Some(trace) = &self.core.trace {
            trace.span(Track::Thread, self.arrays.task.name(), began..ended, ("items", items.len()));
        }
        ended
    }

    /// Runs the CPU's pieces on this thread for as long as there are any and `carry_on` says so.
    /// Returns whether there may be more.
    pub fn work_on_host(&self, mut carry_on: impl FnMut() -> bool) -> bool {
        let Some(mut piece) = self.lock().planner.next(CPU, self.now()) else { return false };
        let mut hand = match Hand::new(self.arrays, false) {
            Ok(hand) => hand,
            Err(error) => {
                self.lock().planner.returned(CPU, piece, self.now());
                self.leave(Err(error));
                return false;
            }
        };
        let mut pieces = 0usize;
        let more = loop {
            pieces += 1;
            if pieces.is_multiple_of(HAND_IN_EVERY) {
                self.hand_in(&mut hand.partial);
            }
            let began = Instant::now();
            let brought = hand.bring(&piece.items);
            let moving = if self.sizes.resident { began.elapsed().as_secs_f64() } else { 0.0 };
            // SAFETY: the planner hands out each item to one worker at a time, and cuts on granules.
            let outcome = brought.and_then(|()| unsafe { hand.run(piece.items.clone()) });
            let ended = self.trace_piece(&piece.items, began);
            let stays = carry_on();
            let (mut state, now) = (self.lock(), (ended - self.began).as_secs_f64());
            state.thread_seconds += (ended - began).as_secs_f64();
            state.finished(CPU, piece, now, moving, outcome);
            match stays.then(|| state.planner.next(CPU, self.now())) {
                Some(Some(next)) => piece = next,
                refused => break refused.is_none(),
            }
        };
        self.leave(hand.finish());
        more
    }
}
