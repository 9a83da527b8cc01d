//! Cuts items into runs in which only `x` changes, and whose windows all do or all do not reach an edge.

use std::ops::Range;

use crate::abi::Frame;
use crate::lang::params::Index;
use crate::lang::profile::Profile;
use crate::mapping::{Mapping, position};

pub(super) struct Runs {
    next: Index,
    end: usize,
    domain: [usize; 3],
    /// By axis: the items whose windows all lie at plain offsets from their own number.
    interior: [Range<usize>; 3],
}

impl Runs {
    /// # Safety
    ///
    /// The frame's arguments are still there.
    #[inline(always)]
    pub unsafe fn new(frame: &Frame<'_>, items: Range<usize>, profile: &Profile) -> Self {
        let (flat, end, extent) = (items.start, items.end, frame.domain);
        if !(profile.positions || profile.windows || frame.is_mapped) || items.is_empty() {
            let (next, interior) = (Index { flat, axes: [flat, 0, 0], extent }, [0..usize::MAX, 0..1, 0..1]);
            return Self { next, end, domain: [usize::MAX, 1, 1], interior };
        }
        let mut interior = [0, 1, 2].map(|axis| Mapping::dense(extent).interior(axis, profile.radius));
        for mapping in
            // SAFETY: the caller's promise is the same.
            frame.args.iter().filter(|_| frame.is_mapped).filter_map(|arg| unsafe { arg.mapping() })
        {
            for (axis, items) in interior.iter_mut().enumerate() {
                let Range { start, end } = mapping.interior(axis, profile.radius);
                let [start, end] = [start, end].map(|at| at.saturating_sub(mapping.origin[axis]));
                *items = if mapping.is_scaled() { 0..0 } else { items.start.max(start)..items.end.min(end) };
            }
        }
        Self { next: Index { flat, axes: position(extent, flat), extent }, end, domain: extent, interior }
    }

    /// Its first item, whether it is interior, and its length.
    #[inline]
    pub fn next_run(&mut self) -> Option<(Index, bool, usize)> {
        let (index, [width, height, _], [across, down, inwards]) = (self.next, self.domain, &self.interior);
        let [x, y, z] = index.axes;
        let left = self.end.checked_sub(index.flat).filter(|&left| left > 0)?;
        let row_inside = down.contains(&y) && inwards.contains(&z);
        let interior = row_inside && across.contains(&x);
        let until = match interior {
            true => across.end,
            false if row_inside && x < across.start => across.start.min(width),
            false => width,
        };
        let len = left.min(until - x);
        self.next.flat += len;
        self.next.axes = match (x + len < width, y + 1 < height) {
            (true, _) => [x + len, y, z],
            (false, true) => [0, y + 1, z],
            (false, false) => [0, 0, z + 1],
        };
        Some((index, interior, len))
    }
}
