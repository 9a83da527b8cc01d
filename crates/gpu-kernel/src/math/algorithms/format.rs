//! The layout of a float.

use super::{Bits, Real};

pub(super) const FRACTION_BITS: u32 = Real::MANTISSA_DIGITS - 1;
pub(super) const FRACTION_MASK: Bits = (1 << FRACTION_BITS) - 1;
pub(super) const MAX_BITS: Bits = Real::MAX.to_bits();
pub(super) const SIGN_SHIFT: u32 = Bits::BITS - 1;
pub(super) const BIAS: i32 = Real::MAX_EXP - 1;

/// Adding this to a small number rounds it to an integer, which lands in the low bits of the sum.
pub(super) const ROUNDER: Real = 1.5 / Real::EPSILON;

/// Rounders that leave an exponent field in the low bits, or the sum of two fields.
pub(super) const ONE_FIELD: Real = ROUNDER + BIAS as Real;
pub(super) const TWO_FIELDS: Real = ONE_FIELD + BIAS as Real;

/// `2^k` for a whole number `k` up to `BIAS`, and zero where that would be denormal.
#[crate::kernel_fn]
pub(super) fn power_of_two(k: Real) -> Real {
    let field = k + ONE_FIELD;
    let field = if field > ROUNDER { field } else { ROUNDER };
    Real::from_bits(field.to_bits() << FRACTION_BITS)
}
