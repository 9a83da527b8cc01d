//! Dual numbers, over any type that has the four operators.

use std::ops::{Add, Div, Mul, Sub};

use gpu_sched::{KernelType, kernel_fn};

/// What a formula needs of its numbers.
#[kernel_fn]
pub trait Number: Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self> {
    /// A number that does not change.
    fn constant(value: f32) -> Self;
}

#[kernel_fn]
impl Number for f32 {
    fn constant(value: f32) -> f32 {
        value
    }
}

/// A number that carries its derivative along.
#[derive(Debug, Clone, Copy, KernelType)]
pub struct Dual<T> {
    /// The number itself.
    pub value: T,
    /// How fast it changes.
    pub slope: T,
}

#[kernel_fn]
impl<T: Number> Dual<T> {
    /// What the others change with.
    pub fn variable(value: T) -> Self {
        Self { value, slope: T::constant(1.0) }
    }
}

#[kernel_fn]
impl<T: Number> Number for Dual<T> {
    fn constant(value: f32) -> Self {
        Self { value: T::constant(value), slope: T::constant(0.0) }
    }
}

#[kernel_fn]
impl<T: Number> Add for Dual<T> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { value: self.value + other.value, slope: self.slope + other.slope }
    }
}

#[kernel_fn]
impl<T: Number> Sub for Dual<T> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { value: self.value - other.value, slope: self.slope - other.slope }
    }
}

#[kernel_fn]
impl<T: Number> Mul for Dual<T> {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self { value: self.value * other.value, slope: self.slope * other.value + self.value * other.slope }
    }
}

#[kernel_fn]
impl<T: Number> Div for Dual<T> {
    type Output = Self;

    fn div(self, other: Self) -> Self {
        let value = self.value / other.value;
        Self { value, slope: (self.slope - value * other.slope) / other.value }
    }
}
