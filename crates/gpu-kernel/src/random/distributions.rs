//! Turns random bits into uniform and normal floats.

use super::philox::bits;
use crate::math::{double, single};

const WORD_UNIT: f32 = 1.0 / (1u64 << 32) as f32;
const LONG_WORD_UNIT: f64 = 1.0 / (1u128 << 64) as f64;

#[crate::kernel_fn]
fn long_words(seed: u64, stream: u64, draw: u64) -> (u64, u64) {
    let words = bits(seed, stream, draw);
    ((words[1] as u64) << 32 | words[0] as u64, (words[3] as u64) << 32 | words[2] as u64)
}

#[crate::kernel_fn]
fn unit_single(word: u32) -> f32 {
    (word >> 8) as f32 * (0.5 * f32::EPSILON)
}

#[crate::kernel_fn]
fn unit_double(word: u64) -> f64 {
    (word >> 11) as f64 * (0.5 * f64::EPSILON)
}

/// The Box–Muller transform. The radius takes the middle of its word's cell, so its logarithm is finite.
#[crate::kernel_fn]
fn normal_singles(radial: u32, turn: u32) -> (f32, f32) {
    let u = (radial as f32).mul_add(WORD_UNIT, 0.5 * WORD_UNIT);
    single::on_circle((-2.0 * single::ln(u)).sqrt(), turn)
}

/// Four independent numbers, uniform over the multiples of 2⁻²⁴ in `[0, 1)`.
#[crate::kernel_fn]
#[must_use]
pub fn uniform_f32x4(seed: u64, stream: u64, draw: u64) -> [f32; 4] {
    let words = bits(seed, stream, draw);
    [unit_single(words[0]), unit_single(words[1]), unit_single(words[2]), unit_single(words[3])]
}

/// Two independent numbers, uniform over the multiples of 2⁻⁵³ in `[0, 1)`.
#[crate::kernel_fn]
#[must_use]
pub fn uniform_f64x2(seed: u64, stream: u64, draw: u64) -> [f64; 2] {
    let (first, second) = long_words(seed, stream, draw);
    [unit_double(first), unit_double(second)]
}

/// Four independent standard normal numbers. None is beyond ±6.8.
#[crate::kernel_fn]
#[must_use]
pub fn normal_f32x4(seed: u64, stream: u64, draw: u64) -> [f32; 4] {
    let words = bits(seed, stream, draw);
    let (a, b) = normal_singles(words[0], words[1]);
    let (c, d) = normal_singles(words[2], words[3]);
    [a, b, c, d]
}

/// Two independent standard normal numbers. Neither is beyond ±9.5.
#[crate::kernel_fn]
#[must_use]
pub fn normal_f64x2(seed: u64, stream: u64, draw: u64) -> [f64; 2] {
    let (radial, turn) = long_words(seed, stream, draw);
    let u = (radial as f64).mul_add(LONG_WORD_UNIT, 0.5 * LONG_WORD_UNIT);
    let (a, b) = double::on_circle((-2.0 * double::ln(u)).sqrt(), turn);
    [a, b]
}

/// A number in `[0, 1)`: the first of [`uniform_f32x4`].
#[crate::kernel_fn]
#[must_use]
pub fn uniform_f32(seed: u64, stream: u64, draw: u64) -> f32 {
    uniform_f32x4(seed, stream, draw)[0]
}

/// A number in `[0, 1)`: the first of [`uniform_f64x2`].
#[crate::kernel_fn]
#[must_use]
pub fn uniform_f64(seed: u64, stream: u64, draw: u64) -> f64 {
    uniform_f64x2(seed, stream, draw)[0]
}

/// A standard normal number: the first of [`normal_f32x4`].
#[crate::kernel_fn]
#[must_use]
pub fn normal_f32(seed: u64, stream: u64, draw: u64) -> f32 {
    normal_f32x4(seed, stream, draw)[0]
}

/// A standard normal number: the first of [`normal_f64x2`].
#[crate::kernel_fn]
#[must_use]
pub fn normal_f64(seed: u64, stream: u64, draw: u64) -> f64 {
    normal_f64x2(seed, stream, draw)[0]
}
