//! The hyperbolic sine and cosine, and the inverse hyperbolic functions.

use super::Real;
use super::exponential::{EXP_LIMIT, reduce_in_parts, scale};
use super::fitted::{cosh_tail, sinh_tail};
use super::format::{TWO_FIELDS, power_of_two};
use super::logarithm::corrected_ln;

/// Beyond this, `√(t² ± 1)` rounds to `t`.
const FAR: Real = 1.0 / Real::EPSILON;

/// `(exp(t) + sign · exp(-t)) / 2` for `t ≥ 0` and `sign = ±1`.
#[crate::kernel_fn]
fn mean_of_exponentials(t: Real, sign: Real) -> Real {
    // 2^(k - 1) (even · cosh(r) + odd · sinh(r)), which needs no division and overflows only in the last step.
    let (k, high, low) = reduce_in_parts(if t > EXP_LIMIT { EXP_LIMIT } else { t });
    let mirrored = sign * power_of_two(-2.0 * k);
    let (even, odd) = (1.0 + mirrored, 1.0 - mirrored);
    let even_low = (1.0 - even) + mirrored;
    let r = high + low;
    let square = r * r;
    let rest = (sinh_tail(square) * square).mul_add(r, low).mul_add(odd, even_low);
    let rest = (cosh_tail(square) * square).mul_add(even, rest);
    scale(odd.mul_add(high, even) + rest, k + (TWO_FIELDS - 1.0))
}

/// The hyperbolic sine.
#[crate::kernel_fn]
#[must_use]
pub fn sinh(x: Real) -> Real {
    mean_of_exponentials(x.abs(), -1.0).copysign(x)
}

/// The hyperbolic cosine.
#[crate::kernel_fn]
#[must_use]
pub fn cosh(x: Real) -> Real {
    mean_of_exponentials(x.abs(), 1.0)
}

/// `ln(t + √(t² + sign))` for `t ≥ 0` and `sign = ±1`.
#[crate::kernel_fn]
fn area(t: Real, sign: Real) -> Real {
    let root = t.mul_add(t, sign).sqrt();
    let (long, short) = if sign > 0.0 { (root, t) } else { (t, root) };
    let sum = long + short;
    let sum_low = (long - sum) + short;
    // long² - short² would be 1, but for the rounding of the root.
    let square = long * long;
    let miss = short.mul_add(-short, square - 1.0) + long.mul_add(long, -square);
    // The least normal number keeps a root of zero from giving 0 / 0.
    let twice = root + root;
    let error = twice.mul_add(sum_low, -sign * miss) / twice.mul_add(sum, Real::MIN_POSITIVE);
    let (sum, doublings, error): (Real, Real, Real) = if t > FAR { (t, 1.0, 0.0) } else { (sum, 0.0, error) };
    corrected_ln(sum, doublings, error)
}

/// The inverse hyperbolic sine.
#[crate::kernel_fn]
#[must_use]
pub fn asinh(x: Real) -> Real {
    area(x.abs(), 1.0).copysign(x)
}

/// The inverse hyperbolic cosine.
#[crate::kernel_fn]
#[must_use]
pub fn acosh(x: Real) -> Real {
    area(if x < 1.0 { Real::NAN } else { x }, -1.0)
}

/// The inverse hyperbolic tangent.
#[crate::kernel_fn]
#[must_use]
pub fn atanh(x: Real) -> Real {
    // Half the logarithm of 1 + 2t / (1 - t).
    let t = x.abs();
    let gap = 1.0 - t;
    let gap_low = (1.0 - gap) - t;
    let ratio = 1.0 + (t + t) / gap;
    let quotient = ratio - 1.0;
    let remainder = quotient.mul_add(-gap_low, quotient.mul_add(-gap, t + t));
    (0.5 * corrected_ln(ratio, -0.0, remainder / (1.0 + t))).copysign(x)
}
