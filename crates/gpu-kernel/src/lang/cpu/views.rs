//! Turns a call's arguments in host memory into the parameters of one item.
//!
//! # Safety
//!
//! Every function here takes the promises of [`Kernel::run`](crate::Kernel): the argument is of the
//! view's kind and element type, `at` is one of that call's items, and no result outlives the call.

#![allow(clippy::missing_safety_doc)]

use std::ptr::NonNull;
use std::slice;

use bytemuck::Pod;

use super::{At, Lanes, Mask};
use crate::abi::{Frame, HostArg};
use crate::lang::params::{Bins, Grid, Index, Row, RowMut, Window};

/// One argument, with what is needed to read it.
#[derive(Debug, Clone, Copy)]
pub struct Source {
    arg: HostArg,
    domain: [usize; 3],
    first_item: usize,
}

impl Source {
    /// The argument for the parameter at `position`.
    #[inline(always)]
    pub fn new(frame: &Frame<'_>, position: usize, first_item: usize) -> Self {
        Self { arg: frame.args[position], domain: frame.domain, first_item }
    }

    /// The start of the elements. An empty array may have no aligned address of its own.
    #[inline(always)]
    fn elements<T>(&self) -> *mut T {
        let start = self.arg.ptr.cast::<T>();
        if start.is_null() || !start.is_aligned() { std::ptr::dangling_mut() } else { start }
    }
}

/// `x: T`.
#[derive(Debug, Clone, Copy)]
pub struct Same<T>(T);

impl<T: Pod> Same<T> {
    /// Reads the value.
    #[inline(always)]
    pub unsafe fn new(source: Source) -> Self {
        // SAFETY: a value argument points at the bytes of a `T`.
        Self(unsafe { source.arg.ptr.cast::<T>().read_unaligned() })
    }

    /// The value.
    #[inline(always)]
    pub fn get(self, _: At) -> T {
        self.0
    }
}

/// `at: Index`.
#[derive(Debug, Clone, Copy)]
pub struct Positions;

impl Positions {
    /// There is no argument to read.
    #[inline(always)]
    pub fn new(_: Source) -> Self {
        Self
    }

    /// The item's position.
    #[inline(always)]
    pub fn get(self, at: At) -> Index {
        at.index
    }
}

/// `x: &T` and `x: &mut T`.
#[derive(Debug, Clone, Copy)]
pub struct Own<T> {
    held: *mut T,
    first: usize,
}

impl<T: Pod> Own<T> {
    /// Notes where the elements are.
    #[inline(always)]
    pub fn new(source: Source) -> Self {
        Self { held: source.arg.ptr.cast(), first: source.arg.first }
    }

    /// The item's element.
    #[inline(always)]
    pub unsafe fn get(self, at: At) -> T {
        // SAFETY: the element of each of the call's items is held.
        unsafe { *self.held.add(at.index.flat - self.first) }
    }

    /// Replaces the item's element.
    #[inline(always)]
    pub unsafe fn set(self, at: At, value: T) {
        // SAFETY: the element is held, and for a `&mut T` nothing else uses it during the call.
        unsafe { *self.held.add(at.index.flat - self.first) = value }
    }

    /// The elements of a group that starts at `at`.
    #[inline(always)]
    pub unsafe fn load(self, at: At, mask: &Mask) -> Lanes<T> {
        let mut values = Lanes::zeroed();
        for lane in mask.lanes() {
            // SAFETY: each lane is one of the call's items.
            values.set(lane, unsafe { self.get(at.ahead(lane)) });
        }
        values
    }

    /// Replaces the elements of a group that starts at `at`.
    #[inline(always)]
    pub unsafe fn store(self, at: At, mask: &Mask, values: &Lanes<T>) {
        for lane in mask.lanes() {
            // SAFETY: each lane is one of the call's items.
            unsafe { self.set(at.ahead(lane), values.get(lane)) };
        }
    }
}

/// `x: &[T]`.
#[derive(Debug, Clone, Copy)]
pub struct Table<'a, T>(&'a [T]);

impl<'a, T: Pod> Table<'a, T> {
    /// Borrows the array.
    #[inline(always)]
    pub unsafe fn new(source: Source) -> Self {
        // SAFETY: the whole array is held, and nothing writes it during the call.
        Self(unsafe { slice::from_raw_parts(source.elements(), source.arg.len) })
    }

    /// The whole array.
    #[inline(always)]
    pub fn get(self, _: At) -> &'a [T] {
        self.0
    }
}

/// `h: Bins<T>`.
#[derive(Debug, Clone, Copy)]
pub struct Counters<'a, T>(Bins<'a, T>);

impl<'a, T: Pod> Counters<'a, T> {
    /// Borrows the table.
    #[inline(always)]
    pub unsafe fn new(source: Source) -> Self {
        // SAFETY: the whole table is held, and is private to this thread.
        Self(Bins { cells: unsafe { slice::from_raw_parts(source.elements(), source.arg.len) } })
    }

    /// The whole table.
    #[inline(always)]
    pub fn get(self, _: At) -> Bins<'a, T> {
        self.0
    }
}

/// `w: Window<T, R>`.
#[derive(Debug, Clone, Copy)]
pub struct Windows<T, const R: usize>(Grid<T>);

impl<T: Pod, const R: usize> Windows<T, R> {
    /// Notes where the elements are, and what lies beyond them.
    #[inline(always)]
    pub unsafe fn new(source: Source) -> Self {
        let HostArg { ptr, first, len, edges, outside, .. } = source.arg;
        // SAFETY: `outside` is null or points at the bytes of a `T`.
        let outside = NonNull::new(outside.cast_mut()).map(|value| unsafe { value.cast().read_unaligned() });
        let outside = outside.unwrap_or(T::zeroed());
        // The call's items are held in one piece, so all lie on the same side of the array's end.
        let shift = if source.first_item < first { len - first } else { first.wrapping_neg() };
        Self(Grid { held: ptr.cast(), first, shift, extents: source.domain, edges, outside })
    }

    /// The item's window.
    #[inline(always)]
    pub unsafe fn get<'a>(self, at: At) -> Window<'a, T, R> {
        // SAFETY: the item's footprint is held, and the loops work out `interior` for the largest radius.
        unsafe { Window::from_grid(self.0, at.index, at.interior) }
    }
}

/// `r: Row<T>` and `r: RowMut<T>`.
#[derive(Debug, Clone, Copy)]
pub struct RowList<T> {
    held: *mut T,
    arg: HostArg,
}

impl<T: Pod> RowList<T> {
    /// Notes where the rows are.
    #[inline(always)]
    pub fn new(source: Source) -> Self {
        Self { held: source.elements(), arg: source.arg }
    }

    #[inline(always)]
    unsafe fn locate(self, at: At) -> *mut [T] {
        let HostArg { first, row, offsets, first_offset, .. } = self.arg;
        let [start, end] = if offsets.is_null() {
            [at.index.flat * row, (at.index.flat + 1) * row]
        } else {
            // SAFETY: the offsets of each of the call's items, and the one after, are held.
            unsafe { *offsets.add(at.index.flat - first_offset).cast() }
        };
        std::ptr::slice_from_raw_parts_mut(self.held.wrapping_add(start - first), end - start)
    }

    /// The item's row.
    #[inline(always)]
    pub unsafe fn get<'a>(self, at: At) -> Row<'a, T> {
        // SAFETY: the row is held, and nothing writes it during the call.
        Row::new(unsafe { &*self.locate(at) })
    }

    /// The item's row, to be changed.
    #[inline(always)]
    pub unsafe fn get_mut<'a>(self, at: At) -> RowMut<'a, T> {
        // SAFETY: the row is held, no other item's overlaps it, and nothing else uses it during the call.
        RowMut::new(unsafe { &mut *self.locate(at) })
    }
}
