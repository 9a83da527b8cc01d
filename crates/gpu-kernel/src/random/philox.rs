//! The Philox4x32-10 generator of Salmon, Moraes, Dror and Shaw.

const FIRST_MULTIPLIER: u64 = 0xd251_1f53;
const SECOND_MULTIPLIER: u64 = 0xcd9e_8d57;
const FIRST_KEY_STEP: u32 = 0x9e37_79b9;
const SECOND_KEY_STEP: u32 = 0xbb67_ae85;

/// 128 random bits: Philox4x32-10 with the key `seed` and the counter `(draw, stream)`, low words first.
#[crate::kernel_fn]
#[must_use]
pub fn bits(seed: u64, stream: u64, draw: u64) -> [u32; 4] {
    let (mut a, mut b) = (draw as u32, (draw >> 32) as u32);
    let (mut c, mut d) = (stream as u32, (stream >> 32) as u32);
    let (mut first_key, mut second_key) = (seed as u32, (seed >> 32) as u32);
    for _ in 0..10 {
        let (first, second) = (FIRST_MULTIPLIER * a as u64, SECOND_MULTIPLIER * c as u64);
        a = (second >> 32) as u32 ^ b ^ first_key;
        b = second as u32;
        c = (first >> 32) as u32 ^ d ^ second_key;
        d = first as u32;
        first_key = first_key.wrapping_add(FIRST_KEY_STEP);
        second_key = second_key.wrapping_add(SECOND_KEY_STEP);
    }
    [a, b, c, d]
}
