//! The planner: pure decisions about who runs which items, with no clock or driver inside.
//!
//! Planning has three parts, and the simulator drives the same three as the real devices do:
//!
//! 1. Before a job, [`choose`] picks one contiguous region per worker from the kernel's [`History`].
//! 2. During it, a [`Planner`] cuts the regions into pieces and moves their borders as rates show.
//! 3. After it, [`History::learn`] folds in what the planner measured.
//!
//! A short job that one worker has to itself skips the second: [`Growing`] or [`Stripes`] cut it, with no lock.
//!
//! Times are seconds since the job began. Costs are seconds per item.

mod balance;
mod choice;
mod growing;
mod history;
mod learn;
mod planner;
#[cfg(test)]
mod simulator;
mod steal;
mod stripes;
mod wake;
mod work;

pub(crate) use choice::{Choice, Layout, Residence, Strategy, choose, fixed};
pub(crate) use growing::Growing;
pub(crate) use history::History;
pub(crate) use planner::{Piece, Planner, overrun_at};
pub(crate) use stripes::Stripes;
pub(crate) use wake::WakeRule;
pub(crate) use work::Work;

/// The CPU threads are worker 0, and the devices follow in the order that they were found.
pub(crate) const CPU: usize = 0;

pub(crate) type PerWorker<T> = smallvec::SmallVec<[T; 4]>;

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
    /// The items that it runs side by side, so that fewer take about as long.
    pub group: usize,
    /// The most items it has room for at once.
    pub max_piece: usize,
    /// Whether pieces pass through upload, kernel and download, which overlap only if there are several.
    pub streams: bool,
    /// The cost of bringing it an item's resident data from another worker.
    pub fetch: f64,
}

/// A worker's cost per item, and whether it was measured or guessed.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Cost {
    pub per_item: f64,
    pub measured: bool,
}

/// What one worker did in one job.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Totals {
    pub items: usize,
    /// Time spent on those items, with latency and moves of resident data left out.
    pub busy: f64,
    /// Time spent moving resident data.
    pub moving: f64,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_item_is_claimed_once_or_left_and_cuts_fall_on_granules() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..300 {
            let (granule, count) = ([1, 3, 64][random.usize(..3)], random.usize(1..6));
            let (start, most) = (granule * random.usize(..9), 1 << random.usize(1..14));
            let items = start..start + random.usize(1..most);
            let stripes = Stripes::new(Work::new(items.clone(), granule), count, random.usize(..40));
            let mut pieces: Vec<_> = std::thread::scope(|scope| {
                let claimer = |_| {
                    let pieces = stripes.pieces(random.usize(..9)).take(random.usize(..60));
                    scope.spawn(|| pieces.collect::<Vec<_>>())
                };
                let claimers: Vec<_> = (0..3).map(claimer).collect();
                claimers.into_iter().flat_map(|claimer| claimer.join().unwrap()).collect()
            });
            pieces.extend(stripes.unclaimed());
            pieces.sort_by_key(|piece| piece.start);
            assert!(pieces.iter().all(|piece| !piece.is_empty() && piece.start.is_multiple_of(granule)));
            assert!(pieces.into_iter().flatten().eq(items));
        }
    }
}
