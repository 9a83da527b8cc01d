//! Runs the passes of `sum_over` and its like: a block at a time, in vectors.
//!
//! As with items, a block is first tried in a way that only notices a failure, and is run again in turn if there was one.

use std::cell::Cell;
use std::convert::Infallible;
use std::mem::MaybeUninit;
use std::ops::Range;

use gpu_mem::__private::streaming::prefetch;

use super::tree::{Block, in_pairs};
use crate::lang::reduce::{Elementwise, Merge};
use crate::lang::status::Status;
use crate::tuning::{FEWEST_PASSES_IN_VECTORS, FILL_BLOCK_BYTES, LONGEST_PREFETCHED_ROW};

/// Gives the values of the passes from `first` on, unless one failed or they have to run in turn.
#[inline(always)]
fn try_block<'r, T>(
    cx: &Status,
    first: usize,
    room: &'r mut [MaybeUninit<T>],
    looks_ahead: bool,
    pass: &mut impl FnMut(&Status, usize) -> T,
) -> Option<&'r [T]> {
    // After a failure the item's variables hold stand-ins, with which a pass might never end.
    if !cx.can_try_passes() || cx.failed() || room.len() < FEWEST_PASSES_IN_VECTORS {
        return None;
    }
    // Once the last has passed, a compiler knows that lower indices are in range, and drops their checks.
    let (last, status) = (first + (room.len() - 1), || Status::new(true).trying_passes(true));
    let own = &status();
    pass(own, last);
    if own.failed() {
        return None;
    }
    if looks_ahead {
        own.prefetch_next_row(first, room.len());
    }
    let mut failed = false;
    for (offset, value) in room.iter_mut().enumerate() {
        let cx = &status();
        // SAFETY: the room has a place for each pass up to the last, whose number does not overflow.
        unsafe { std::hint::assert_unchecked(first + offset <= last) };
        value.write(pass(cx, first + offset));
        failed |= cx.failed();
    }
    // SAFETY: each has just been written.
    (!failed).then(|| unsafe { room.assume_init_ref() })
}

#[inline(always)]
pub(in crate::lang) fn fill<T: Copy>(
    cx: &Status,
    row: &[Cell<T>],
    mut pass: impl FnMut(&Status, usize) -> T,
) {
    let mut block = MaybeUninit::uninit();
    let room = &mut Block::<T>::places(&mut block)[..(FILL_BLOCK_BYTES / size_of::<T>().max(1)).max(1)];
    // An item has mostly read its row by now, so memory would be idle.
    let looks_ahead = size_of_val(row) <= LONGEST_PREFETCHED_ROW;
    for (cells, first) in row.chunks(room.len()).zip((0..).step_by(room.len())) {
        if let Some(values) = try_block(cx, first, &mut room[..cells.len()], looks_ahead, &mut pass) {
            prefetch(cells.as_ptr_range().end.cast(), size_of_val(cells));
            cells.iter().zip(values).for_each(|(cell, &value)| cell.set(value));
            continue;
        }
        for (offset, cell) in cells.iter().enumerate() {
            if cx.failed() {
                return;
            }
            cell.set(pass(cx, first + offset));
        }
    }
}

#[inline(always)]
pub(in crate::lang) fn merge<M: Merge, T: Elementwise>(
    cx: &Status,
    Range { mut start, end }: Range<usize>,
    mut pass: impl FnMut(&Status, usize) -> T,
) -> T {
    let (mut block, mut blocks) = (MaybeUninit::uninit(), 0usize);
    // The nodes of the blocks so far, one for each bit of their number.
    let (room, mut nodes) =
        (Block::<T>::places(&mut block), [MaybeUninit::<T>::uninit(); usize::BITS as usize]);
    while start < end && !cx.failed() {
        let len = room.len().min(end - start);
        if try_block(cx, start, &mut room[..len], false, &mut pass).is_none() {
            for (offset, term) in room[..len].iter_mut().enumerate() {
                term.write(pass(cx, start + offset));
                if cx.failed() {
                    return M::of_nothing();
                }
            }
        }
        let terms = &mut room[..len.next_power_of_two()];
        terms[len..].fill(MaybeUninit::new(M::neutral()));
        // SAFETY: all have just been written.
        let Ok(mut node) = in_pairs(
            unsafe { terms.assume_init_mut() },
            size_of::<T>() < 16,
            #[inline(always)]
            |left, right| Ok::<_, Infallible>(left.__merge::<M>(right)),
            drop,
        );
        start += len;
        let depth = blocks.count_ones() as usize;
        let kept = if start < end { depth - blocks.trailing_ones() as usize } else { 0 };
        // SAFETY: there is a node for each bit.
        node = nodes[kept..depth]
            .iter()
            .rfold(node, |right, left| unsafe { left.assume_init() }.__merge::<M>(right));
        if start == end {
            return node;
        }
        nodes[kept].write(node);
        blocks += 1;
    }
    M::of_nothing()
}
