//! The names that the random programs use as plain Rust. Only the math functions come from the library.

#![allow(missing_docs, reason = "each stands for the item of its name in `marked`")]

use std::cell::Cell;
use std::panic::panic_any;
pub use std::{array, mem};

use gpu_kernel::Cause;
pub use gpu_kernel::math::{double, single};

pub use self::items::*;
pub use crate::types::*;

macro_rules! items {
    ($($item:item)*) => { $($item)* };
}

#[allow(clippy::duplicate_mod, reason = "the same text is compiled in two ways")]
#[path = "items.rs"]
mod items;

pub fn settle<T: Copy + Into<f64> + From<f32>>(x: T) -> T {
    if x.into().is_nan() { T::from(0.75) } else { x }
}

pub fn bits<T: Into<f64>>(x: T) -> u64 {
    settle(x.into()).to_bits()
}

/// It skips NaN, and puts `-0.0` below `0.0`.
pub fn least<T: Copy + Into<f64>>(a: T, b: T) -> T {
    let (x, y) = (a.into(), b.into());
    if y.is_nan() || (!x.is_nan() && x.total_cmp(&y).is_le()) { a } else { b }
}

pub fn greatest<T: Copy + Into<f64> + std::ops::Neg<Output = T>>(a: T, b: T) -> T {
    -least(-a, -b)
}

pub fn advance(index: &mut usize) {
    *index += 1;
}

pub type Row<'a, T> = &'a [T];
pub type RowMut<'a, T> = &'a mut [T];

/// Gives [`Row`] and [`RowMut`] their `new`.
pub trait New: Sized {
    fn new(row: Self) -> Self {
        row
    }
}

impl<T> New for Row<'_, T> {}
impl<T> New for RowMut<'_, T> {}

#[derive(Debug)]
pub struct Index {
    shape: [usize; 2],
    position: [usize; 2],
}

impl Index {
    pub fn new(shape: [usize; 2], position: [usize; 2]) -> Self {
        Self { shape, position }
    }

    pub fn flat(&self) -> usize {
        self.y() * self.width() + self.x()
    }

    pub fn width(&self) -> usize {
        self.shape[1]
    }

    pub fn height(&self) -> usize {
        self.shape[0]
    }

    pub fn depth(&self) -> usize {
        1
    }

    pub fn x(&self) -> usize {
        self.position[1]
    }

    pub fn y(&self) -> usize {
        self.position[0]
    }
}

/// Its edges are clamped.
#[derive(Debug)]
pub struct Window<'a, T, const R: usize> {
    all: &'a [T],
    shape: [usize; 2],
    position: [usize; 2],
}

impl<'a, T: Copy, const R: usize> Window<'a, T, R> {
    pub fn new(all: &'a [T], shape: [usize; 2], position: [usize; 2]) -> Self {
        Self { all, shape, position }
    }

    pub fn get(&self, dx: i32, dy: i32) -> T {
        let step = |axis: usize, offset: i32| {
            if offset.unsigned_abs() as usize > R {
                panic_any(Cause::Offset { offset, radius: R });
            }
            self.position[axis].saturating_add_signed(offset as isize).min(self.shape[axis] - 1)
        };
        let x = step(1, dx);
        self.all[step(0, dy) * self.shape[1] + x]
    }
}

#[derive(Debug)]
pub struct Bins<'a, T: Copy>(&'a [Cell<T>]);

impl<'a> Bins<'a, u32> {
    pub fn new(table: &'a mut [u32]) -> Self {
        Self(Cell::from_mut(table).as_slice_of_cells())
    }

    pub fn add(&self, bin: usize, amount: u32) {
        self.0[bin].update(|count| count.wrapping_add(amount));
    }
}
