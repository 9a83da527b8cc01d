//! Pairs of floats whose quotients are hard to round. The `rounding` benchmark takes many more of them.

use crate::kernel_fn;

const SPECIAL: [u32; 8] = [0, 1, 0x7f_ffff, 0x80_0000, 0x3f80_0000, 0x7f7f_ffff, 0x7f80_0000, 0x7fc0_0000];

#[kernel_fn]
pub fn mixed(number: u64) -> u64 {
    let bits = (number ^ number >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}

/// All NaNs are alike.
#[kernel_fn]
pub fn bits_of(value: f32) -> u32 {
    if value.is_nan() { u32::MAX } else { value.to_bits() }
}

#[kernel_fn]
pub fn pair(number: u64) -> [f32; 2] {
    let (random, more) = (mixed(number), mixed(!number));
    let (mut a, mut b) = (random as u32, (random >> 32) as u32);
    let (exponent, small) = (0x7f80_0000u32, more as u32 % 7);
    if number % 2 == 1 {
        // A quotient of 25 bits times the divisor misses the dividend by at most 3 in 2^48: all but a tie, or all but exact.
        let divisor = b & 0x7f_ffff | 0x80_0001;
        let mut inverse = divisor;
        for _ in 0..4 {
            inverse = inverse.wrapping_mul(2u32.wrapping_sub(divisor.wrapping_mul(inverse)));
        }
        let quotient = small.wrapping_sub(3).wrapping_mul(inverse) & 0xff_ffff | 0x100_0000;
        let dividend = ((u64::from(quotient) * u64::from(divisor) + 3) >> 24) as f32;
        (a, b) = (a & !0x7f_ffff | dividend.to_bits() & 0x7f_ffff, b | 1);
    }
    match number / 2 % 8 {
        // A denormal quotient, then one that is often a tie, and denormal operands.
        0 => {
            (a, b) =
                (a & !exponent | (1 + small) << 23, b & !exponent | (127 + (more >> 8) as u32 % 32) << 23)
        }
        1 => (a, b) = (a & 0x80ff_ffff, (128 + small) << 23),
        2 => a = (a & 0x7f_ffff) >> (3 * small),
        3 => b = (b & 0x7f_ffff) >> (3 * small),
        4 if number % 2 == 0 => {
            (a, b) = (SPECIAL[a as usize % 8] | a & 1 << 31, SPECIAL[b as usize % 8] | b & 1 << 31)
        }
        _ => {}
    }
    [f32::from_bits(a), f32::from_bits(b)]
}
