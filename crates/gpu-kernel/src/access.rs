//! What an item can touch through a parameter. Each kind has a file in `kinds`, with all that follows from it.

/// Which elements of an argument an item touches.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Access {
    /// No array: a value that all items share.
    Value,
    /// No array: its own position.
    Index,
    /// No array: what this earlier link of the chain returned for it.
    Link(usize),
    /// Its own.
    Own,
    /// Any, to read.
    Whole,
    /// Its neighbours, to read.
    Window {
        /// How far they reach along each axis.
        radius: usize,
        /// What lies beyond the domain.
        edges: EdgeRule,
    },
    /// Its own run of equal length.
    Row,
    /// Its own run, between two offsets.
    Ragged {
        /// Whether those are `u32`, and not `usize`.
        narrow: bool,
    },
    /// Its own and the next: the offsets of ragged rows.
    Offsets,
    /// Any, to merge values into by this rule. Whoever runs the task may pass a zeroed table and merge it into the real
    /// one later; on the host, each thread needs its own unless the operand is atomic.
    ///
    /// The table has integers of 4 or 8 bytes: wrapping sums, the digits of floats, or the highest of some keys.
    Bins(Rule),
    /// No item's own, but each tile of items has a run of it, which its destination reads or writes.
    Share,
    /// None, but a piece that has all of a reduction's items may put the result in its one element.
    Total,
}

impl Access {
    pub(crate) fn is_accumulated(self) -> bool {
        matches!(self, Self::Bins(_))
    }
}

/// What a bin makes of the values that it is given.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Rule {
    /// Their sum.
    Sum,
    /// The lowest.
    Min,
    /// The highest.
    Max,
}

/// What a `Window` reads beyond the edge of its array. Each axis is treated alone.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Edges<T> {
    /// The nearest element: `a a | a b c | c c`. This is the default.
    Clamp,
    /// The opposite side: `b c | a b c | a b`.
    Wrap,
    /// A reflection about the last element: `c b | a b c | b a`.
    Mirror,
    /// This value: `v v | a b c | v v`.
    Constant(T),
}

impl<T> Edges<T> {
    /// The rule, and the value if it has one.
    pub(crate) fn split(self) -> (EdgeRule, Option<T>) {
        match self {
            Self::Clamp => (EdgeRule::Clamp, None),
            Self::Wrap => (EdgeRule::Wrap, None),
            Self::Mirror => (EdgeRule::Mirror, None),
            Self::Constant(value) => (EdgeRule::Constant, Some(value)),
        }
    }
}

/// [`Edges`] without its value. Each axis is treated alone.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum EdgeRule {
    /// -1 reads 0.
    Clamp = 0,
    /// -1 reads `n - 1`.
    Wrap = 1,
    /// -1 reads 1, with period `2 * (n - 1)`; an axis of length 1 reads 0.
    Mirror = 2,
    /// -1 reads a given value.
    Constant = 3,
}
