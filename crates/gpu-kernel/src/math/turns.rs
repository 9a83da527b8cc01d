//! Reduces a huge angle to a fraction of a turn, exactly, in integers (the method of Payne and Hanek).

use super::turn_digits::TURN_DIGITS;

/// The upper half of the 128-bit product.
#[crate::kernel_fn]
fn high_product(a: u64, b: u64) -> u64 {
    let (a_high, a_low, b_high, b_low) = (a >> 32, a & 0xffff_ffff, b >> 32, b & 0xffff_ffff);
    let first = a_high * b_low + ((a_low * b_low) >> 32);
    let second = a_low * b_high + (first & 0xffff_ffff);
    a_high * b_high + (first >> 32) + (second >> 32)
}

/// The 64 bits that start `shift` bits into `high` and run on into `low`.
#[crate::kernel_fn]
fn straddle(high: u64, low: u64, shift: u32) -> u64 {
    (high << shift) | ((low >> 1) >> (63 - shift))
}

/// For `mantissa · 2^exponent` radians, with `exponent ≥ -64`: the nearest number of quarter turns modulo 4,
/// and the signed remainder in two words, in units of 2^-126 quarter turns.
#[crate::kernel_fn]
pub(super) fn quarter_turns(mantissa: u64, exponent: i32) -> (u64, i64, u64) {
    // Earlier digits of 1/2π contribute whole turns, and those past the next 192 too little to matter.
    let start = (exponent + 64) as u32;
    // No finite float reaches the limit; it shows the compiler that the lookups cannot fail.
    let word = (start as usize >> 6).min(16);
    let first = straddle(TURN_DIGITS[word], TURN_DIGITS[word + 1], start & 63);
    let second = straddle(TURN_DIGITS[word + 1], TURN_DIGITS[word + 2], start & 63);
    let third = straddle(TURN_DIGITS[word + 2], TURN_DIGITS[word + 3], start & 63);

    let partial = mantissa.wrapping_mul(second);
    let low = partial.wrapping_add(high_product(mantissa, third));
    let high =
        mantissa.wrapping_mul(first).wrapping_add(high_product(mantissa, second) + (low < partial) as u64);
    let quarters = high.wrapping_add(1 << 61) >> 62;
    (quarters, high.wrapping_sub(quarters << 62) as i64, low)
}
