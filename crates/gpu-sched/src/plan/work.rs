//! The items of a stage, and where they may be cut.

use std::ops::Range;

#[derive(Clone, Debug)]
pub(crate) struct Work {
    pub items: Range<usize>,
    /// Every cut is a multiple of this.
    pub granule: usize,
    /// A multiple of the granule at which to cut if that is near enough. Resident arrays that are cut between their
    /// slabs need no halo along the other axes.
    pub slab: usize,
}

impl Work {
    pub fn new(items: Range<usize>, granule: usize) -> Self {
        Self { items, granule, slab: granule }
    }

    /// The legal cut nearest to `at` within `range`. Where `scale` items are in play and can spare
    /// it, the cut is rounder still, so that pieces start on cache lines and vector boundaries.
    pub(super) fn cut(&self, at: usize, scale: usize, range: &Range<usize>) -> usize {
        if at <= range.start || at >= range.end {
            return at.clamp(range.start, range.end);
        }
        // Very large pieces start on pages, whatever their elements, so that a device may use them in place.
        let spare = (scale / self.granule / 8).clamp(1, 1024).max((scale / self.granule / 256).min(16 << 10));
        let has_slabs = self.slab > self.granule && self.slab <= scale / 4;
        let step = if has_slabs { self.slab } else { self.granule << spare.ilog2() };
        (at.saturating_add(step / 2) / step * step).clamp(range.start, range.end)
    }

    /// The cut that takes about `size` items, and at least one, from the start of `range`.
    pub(super) fn cut_from_start(&self, size: usize, range: &Range<usize>) -> usize {
        let lowest = (range.start / self.granule + 1).saturating_mul(self.granule).min(range.end);
        self.cut(range.start + size, size, range).max(lowest)
    }
}
