//! The cube root, and the length of a hypotenuse.

use super::fitted::{CBRT_4, cbrt_seed};
use super::format::{FRACTION_MASK, MAX_BITS, ROUNDER, power_of_two};
use super::logarithm::decompose;
use super::{Bits, Real};

const THIRD: Real = 1.0 / 3.0;
/// The least and greatest powers of two that are normal and have a normal reciprocal.
const LEAST_UNIT_BITS: Bits = Real::MIN_POSITIVE.to_bits();
const GREATEST_UNIT_BITS: Bits = (1.0 / Real::MIN_POSITIVE).to_bits();

/// The cube root; exact for cubes.
#[crate::kernel_fn]
#[must_use]
pub fn cbrt(x: Real) -> Real {
    // |x| = 2^3k · cube, where cube = 2^spare · (1 + f) and spare is -1, 0 or 1.
    let (e, f) = decompose(x.abs());
    let k = e.mul_add(THIRD, ROUNDER) - ROUNDER;
    let spare = k.mul_add(-3.0, e);
    let cube = (1.0 + f) * power_of_two(spare);
    let spare_seed: Real = if spare < 0.0 { CBRT_4 } else { 1.0 / CBRT_4 };
    let inverse_square = cbrt_seed(f) * if spare == 0.0 { 1.0 } else { spare_seed };

    // One step of Newton's method, with a remainder of double length.
    let root = cube * inverse_square;
    let square = root * root;
    let remainder = root.mul_add(root, -square).mul_add(-root, square.mul_add(-root, cube));
    let magnitude = remainder.mul_add(inverse_square * THIRD, root) * power_of_two(k);
    // Zeros, infinities and NaN are their own roots.
    if x.abs().to_bits().wrapping_sub(1) < MAX_BITS { magnitude.copysign(x) } else { x }
}

/// `√(x² + y²)`, with no overflow or underflow on the way.
#[crate::kernel_fn]
#[must_use]
pub fn hypot(x: Real, y: Real) -> Real {
    let (a, b) = (x.abs(), y.abs());
    let (long, short) = if a > b { (a, b) } else { (b, a) };
    let unit_bits = (long.to_bits() & !FRACTION_MASK).clamp(LEAST_UNIT_BITS, GREATEST_UNIT_BITS);
    let per_unit = Real::from_bits(LEAST_UNIT_BITS + GREATEST_UNIT_BITS - unit_bits);
    let (long, short) = (long * per_unit, short * per_unit);
    let length = long.mul_add(long, short * short).sqrt() * Real::from_bits(unit_bits);
    // An infinite side wins over NaN.
    if (a == Real::INFINITY) | (b == Real::INFINITY) { Real::INFINITY } else { length }
}
