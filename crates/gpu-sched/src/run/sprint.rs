//! Runs a short job on the CPU threads without asking the planner for each piece.
//!
//! The planner's state passes from core to core with its lock, at about a microsecond a piece, which adds up to most of a
//! short job. Whatever cuts a sprint short (an overrun, a failing item, a cancellation) is the planner's to deal with: it
//! is given the items that were not claimed.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use super::arrays::Hand;
use super::shared::Run;
use crate::array::Ranges;
use crate::fleet::CPU;
use crate::plan::{Stripes, Work};
use crate::threads::{Gate, Turn, lock_awake};
use crate::{Cancel, Error, Result};

/// In a longer job the planner's cost is lost, and progress has to be reported.
const LONGEST_SECONDS: f64 = 4e-3;
/// Shorter pieces would be mostly the cost of starting them.
const PIECE_SECONDS: f64 = 3e-6;

struct Sprint<'a> {
    run: &'a Run<'a>,
    stripes: Stripes,
    overrun_at: f64,
    failed: AtomicBool,
    /// The nanoseconds that threads have spent in pieces, added up.
    busy: AtomicU64,
}

/// The planner's prediction may be no more than a guess from the job's bytes, so the measured pace has to agree.
pub(super) fn is_short(predicted: f64, pace: f64, items: usize, threads: usize) -> bool {
    predicted.max(pace * items as f64 / threads as f64) < LONGEST_SECONDS
}

/// The planner must have given all of `work` to the CPU, and handed out none. An item last took a thread `pace` seconds.
pub(super) fn sprint(run: &Run<'_>, work: Work, pace: f64) {
    let (crew, overrun_at) = (&run.core.crew, run.lock().planner.overrun_at());
    let stripes = Stripes::new(work, crew.threads(), (PIECE_SECONDS / pace) as usize);
    let sprint = Sprint { run, stripes, overrun_at, failed: false.into(), busy: 0.into() };
    let help = |turn: &Turn| sprint.work(rayon::current_thread_index().unwrap_or(0), || turn.is_over());
    Gate::open(&help, |helpers| {
        // The pool's last thread is the last to be woken, so the caller takes its place.
        let last = crew.threads() - 1;
        crew.post(helpers, last);
        sprint.work(last, || false);
        crew.withdraw(helpers);
    });

    let (mut state, mut ran) = (lock_awake(&run.state), Ranges::from(run.items.clone()));
    let left: Vec<_> = sprint.stripes.unclaimed().collect();
    left.iter().for_each(|items| ran.remove(items));
    ran.as_slice().iter().for_each(|items| state.ran[CPU].insert(items.clone()));
    state.done += ran.count();
    state.thread_seconds += Duration::from_nanos(sprint.busy.into_inner()).as_secs_f64();
    state.planner.ran_all_but(CPU, &left, run.now());
}

impl Sprint<'_> {
    /// Runs pieces on this thread. Returns whether it stopped only because it was `called_away`.
    fn work(&self, home: usize, called_away: impl Fn() -> bool) -> bool {
        self.try_work(home, called_away).unwrap_or_else(|error| {
            self.fail(error);
            false
        })
    }

    fn try_work(&self, home: usize, called_away: impl Fn() -> bool) -> Result<bool> {
        let (run, mut pieces) = (self.run, self.stripes.pieces(home));
        let Some(mut piece) = pieces.next() else { return Ok(false) };
        let (mut hand, began) = (Hand::new(run.arrays, false)?, Instant::now());
        let mut ended = began;
        let more = loop {
            // SAFETY: the stripes hand out each item once, on granules, and the planner hands out none meanwhile.
            let outcome = hand.bring(&piece).and_then(|()| unsafe { hand.run(piece.clone()) });
            ended = run.trace_piece(&piece, ended);
            outcome.unwrap_or_else(|error| self.fail(error));
            let is_cut_short = (ended - run.began).as_secs_f64() > self.overrun_at
                || self.failed.load(Ordering::Relaxed)
                || run.cancel.is_some_and(Cancel::is_cancelled);
            if is_cut_short || called_away() {
                break !is_cut_short;
            }
            let Some(next) = pieces.next() else { break false };
            piece = next;
        };
        self.busy.fetch_add((ended - began).as_nanos() as u64, Ordering::Relaxed);
        let partial = hand.finish()?;
        if !partial.is_empty() {
            run.leave(Ok(partial));
        }
        Ok(more)
    }

    fn fail(&self, error: Error) {
        self.failed.store(true, Ordering::Relaxed);
        self.run.lock().fail(error);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_hopeful_guess_does_not_make_costly_items_short() {
        assert!(super::is_short(1e-4, 1e-9, 1 << 20, 16));
        assert!(!super::is_short(1e-4, 1e-6, 1 << 20, 16));
    }
}
