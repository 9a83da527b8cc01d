//! `.write(..)`: each item's result goes to its own element of an array.
//!
//! On the CPU an ordinary store first reads its cache line from memory, which adds a third to the traffic of a triad.
//! Streaming stores do not, so large outputs are made in a small block and streamed from there.

use std::mem::MaybeUninit;
use std::ops::Range;

use gpu_mem::__private::streaming::{self, Fence, LINE};
use smallvec::SmallVec;

use crate::access::Access;
use crate::ahead::Ahead;
use crate::args::{Args, HostView, Operand, Output};
use crate::entry::{Entry, Passing, launches};
use crate::error::Error;
use crate::kinds::declare_elements;
use crate::lang::ir::Expr;
use crate::tuning::{STREAM_ABOVE, STREAM_BLOCK_BYTES as BLOCK_BYTES, STREAM_PREFETCH_BYTES};

#[repr(align(64))]
struct Block(MaybeUninit<[u8; BLOCK_BYTES]>);

impl<'a> Args<'a> {
    /// Adds the array that takes the returned values, and gives its place among the operands.
    pub(crate) fn destination<A: Output + ?Sized>(&mut self, array: &'a mut A) -> usize {
        let operand = Operand::new::<A::Item>("the destination", array.__write(), Access::Own);
        self.operand(operand.overwritten())
    }
}

/// Adds the array to an entry point whose threads have their `results` in these registers.
pub(crate) fn store_results(entry: &mut Entry<'_>, results: Expr, passing: &Passing) {
    let [_, out] = declare_elements(entry, "out", results.ty, passing);
    entry.stores.push(Box::new(move |code, item| code.store(&out(item), results.at(&item.register))));
}

/// # Safety
///
/// `view` holds the elements of `items`, and is the caller's alone. `run` writes all results of the items that it is
/// given, or fails.
pub(super) unsafe fn write(
    operand: &Operand,
    view: HostView,
    items: Range<usize>,
    inputs: impl Iterator<Item = Ahead>,
    run: &mut dyn FnMut(Range<usize>, *mut u8) -> Result<(), Error>,
) -> Result<(), Error> {
    let (size, first) = (operand.size, operand.place_in_whole(view.first));
    if let Some(mapping) = operand.mapping() {
        let mut rows = launches(items, mapping.extent[0]);
        return rows.try_for_each(|row| {
            run(row.clone(), view.ptr.wrapping_add((mapping.offset_of(row.start) - first) * size))
        });
    }
    let place = |item: usize| view.ptr.wrapping_add((item - first) * size);
    let gap = place(items.start).addr().wrapping_neg() % LINE;
    let is_large = cfg!(target_arch = "x86_64") && operand.whole * size > STREAM_ABOVE;
    if !(is_large && LINE.is_multiple_of(size) && gap.is_multiple_of(size)) {
        return run(items.clone(), place(items.start));
    }

    let (mut next, per_block) = (items.end.min(items.start + gap / size), BLOCK_BYTES / size);
    run(items.start..next, place(items.start))?;
    let (mut block, _fence) = (Block(MaybeUninit::uninit()), Fence);
    // Streaming stores hold up the loads behind them, so the next block's inputs are asked for first.
    let inputs = inputs.filter(|it| it.bytes_of(per_block) <= STREAM_PREFETCH_BYTES);
    let mut inputs: SmallVec<[Ahead; 4]> = inputs.map(|it| it.skip(next + per_block)).collect();
    while items.end - next >= per_block {
        run(next..next + per_block, block.0.as_mut_ptr().cast())?;
        inputs.iter_mut().for_each(|input| input.fetch_block(per_block));
        // SAFETY: the block is full, and these are the places of its items. They start on a line, as the head ends on one.
        unsafe { streaming::copy_lines(block.0.as_ptr().cast(), place(next), BLOCK_BYTES) };
        next += per_block;
    }
    run(next..items.end, place(next))
}
