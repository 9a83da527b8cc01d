//! Kernel semantics in ordinary Rust, for the twins to call.

pub(crate) use gpu_kernel::{Cause, math};

use crate::data::{SHAPE, position};
pub(crate) use crate::vocabulary::{Pair, Record};

pub(crate) fn within(index: usize, len: usize) -> Result<usize, Cause> {
    if index < len { Ok(index) } else { Err(Cause::Index { index, len }) }
}

pub(crate) fn nonzero<T: Default + PartialEq>(divisor: T) -> Result<T, Cause> {
    if divisor == T::default() { Err(Cause::DivisionByZero) } else { Ok(divisor) }
}

pub(crate) fn add_to_bin(bins: &mut [u32], (index, amount): (usize, u32)) -> Result<(), Cause> {
    let bin = &mut bins[within(index, bins.len())?];
    *bin = bin.wrapping_add(amount);
    Ok(())
}

/// The minimum that skips NaN and puts `-0.0` below `0.0`.
pub(crate) fn least<T: Copy + Into<f64>>(a: T, b: T) -> T {
    let (x, y) = (a.into(), b.into());
    if y.is_nan() || (!x.is_nan() && x.total_cmp(&y).is_le()) { a } else { b }
}

pub(crate) fn settle<T: Copy + Into<f64> + From<f32>>(x: T) -> T {
    if x.into().is_nan() { T::from(0.75) } else { x }
}

pub(crate) fn mix(hash: u64, value: u64) -> u64 {
    (hash.rotate_left(23) ^ value).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// Stands for `Index`.
pub(crate) struct Position(pub(crate) usize);

impl Position {
    pub(crate) fn flat(&self) -> usize {
        self.0
    }

    pub(crate) fn x(&self) -> usize {
        position(self.0)[1]
    }

    pub(crate) fn y(&self) -> usize {
        position(self.0)[0]
    }
}

/// Stands for a `Window` of radius 1 with clamped edges.
pub(crate) struct Neighbours<'a>(pub(crate) &'a [i32], pub(crate) Position);

impl Neighbours<'_> {
    pub(crate) fn get(&self, dx: i32, dy: i32) -> Result<i32, Cause> {
        let step = |from: usize, offset: i32, len: usize| match offset {
            -1..=1 => Ok(from.saturating_add_signed(offset as isize).min(len - 1)),
            _ => Err(Cause::Offset { offset, radius: 1 }),
        };
        let x = step(self.1.x(), dx, SHAPE[1])?;
        Ok(self.0[step(self.1.y(), dy, SHAPE[0])? * SHAPE[1] + x])
    }
}
