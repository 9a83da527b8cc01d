//! An item, as the loops on the CPU hand it to the views of its arguments.

use super::index::Index;

/// One of a call's items.
#[derive(Debug, Clone, Copy)]
pub struct At {
    pub(in crate::lang) index: Index,
    pub(in crate::lang) zone: Zone,
}

/// What a loop knows of all of its items. It is a constant there.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Zone {
    /// Their windows reach no edge, and their rows are equally long.
    Interior,
    /// No array has a mapping.
    Unmapped,
    Any,
}

impl At {
    #[inline(always)]
    pub(crate) fn index(self) -> Index {
        self.index
    }

    #[inline(always)]
    pub(crate) fn zone(self) -> Zone {
        self.zone
    }

    /// The item that many further along the row.
    #[inline(always)]
    pub fn ahead(mut self, items: usize) -> Self {
        self.index.flat += items;
        self.index.axes[0] += items;
        self
    }
}
