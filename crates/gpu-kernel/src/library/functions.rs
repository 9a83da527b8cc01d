//! The helpers that stand in for some free functions of `std` and of other crates.

#![allow(missing_docs)]

use gpu_kernel_macros::library;

#[cfg(feature = "glam")]
pub use super::crates::glam::constructors::*;
use crate::lang::private::{Bytes, Whole};

#[library]
#[allow(clippy::manual_swap)]
pub fn swap<T: Copy>(one: &mut T, other: &mut T) {
    (*one, *other) = (*other, *one);
}

#[library]
pub fn replace<T: Copy>(place: &mut T, value: T) -> T {
    let old = *place;
    *place = value;
    old
}

#[library]
pub fn take<T: Default + bytemuck::Zeroable + Bytes<Whole>>(place: &mut T) -> T {
    replace(place, T::default())
}

#[library]
pub fn from_fn<T: Copy, const N: usize>(mut element: impl FnMut(usize) -> T) -> [T; N] {
    let mut array: [T; N] = operation!(zeroed());
    for at in 0..N {
        array[at] = element(at);
    }
    array
}
