//! Sums of segments, and how the CPU makes them.
//!
//! A segment's tree starts at its own first value, so it is cut from there into *chunks* of a power of two of values, and
//! each of those is a node. A tile sums the chunks that start in it, for which it runs a chunk's worth of the next tile's
//! items too. The sums are the values of the next *level*, and the last level is that at which no segment has two chunks.
//!
//! At the next level, the segment `s` that started at `b` starts at `s + 1 + b / chunk`. That needs no scan, and gives it
//! at most one place too many, which gets the value that changes no sum. So each tile writes a run of places that follows
//! from its entry in `firsts`: the number of segments that start before it.

use bytemuck::Pod;

use super::kinds::{Step, Tiler, chunk_in};
use super::piece::Piece;
use crate::entry::launches;
use crate::error::Error;
use crate::lang::{Number, Sum, define_merge};
use crate::tuning::LONGEST_CHUNK;

impl Tiler {
    /// That of the sums of segments of `T`s.
    pub fn segments<T: Number>() -> &'static Self {
        const { &Self::named::<[T; 0]>(size_of::<T>(), &[define_merge::<Sum, T>], run::<T>) }
    }
}

/// # Safety
///
/// The kernel returns a `T`, and the step's arrays are of their types.
unsafe fn run<T: Number>(piece: Piece<'_>, step: Step, places: usize) -> Result<(), Error> {
    // SAFETY: the caller's promise is the same.
    unsafe {
        match step {
            Step::Chunks { narrow: true, is_last, .. } => sum_chunks::<T, u32>(piece, places, is_last),
            Step::Chunks { is_last, .. } => sum_chunks::<T, u64>(piece, places, is_last),
            _ => unreachable!("segments have no {step:?}"),
        }
    }
}

/// # Safety
///
/// As for [`run`], with bounds of `I`.
unsafe fn sum_chunks<T: Number, I: Pod + Into<u64>>(
    mut piece: Piece<'_>,
    places: usize,
    is_last: bool,
) -> Result<(), Error> {
    // SAFETY: those are the step's arrays.
    let (firsts, bounds, out) =
        unsafe { (piece.array::<usize>(0), piece.array::<I>(1), piece.array::<T>(2)) };
    let (level, chunk, all) = (piece.value::<u32>(3), chunk_in(places), piece.args.items);
    let bound = |at: usize| {
        (0..level).fold(bounds.get(at).into() as usize, |bound, _| at + 1 + (bound >> chunk.ilog2()))
    };
    let (mut room, mut sums) = (Box::new_uninit_slice(places.min(all)), Vec::new());
    for items in launches(piece.items.clone(), places - chunk) {
        // SAFETY: the caller vouches for the type, and footprints include the overlap.
        let values: &[T] = unsafe { piece.results(items.start..all.min(items.start + places), &mut room) }?;
        let entry = firsts.elements.start + (items.start - piece.items.start) / (places - chunk);
        let [first, end] = [0, 1].map(|next| firsts.get(entry + next));
        let sum_of = |segment: usize, skipped: usize| match [bound(segment), bound(segment + 1)] {
            [start, end] if start == end => T::zeroed(),
            [start, end] if start + skipped >= end => T::__NEUTRAL,
            [start, end] => {
                in_pairs(&values[start + skipped - items.start..][..chunk.min(end - start - skipped)])
            }
        };
        let start = if is_last { first } else { first + items.start / chunk };
        if is_last {
            sums.extend((first..end).map(|segment| sum_of(segment, 0)));
        } else {
            let (mut next, place_of) = (first, |segment: usize| segment + 1 + bound(segment) / chunk);
            sums.extend((start..end + items.end / chunk + usize::from(items.end == all)).map(|place| {
                next += usize::from(next < end && place_of(next) <= place);
                next.checked_sub(1)
                    .map_or(T::__NEUTRAL, |segment| sum_of(segment, (place - place_of(segment)) * chunk))
            }));
        }
        // SAFETY: the task writes the output.
        unsafe { out.put(start, &sums) };
        sums.clear();
    }
    Ok(())
}

/// The sum of a chunk, which is not empty.
#[inline]
fn in_pairs<T: Number>(values: &[T]) -> T {
    const GROUP: usize = LONGEST_CHUNK.isqrt();

    #[inline(always)]
    fn of_group<T: Number>(mut group: [T; GROUP]) -> T {
        for level in 0..GROUP.ilog2() {
            for at in 0..GROUP >> (level + 1) {
                group[at] = group[2 * at].__merge::<Sum>(group[2 * at + 1]);
            }
        }
        group[0]
    }

    let ((groups, rest), mut sums) = (values.as_chunks::<GROUP>(), [T::__NEUTRAL; GROUP]);
    sums.iter_mut().zip(groups).for_each(|(sum, &group)| *sum = of_group(group));
    if !rest.is_empty() {
        sums[groups.len()] =
            of_group(std::array::from_fn(|at| rest.get(at).copied().unwrap_or(T::__NEUTRAL)));
    }
    of_group(sums)
}
