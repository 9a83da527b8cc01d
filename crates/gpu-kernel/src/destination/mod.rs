//! Where the values that items return go. Each file has all of one destination, for the CPU and for devices.

mod array;
mod behind;
mod fold;
mod partial;
mod rank;
mod reduction;
mod scatter;
mod tiled;

use std::ops::Range;

pub(crate) use self::array::store_results;
pub(crate) use self::fold::{Fold, MERGE, longest_launch, passes};
pub use self::partial::Partial;
pub(crate) use self::partial::{Merges, Node};
pub(crate) use self::rank::Rank;
pub(crate) use self::reduction::{BuiltIn, Count, Reduce, Reduction, With};
pub use self::scatter::Placed;
pub(crate) use self::scatter::{Claim, claim, finish_scatter};
pub(crate) use self::tiled::{Carry, Step, Tiled, Tiler, keep, look_back_bytes, split};
use crate::abi::Frame;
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
    /// They are scanned, filtered or summed in segments.
    Tiled(Tiled),
}

impl Destination {
    /// Has `run` compute `items` of `code`, in the parts that suit this destination. Only a chain has no `frame`.
    ///
    /// # Safety
    ///
    /// `run` is sound for any part of `items` and any aligned room for its results. The views are as for
    /// `Task::run_host`.
    pub unsafe fn run_host(
        self,
        (code, args): (&Code, &Args<'_>),
        frame: Option<&Frame<'_>>,
        items: Range<usize>,
        views: &[HostView],
        partial: &mut Partial,
        run: &mut dyn FnMut(Range<usize>, *mut u8) -> Result<(), Error>,
    ) -> Result<(), Error> {
        match self {
            Self::Nothing => run(items, std::ptr::null_mut()),
            Self::Array(at) => {
                // A chain asks for its inputs itself, and so does a kernel with much math.
                let inputs = args.inputs(views).filter(|_| frame.is_some() && !code.has_much_math);
                // SAFETY: the caller's promise is the same.
                unsafe { array::write(&args.operands[at], views[at], items, inputs, run) }
            }
            // SAFETY: the tiler and the step's arrays were made for what `code` returns.
            Self::Tiled(tiled) => unsafe {
                let piece = tiled::Piece { kernel: code.name, args, items, views, partial, run };
                (tiled.tiler.run)(piece, tiled.step, tiled.places_on_host())
            },
            // SAFETY: the reduction was made for what `code` returns.
            Self::Reduction(reduction) => unsafe {
                let call = (code.name, frame.map(|frame| (frame, reduction.run_merging)));
                (reduction.run)(call, items, args.largest_input(views), partial, run)
            },
        }
    }
}
