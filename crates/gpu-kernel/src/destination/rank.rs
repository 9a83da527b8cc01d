//! `.argmin()` and `.argmax()`. Each result becomes an unsigned key that is lower the better it is, so both are the
//! lowest pair of a key and an item.

use std::marker::PhantomData;

use bytemuck::Pod;
use gpu_kernel_macros::kernel_fn;

use super::ahead::Ahead;
use super::partial::Merges;
use super::reduction::{Leaf, Reduce};
use crate::error::Cause;
use crate::lang::ir::build::{BOOL, Builder, Callee, Term, U64};
use crate::lang::ir::{Expr, ExprKind, Interval, Op, Scalar, Ty};
use crate::lang::{Combine, Define};
use crate::tuning::LANES;

/// An integer or a float.
#[diagnostic::on_unimplemented(
    message = "`argmin` and `argmax` cannot compare a `{Self}`",
    note = "return one number, such as a distance or a score"
)]
pub trait Ranked: Pod {
    #[doc(hidden)]
    type __Key: Pod + Ord + Into<u64>;

    /// Lower for a lower number, or for a higher one. A NaN has the highest either way.
    #[doc(hidden)]
    fn __key(self, highest_first: bool) -> Self::__Key;

    #[doc(hidden)]
    fn __of_key(key: u64, highest_first: bool) -> Self;
}

macro_rules! ranked {
    ($($ty:ty: $key:ty, $signed:ty, $is_float:literal;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl Ranked for $ty {
            type __Key = $key;

            #[inline(always)]
            #[allow(clippy::eq_op, reason = "it finds a NaN")]
            fn __key(self, highest_first: bool) -> $key {
                let bits = if $is_float { bytemuck::cast::<_, $key>(self) } else { self as $key };
                let sign = if <$ty>::MIN < 0 as $ty { <$signed>::MIN } else { 0 };
                let flipped = if $is_float { (bits as $signed) >> (<$key>::BITS - 1) | sign } else { sign };
                let key = bits ^ flipped as $key;
                if self != self { <$key>::MAX } else if highest_first { !key } else { key }
            }

            fn __of_key(key: u64, highest_first: bool) -> Self {
                let key = if highest_first { !key } else { key } as $key;
                let sign = if <$ty>::MIN < 0 as $ty { <$signed>::MIN } else { 0 };
                let flipped = if $is_float { (!key as $signed) >> (<$key>::BITS - 1) | sign } else { sign };
                if $is_float { bytemuck::cast(key ^ flipped as $key) } else { (key ^ flipped as $key) as $ty }
            }
        }
    )*};
}

ranked! {
    u8: u8, i8, false; u16: u16, i16, false; u32: u32, i32, false; u64: u64, i64, false; usize: u64, i64, false;
    i8: u8, i8, false; i16: u16, i16, false; i32: u32, i32, false; i64: u64, i64, false; isize: u64, i64, false;
    f32: u32, i32, true; f64: u64, i64, true;
}

/// The same key in device code.
fn key(number: &Expr, highest_first: bool) -> Expr {
    let Ty::Scalar(scalar) = number.ty else { unreachable!("only numbers are ranked") };
    let width = scalar.bits();
    let (unsigned, signed) = (Scalar::Unsigned(width), Ty::Scalar(Scalar::Signed(width)));
    let [ones, sign] =
        [Interval::of(Ty::Scalar(unsigned)).high, 1 << (width - 1)].map(|it| Expr::integer(it, unsigned));
    let key = match scalar {
        Scalar::Float(_) => {
            let bits = Expr::op(Op::ToBits, vec![number.clone()], sign.ty);
            &bits ^ ((bits.cast(signed) >> (width as usize - 1)).cast(sign.ty) | &sign)
        }
        Scalar::Signed(_) => number.cast(sign.ty) ^ &sign,
        _ => number.clone(),
    };
    let key = if highest_first { key ^ &ones } else { key };
    if number.ty.is_float() { Expr::op(Op::IsNan, vec![number.clone()], BOOL).select(ones, key) } else { key }
}

#[kernel_fn]
fn lower(left: [u64; 2], right: [u64; 2]) -> [u64; 2] {
    if right[0] < left[0] || right[0] == left[0] && right[1] < left[1] { right } else { left }
}

pub(crate) struct Rank<T, const HIGHEST: bool>(PhantomData<T>);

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
        let mut lowest = results[0].__key(HIGHEST);
        for result in &*results {
            lowest = lowest.min(result.__key(HIGHEST));
        }
        let mut at = 0;
        for group in results.as_chunks::<LANES>().0 {
            let mut has_it = false;
            for result in group {
                has_it |= result.__key(HIGHEST) == lowest;
            }
            if has_it {
                break;
            }
            at += LANES;
        }
        while results[at].__key(HIGHEST) != lowest {
            at += 1;
        }
        Ok([lowest.into(), (first + at) as u64])
    }

    /// A thread's items come in order, so only the keys need comparing.
    fn absorb(code: &mut Builder, _: Callee, place: &Expr, Leaf { result, item, is_first }: Leaf) {
        let [best, its_item] =
            [0, 1].map(|at| Expr::new(ExprKind::Element(place.clone().into(), at.of(U64).into()), U64));
        let key = code.bind("key", key(&result, HIGHEST));
        let wins = code.bind("wins", is_first.or(key.below(best.cast(key.ty))));
        code.store(&best, wins.clone().select(key.clone(), best.cast(key.ty)).cast(U64));
        code.store(&its_item, wins.select(item, &its_item));
    }
}
