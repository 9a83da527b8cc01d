//! Where the values that items return go. Each file has all of one destination, for the CPU and for devices.

mod array;
mod partial;
mod reduction;

use std::ops::Range;

pub(crate) use self::array::store_results;
pub(crate) use self::partial::Node;
pub use self::partial::Partial;
pub(crate) use self::reduction::{Fold, MERGE, Reduction, longest_launch, passes};
use crate::args::{Args, Code, HostView};
use crate::error::Error;

#[derive(Debug, Clone, Copy)]
pub(crate) enum Destination {
    /// The kernel returns nothing.
    Nothing,
    /// Each to its own element of this operand.
    Array(usize),
    /// They are merged into one.
    Reduction(&'static Reduction),
}

impl Destination {
    /// Has `run` compute `items` of `code`, in the parts that suit this destination.
    ///
    /// # Safety
    ///
    /// `run` is sound for any part of `items` and any aligned room for its results. The views are as for
    /// `Task::run_host`.
    pub unsafe fn run_host(
        self,
        (code, args): (&Code, &Args<'_>),
        items: Range<usize>,
        views: &[HostView],
        partial: &mut Partial,
        run: &mut dyn FnMut(Range<usize>, *mut u8) -> Result<(), Error>,
    ) -> Result<(), Error> {
        match self {
            Self::Nothing => run(items, std::ptr::null_mut()),
            // SAFETY: the caller's promise is the same.
            Self::Array(at) => unsafe { array::write(&args.operands[at], views[at], items, run) },
            Self::Reduction(reduction) => (reduction.run)(code.name, items, partial, run),
        }
    }
}
