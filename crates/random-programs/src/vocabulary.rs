//! The types and helpers that the random kernels share.

use bytemuck::{Pod, Zeroable};
use gpu_kernel::Float;
pub(crate) use gpu_kernel::{Bins, Index, Row, RowMut, Window, kernel, kernel_fn};

#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Pair {
    pub(crate) float: f32,
    pub(crate) int: i32,
}

/// A field of each type, named as C names the type.
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Record {
    pub(crate) double: f64,
    pub(crate) ulong: u64,
    pub(crate) long: i64,
    pub(crate) pair: Pair,
    pub(crate) uint: u32,
    pub(crate) shorts: [i16; 4],
    pub(crate) ushort: u16,
    pub(crate) uchar: u8,
    pub(crate) char: i8,
}

/// Replaces NaN, whose bits may differ between devices, before they are looked at.
#[kernel_fn]
pub(crate) fn settle<T: Float>(x: T) -> T {
    if x.is_nan() { T::of(0.75) } else { x }
}

#[kernel_fn]
pub(crate) fn mix(hash: u64, value: u64) -> u64 {
    (hash.rotate_left(23) ^ value) * 0x9e37_79b9_7f4a_7c15
}
