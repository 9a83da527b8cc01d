//! Scans on the CPU.

use std::any::TypeId;
use std::hint::black_box;

use bytemuck::{Pod, Zeroable};

use super::super::ahead::Ahead;
use super::super::reduction::Reduce;
use super::kinds::{Carry, Step, Tiler};
use super::piece::Piece;
use crate::entry::launches;
use crate::error::{Cause, Error};
use crate::lang::apart;
use crate::tuning::SWEEP_RADIX;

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
    // The carry comes first, so that an exclusive scan is the same values from one place earlier.
    let mut room = Box::<[T]>::new_uninit_slice(1 + tile.min(piece.items.len()));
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
            || prefixes::<T, Q>(values, (number > 0).then_some(carry), is_whole.then_some(end), ahead),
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
#[inline(always)]
fn prefixes<T: Pod, Q: Reduce<Node = T>>(
    values: &mut [T],
    carry: Option<T>,
    end: Option<impl FnOnce(T) -> Result<T, Cause>>,
    mut ahead: Ahead,
) -> Result<(), Cause> {
    let len = values.len();
    let (groups, rest) = values.as_chunks_mut::<SWEEP_RADIX>();
    if Q::COMMUTES {
        // Only sums of integers do, and they start from zero.
        let mut sum = carry.unwrap_or(Zeroable::zeroed());
        for group in groups.iter_mut().map(|group| &mut group[..]).chain([rest]) {
            for value in group {
                sum = Q::merge(sum, *value)?;
                *value = sum;
            }
            ahead.fetch(SWEEP_RADIX);
        }
        return Ok(());
    }
    for group in groups {
        up::<T, Q>(group, 1)?;
        ahead.fetch(SWEEP_RADIX / 2);
        black_box(());
    }
    up::<T, Q>(rest, 1)?;
    up::<T, Q>(values, SWEEP_RADIX)?;
    // The last of a whole tile is as far as the sweep down would reach, so it is left out of that.
    let swept = len - usize::from(end.is_some());
    if let Some(end) = end {
        values[len - 1] = end(values[len - 1])?;
    }
    down::<T, Q>(&mut values[..swept], SWEEP_RADIX, carry)?;
    let ((groups, rest), mut carry) = (values.as_chunks_mut::<SWEEP_RADIX>(), carry);
    for group in groups {
        down::<T, Q>(&mut group[..SWEEP_RADIX - 1], 1, carry)?;
        carry = Some(group[SWEEP_RADIX - 1]);
        ahead.fetch(SWEEP_RADIX / 2);
        black_box(());
    }
    down::<T, Q>(rest, 1, carry)
}

/// Given the nodes of `least` values, each at its last place, puts every larger one at its last place.
#[inline(always)]
fn up<T: Pod, Q: Reduce<Node = T>>(values: &mut [T], least: usize) -> Result<(), Cause> {
    for level in least.ilog2()..values.len().max(1).ilog2() {
        for pair in 0..values.len() >> (level + 1) {
            let (left, right) = (((2 * pair + 1) << level) - 1, ((2 * pair + 2) << level) - 1);
            values[right] = Q::merge(values[left], values[right])?;
        }
    }
    Ok(())
}

/// Turns the nodes of `least` values and more into prefixes, the largest first.
#[inline(always)]
fn down<T: Pod, Q: Reduce<Node = T>>(values: &mut [T], least: usize, carry: Option<T>) -> Result<(), Cause> {
    let levels = usize::BITS - values.len().leading_zeros();
    for from_top in 0..levels.saturating_sub(least.ilog2()) {
        let size = 1 << (levels - 1 - from_top);
        if let Some(carry) = carry {
            values[size - 1] = Q::merge(carry, values[size - 1])?;
        }
        for pair in 1..(values.len() + size) / (2 * size) {
            values[(2 * pair + 1) * size - 1] =
                Q::merge(values[2 * pair * size - 1], values[(2 * pair + 1) * size - 1])?;
        }
    }
    Ok(())
}
