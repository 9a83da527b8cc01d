//! The types that the built-in reductions take.

use crate::lang::Elementwise;

/// What `.sum()`, `.min()` and `.max()` reduce: an integer, a float, or an array of them, which is
/// reduced element by element.
pub trait Number: Sealed {}

pub trait Sealed: Elementwise {
    const __LOWEST: Self;
    const __HIGHEST: Self;
}

macro_rules! numbers {
    ($lowest:ident, $highest:ident: $($number:ty),*) => {$(
        impl Number for $number {}

        impl Sealed for $number {
            const __LOWEST: Self = <$number>::$lowest;
            const __HIGHEST: Self = <$number>::$highest;
        }
    )*};
}

numbers!(MIN, MAX: i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);
numbers!(NEG_INFINITY, INFINITY: f32, f64);

impl<T: Number, const N: usize> Number for [T; N] {}

impl<T: Number, const N: usize> Sealed for [T; N] {
    const __LOWEST: Self = [T::__LOWEST; N];
    const __HIGHEST: Self = [T::__HIGHEST; N];
}
