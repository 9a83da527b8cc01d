//! Where an item's element lies, if not at the item's own number: in a box of a larger array, or on a grid of another size.

use std::ops::Range;

/// Axes are listed as `x`, `y`, `z`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Mapping {
    /// The array's own lengths.
    pub(crate) extent: [usize; 3],
    /// The elements from one row to the next, and from one plane to the next.
    pub(crate) pitch: [usize; 2],
    /// The item at `p` has the element at `origin + p * step / repeat`.
    pub(crate) origin: [usize; 3],
    pub(crate) step: usize,
    pub(crate) repeat: usize,
}

/// The position of an item, or of an element of a dense array.
pub(crate) fn position([width, height, _]: [usize; 3], flat: usize) -> [usize; 3] {
    [flat % width, flat / width % height, flat / width / height]
}

impl Mapping {
    /// That of a dense array with one element for each item.
    #[inline(always)]
    pub(crate) fn dense(extent @ [width, height, _]: [usize; 3]) -> Self {
        Self { extent, pitch: [width, width.wrapping_mul(height)], origin: [0; 3], step: 1, repeat: 1 }
    }

    #[inline(always)]
    pub(crate) fn is_scaled(&self) -> bool {
        self.step != 1 || self.repeat != 1
    }

    /// Where an item's element lies in the array. It may be a little beyond its end.
    #[inline(always)]
    pub(crate) fn centre(&self, item: [usize; 3]) -> [usize; 3] {
        let scaled = |at: usize| if self.repeat == 1 { at * self.step } else { at * self.step / self.repeat };
        std::array::from_fn(|axis| self.origin[axis] + scaled(item[axis]))
    }

    /// The distance of an element from the array's first.
    #[inline(always)]
    pub(crate) fn offset(&self, [x, y, z]: [usize; 3]) -> usize {
        z * self.pitch[1] + y * self.pitch[0] + x
    }

    /// The same for the element that is number `flat` in row-major order.
    pub(crate) fn offset_of(&self, flat: usize) -> usize {
        self.offset(position(self.extent, flat))
    }

    /// The elements from the array's first to its last, with the gaps between its rows.
    pub(crate) fn span(&self) -> usize {
        if self.extent.contains(&0) { 0 } else { self.offset(self.extent.map(|len| len - 1)) + 1 }
    }

    /// Along one axis, the positions from which no offset within `radius` meets an edge. Windows ignore `dy` and `dz`
    /// on an axis of length 1.
    #[inline(always)]
    pub(crate) fn interior(&self, axis: usize, radius: usize) -> Range<usize> {
        let len = self.extent[axis];
        if axis > 0 && len == 1 { 0..1 } else { radius..len.saturating_sub(radius) }
    }
}

/// The offsets that a kernel can give a window, down and further in. Both ranges hold 0. Along a row it may use its
/// whole radius.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Reach {
    pub(crate) low: [i32; 2],
    pub(crate) high: [i32; 2],
}

impl Reach {
    pub(crate) const NONE: Self = Self { low: [0; 2], high: [0; 2] };

    pub(crate) fn all(radius: usize) -> Self {
        let most = i32::try_from(radius).unwrap_or(i32::MAX);
        Self { low: [if radius > most as usize { i32::MIN } else { -most }; 2], high: [most; 2] }
    }

    pub(crate) fn union(self, other: Self) -> Self {
        let low = [0, 1].map(|axis| self.low[axis].min(other.low[axis]));
        Self { low, high: [0, 1].map(|axis| self.high[axis].max(other.high[axis])) }
    }

    /// The lowest and the highest offset along any axis.
    pub(crate) fn along(self, axis: usize, radius: usize) -> [i128; 2] {
        match axis.checked_sub(1) {
            Some(at) => [self.low[at].into(), self.high[at].into()],
            None => [-(radius as i128), radius as i128],
        }
    }
}
