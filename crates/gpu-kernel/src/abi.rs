//! How arguments reach a kernel's code on the CPU, and how a failure comes back.

use std::ptr;

use crate::access::EdgeRule;
use crate::ahead::Ahead;
use crate::digits::Planes;
use crate::error::Cause;
use crate::mapping::{Mapping, Reach};
use crate::tuning::MATH_ITEMS_AHEAD;

/// The arguments of one call, in host memory.
#[derive(Debug, Clone, Copy)]
pub struct Frame<'a> {
    /// Width, height and depth. Axes that the job lacks are 1.
    pub domain: [usize; 3],
    /// One per parameter, in order. That of an `Index` is unused.
    pub args: &'a [HostArg],
    /// Whether any of them has a mapping.
    pub is_mapped: bool,
    /// Those to ask for ahead, at item 0.
    pub(crate) inputs: &'a [Ahead],
}

impl Frame<'_> {
    /// Asks for the inputs of `len` items that come some way after `item`.
    #[inline(always)]
    pub(crate) fn look_ahead(&self, item: usize, len: usize) {
        self.inputs.iter().for_each(|input| input.skip(item + MATH_ITEMS_AHEAD).fetch(len));
    }

    #[inline]
    pub(crate) fn has_ragged_rows(&self) -> bool {
        self.args.iter().any(|arg| !arg.offsets.is_null())
    }
}

/// One argument in host memory. It may hold only a part of its array.
#[derive(Debug, Clone, Copy)]
pub struct HostArg {
    /// An array: its element `first`, aligned. A value: its bytes, perhaps unaligned.
    /// `Bins`: their table.
    pub ptr: *mut u8,
    /// Element `i` is at `ptr[i - first]`, or at `ptr[i + len - first]` if `i < first`. Only a
    /// wrapping window meets the second case, and an item's unwrapped neighbours lie at plain
    /// offsets from it either way. Always 0 for `&[T]` and `Bins`.
    pub first: usize,
    /// The length of the whole array.
    pub len: usize,
    /// The length of each row, when `offsets` is null.
    pub row: usize,
    /// For ragged rows, item `i` has the elements `offsets[k]..offsets[k + 1]`, where
    /// `k = i - first_offset`. They never decrease, and never pass `len`.
    pub offsets: *const u8,
    /// Whether they are `u32`, and not `usize`.
    pub narrow: bool,
    /// The item that `offsets[0]` belongs to.
    pub first_offset: usize,
    /// What a window reads beyond the domain.
    pub edges: EdgeRule,
    /// The value for [`EdgeRule::Constant`], perhaps unaligned. Null under the other rules.
    pub outside: *const u8,
    /// How far from its centre a window's elements are held.
    pub reach: Reach,
    /// Where each item's element is. Null if that is at the item's own number.
    pub mapping: *const Mapping,
    /// For bins: their planes, or null if they have no digits, and whether other threads use the same table.
    pub planes: *const Planes,
    pub is_atomic: bool,
}

impl HostArg {
    /// An argument that holds nothing.
    pub(crate) const UNUSED: Self = Self {
        ptr: ptr::null_mut(),
        first: 0,
        len: 0,
        row: 0,
        offsets: ptr::null(),
        first_offset: 0,
        edges: EdgeRule::Clamp,
        outside: ptr::null(),
        narrow: false,
        reach: Reach::NONE,
        mapping: ptr::null(),
        planes: ptr::null(),
        is_atomic: false,
    };

    /// # Safety
    ///
    /// The arguments that it was made from are still there.
    #[inline(always)]
    pub(crate) unsafe fn mapping(&self) -> Option<&Mapping> {
        // SAFETY: it is null, or points into those arguments.
        unsafe { self.mapping.as_ref() }
    }
}

/// A failed item.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Fault {
    /// Its flat index.
    pub item: usize,
    /// The first thing that went wrong in it.
    pub cause: Cause,
}
