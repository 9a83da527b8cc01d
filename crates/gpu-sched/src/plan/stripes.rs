//! Items that threads share out among themselves, with no lock.
//!
//! Each thread starts on a stripe of its own, so a repeated job finds its data in that core's cache, and then helps with
//! the others. A piece is claimed by moving a stripe's cursor past it, which only one thread can do.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::Work;

/// A piece is this fraction of what its stripe has left, so that pieces shrink towards the end.
const PARTS: usize = 8;

/// It has its cache lines to itself.
#[repr(align(128))]
struct Stripe {
    next: AtomicUsize,
    end: usize,
}

pub(crate) struct Stripes {
    work: Work,
    min_piece: usize,
    stripes: Vec<Stripe>,
}

impl Stripes {
    pub fn new(work: Work, count: usize, min_piece: usize) -> Self {
        let size = work.items.len().div_ceil(count);
        let border =
            |stripe: usize| work.cut(work.items.start.saturating_add(stripe * size), size, &work.items);
        let stripes =
            (0..count).map(|stripe| Stripe { next: border(stripe).into(), end: border(stripe + 1) });
        Self { stripes: stripes.collect(), work, min_piece }
    }

    /// Claims pieces as they are asked for: from stripe `home`, then from those below it, and round.
    pub fn pieces(&self, home: usize) -> impl Iterator<Item = Range<usize>> {
        let (below, above) = self.stripes.split_at(home % self.stripes.len() + 1);
        let order = below.iter().rev().chain(above.iter().rev());
        order.flat_map(|stripe| std::iter::from_fn(|| self.claim(stripe)))
    }

    fn claim(&self, stripe: &Stripe) -> Option<Range<usize>> {
        let end_of = |start: usize| {
            let left = start..stripe.end;
            self.work.cut_from_start((left.len() / PARTS).max(self.min_piece).min(left.len()), &left)
        };
        let advance = |start| (start < stripe.end).then(|| end_of(start));
        let start = stripe.next.fetch_update(Ordering::Relaxed, Ordering::Relaxed, advance).ok()?;
        Some(start..end_of(start))
    }

    /// The items that nobody has claimed.
    pub fn unclaimed(self) -> impl Iterator<Item = Range<usize>> {
        let left = self.stripes.into_iter().map(|stripe| stripe.next.into_inner()..stripe.end);
        left.filter(|left| !left.is_empty())
    }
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
            let stripes = Stripes::new(Work { items: items.clone(), granule }, count, random.usize(..40));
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
