//! `.argmin()` and `.argmax()`. Each result becomes an unsigned key that is lower the better it is, so both are the
//! lowest pair of a key and an item.

use std::marker::PhantomData;

use gpu_kernel_macros::kernel_fn;

use super::partial::Merges;
use super::reduction::{Leaf, Reduce};
use crate::ahead::Ahead;
use crate::error::Cause;
use crate::lang::ir::build::{Builder, Callee, Term, U64};
use crate::lang::ir::{Expr, ExprKind};
use crate::lang::{Combine, Define};
use crate::order::{Bits, Ranked, bits_of};
use crate::tuning::LANES;

/// Lower for a lower number, or for a higher one. A NaN has the highest either way.
#[inline(always)]
fn key<T: Ranked>(number: T, highest_first: bool) -> T::__Bits {
    Bits::truncated(!T::__ORDER.merit(bits_of(number), size_of::<T>(), highest_first))
}

#[kernel_fn]
fn lower(left: [u64; 2], right: [u64; 2]) -> [u64; 2] {
    if right[0] < left[0] || right[0] == left[0] && right[1] < left[1] { right } else { left }
}

pub(crate) struct Rank<T, const HIGHEST: bool>(PhantomData<T>);

impl<T: Ranked, const HIGHEST: bool> Rank<T, HIGHEST> {
    /// The item and its result.
    pub fn decode(root: &[u8]) -> Option<(usize, T)> {
        let [key, item] = Self::read(root);
        let bits = T::__ORDER.bits(if HIGHEST { !key } else { key });
        Some((item as usize, bytemuck::cast(T::__Bits::truncated(bits))))
    }
}

// SAFETY: the node is `Pod`.
unsafe impl<T: Ranked, const HIGHEST: bool> Merges for Rank<T, HIGHEST> {
    /// A key and its item.
    type Node = [u64; 2];
    const COMMUTES: bool = true;

    fn merge(left: [u64; 2], right: [u64; 2]) -> Result<[u64; 2], Cause> {
        Ok(left.min(right))
    }

    fn write(node: &[u64; 2], bytes: &mut [u8]) {
        bytes.copy_from_slice(bytemuck::bytes_of(node));
    }
}

impl<T: Ranked, const HIGHEST: bool> Reduce for Rank<T, HIGHEST> {
    type Result = T;
    const DEFINE: Define = <lower as Combine<[u64; 2]>>::define;

    /// Finds the key, and then its item: both in vectors, which one pass with an index would not be.
    #[inline(always)]
    fn fold(results: &mut [T], first: usize, _: Ahead) -> Result<[u64; 2], Cause> {
        let mut lowest = key(results[0], HIGHEST);
        for result in &*results {
            lowest = lowest.min(key(*result, HIGHEST));
        }
        let mut at = 0;
        for group in results.as_chunks::<LANES>().0 {
            let mut has_it = false;
            for result in group {
                has_it |= key(*result, HIGHEST) == lowest;
            }
            if has_it {
                break;
            }
            at += LANES;
        }
        while key(results[at], HIGHEST) != lowest {
            at += 1;
        }
        Ok([lowest.into(), (first + at) as u64])
    }

    /// A thread's items come in order, so only the keys need comparing.
    fn absorb(code: &mut Builder, _: Callee, place: &Expr, Leaf { result, item, is_first }: Leaf) {
        let [best, its_item] =
            [0, 1].map(|at| Expr::new(ExprKind::Element(place.clone().into(), at.of(U64).into()), U64));
        let key = code.bind("key", result.rank(HIGHEST));
        let wins = code.bind("wins", is_first.or(key.below(best.cast(key.ty))));
        code.store(&best, wins.clone().select(key.clone(), best.cast(key.ty)).cast(U64));
        code.store(&its_item, wins.select(item, &its_item));
    }
}
