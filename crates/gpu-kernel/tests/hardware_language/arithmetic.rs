//! Every operation on every type, at the values where C and Rust part ways.

#![allow(clippy::unnecessary_cast)]

use gpu_kernel::{Float, kernel};
use testkit::Suite;

use crate::target::{self, maps_like};

/// Every pair of `values`.
fn pairs<T: Copy>(values: &[T]) -> Vec<[T; 2]> {
    values.iter().flat_map(|&a| values.iter().map(move |&b| [a, b])).collect()
}

/// Tests expressions of `a` and `b`, each against the same or against the Rust after its `=>`.
macro_rules! same {
    ($target:ident, $inputs:expr, |$a:ident, $b:ident: $ty:ty| -> $out:ty { $($expr:expr $(=> $rust:expr)?;)* }) => {{
        const COUNT: usize = [$(stringify!($expr)),*].len();

        #[kernel]
        fn operations(pair: &[$ty; 2]) -> [$out; COUNT] {
            let [$a, $b] = *pair;
            [$($expr as $out),*]
        }

        maps_like!($target, operations, pairs(&$inputs), |&[$a, $b]| [$(same!(@last $expr $(, $rust)?) as $out),*]);
    }};
    (@last $expr:expr) => { $expr };
    (@last $expr:expr, $rust:expr) => { $rust };
}

macro_rules! edges {
    ($ty:ident) => {{
        let small = [0, 1, 2, 7, 8, 31, 33, 64, -1, -2, -7i64].map(|value| value as $ty);
        [&small[..], &[$ty::MIN, $ty::MIN + 1, $ty::MAX, $ty::MAX / 2 + 2, 0x1234_5678_9abc_def1u64 as $ty]]
            .concat()
    }};
}

macro_rules! integers {
    ($suite:ident: $($ty:ident)*; |$a:ident, $b:ident| $more:tt) => {$(
        integers!(@one $suite, $ty, $a, $b, $more);
    )*};
    (@one $suite:ident, $ty:ident, $a:ident, $b:ident, { $($more:tt)* }) => {
        target::register($suite, concat!("arithmetic::", stringify!($ty)), false, |target| {
            same!(target, edges!($ty), |$a, $b: $ty| -> i64 {
                $a + $b => $a.wrapping_add($b);
                $a - $b => $a.wrapping_sub($b);
                $a * $b => $a.wrapping_mul($b);
                $a + 1 > $a => $a.wrapping_add(1) > $a;
                if $b == 0 { 0 } else { $a / $b } => if $b == 0 { 0 } else { $a.wrapping_div($b) };
                if $b == 0 { 0 } else { $a % $b } => if $b == 0 { 0 } else { $a.wrapping_rem($b) };
                $a.div_euclid($b | 1) => $a.wrapping_div_euclid($b | 1);
                $a.rem_euclid($b | 1) => $a.wrapping_rem_euclid($b | 1);
                $a << $b => $a.wrapping_shl($b as u32);
                $a >> $b => $a.wrapping_shr($b as u32);
                $a.pow($b as u32 & 127) => $a.wrapping_pow($b as u32 & 127);
                $a / 3; $a % 5; $a << 3; $a >> 2; ($a & 7) * 9 + ($b & 3); !$a; $a & $b; $a | $b; $a ^ $b;
                $a == $b; $a != $b; $a < $b; $a <= $b; $a > $b; $a >= $b; $a == $ty::MIN; $a == $ty::MAX;
                $a.min($b); $ty::max($a, $b); $a.clamp(2, 40); $a.wrapping_neg(); $a.abs_diff($b);
                $a.saturating_add($b); $a.saturating_sub($b);
                $a.rotate_left($b as u32); $a.rotate_right($b as u32); $a.swap_bytes(); $a.reverse_bits();
                $a.count_ones(); $a.count_zeros(); $a.leading_zeros(); $a.trailing_zeros();
                $a as u8; $a as i8; $a as u16; $a as i16; $a as u32; $a as i32; ($a as f32).to_bits();
                $($more)*
            });
            Ok(())
        });
    };
}

macro_rules! floats {
    ($suite:ident: $($ty:ident)*) => {$(
        target::register($suite, concat!("arithmetic::", stringify!($ty)), true, |target| {
            let sizes = [
                0.0, 0.499_999_97, 0.5, 1.5, 2.5, 0.1, 128.0, 255.9, 65536.0, 2_147_483_648.0, 4_294_967_296.0,
                9.223_372_036_854_776e18f64 as $ty, 2e19, $ty::MIN_POSITIVE / 4.0, $ty::MAX, $ty::INFINITY,
            ];
            let values = [&sizes[..], &sizes.map(|size| -size), &[$ty::NAN]].concat();
            let lesser = |a: $ty, b: $ty| if a == b && b.is_sign_negative() || a.is_nan() || b < a { b } else { a };
            same!(target, values, |a, b: $ty| -> $ty {
                a + b; a - b; a * b; a / b; a % b; -a; a * b + 0.1; a.mul_add(b, 0.1); a.rem_euclid(b);
                a.min(b) => lesser(a, b);
                a.max(b) => -lesser(-a, -b);
                a.clamp(-1.0, 2.0); a.abs(); a.signum(); a.sqrt(); a.recip(); (1.5 as $ty).copysign(a.max(-1.0));
                a.floor(); a.ceil(); a.trunc(); a.round(); a.round_ties_even(); a.fract(); a as f32; a as f64 / 3.0;
                a as u64; a as i64; a as u32; $ty::from_bits(a.to_bits() ^ 1).min(9.0); a + $ty::NEG_INFINITY;
            });
            same!(target, values, |a, b: $ty| -> i64 {
                a == b; a != b; a < b; a <= b; a > b; a >= b; a.is_nan(); a.is_finite(); a.is_infinite();
                !a.is_nan() && a.is_sign_negative(); !a.is_nan() && a.is_sign_positive();
                a as u8; a as i8; a as u16; a as i16; a as u32; a as i32; a as u64; a as i64; a as usize;
            });
            Ok(())
        });
    )*};
}

#[kernel(fast)]
fn quick<T: Float>(x: &T) -> [T; 12] {
    let (x, half) = (*x, T::of(0.5));
    let (powers, angles) =
        ((x.exp(), x.exp2(), x.ln(), x.log2()), (x.sin(), x.cos(), x.tan(), x.atan2(half)));
    let rest = [x.tanh().max(half), x.erf().min(half), x.powf(half), (-x).powi(-3)];
    [
        powers.0, powers.1, powers.2, powers.3, angles.0, angles.1, angles.2, angles.3, rest[0], rest[1],
        rest[2], rest[3],
    ]
}

fn fast_math_is_close<T: Float + Into<f64>>(target: &target::Target) -> testkit::Result {
    let mut state = ([T::of(0.25)], [[T::default(); 12]]);
    target.check(&mut state, |(x, out)| quick(x).write(out))?;
    let (x, erf) = (0.25f64, 0.276_326_390_168_237);
    let expected =
        [x.exp(), x.exp2(), x.ln(), -2.0, x.sin(), x.cos(), x.tan(), x.atan2(0.5), 0.5, erf, 0.5, -64.0];
    for (got, expected) in state.1[0].into_iter().zip(expected) {
        assert!((got.into() / expected - 1.0).abs() < 1e-3, "{got:?} is not near {expected}");
    }
    Ok(())
}

pub fn register(suite: &mut Suite) {
    integers!(suite: u8 u16 u32 u64; |a, b| { a.div_ceil(b | 1); a.is_multiple_of(b); a.is_power_of_two(); });
    integers!(suite: i8 i16 i32 i64; |a, b| {
        -a => a.wrapping_neg();
        0 - a => a.wrapping_neg();
        !(a - 1) => a.wrapping_neg();
        a / -1 => a.wrapping_neg();
        (a as u16).wrapping_neg() as i16; (a as i32).wrapping_neg() as i16;
        a.abs() => a.wrapping_abs();
        a.signum(); a.unsigned_abs(); -(a % 100); a / -3;
    });
    floats!(suite: f32 f64);
    target::register(suite, "arithmetic::fast_f32", false, fast_math_is_close::<f32>);
    target::register(suite, "arithmetic::fast_f64", true, fast_math_is_close::<f64>);
}
