//! What a task that sorts is to do.

use std::ops::Range;

use crate::order::Order;
use crate::program::Source;

/// Its operands are the keys and, if they have any bytes, the values; and then the same again, if there is a [`Spare`].
/// The footprint of each granule of items is a run.
#[derive(Debug, Clone)]
pub(crate) struct Runs {
    pub order: Order,
    pub key_size: usize,
    pub value_size: usize,
    /// The bytes of a position, in device code.
    pub index_size: usize,
    /// The bytes of the keys to sort by, from the lowest. The CPU takes all, which no later pass can undo.
    pub digits: Range<usize>,
    pub spare: Spare,
    pub source: Source,
}

/// What the second keys and values are for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Spare {
    /// There are none.
    None,
    /// Room to work in, while the first are sorted in place.
    Room,
    /// They take the sorted runs, and the first stay as they are.
    Target,
}

impl Runs {
    pub(super) fn sizes(&self) -> impl Iterator<Item = usize> {
        [self.key_size, self.value_size].into_iter().filter(|&size| size > 0)
    }
}
