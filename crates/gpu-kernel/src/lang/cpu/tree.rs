//! Merges a power of two of values in pairs, as a reduction's tree does.

use std::hint::black_box;
use std::mem::MaybeUninit;

use crate::tuning::{FOLD_BLOCK_BYTES, VECTOR_LANES};

/// Room for the values of one node, on the stack. It starts a line, so that no vector straddles two.
#[repr(C, align(64))]
pub(crate) union Block<T: Copy> {
    bytes: MaybeUninit<[u8; FOLD_BLOCK_BYTES]>,
    one: MaybeUninit<T>,
}

impl<T: Copy> Block<T> {
    /// A power of two.
    pub const LEN: usize = match FOLD_BLOCK_BYTES.checked_div(size_of::<T>()) {
        Some(0) => 1,
        Some(len) => 1 << len.ilog2(),
        None => FOLD_BLOCK_BYTES,
    };

    #[inline(always)]
    pub fn places(this: &mut MaybeUninit<Self>) -> &mut [MaybeUninit<T>] {
        // SAFETY: it is aligned for a `T`, and has room for that many.
        unsafe { std::slice::from_raw_parts_mut(this.as_mut_ptr().cast(), Self::LEN) }
    }
}

/// Folds neighbours in place, level by level. Short runs of a fixed length become shuffles, where the compiler would
/// make gathers of a plain loop; `black_box` keeps it from that. Now and then it tells `meanwhile` of a part of the values,
/// and so of about all in the end.
///
/// With `by_lanes`, several merges share each vector. Otherwise one fills it, and three levels are done at once.
#[inline(always)]
pub(crate) fn in_pairs<T: Copy, E>(
    mut values: &mut [T],
    by_lanes: bool,
    merge: impl Fn(T, T) -> Result<T, E> + Copy,
    mut meanwhile: impl FnMut(usize),
) -> Result<T, E> {
    while by_lanes && values.len() >= 2 * VECTOR_LANES {
        let vectors = values.as_chunks_mut().0;
        for at in 0..vectors.len() / 2 {
            if at % 2 == 0 {
                meanwhile(2 * VECTOR_LANES);
            }
            merge_by_lanes(vectors, at, merge)?;
        }
        values = values.split_at_mut(values.len() / 2).0;
    }
    let all = values.len();
    while values.len() >= 8 {
        for at in 0..values.len() / 8 {
            let nodes = &values[8 * at..][..8];
            let left = merge(merge(nodes[0], nodes[1])?, merge(nodes[2], nodes[3])?)?;
            let right = merge(merge(nodes[4], nodes[5])?, merge(nodes[6], nodes[7])?)?;
            values[at] = merge(left, right)?;
            if values.len() == all {
                meanwhile(8);
            }
            black_box(());
        }
        values = values.split_at_mut(values.len() / 8).0;
    }
    match *values {
        [a, b, c, d] => merge(merge(a, b)?, merge(c, d)?),
        [a, b] => merge(a, b),
        _ => Ok(values[0]),
    }
}

/// Makes one vector of parents, from the two of their children. It is inlined only if optimised, so that its frame is made
/// only for values that are small.
#[cfg_attr(not(debug_assertions), inline(always))]
fn merge_by_lanes<T: Copy, E>(
    vectors: &mut [[T; VECTOR_LANES]],
    at: usize,
    merge: impl Fn(T, T) -> Result<T, E>,
) -> Result<(), E> {
    let children = vectors[2 * at..][..2].as_flattened();
    let mut parents = [children[0]; VECTOR_LANES];
    for lane in 0..VECTOR_LANES {
        parents[lane] = merge(children[2 * lane], children[2 * lane + 1])?;
    }
    vectors[at] = parents;
    black_box(());
    Ok(())
}
