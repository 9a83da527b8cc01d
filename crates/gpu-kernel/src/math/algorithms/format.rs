//! The layout of a float.

use super::{Bits, Real};

pub(super) const FRACTION_BITS: u32 = Real::MANTISSA_DIGITS - 1;
pub(super) const FRACTION_MASK: Bits = (1 << FRACTION_BITS) - 1;
pub(super) const SIGN_SHIFT: u32 = Bits::BITS - 1;
pub(super) const BIAS: i32 = Real::MAX_EXP - 1;

/// Adding this to a small number rounds it to an integer, which lands in the low bits of the sum.
pub(super) const ROUNDER: Real = 1.5 / Real::EPSILON;
