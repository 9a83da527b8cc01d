//! Every operation of the IR, as a total function on the CPU.
//!
//! The tracer takes its types from these signatures, and folds constants with the functions.

use bytemuck::Pod;

use super::number::{Arithmetic, Float, Integer, Logical, Math, Primitive, Real, Signed, math_functions};
use super::params::{Binned, Bins, Index, Window};
use super::rules::Ruled;
use super::status::Status;
use crate::error::Cause;

/// Defines functions whose first parameter, before those listed, is the item's status.
macro_rules! operations {
    ($cx:ident; $($name:ident[$($generics:tt)*]($($params:tt)*) -> $result:ty = $body:expr;)*) => {$(
        #[doc = concat!("`", stringify!($name), "` in kernel code.")]
        #[cfg_attr(debug_assertions, inline)]
        #[cfg_attr(not(debug_assertions), inline(always))]
        #[allow(unused_variables)]
        pub fn $name<$($generics)*>($cx: &Status, $($params)*) -> $result {
            $body
        }
    )*};
}

operations! { cx;
    add[T: Arithmetic](a: T, b: T) -> T = a.__plus(b);
    sub[T: Arithmetic](a: T, b: T) -> T = a.__minus(b);
    mul[T: Arithmetic](a: T, b: T) -> T = a.__times(b);
    div[T: Arithmetic](a: T, b: T) -> T = a.__quotient(b, cx);
    rem[T: Arithmetic](a: T, b: T) -> T = a.__remainder(b, cx);
    rem_euclid[T: Arithmetic](a: T, b: T) -> T = a.__modulo(b, cx);
    min[T: Arithmetic](a: T, b: T) -> T = a.__lesser(b);
    max[T: Arithmetic](a: T, b: T) -> T = a.__greater(b);
    clamp[T: Arithmetic](a: T, low: T, high: T) -> T = {
        let raised = if a < low { low } else { a };
        if raised > high { high } else { raised }
    };
    neg[T: Signed](a: T) -> T = a.__negated();
    abs[T: Signed](a: T) -> T = a.__magnitude();
    signum[T: Signed](a: T) -> T = a.__sign();

    eq[T: Primitive](a: T, b: T) -> bool = a == b;
    ne[T: Primitive](a: T, b: T) -> bool = a != b;
    lt[T: Primitive](a: T, b: T) -> bool = a < b;
    le[T: Primitive](a: T, b: T) -> bool = a <= b;
    gt[T: Primitive](a: T, b: T) -> bool = a > b;
    ge[T: Primitive](a: T, b: T) -> bool = a >= b;
    and[T: Logical](a: T, b: T) -> T = a & b;
    or[T: Logical](a: T, b: T) -> T = a | b;
    xor[T: Logical](a: T, b: T) -> T = a ^ b;
    not[T: Logical](a: T) -> T = !a;

    cast[T: Primitive, U: Arithmetic](a: T) -> U = a.__convert();
    from[T: Primitive, U: Arithmetic + From<T>](a: T) -> U = a.into();
    of[T: Float](a: f64) -> T = T::of(a);

    shl[T: Integer, S: Integer](a: T, by: S) -> T = a.__wrapping_shl(by.__convert());
    shr[T: Integer, S: Integer](a: T, by: S) -> T = a.__wrapping_shr(by.__convert());
    rotate_left[T: Integer](a: T, by: u32) -> T = a.__rotate_left(by);
    rotate_right[T: Integer](a: T, by: u32) -> T = a.__rotate_right(by);
    pow[T: Integer](a: T, exponent: u32) -> T = a.__wrapping_pow(exponent);
    wrapping_neg[T: Integer](a: T) -> T = a.__negated();
    unsigned_abs[T: Integer + Signed](a: T) -> T::Unsigned = a.__magnitude().__convert();
    abs_diff[T: Integer](a: T, b: T) -> T::Unsigned = a.__abs_diff(b);
    saturating_add[T: Integer](a: T, b: T) -> T = a.__saturating_add(b);
    saturating_sub[T: Integer](a: T, b: T) -> T = a.__saturating_sub(b);
    div_euclid[T: Integer](a: T, b: T) -> T = a.__wrapping_div_euclid(b.__divisor(cx));
    div_ceil[T: Integer<Unsigned = T>](a: T, b: T) -> T =
        a.__quotient(b, cx).__plus((a.__remainder(b, cx) != T::zeroed()).__convert());
    is_multiple_of[T: Integer<Unsigned = T>](a: T, b: T) -> bool =
        (if b == T::zeroed() { a } else { a.__remainder(b, cx) }) == T::zeroed();
    is_power_of_two[T: Integer<Unsigned = T>](a: T) -> bool = a.__count_ones() == 1;
    count_ones[T: Integer](a: T) -> u32 = a.__count_ones();
    count_zeros[T: Integer](a: T) -> u32 = a.__count_zeros();
    leading_zeros[T: Integer](a: T) -> u32 = a.__leading_zeros();
    trailing_zeros[T: Integer](a: T) -> u32 = a.__trailing_zeros();
    swap_bytes[T: Integer](a: T) -> T = a.__swap_bytes();
    reverse_bits[T: Integer](a: T) -> T = a.__reverse_bits();

    within[](index: usize) -> usize = index;
    count_until[T: Integer](a: T, b: T) -> usize = if a < b { b.__abs_diff(a).__convert() } else { 0 };
    count_through[T: Integer](a: T, b: T) -> usize = count_until(cx, a, b).saturating_add(usize::from(a <= b));
    step[](by: usize) -> usize = {
        if by == 0 {
            cx.fail(Cause::ZeroStep);
        }
        by.max(1)
    };

    sqrt[T: Real](a: T) -> T = {
        cx.costly();
        a.__sqrt()
    };
    recip[T: Real](a: T) -> T = a.__recip();
    floor[T: Real](a: T) -> T = a.__floor();
    ceil[T: Real](a: T) -> T = a.__ceil();
    trunc[T: Real](a: T) -> T = a.__trunc();
    round[T: Real](a: T) -> T = a.__round();
    round_ties_even[T: Real](a: T) -> T = a.__round_ties_even();
    fract[T: Real](a: T) -> T = a.__fract();
    copysign[T: Real](a: T, sign: T) -> T = a.__copysign(sign);
    mul_add[T: Real](a: T, b: T, c: T) -> T = a.__mul_add(b, c);
    to_bits[T: Real](a: T) -> T::Bits = a.__to_bits();
    from_bits[T: Real](bits: T::Bits) -> T = T::__from_bits(bits);
    is_nan[T: Real](a: T) -> bool = a.__is_nan();
    is_finite[T: Real](a: T) -> bool = a.__is_finite();
    is_infinite[T: Real](a: T) -> bool = a.__is_infinite();
    is_sign_negative[T: Real](a: T) -> bool = a.__is_sign_negative();
    is_sign_positive[T: Real](a: T) -> bool = a.__is_sign_positive();

    flat[](at: Index) -> usize = at.flat();
    x[](at: Index) -> usize = at.x();
    y[](at: Index) -> usize = at.y();
    z[](at: Index) -> usize = at.z();
    width[](at: Index) -> usize = at.width();
    height[](at: Index) -> usize = at.height();
    depth[](at: Index) -> usize = at.depth();
    get[T: Pod, const R: usize](window: Window<'_, T, R>, dx: i32, dy: i32) -> T = window.read(cx, [dx, dy, 0]);
    get3[T: Pod, const R: usize](window: Window<'_, T, R>, dx: i32, dy: i32, dz: i32) -> T =
        window.read(cx, [dx, dy, dz]);
    add_to_bin[T: Binned, R: Ruled](bins: Bins<'_, T, R>, bin: usize, amount: T) -> () = bins.count_in(cx, bin, amount);
}

macro_rules! math_operations {
    (; $($name:ident $op:ident($($arg:ident: $ty:ty),*);)*) => {
        operations! { cx; $($name[T: Real](a: T, $($arg: $ty),*) -> T = T::Math::$name(cx.costly(), a, $($arg),*);)* }
    };
}
math_functions!(math_operations);
