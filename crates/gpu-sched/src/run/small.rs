//! Starts a job on the caller's thread, and finishes it there unless it proves to be large.
//!
//! No thread is woken, no driver started and no file read. The pieces grow from tiny, so a job whose
//! arguments have made it a thousand times slower than last time is still found out at once.

use std::ops::Range;
use std::time::{Duration, Instant};

use gpu_kernel::runtime::Partial;

use super::arrays::{Arrays, Hand};
use crate::{Error, Result};

/// A job that one thread can finish in this time gains nothing from waking others.
pub(super) const SMALL_SECONDS: f64 = 40e-6;
/// One that took it longer than this would have gained, with a margin for noise.
const OVERLONG_SECONDS: f64 = 1.5 * SMALL_SECONDS;
/// A piece that takes less time than this says little about the rest.
const TELLING_SECONDS: f64 = 4e-6;
const GROWTH: usize = 8;
/// Longer jobs are cut into at least four pieces, in case their later items cost more.
const UNCUT_ITEMS: usize = 1024;

/// What the caller's thread has done alone.
#[derive(Default)]
pub(super) struct Start {
    /// How many items it ran.
    pub items: usize,
    pub busy: Duration,
    /// Whether they took too long for one thread, the cold first piece aside.
    pub overlong: bool,
    pub partial: Partial,
    /// The failure of a combine function, which a failing item further on would outrank.
    pub error: Option<Error>,
}

/// Runs the first of `items`, or all of them.
pub(super) fn start(arrays: &Arrays<'_>, items: &Range<usize>) -> Result<Start> {
    let (mut hand, granule) = (Hand::new(arrays, true)?, arrays.task.granule());
    let (began, mut next, mut size) = (Instant::now(), items.start, (items.len() / 64).clamp(1, 64));
    let (mut error, mut busy, mut first) = (None, Duration::ZERO, None);
    while next < items.end {
        let end = (next + size).checked_next_multiple_of(granule).map_or(items.end, |end| end.min(items.end));
        hand.bring(&(next..end))?;
        // SAFETY: the piece starts where the last one ended, on a granule, and nobody else has the job yet.
        match unsafe { hand.run(next..end) } {
            Err(failed @ Error::Kernel(gpu_kernel::Error::Reduction { .. })) => error = Some(failed),
            outcome => outcome?,
        }
        let (piece, took) = (next..end, began.elapsed() - busy);
        (next, busy) = (end, busy + took);
        first.get_or_insert(took);
        if is_worth_sharing(items, &piece, took.as_secs_f64()) {
            break;
        }
        size = (end - items.start).saturating_mul(GROWTH - 1).min(UNCUT_ITEMS.max(items.len() / 4));
    }
    let overlong = (busy - first.unwrap_or(busy)).as_secs_f64() > OVERLONG_SECONDS;
    Ok(Start { items: next - items.start, busy, overlong, partial: hand.finish()?, error })
}

/// Whether the rest of `items` needs more threads, given the `seconds` that the latest piece took.
fn is_worth_sharing(items: &Range<usize>, piece: &Range<usize>, seconds: f64) -> bool {
    // The first piece has few items and pays for the cold caches.
    let telling = if piece.start == items.start { SMALL_SECONDS } else { TELLING_SECONDS };
    seconds > telling && seconds * (items.end - piece.end) as f64 > SMALL_SECONDS * piece.len() as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cold_caches_do_not_make_a_job_large_but_costly_items_do() {
        let items = 0..1024;
        assert!(!is_worth_sharing(&items, &(0..16), 8e-6));
        assert!(!is_worth_sharing(&items, &(16..128), 1e-6));
        assert!(is_worth_sharing(&items, &(0..16), 1e-4));
        assert!(is_worth_sharing(&items, &(16..128), 2e-5));
        assert!(!is_worth_sharing(&items, &(128..1024), 1.0));
    }
}
