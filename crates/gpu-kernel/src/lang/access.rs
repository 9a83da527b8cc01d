//! Checked indexing on the CPU, which fails the item and never panics.

use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::Pod;

use super::params::{Bins, Row, RowMut};
use super::status::{Status, checked};
use super::value::zeroed;

/// What has a `len()`.
#[diagnostic::on_unimplemented(message = "a `{Self}` has no length in kernel code")]
pub trait Counted {
    /// The length, if the type fixes it.
    const FIXED: Option<usize> = None;

    fn count(&self) -> usize;
}

/// What can be read with `[]`.
#[diagnostic::on_unimplemented(
    message = "kernel code cannot index a `{Self}`",
    note = "it indexes arrays, `&[T]` parameters and rows"
)]
pub trait Indexed: Counted {
    type Item: Copy + 'static;
    type Element<'a>: Deref<Target = Self::Item>
    where
        Self: 'a;

    fn element(&self, cx: &Status, index: usize) -> Self::Element<'_>;
}

/// What can be written with `[]`.
#[diagnostic::on_unimplemented(
    message = "kernel code cannot write to the elements of a `{Self}`",
    note = "an item writes its own arrays, a `&mut T` or a `RowMut<T>`, and adds to `Bins<T>`"
)]
pub trait IndexedMut: Indexed {
    type ElementMut<'a>: DerefMut<Target = Self::Item>
    where
        Self: 'a;

    fn element_mut(&mut self, cx: &Status, index: usize) -> Self::ElementMut<'_>;
}

/// `array[index]`.
#[inline(always)]
pub fn at<'a, A: Indexed>(cx: &Status, array: &'a A, index: usize) -> A::Element<'a> {
    array.element(cx, index)
}

/// `array[index]`, to be changed.
#[inline(always)]
pub fn at_mut<'a, A: IndexedMut>(cx: &Status, array: &'a mut A, index: usize) -> A::ElementMut<'a> {
    array.element_mut(cx, index)
}

/// `index`, or 0 after failing the item.
#[inline(always)]
pub(super) fn within<const N: usize>(cx: &Status, index: usize) -> usize {
    const { assert!(N > 0, "kernel code cannot index an empty array") };
    if checked(cx, &[(); N], index).is_some() { index } else { 0 }
}

/// `index` for an array of this type, or 0 after failing the item.
#[inline(always)]
pub fn index_in<T, const N: usize>(cx: &Status, index: usize, _: PhantomData<[T; N]>) -> usize {
    within::<N>(cx, index)
}

impl<T, const N: usize> Counted for [T; N] {
    const FIXED: Option<usize> = Some(N);

    #[inline(always)]
    fn count(&self) -> usize {
        N
    }
}

impl<T: Copy + 'static, const N: usize> Indexed for [T; N] {
    type Item = T;
    type Element<'a> = &'a T;

    #[inline(always)]
    fn element(&self, cx: &Status, index: usize) -> &T {
        &self[within::<N>(cx, index)]
    }
}

impl<T: Copy + 'static, const N: usize> IndexedMut for [T; N] {
    type ElementMut<'a> = &'a mut T;

    #[inline(always)]
    fn element_mut(&mut self, cx: &Status, index: usize) -> &mut T {
        &mut self[within::<N>(cx, index)]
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

macro_rules! counted {
    ($($view:ty),*) => {$(
        impl<T: Pod> Counted for $view {
            #[inline(always)]
            fn count(&self) -> usize {
                self.len()
            }
        }
    )*};
}

counted!(&[T], Row<'_, T>, RowMut<'_, T>, Bins<'_, T>);

macro_rules! indexed {
    ($($view:ty => |$this:ident| $elements:expr, |$element:ident| $read:expr;)*) => {$(
        impl<T: Pod> Indexed for $view {
            type Item = T;
            type Element<'a> = Copied<T> where Self: 'a;

            #[inline(always)]
            fn element(&self, cx: &Status, index: usize) -> Copied<T> {
                let $this = self;
                Copied(if let Some($element) = checked(cx, $elements, index) { $read } else { zeroed() })
            }
        }
    )*};
}

indexed! {
    &[T] => |table| table, |element| *element;
    Row<'_, T> => |row| row.elements, |element| *element;
    RowMut<'_, T> => |row| row.cells, |cell| cell.get();
}

/// A place that cannot be borrowed as a `&mut`.
pub trait Home {
    type Item: Copy;

    fn put(&mut self, value: Self::Item);
}

/// A copy of what is in a [`Home`], which is written back at the end of the statement.
#[derive(Debug)]
pub struct WriteBack<H: Home> {
    pub(super) home: H,
    pub(super) value: H::Item,
}

impl<H: Home> Deref for WriteBack<H> {
    type Target = H::Item;

    #[inline(always)]
    fn deref(&self) -> &H::Item {
        &self.value
    }
}

impl<H: Home> DerefMut for WriteBack<H> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut H::Item {
        &mut self.value
    }
}

impl<H: Home> Drop for WriteBack<H> {
    #[inline(always)]
    fn drop(&mut self) {
        self.home.put(self.value);
    }
}

impl<T: Copy> Home for Option<&Cell<T>> {
    type Item = T;

    #[inline(always)]
    fn put(&mut self, value: T) {
        if let Some(cell) = self {
            cell.set(value);
        }
    }
}

impl<T: Pod> IndexedMut for RowMut<'_, T> {
    type ElementMut<'a>
        = WriteBack<Option<&'a Cell<T>>>
    where
        Self: 'a;

    #[inline(always)]
    fn element_mut(&mut self, cx: &Status, index: usize) -> Self::ElementMut<'_> {
        let home = checked(cx, self.cells, index);
        WriteBack { home, value: home.map_or(zeroed(), Cell::get) }
    }
}
