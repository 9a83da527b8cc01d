//! Pieces for the caller's thread alone, until a job ends or proves to be large.
//!
//! They grow from tiny, so a job whose arguments have made it a thousand times slower than last time is still found
//! out at once.

use std::ops::Range;

use super::Work;
use crate::tuning::{COLD_SECONDS, GROWTH, SMALL_SECONDS, TELLING_SECONDS, UNCUT_ITEMS};

pub(crate) struct Growing {
    work: Work,
    /// The most items of a piece.
    longest: usize,
    /// The latest piece.
    piece: Range<usize>,
    /// How many pieces there have been, and the time in all but the first, which pays for the cold caches.
    pieces: usize,
    warm_seconds: f64,
}

impl Growing {
    pub fn new(work: Work, has_like_items: bool) -> Self {
        let longest = if has_like_items { work.items.len() } else { UNCUT_ITEMS.max(work.items.len() / 4) };
        Self { piece: work.items.start..work.items.start, work, longest, pieces: 0, warm_seconds: 0.0 }
    }

    /// The next piece, given the `seconds` that the latest took. `None` if the rest, if any, needs more threads.
    pub fn next(&mut self, seconds: f64) -> Option<Range<usize>> {
        let (Work { items, granule, .. }, start, is_warm) = (&self.work, self.piece.end, self.pieces > 1);
        self.warm_seconds += if is_warm { seconds } else { 0.0 };
        let looks_large = seconds > if is_warm { TELLING_SECONDS } else { SMALL_SECONDS }
            && seconds * (items.end - start) as f64 > SMALL_SECONDS * self.piece.len() as f64;
        if start == items.end || (looks_large && (is_warm || seconds > COLD_SECONDS)) {
            return None;
        }
        let size = match start - items.start {
            0 => (items.len() / 64).clamp(1, 64),
            // A second piece like the first shows whether that was only cold.
            done if looks_large => done,
            done => done.saturating_mul(GROWTH - 1).min(self.longest),
        };
        let end =
            (start + size).checked_next_multiple_of(*granule).map_or(items.end, |end| end.min(items.end));
        (self.piece, self.pieces) = (start..end, self.pieces + 1);
        Some(start..end)
    }

    /// The items of all pieces so far.
    pub fn handed_out(&self) -> Range<usize> {
        self.work.items.start..self.piece.end
    }

    /// The time that they took, but for the first.
    pub fn warm_seconds(&self) -> f64 {
        self.warm_seconds
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many of 1,024 items are handed out when the pieces take these times, and any others none.
    fn handed_out(seconds: &[f64]) -> usize {
        let mut pieces = Growing::new(Work::new(0..1024, 1), false);
        let mut times = [0.0].iter().chain(seconds).copied();
        while pieces.next(times.next().unwrap_or(0.0)).is_some() {}
        pieces.handed_out().len()
    }

    #[test]
    fn cold_caches_do_not_make_a_job_large_but_costly_items_do() {
        assert_eq!(handed_out(&[8e-6, 1e-6, 1.0]), 1024);
        assert_eq!(handed_out(&[1e-4, 1e-7]), 1024);
        assert_eq!(handed_out(&[1e-4, 1e-4]), 32);
        assert_eq!(handed_out(&[1e-2]), 16);
        assert_eq!(handed_out(&[8e-6, 2e-5]), 128);
    }

    #[test]
    fn only_items_that_may_differ_are_cut_into_quarters() {
        for (has_like_items, longest) in [(false, 2048), (true, 4096)] {
            let mut pieces = Growing::new(Work::new(0..8192, 1), has_like_items);
            assert_eq!(std::iter::from_fn(|| pieces.next(0.0)).map(|it| it.len()).max(), Some(longest));
        }
    }
}
