//! The facts about a kernel that are constants, and from which its loops are chosen at compile time.

use crate::tuning::{HEAVY_HELPER, LIGHT_HELPER, MOST_HELPER_GROWTH, MUCH_MATH};

/// What the macro knows about a kernel.
#[derive(Debug, Clone, Copy)]
pub struct Profile {
    /// Whether it is `#[kernel(fast)]`.
    pub fast: bool,
    /// Whether it or a helper has a loop that is not unrolled.
    pub loops: Loops,
    /// Whether it or a helper has no loop, but is cut into passes.
    pub is_cut: bool,
    /// Whether it calls so many math functions that they, and not memory, limit it.
    pub has_much_math: bool,
    /// About its number of operands and operators, with those of the helpers that it inlines.
    pub weight: usize,
    /// The size of the largest of its result and its `&mut` parameters.
    pub widest: usize,
    /// The largest radius of its windows.
    pub radius: usize,
    /// Whether it has a `Window`.
    pub windows: bool,
    /// Whether it has an `Index`.
    pub positions: bool,
    /// Whether it has a `Row` or a `RowMut`.
    pub rows: bool,
    /// Whether it has a `RowMut`.
    pub writes_rows: bool,
    /// Whether it has `Bins`.
    pub bins: bool,
    /// Whether its crate is built with debug assertions.
    pub debug: bool,
}

/// Whether a function has a loop that is not unrolled.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Loops {
    /// It has none.
    No,
    /// That depends on types: it calls a method, or runs over an array.
    Maybe,
    /// It has.
    Yes,
}

impl Loops {
    const fn or(self, other: Self) -> Self {
        if self as u8 > other as u8 { self } else { other }
    }

    /// Whether it is not `No`.
    pub const fn are_possible(self) -> bool {
        !matches!(self, Self::No)
    }
}

/// The largest of `values`, or 0.
pub const fn largest(values: &[usize]) -> usize {
    let [first, rest @ ..] = values else { return 0 };
    let others = largest(rest);
    if *first > others { *first } else { others }
}

/// What is known of a function together with all that it calls.
#[derive(Debug, Clone, Copy)]
pub struct Summary {
    /// Whether it or an inlined helper has a loop that is not unrolled.
    pub loops: Loops,
    /// Whether an inlined helper may have, or is cut into passes.
    pub lifts_helpers: bool,
    /// Its calls of math functions, and whether it or an inlined helper has places to be cut at.
    math: usize,
    has_cuts: bool,
    /// Stands for its tokens and those of its helpers.
    pub hash: u64,
    /// Whether lanes may call it though no item would, as they do an operator whose operands are the same for all.
    pub(super) is_speculated: bool,
    /// The nodes of its own tree, and the most in any chain of calls from it.
    pub(super) nodes: usize,
    nodes_below: usize,
    weight: usize,
    /// The weight of its inlined helpers: once for each call, and once for each helper.
    inlined: usize,
    written: usize,
}

impl Summary {
    /// The function alone.
    pub const fn new(loops: Loops, hash: u64, nodes: usize, weight: usize) -> Self {
        Self {
            loops,
            lifts_helpers: false,
            math: 0,
            has_cuts: false,
            is_speculated: false,
            hash,
            nodes,
            nodes_below: 0,
            weight,
            inlined: 0,
            written: 0,
        }
    }

    /// With that many calls of math functions.
    pub const fn with_math(self, math: usize, has_cuts: bool) -> Self {
        Self { math, has_cuts, ..self }
    }

    /// For an operator, or a method whose name says that it is short.
    pub const fn speculated(self) -> Self {
        Self { is_speculated: true, ..self }
    }

    /// With one more helper, which it calls in that many places.
    pub const fn calling(mut self, helper: Self, calls: usize) -> Self {
        self.hash = self.hash.rotate_left(1).wrapping_add(helper.hash);
        self.nodes_below = largest(&[self.nodes_below, helper.deepest()]);
        if !helper.is_apart() {
            self.loops = self.loops.or(helper.loops);
            self.lifts_helpers |= helper.loops.are_possible() || helper.is_cut();
            self.has_cuts |= helper.is_cut();
            self.math = self.math.saturating_add(calls.saturating_mul(helper.math));
            self.inlined = self.inlined.saturating_add(calls.saturating_mul(helper.weight + helper.inlined));
            self.written += helper.weight + helper.written;
        }
        self
    }

    /// Whether it runs in several passes even with no loop.
    pub const fn is_cut(&self) -> bool {
        self.has_cuts && self.has_much_math()
    }

    /// As [`Profile::has_much_math`].
    pub const fn has_much_math(&self) -> bool {
        self.math >= MUCH_MATH
    }

    /// Its weight, with that of its inlined helpers.
    pub const fn whole_weight(&self) -> usize {
        self.inlined.saturating_add(self.weight)
    }

    /// Whether it stays a function of its own on the CPU. Inlining everything would multiply the code at each level of
    /// calls; this way it grows with the source.
    pub const fn is_apart(&self) -> bool {
        let whole = self.whole_weight();
        self.inlined > HEAVY_HELPER
            || whole > LIGHT_HELPER && whole > MOST_HELPER_GROWTH * (self.weight + self.written)
    }

    /// The most nodes that are being traced at once.
    pub(super) const fn deepest(&self) -> usize {
        self.nodes + self.nodes_below
    }
}
