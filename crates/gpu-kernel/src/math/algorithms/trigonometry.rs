//! The circular functions and their inverses.

use super::fitted::{HALF_PI_HIGH, HALF_PI_LOW, HALF_PI_LOWEST, asin_tail, atan_tail, cos_tail, sin_tail};
use super::format::{BIAS, FRACTION_BITS, FRACTION_MASK, ROUNDER, SIGN_SHIFT};
use super::{Bits, HUGE_ANGLE, LONG_ANGLES, Real, Signed};
use crate::math::turns::quarter_turns;

const TWO_OVER_PI: Real = std::f64::consts::FRAC_2_PI as Real;
const SIGN_MASK: Bits = 1 << SIGN_SHIFT;
const QUARTER_TURN_UNIT: Real = HALF_PI_HIGH / (1u128 << Bits::BITS) as Real;
/// The weight of the last digit in each word that `quarter_turns` returns.
const HIGH_WORD_UNIT: Real = 1.0 / (1u128 << 62) as Real;
const LOW_WORD_UNIT: Real = 1.0 / (1u128 << 64) as Real;

/// Writes `angle ≥ 0` as `k π/2 + r + r_low`, and returns the low bits of `k`, `r` and `r_low`.
#[crate::kernel_fn]
fn reduce(angle: Real) -> (Bits, Real, Real) {
    if angle >= HUGE_ANGLE && angle.is_finite() {
        reduce_huge(angle)
    } else {
        let rounded = angle.mul_add(TWO_OVER_PI, ROUNDER);
        let k = rounded - ROUNDER;
        let exact = k.mul_add(-HALF_PI_HIGH, angle);
        if !LONG_ANGLES {
            return (rounded.to_bits(), k.mul_add(-HALF_PI_LOWEST, k.mul_add(-HALF_PI_LOW, exact)), 0.0);
        }
        let step = k * HALF_PI_LOW;
        let step_low = k.mul_add(HALF_PI_LOWEST, k.mul_add(HALF_PI_LOW, -step));
        let r = exact - step;
        (rounded.to_bits(), r, (exact - r) - step - step_low)
    }
}

#[crate::kernel_fn]
#[cold]
fn reduce_huge(angle: Real) -> (Bits, Real, Real) {
    let mantissa = (angle.to_bits() & FRACTION_MASK) + FRACTION_MASK + 1;
    let exponent = (angle.to_bits() >> FRACTION_BITS) as i32 - BIAS - FRACTION_BITS as i32;
    let (k, high_word, low_word) = quarter_turns(mantissa as u64, exponent);
    let head = high_word as Real;
    let rest = (low_word as Real).mul_add(LOW_WORD_UNIT, (high_word - head as i64) as Real);
    let sum = head + rest;
    let (turns, turns_low) = (sum * HIGH_WORD_UNIT, ((head - sum) + rest) * HIGH_WORD_UNIT);
    let r = turns * HALF_PI_HIGH;
    let r_low = turns_low.mul_add(HALF_PI_HIGH, turns.mul_add(HALF_PI_LOW, turns.mul_add(HALF_PI_HIGH, -r)));
    let nearest = r + r_low;
    (k as Bits, nearest, (r - nearest) + r_low)
}

/// The sine and cosine of `r + r_low`, for `|r| ≤ π/4`.
#[crate::kernel_fn]
fn near_axis(r: Real, r_low: Real) -> (Real, Real) {
    let square = r * r;
    if !LONG_ANGLES {
        return ((sin_tail(square) * square).mul_add(r, r), cos_tail(square).mul_add(square, 1.0));
    }
    let sine = r + (sin_tail(square) * square).mul_add(r, r_low);
    (sine, cos_tail(square).mul_add(r.mul_add(r, 2.0 * r * r_low), 1.0))
}

/// The quadrant of `|x|`, and the sine and cosine of its distance from the quadrant's axis.
#[crate::kernel_fn]
fn in_quadrant(x: Real) -> (Bits, Real, Real) {
    let (k, r, r_low) = reduce(x.abs());
    let (sine, cosine) = near_axis(r, r_low);
    (k, sine, cosine)
}

/// Negates `value` if the top bit of `sign` is set.
#[crate::kernel_fn]
fn flip(value: Real, sign: Bits) -> Real {
    Real::from_bits(value.to_bits() ^ (sign & SIGN_MASK))
}

/// The sine of an angle that lies `k` quarter turns beyond the one with this `sine` and `cosine`.
#[crate::kernel_fn]
fn turned(k: Bits, sine: Real, cosine: Real) -> Real {
    flip(if k & 1 == 0 { sine } else { cosine }, k << (SIGN_SHIFT - 1))
}

/// The point at `radius` from the origin, at an angle that goes once round the circle as `turn` takes all its values.
#[crate::kernel_fn]
pub(crate) fn on_circle(radius: Real, turn: Bits) -> (Real, Real) {
    let k = turn >> (SIGN_SHIFT - 1);
    let (sine, cosine) = near_axis((turn << 2) as Signed as Real * QUARTER_TURN_UNIT, 0.0);
    (radius * turned(k + 1, sine, cosine), radius * turned(k, sine, cosine))
}

/// The sine of `x` radians.
#[crate::kernel_fn]
#[must_use]
pub fn sin(x: Real) -> Real {
    let (k, sine, cosine) = in_quadrant(x);
    flip(turned(k, sine, cosine), x.to_bits())
}

/// The cosine of `x` radians.
#[crate::kernel_fn]
#[must_use]
pub fn cos(x: Real) -> Real {
    let (k, sine, cosine) = in_quadrant(x);
    turned(k.wrapping_add(1), sine, cosine)
}

/// Exactly `(sin(x), cos(x))`, for little more than the cost of one.
#[crate::kernel_fn]
#[must_use]
pub fn sin_cos(x: Real) -> (Real, Real) {
    let (k, sine, cosine) = in_quadrant(x);
    (flip(turned(k, sine, cosine), x.to_bits()), turned(k.wrapping_add(1), sine, cosine))
}

/// The tangent of `x` radians.
#[crate::kernel_fn]
#[must_use]
pub fn tan(x: Real) -> Real {
    let (k, sine, cosine) = in_quadrant(x);
    let (rise, run) = if k & 1 == 0 { (sine, cosine) } else { (-cosine, sine) };
    flip(rise / run, x.to_bits())
}

/// `quarters · π/2 + q · (1 + excess)`, where `quarters` is 0, ½, 1 or 2 and `|q|` is at most 1.
#[crate::kernel_fn]
fn past_axis(quarters: Real, q: Real, excess: Real) -> Real {
    let axis = quarters * HALF_PI_HIGH;
    let head = axis + q;
    let head_low = quarters.mul_add(HALF_PI_LOW, (axis - head) + q);
    head + excess.mul_add(q, head_low)
}

/// The angle of the point `(x, y)` in radians, from -π to π.
#[crate::kernel_fn]
#[must_use]
pub fn atan2(y: Real, x: Real) -> Real {
    let (rise, run) = (y.abs(), x.abs());
    let steep = rise > run;
    let (short, long) = if steep { (run, rise) } else { (rise, run) };
    // Two zeros or two infinities have no quotient, but they have an angle.
    let diagonal = if long == 0.0 { 0.0 } else { 1.0 };
    let quotient = short / long;
    let q = if short == long { diagonal } else { quotient };

    // The angle is `quarters · π/2 ± atan(q)`.
    let left = (x.to_bits() as Signed) < 0;
    let flat_quarters = if left { 2.0 } else { 0.0 };
    let quarters: Real = if steep { 1.0 } else { flat_quarters };
    let q = if steep == left { q } else { -q };
    let square = q * q;
    past_axis(quarters, q, atan_tail(square) * square).copysign(y)
}

/// The arctangent in radians, from -π/2 to π/2.
#[crate::kernel_fn]
#[must_use]
pub fn atan(x: Real) -> Real {
    // Arguments near 1 are measured from the diagonal: as `atan2(x, 1)` they would err by 1.8 ulp in `f64`.
    let t = x.abs();
    let (quarters, rise, run): (Real, Real, Real) = if t > 2.0 {
        (1.0, -1.0, t)
    } else if t > 0.625 {
        (0.5, t - 1.0, t + 1.0)
    } else {
        (0.0, t, 1.0)
    };
    let q = rise / run;
    let square = q * q;
    past_axis(quarters, q, atan_tail(square) * square).copysign(x)
}

/// For `t ≥ 0`: whether `t` is over 1/2, then `q` and `excess`. `q · (1 + excess)` is `acos(t)` if it is,
/// and `asin(t)` if not.
#[crate::kernel_fn]
fn arc(t: Real) -> (bool, Real, Real) {
    // acos(t) = 2 asin(√((1 - t) / 2))
    let steep = t > 0.5;
    let square = if steep { t.mul_add(-0.5, 0.5) } else { t * t };
    let chord = 2.0 * square.sqrt();
    (steep, if steep { chord } else { t }, asin_tail(square) * square)
}

/// The arcsine in radians, from -π/2 to π/2.
#[crate::kernel_fn]
#[must_use]
pub fn asin(x: Real) -> Real {
    let (steep, q, excess) = arc(x.abs());
    let quarters: Real = if steep { 1.0 } else { 0.0 };
    past_axis(quarters, if steep { -q } else { q }, excess).copysign(x)
}

/// The arccosine in radians, from 0 to π.
#[crate::kernel_fn]
#[must_use]
pub fn acos(x: Real) -> Real {
    let (steep, q, excess) = arc(x.abs());
    let steep_quarters: Real = if x < 0.0 { 2.0 } else { 0.0 };
    let (quarters, q) = if steep { (steep_quarters, q.copysign(x)) } else { (1.0, -x) };
    past_axis(quarters, q, excess)
}
