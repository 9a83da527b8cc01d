//! Items that threads share out among themselves, with no lock.
//!
//! Each thread starts on a stripe of its own, so a repeated job finds its data in that core's cache, and then helps with
//! the others. A piece is claimed by moving a stripe's cursor past it, which only one thread can do.

use std::ops::Range;
use std::sync::atomic::Ordering;

use super::Work;
use crate::threads::sync::AtomicUsize;
use crate::tuning::STRIPE_PARTS;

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
        let stripes = (0..count)
            .map(|stripe| Stripe { next: AtomicUsize::new(border(stripe)), end: border(stripe + 1) });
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
            self.work.cut_from_start((left.len() / STRIPE_PARTS).max(self.min_piece).min(left.len()), &left)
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
