//! An item, as the loops on the CPU hand it to the views of its arguments.

use super::index::Index;

/// One of a call's items.
#[derive(Debug, Clone, Copy)]
pub struct At {
    pub(in crate::lang) index: Index,
    /// Whether its windows reach no edge, and its rows are equally long. It is a constant in each loop.
    pub(in crate::lang) interior: bool,
}

impl At {
    #[inline(always)]
    pub(crate) fn index(self) -> Index {
        self.index
    }

    #[inline(always)]
    pub(crate) fn is_interior(self) -> bool {
        self.interior
    }

    /// The item that many further along the row.
    #[inline(always)]
    pub fn ahead(mut self, items: usize) -> Self {
        self.index.flat += items;
        self.index.axes[0] += items;
        self
    }
}
