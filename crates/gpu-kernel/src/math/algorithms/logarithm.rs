//! Logarithms, and the double-length one that powers need.
//!
//! `lang/c/shortcuts.h` has forms of `decompose` and `or_special` for CUDA.

use super::fitted::{
    LN_2_HIGH, LOG2_E_HIGH, LOG2_E_LOW, LOG10_E_HIGH, LOG10_E_LOW, SHORT_LN_2_HIGH, SHORT_LN_2_LOW,
    SHORT_LOG10_2_HIGH, SHORT_LOG10_2_LOW, TWO_THIRDS_HIGH, TWO_THIRDS_LOW, atanh_tail, ln_tail,
};
use super::format::{FRACTION_BITS, FRACTION_MASK, MAX_BITS};
use super::{Bits, Real, Signed};

const SQRT_HALF_BITS: Bits = (std::f64::consts::FRAC_1_SQRT_2 as Real).to_bits();
const DENORMAL_SCALE: Real = 1.0 / Real::EPSILON;
const SCALED_SQRT_HALF_BITS: Bits = (std::f64::consts::FRAC_1_SQRT_2 as Real * DENORMAL_SCALE).to_bits();

/// Writes a positive finite `x` as `2^e · (1 + f)` with `√½ ≤ 1 + f < √2`, and returns `e` and `f`.
#[crate::kernel_fn]
pub(super) fn decompose(x: Real) -> (Real, Real) {
    let denormal = x < Real::MIN_POSITIVE;
    let normal = if denormal { x * DENORMAL_SCALE } else { x };
    let offset = normal.to_bits().wrapping_sub(if denormal { SCALED_SQRT_HALF_BITS } else { SQRT_HALF_BITS });
    // Through i32, because AVX2 cannot convert 64-bit integers.
    let e = (offset as Signed >> FRACTION_BITS) as i32 as Real;
    (e, Real::from_bits((offset & FRACTION_MASK) + SQRT_HALF_BITS) - 1.0)
}

/// `ordinary` where `x` is positive and finite, and the logarithm's special value elsewhere.
#[crate::kernel_fn]
fn or_special(x: Real, ordinary: Real) -> Real {
    // NaN for negative x and for NaN, infinity for infinity.
    let special = x.mul_add(Real::INFINITY, Real::INFINITY);
    // LLVM would merge two float comparisons into a test of the class, which takes a dozen instructions.
    let result = if x.to_bits().wrapping_sub(1) < MAX_BITS { ordinary } else { special };
    if x == 0.0 { Real::NEG_INFINITY } else { result }
}

/// The natural logarithm.
#[crate::kernel_fn]
#[must_use]
pub fn ln(x: Real) -> Real {
    let (e, f) = decompose(x);
    or_special(x, e.mul_add(LN_2_HIGH, (ln_tail(f) * f).mul_add(f, f)))
}

/// The base 2 logarithm; exact for powers of two.
#[crate::kernel_fn]
#[must_use]
pub fn log2(x: Real) -> Real {
    let (e, f) = decompose(x);
    let rest = (ln_tail(f) * f).mul_add(LOG2_E_HIGH, LOG2_E_LOW) * f;
    or_special(x, e + f.mul_add(LOG2_E_HIGH, rest))
}

/// The base 10 logarithm; exact for powers of ten.
#[crate::kernel_fn]
#[must_use]
pub fn log10(x: Real) -> Real {
    let (e, f) = decompose(x);
    let rest = (ln_tail(f) * f).mul_add(LOG10_E_HIGH, LOG10_E_LOW).mul_add(f, e * SHORT_LOG10_2_LOW);
    or_special(x, e.mul_add(SHORT_LOG10_2_HIGH, f.mul_add(LOG10_E_HIGH, rest)))
}

/// `ln(x · 2^doublings · (1 + error))`, where `error` is as small as a rounding error.
#[crate::kernel_fn]
pub(super) fn corrected_ln(x: Real, doublings: Real, error: Real) -> Real {
    let (e, f) = decompose(x);
    let e = e + doublings;
    let rest = (ln_tail(f) * f).mul_add(f, e.mul_add(SHORT_LN_2_LOW, error));
    or_special(x, e.mul_add(SHORT_LN_2_HIGH, f + rest))
}

/// `ln(1 + x)`, accurate near zero too.
#[crate::kernel_fn]
#[must_use]
pub fn ln_1p(x: Real) -> Real {
    let sum = 1.0 + x;
    corrected_ln(sum, -0.0, (x - (sum - 1.0)) / sum).copysign(x)
}

/// `ln(x)` as a sum of two floats, good to a dozen bits more than one holds.
#[crate::kernel_fn]
pub(super) fn long_ln(x: Real) -> (Real, Real) {
    // ln(1 + f) = 2s + s³ (2/3 + s² tail), where s = f / (2 + f). Each `_low` is its namesake's rounding error.
    let (e, f) = decompose(x);
    let inverse = 1.0 / (2.0 + f);
    let s = f * inverse;
    let twice = s + s;
    let s_low = s.mul_add(-f, f - twice) * inverse;
    let square = s * s;
    let cube = square * s;
    let cube_low = s.mul_add(s, -square).mul_add(s, square.mul_add(s, -cube));
    let tail = atanh_tail(square);
    let factor = square.mul_add(tail, TWO_THIRDS_HIGH);
    let factor_low = square.mul_add(tail, TWO_THIRDS_HIGH - factor) + TWO_THIRDS_LOW;
    let term = cube * factor;
    let term_low = cube_low.mul_add(factor, cube.mul_add(factor_low, cube.mul_add(factor, -term)));
    let series = twice + term;
    let slope = square.mul_add(square, square).mul_add(2.0, 2.0);
    let series_low = (twice - series) + term + s_low.mul_add(slope, term_low);

    let whole = e * SHORT_LN_2_HIGH;
    let sum = whole + series;
    let sum_low = e.mul_add(SHORT_LN_2_LOW, (whole - sum) + series + series_low);
    let high = sum + sum_low;
    (or_special(x, high), (sum - high) + sum_low)
}
