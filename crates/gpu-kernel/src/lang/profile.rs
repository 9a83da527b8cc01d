//! The facts about a kernel that are constants, and from which its loops are chosen at compile time.

/// What the macro knows about a kernel.
#[derive(Debug, Clone, Copy)]
pub struct Profile {
    /// Whether it is `#[kernel(fast)]`.
    pub fast: bool,
    /// Whether it or a helper has a loop that is not unrolled.
    pub loops: bool,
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
    /// Whether it has `Bins`.
    pub bins: bool,
    /// Whether its crate is built with debug assertions.
    pub debug: bool,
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
    /// Whether it or a helper has a loop that is not unrolled.
    pub loops: bool,
    /// Whether a helper has.
    pub helpers_loop: bool,
    /// Stands for its tokens and those of its helpers.
    pub hash: u64,
}

impl Summary {
    /// The function alone.
    pub const fn new(loops: bool, hash: u64) -> Self {
        Self { loops, helpers_loop: false, hash }
    }

    /// With one more helper.
    pub const fn calling(self, helper: Self) -> Self {
        let hash = self.hash.rotate_left(1).wrapping_add(helper.hash);
        Self { loops: self.loops | helper.loops, helpers_loop: self.helpers_loop | helper.loops, hash }
    }
}
