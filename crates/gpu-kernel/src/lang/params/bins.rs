//! A table that all items add to.

use std::cell::Cell;
use std::fmt;

use bytemuck::Pod;

use crate::lang::number::Integer;
use crate::lang::status::{Status, checked};

/// A kernel parameter for a table of 32- or 64-bit integers that items can only add to.
///
/// The caller passes a mutable array, and the job adds to what is in it. Sums wrap, so the order of
/// the additions does not matter.
///
/// ```
/// use gpu_kernel::{Bins, kernel};
///
/// #[kernel]
/// fn histogram(pixel: &u8, counts: Bins<u32>) {
///     counts.add(*pixel as usize / 64, 1);
/// }
///
/// let mut counts = [0; 4];
/// histogram::item(&200, Bins::new(&mut counts));
/// assert_eq!(counts, [0, 0, 0, 1]);
/// ```
#[derive(Clone, Copy)]
pub struct Bins<'a, T> {
    pub(crate) cells: &'a [Cell<T>],
}

/// What [`Bins`] can hold: the integers that devices add atomically. The trait is sealed.
#[diagnostic::on_unimplemented(
    message = "`Bins` holds integers of 32 or 64 bits, not `{Self}`",
    note = "a sum of floats would depend on the order of the items: scale the values to integers"
)]
pub trait Counter: Integer + Pod {}

impl Counter for u32 {}
impl Counter for i32 {}
impl Counter for u64 {}
impl Counter for i64 {}
impl Counter for usize {}
impl Counter for isize {}

impl<T> Bins<'_, T> {
    /// The number of bins.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.cells.len()
    }

    /// Whether there are no bins.
    pub fn is_empty(&self) -> bool {
        self.cells.is_empty()
    }
}

impl<'a, T: Counter> Bins<'a, T> {
    /// A table, for a test.
    #[inline(always)]
    pub fn new(table: &'a mut [T]) -> Self {
        Self { cells: Cell::from_mut(table).as_slice_of_cells() }
    }

    /// Adds `amount` to a bin.
    ///
    /// # Panics
    ///
    /// On the host, if there is no such bin. In a kernel the item fails instead.
    #[track_caller]
    pub fn add(&self, bin: usize, amount: T) {
        let cx = &Status::exact();
        self.count_in(cx, bin, amount);
        cx.or_panic("Bins::add", ());
    }

    #[inline(always)]
    pub(in crate::lang) fn count_in(&self, cx: &Status, bin: usize, amount: T) {
        if let Some(cell) = checked(cx, self.cells, bin) {
            cell.set(cell.get().__plus(amount));
        }
    }
}

impl<T> fmt::Debug for Bins<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Bins").field("len", &self.len()).finish_non_exhaustive()
    }
}

/// In device code, the table in which a scatter keeps the highest item for each element.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Claims;
