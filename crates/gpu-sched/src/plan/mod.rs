//! The planner: pure decisions about who runs which items, with no clock or driver inside.
//!
//! Planning has three parts, and the simulator drives the same three as the real devices do:
//!
//! 1. Before a job, [`choose`] picks one contiguous region per worker from the kernel's [`History`].
//! 2. During it, a [`Planner`] cuts the regions into pieces and moves their borders as rates show.
//! 3. After it, [`History::learn`] folds in what the planner measured.
//!
//! Times are seconds since the job began. Costs are seconds per item.

mod balance;
mod choice;
mod history;
mod planner;
#[cfg(test)]
mod simulator;
mod steal;
mod stripes;

pub(crate) use choice::{Choice, Layout, Residence, Strategy, choose, fixed};
pub(crate) use history::History;
pub(crate) use planner::{Piece, Planner};
pub(crate) use stripes::Stripes;

use std::ops::Range;

/// What is known of the CPU threads or of one device, for one job, before anything is measured.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Worker {
    /// Names the worker in a [`History`], across processes.
    pub id: u64,
    /// How many pieces run side by side: the thread count, or 1 for a device's pipeline.
    pub width: usize,
    /// What it costs to hand this worker anything at all.
    pub latency: f64,
    /// The longest a piece should take, which bounds how long a cancellation or another caller waits.
    pub slice: f64,
    /// The lowest believable cost, set by memory bandwidth.
    pub floor: f64,
    /// A guess at its speed beside the other workers, used until it has been measured.
    pub speed: f64,
    /// The fewest items that keep it fully occupied.
    pub min_piece: usize,
    /// The most items it has room for at once.
    pub max_piece: usize,
    /// Whether pieces pass through upload, kernel and download, which overlap only if there are several.
    pub streams: bool,
    /// The cost of bringing it an item's resident data from another worker.
    pub fetch: f64,
}

/// The items to run, and where they may be cut.
#[derive(Clone, Debug)]
pub(crate) struct Work {
    pub items: Range<usize>,
    /// Every cut is a multiple of this.
    pub granule: usize,
}

impl Work {
    /// The legal cut nearest to `at` within `range`. Where `scale` items are in play and can spare
    /// it, the cut is rounder still, so that pieces start on cache lines and vector boundaries.
    fn cut(&self, at: usize, scale: usize, range: &Range<usize>) -> usize {
        if at <= range.start || at >= range.end {
            return at.clamp(range.start, range.end);
        }
        let spare = (scale / self.granule / 8).clamp(1, 1024);
        let step = self.granule << spare.ilog2();
        (at.saturating_add(step / 2) / step * step).clamp(range.start, range.end)
    }

    /// The cut that takes about `size` items, and at least one, from the start of `range`.
    fn cut_from_start(&self, size: usize, range: &Range<usize>) -> usize {
        let lowest = (range.start / self.granule + 1).saturating_mul(self.granule).min(range.end);
        self.cut(range.start + size, size, range).max(lowest)
    }
}

/// A worker's cost per item, and whether it was measured or guessed.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Cost {
    pub per_item: f64,
    pub measured: bool,
}

/// What one worker did in one job.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tally {
    pub items: usize,
    /// Time spent on those items, with latency and moves of resident data left out.
    pub busy: f64,
    /// Time spent moving resident data.
    pub moving: f64,
}
