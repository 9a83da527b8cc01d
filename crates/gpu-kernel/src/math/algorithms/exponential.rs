//! Exponentials, and the two sigmoids that are made from them.

use super::Real;
use super::fitted::{
    ERF_SATURATES, LN_2_HIGH, LN_2_LOW, LOG2_E_HIGH, erf_tail, exp_tail, exp2_tail, tanh_tail,
};
use super::format::{BIAS, FRACTION_BITS, ONE_FIELD, TWO_FIELDS, power_of_two};

/// Two to this power overflows, and its reciprocal rounds to zero.
const EXP2_LIMIT: Real = (BIAS + FRACTION_BITS as i32 + 2) as Real;
pub(super) const EXP_LIMIT: Real = EXP2_LIMIT * LN_2_HIGH;
const TANH_SATURATES: Real = FRACTION_BITS as Real / 2.0;
const EXP_M1_SATURATES: Real = -(FRACTION_BITS as Real);

/// Clamps to `±limit` and lets NaN through.
#[crate::kernel_fn]
fn within(x: Real, limit: Real) -> Real {
    let x = if x > limit { limit } else { x };
    if x < -limit { -limit } else { x }
}

/// `value · 2^k`, given `fields = TWO_FIELDS + k`. Two factors reach overflow and the denormals with one rounding.
#[crate::kernel_fn]
pub(super) fn scale(value: Real, fields: Real) -> Real {
    let first = (fields.to_bits() >> 1) << FRACTION_BITS;
    let second = (fields.to_bits() << FRACTION_BITS).wrapping_sub(first);
    value * Real::from_bits(first) * Real::from_bits(second)
}

/// Writes `x` as `k ln(2) + r`, and returns `rounder + k` and `r`.
#[crate::kernel_fn]
fn reduce(x: Real, rounder: Real) -> (Real, Real) {
    let rounded = x.mul_add(LOG2_E_HIGH, rounder);
    let k = rounded - rounder;
    (rounded, k.mul_add(-LN_2_LOW, k.mul_add(-LN_2_HIGH, x)))
}

/// Writes `x` as `k ln(2) + high + low`, and returns `k`, `high` and `low`. For results that cancel, and so
/// would show the rounding of `high + low`.
#[crate::kernel_fn]
pub(super) fn reduce_in_parts(x: Real) -> (Real, Real, Real) {
    let k = x.mul_add(LOG2_E_HIGH, TWO_FIELDS) - TWO_FIELDS;
    (k, k.mul_add(-LN_2_HIGH, x), k * -LN_2_LOW)
}

/// This and `expand_exp` are apart so that `lang/c/shortcuts.h` can replace the pair, and count `k` in its own way.
#[crate::kernel_fn]
fn reduce_exp(x: Real) -> (Real, Real) {
    reduce(within(x, EXP_LIMIT), TWO_FIELDS)
}

#[crate::kernel_fn]
fn expand_exp(value: Real, rounded: Real) -> Real {
    scale(value, rounded)
}

/// `exp(high + low)`, where `low` is no more than the rounding error of `high`.
#[crate::kernel_fn]
pub(super) fn exp_of_sum(high: Real, low: Real) -> Real {
    let (rounded, r) = reduce_exp(high);
    let r = r + low;
    expand_exp(exp_tail(r).mul_add(r, 1.0).mul_add(r, 1.0), rounded)
}

/// `exp(high + low)` as `power · (1 + excess)`, where `power` is a normal power of two.
#[crate::kernel_fn]
fn exp_in_parts(high: Real, low: Real) -> (Real, Real) {
    let (field, r) = reduce(high, ONE_FIELD);
    (Real::from_bits(field.to_bits() << FRACTION_BITS), r + exp_tail(r).mul_add(r * r, low))
}

/// e to the power `x`.
#[crate::kernel_fn]
#[must_use]
pub fn exp(x: Real) -> Real {
    // Adding a negative zero changes no value, so compilers drop it.
    exp_of_sum(x, -0.0)
}

/// 2 to the power `x`; exact for integers.
#[crate::kernel_fn]
#[must_use]
pub fn exp2(x: Real) -> Real {
    let x = within(x, EXP2_LIMIT);
    let fields = x + TWO_FIELDS;
    let r = x - (fields - TWO_FIELDS);
    scale(exp2_tail(r).mul_add(r, 1.0), fields)
}

/// `exp(x) - 1`, accurate near zero too.
#[crate::kernel_fn]
#[must_use]
pub fn exp_m1(x: Real) -> Real {
    // 2^k (exp(r) - 2^-k)
    let t = if x > EXP_LIMIT { EXP_LIMIT } else { x };
    let (k, high, low) = reduce_in_parts(if t < EXP_M1_SATURATES { EXP_M1_SATURATES } else { t });
    let r = high + low;
    let head = (1.0 - power_of_two(-k)) + high;
    scale(head + exp_tail(r).mul_add(r * r, low), k + TWO_FIELDS).copysign(x)
}

/// The hyperbolic tangent.
#[crate::kernel_fn]
#[must_use]
pub fn tanh(x: Real) -> Real {
    let t = x.abs();
    let t = if t > TANH_SATURATES { TANH_SATURATES } else { t };
    let square = t * t;
    let near = (tanh_tail(square) * square).mul_add(t, t);
    let (power, excess) = exp_in_parts(t + t, 0.0);
    let far = 1.0 - 2.0 / excess.mul_add(power, power + 1.0);
    let magnitude = if t < 0.75 { near } else { far };
    magnitude.copysign(x)
}

/// The error function.
#[crate::kernel_fn]
#[must_use]
pub fn erf(x: Real) -> Real {
    // erf(t) = 1 - exp(-u) for a smooth u(t), so one polynomial serves the whole range.
    let t = x.abs();
    let t = if t > ERF_SATURATES { ERF_SATURATES } else { t };
    let tail = erf_tail(t);
    let u = tail.mul_add(t, t);
    let (power, excess) = exp_in_parts(-u, tail.mul_add(-t, u - t));
    excess.mul_add(-power, 1.0 - power).copysign(x)
}
