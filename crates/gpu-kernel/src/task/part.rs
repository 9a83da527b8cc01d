//! Tasks that hold only a part of their arrays, as one process of several does.
//!
//! Items keep their numbers. Footprints and views count from the start of what is held, so whoever splits
//! the task sees a short array, and only the kernel's arguments are put back in the whole array's terms.

use super::{Body, Footprint, Generated, Operand, Partial, Task};
use crate::job::Memory;

impl Operand {
    /// A run of the whole array, counted from the start of what is held.
    pub(super) fn locate(&self, run: Footprint) -> Footprint {
        let first = if run.first < self.origin { run.first + self.whole } else { run.first };
        Footprint { first: first - self.origin, ..run }
    }

    /// Where an element of what is held lies in the whole array.
    pub(crate) fn place_in_whole(&self, held: usize) -> usize {
        let (place, wraps) = (self.origin + held, self.origin + self.len > self.whole);
        if wraps && place >= self.whole { place - self.whole } else { place }
    }
}

impl Task<'_> {
    /// Replaces an operand's memory by some that holds only `run` of the array, in one piece.
    ///
    /// # Safety
    ///
    /// `memory` holds `run.count` initialised elements of the operand's type, and for as long as the task is
    /// used it stays alive and free of conflicting use. Only items whose footprints lie within `run` are
    /// run. The operand is not the offsets of ragged rows.
    pub unsafe fn hold(&mut self, operand: usize, memory: Memory, run: Footprint) {
        let operand = &mut self.operands[operand];
        (operand.memory, operand.origin, operand.len) = (memory, run.first, run.count);
    }

    /// The same share of the reduction in the fewest nodes. If the combine function fails it is left as it
    /// was, and [`finish`](Self::finish) fails in the same way.
    pub fn condense(&self, partial: Partial) -> Partial {
        match &self.body {
            Body::Generated(Generated { reduction: Some(tree), .. }) => {
                let _mode = gpu_sys::FloatMode::standard();
                (tree.merged)(&partial).unwrap_or(partial)
            }
            _ => partial,
        }
    }
}
