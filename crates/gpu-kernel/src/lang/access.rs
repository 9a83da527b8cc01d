//! Checked indexing and slicing, which fail the item and never panic.

use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::Pod;

use super::in_field::InField;
use super::ir::Site;
use super::lanes::Slot;
use super::params::{Bins, Row, RowMut};
use super::rules::{Max, Min};
use super::status::{Status, checked, checked_in_row, within};
use super::trace::{Tracer, Val};
use super::value::zeroed;
use super::write_back::WriteBack;

/// What has a `len()`.
#[diagnostic::on_unimplemented(
    message = "kernel code cannot run over a `{Self}`",
    note = "it runs over ranges, arrays, slices and rows, and adapters that are written on those"
)]
pub trait Counted: Copy {
    /// The length, if the type fixes it.
    const FIXED: Option<usize> = None;

    /// The length.
    fn count(&self) -> usize;

    /// The same for devices.
    fn trace_count(cx: &Tracer, array: Val<Self>) -> Val<usize> {
        cx.length(array, Self::FIXED)
    }
}

/// What can be read with `[]`.
#[diagnostic::on_unimplemented(
    message = "kernel code cannot index a `{Self}` with a `{I}`",
    note = "it indexes arrays, slices and rows with a `usize`, and types whose `impl Index` is marked `#[kernel_fn]`"
)]
pub trait Indexed<I = usize>: Copy {
    /// What it holds.
    type Item: Copy;

    /// A reference to an element, or a copy of one.
    type Element<'a>: Deref<Target = Self::Item>
    where
        Self: 'a;

    /// `self[index]`.
    fn element(&self, cx: &Status, index: I) -> Self::Element<'_>;

    /// The same for devices.
    fn trace(cx: &Tracer, array: Val<Self>, index: Val<I>) -> Val<Self::Item>;

    /// The same for a field, which in a packed struct can have any address.
    ///
    /// # Safety
    ///
    /// `whole` points at a value, which does not change while the result is there.
    #[inline(always)]
    unsafe fn element_at(whole: *const Self, cx: &Status, index: I) -> InField<Self::Item> {
        // SAFETY: the caller vouches for `whole`, and the element is a reference.
        unsafe { InField::copied(&*whole.read_unaligned().element(cx, index)) }
    }

    /// The same in lanes, where an array moves only the one element.
    #[inline(always)]
    fn element_in(slot: &Slot<'_, Self>, cx: &Status, index: I) -> Self::Item {
        *slot.get().element(cx, index)
    }

    /// The element, for a method that has changed it. Only rustc knows whether that can be, and only in the user's code.
    #[inline(always)]
    fn changed(&mut self, cx: &Status, index: I) -> impl DerefMut<Target = Self::Item> {
        let message = "a method with `&mut self` was called on an element that can only be read";
        cx.assert(false, &Site { message, file: file!(), line: line!() });
        Copied(*self.element(cx, index))
    }
}

/// What can be written with `[]`.
#[diagnostic::on_unimplemented(
    message = "kernel code cannot write to the elements of a `{Self}`",
    note = "an item writes its own arrays, a `&mut T` or a `RowMut<T>`, and adds to `Bins<T>`"
)]
pub trait IndexedMut {
    /// What it holds.
    type Item: Copy;

    /// A reference to an element, or a copy that is written back.
    type Element<'a>: DerefMut<Target = Self::Item>
    where
        Self: 'a;

    /// `self[index]`, to be changed.
    fn element_mut(&mut self, cx: &Status, index: usize) -> Self::Element<'_>;
}

/// `index` for an array of this type, or 0 after failing the item.
#[inline(always)]
pub fn index_in<T, const N: usize>(cx: &Status, index: usize, _: PhantomData<[T; N]>) -> usize {
    within::<N>(cx, index)
}

impl<T: Copy, const N: usize> Counted for [T; N] {
    const FIXED: Option<usize> = Some(N);

    #[inline(always)]
    fn count(&self) -> usize {
        N
    }
}

impl<T: Copy, const N: usize> Indexed for [T; N] {
    type Item = T;
    type Element<'a>
        = &'a T
    where
        Self: 'a;

    #[inline(always)]
    fn element(&self, cx: &Status, index: usize) -> Self::Element<'_> {
        &self[within::<N>(cx, index)]
    }

    fn trace(cx: &Tracer, array: Val<Self>, index: Val<usize>) -> Val<T> {
        cx.element(array, index, Some(N))
    }

    #[inline(always)]
    unsafe fn element_at(whole: *const Self, cx: &Status, index: usize) -> InField<T> {
        // SAFETY: the array is there, and the index is within it.
        unsafe { InField::at(whole.cast::<T>().add(within::<N>(cx, index))) }
    }

    #[inline(always)]
    fn element_in(slot: &Slot<'_, Self>, cx: &Status, index: usize) -> T {
        slot.part(cx, index).get()
    }

    #[inline(always)]
    fn changed(&mut self, cx: &Status, index: usize) -> impl DerefMut<Target = T> {
        self.element_mut(cx, index)
    }
}

impl<T: Copy, const N: usize> IndexedMut for [T; N] {
    type Item = T;
    type Element<'a>
        = &'a mut T
    where
        Self: 'a;

    #[inline(always)]
    fn element_mut(&mut self, cx: &Status, index: usize) -> Self::Element<'_> {
        &mut self[within::<N>(cx, index)]
    }
}

impl<T: Copy, const N: usize> IndexedMut for Slot<'_, [T; N]> {
    type Item = T;
    type Element<'a>
        = WriteBack<Slot<'a, T>>
    where
        Self: 'a;

    #[inline(always)]
    fn element_mut(&mut self, cx: &Status, index: usize) -> Self::Element<'_> {
        let home = self.part(cx, index);
        WriteBack { value: home.get(), home }
    }
}

/// A copy of an element of a view, which may be empty and so have no element to stand in for a bad one.
#[derive(Debug)]
pub struct Copied<T>(pub(super) T);

impl<T> Deref for Copied<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for Copied<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

macro_rules! counted {
    ($($bound:ident: $view:ty),*) => {$(
        impl<T: $bound> Counted for $view {
            #[inline(always)]
            fn count(&self) -> usize {
                self.len()
            }
        }
    )*};
}

counted!(Copy: &[T], Pod: Row<'_, T>, Pod: RowMut<'_, T>, Pod: Bins<'_, T>, Pod: Bins<'_, T, Min>, Pod: Bins<'_, T, Max>);

macro_rules! indexed {
    ($bound:ident, $checked:ident: $view:ty => |$this:ident| $elements:expr, |$element:ident| $read:expr; $($more:tt)*) => {
        impl<T: $bound> Indexed for $view {
            type Item = T;
            type Element<'a> = Copied<T> where Self: 'a;

            #[inline(always)]
            fn element(&self, cx: &Status, index: usize) -> Self::Element<'_> {
                let $this = self;
                Copied(if let Some($element) = $checked(cx, $elements, index) { $read } else { zeroed() })
            }

            fn trace(cx: &Tracer, array: Val<Self>, index: Val<usize>) -> Val<T> {
                cx.element(array, index, None)
            }

            $($more)*
        }
    };
}

indexed!(Copy, checked: &[T] => |table| table, |element| *element;);
indexed!(Pod, checked_in_row: Row<'_, T> => |row| row.elements, |element| *element;);
indexed! {
    Pod, checked_in_row: RowMut<'_, T> => |row| row.cells, |cell| cell.get();

    #[inline(always)]
    fn changed(&mut self, cx: &Status, index: usize) -> impl DerefMut<Target = T> {
        self.element_mut(cx, index)
    }
}

impl<T: Pod> IndexedMut for RowMut<'_, T> {
    type Item = T;
    type Element<'a>
        = WriteBack<Option<&'a Cell<T>>>
    where
        Self: 'a;

    #[inline(always)]
    fn element_mut(&mut self, cx: &Status, index: usize) -> Self::Element<'_> {
        let home = checked_in_row(cx, self.cells, index);
        WriteBack { home, value: home.map_or(zeroed(), Cell::get) }
    }
}

/// What a slice can be taken of, for as long as `'a`.
#[diagnostic::on_unimplemented(
    message = "kernel code cannot take a slice of this",
    note = "it slices arrays, slices and a `Row`; index a `RowMut` instead"
)]
pub trait Sliced<'a> {
    /// What it holds.
    type Item: Copy;

    /// `&self[start..end]`. The item has failed already if that is out of range.
    fn slice(self, start: usize, end: usize) -> &'a [Self::Item];
}

macro_rules! sliced {
    ($([$($generics:tt)*] $whole:ty => |$this:ident| $elements:expr;)*) => {$(
        impl<'a, T: Copy, $($generics)*> Sliced<'a> for $whole {
            type Item = T;

            #[inline(always)]
            fn slice(self, start: usize, end: usize) -> &'a [T] {
                let $this = self;
                $elements.get(start..end).unwrap_or_default()
            }
        }
    )*};
}

sliced! {
    [const N: usize] &'a [T; N] => |array| array;
    [] &&'a [T] => |slice| (*slice);
    [] &Row<'a, T> => |row| row.elements;
}

/// `&array[start..end]` for devices, after the check.
pub fn trace_slice<'a, A: Counted + Indexed>(
    cx: &Tracer,
    array: Val<A>,
    start: Val<usize>,
    end: Val<usize>,
    is_constant: bool,
) -> Val<&'a [A::Item]> {
    if A::FIXED.is_some() && !is_constant {
        cx.keep_out_of_lanes();
    }
    cx.slice(array, start, end, A::FIXED)
}
