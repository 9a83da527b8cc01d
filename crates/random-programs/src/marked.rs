//! The names that the random programs use as kernels. [`plain`](crate::plain) has the same names.

pub use std::{array, mem};

use gpu_kernel::Float;
pub use gpu_kernel::math::{double, single};
pub use gpu_kernel::{Bins, Index, Row, RowMut, Window, kernel, kernel_fn};

pub use self::items::*;
pub use crate::types::*;

macro_rules! items {
    ($($item:item)*) => { $(#[gpu_kernel::kernel_fn] $item)* };
}

#[path = "items.rs"]
mod items;

/// Replaces NaN, whose bits may differ between devices, before they are looked at.
#[kernel_fn]
pub fn settle<T: Float>(x: T) -> T {
    if x.is_nan() { T::of(0.75) } else { x }
}

/// A float, for the hash.
#[kernel_fn]
pub fn bits<T: Float>(x: T) -> u64 {
    (settle(x) as f64).to_bits()
}

/// `min`, of which plain Rust does not say what it does with two zeros.
#[kernel_fn]
pub fn least<T: Float>(a: T, b: T) -> T {
    a.min(b)
}

/// `max`, likewise.
#[kernel_fn]
pub fn greatest<T: Float>(a: T, b: T) -> T {
    a.max(b)
}

/// A side effect inside a call.
#[kernel_fn]
pub fn advance(index: &mut usize) {
    *index += 1;
}
