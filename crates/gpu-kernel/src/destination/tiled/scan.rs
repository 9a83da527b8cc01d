//! Scans on the CPU.

use std::any::TypeId;

use bytemuck::Pod;
use smallvec::SmallVec;

use super::super::ahead::Ahead;
use super::super::reduction::Reduce;
use super::kinds::{Carry, Step, Tiler};
use super::piece::Piece;
use crate::entry::launches;
use crate::error::{Cause, Error};
use crate::lang::apart;
use crate::tuning::{LANES, VECTOR_LANES};

impl Tiler {
    /// That of the scans that merge as `Q` does.
    pub fn scan<T: Pod, Q: Reduce<Node = T, Result = T>>() -> &'static Self {
        const {
            &Self {
                is_built_in: Q::IS_BUILT_IN,
                ..Self::named::<(Q, TypeId)>(size_of::<T>(), &[Q::DEFINE], run::<T, Q>)
            }
        }
    }
}

/// # Safety
///
/// The kernel returns a `T`, and the step's arrays hold those.
unsafe fn run<T: Pod, Q: Reduce<Node = T, Result = T>>(
    mut piece: Piece<'_>,
    step: Step,
    tile: usize,
) -> Result<(), Error> {
    let is_given = matches!(step, Step::Prefixes { carry: Carry::Given, .. });
    // SAFETY: those are the step's arrays.
    let (carries, out) =
        unsafe { (is_given.then(|| piece.array::<T>(0)), piece.array::<T>(is_given.into())) };
    // The carry comes first, so that an exclusive scan is the same values from one place earlier. Those start a line.
    let mut room = Box::<[T]>::new_uninit_slice(1 + VECTOR_LANES + tile.min(piece.items.len()));
    let skipped = room[1..].as_ptr().align_offset(size_of::<[u32; VECTOR_LANES]>()).min(VECTOR_LANES);
    let room = &mut room[skipped..];
    let mut nodes = vec![T::zeroed(); if step == Step::Totals { 0 } else { room.len() }];
    let (mut spine, mut last, mut merged, ahead) = (Vec::new(), T::zeroed(), Ok(()), piece.ahead());
    for items in launches(piece.items.clone(), tile) {
        // SAFETY: the caller vouches for the type.
        let values = unsafe { piece.results(items.clone(), &mut room[1..]) }?;
        let (number, is_whole, ahead) = (items.start / tile, items.len() == tile, ahead.skip(items.end));
        // A failing item outranks a failing merge wherever the job was cut, so the items go on after one.
        if merged.is_err() {
            continue;
        }
        let Step::Prefixes { exclusive, .. } = step else {
            if is_whole {
                let total = apart(
                    #[inline(always)]
                    || Q::fold(values, items.start, ahead),
                );
                // SAFETY: the task writes the totals.
                merged = total.map(|total| unsafe { out.put(number, &[total]) });
            }
            continue;
        };
        let carry = carries.as_ref().map_or(last, |carries| carries.get(number));
        let end = |total| match &carries {
            Some(carries) => Ok(carries.get(number + 1)),
            None => extend::<T, Q>(&mut spine, number, total),
        };
        merged = apart(
            #[inline(always)]
            || {
                prefixes::<T, Q>(
                    (values, &mut nodes),
                    (number > 0).then_some(carry),
                    is_whole.then_some(end),
                    ahead,
                )
            },
        );
        last = values[values.len() - 1];
        room[0].write(carry);
        // Only the last item has a place for the total after its own.
        let end = if exclusive && items.end < piece.args.items { items.len() } else { items.len() + 1 };
        // SAFETY: these places of the room have been written, and the task writes the output.
        unsafe { out.put(items.start, room[usize::from(!exclusive)..end].assume_init_ref()) };
    }
    merged.map_err(|cause| piece.merge_failed(cause))?;
    if step != Step::Totals {
        piece.end_with(last);
    }
    Ok(())
}

/// Adds a tile's total to the largest nodes of the tiles so far, each with what it and those before it come to.
fn extend<T: Pod, Q: Reduce<Node = T>>(
    spine: &mut Vec<(T, T)>,
    number: usize,
    mut node: T,
) -> Result<T, Cause> {
    for (left, _) in spine.drain(spine.len() - number.trailing_ones() as usize..).rev() {
        node = Q::merge(left, node)?;
    }
    let end = spine.last().map_or(Ok(node), |&(_, before)| Q::merge(before, node))?;
    spine.push((node, end));
    Ok(end)
}

/// Replaces each value of a tile by its prefix. If the tile is whole, `end` gives the last, given the tile's total.
///
/// Each level of the tree has a run of its own in `room`, which is as long as the values, so that all loops vectorise.
#[inline(always)]
fn prefixes<T: Pod, Q: Reduce<Node = T>>(
    (values, mut room): (&mut [T], &mut [T]),
    carry: Option<T>,
    end: Option<impl FnOnce(T) -> Result<T, Cause>>,
    mut ahead: Ahead,
) -> Result<(), Cause> {
    let mut levels = SmallVec::<[&mut [T]; 16]>::new();
    let mut top = values;
    while top.len() > 1 {
        let parents;
        (parents, room) = room.split_at_mut(top.len() / 2);
        for (parents, pairs) in parents.chunks_mut(LANES).zip(top.as_chunks().0.chunks(LANES)) {
            for (parent, &[left, right]) in parents.iter_mut().zip(pairs) {
                *parent = Q::merge(left, right)?;
            }
            ahead.fetch(parents.len() / 2);
        }
        levels.push(std::mem::replace(&mut top, parents));
    }
    let carried = |node| carry.map_or(Ok(node), |carry| Q::merge(carry, node));
    top[0] = end.map_or_else(|| carried(top[0]), |end| end(top[0]))?;
    while let Some(nodes) = levels.pop() {
        // A parent's prefix is that of its right child, and comes before the node that follows.
        nodes[0] = carried(nodes[0])?;
        let (pairs, last) = nodes[1..].as_chunks_mut();
        for (pairs, parents) in pairs.chunks_mut(LANES).zip(top.chunks(LANES)) {
            for (pair, &parent) in pairs.iter_mut().zip(parents) {
                *pair = [parent, Q::merge(parent, pair[1])?];
            }
            ahead.fetch(parents.len() / 2);
        }
        last.fill(top[top.len() - 1]);
        top = nodes;
    }
    Ok(())
}
