//! An item's own run of elements.

use std::cell::Cell;
use std::fmt;

/// A kernel parameter that gives an item its own run of an array: `r[j]`, checked, and `r.len()`.
///
/// The caller passes an array, which is cut into one equal row per item, or [`Ragged`](crate::Ragged)
/// rows. Only the rows that a device needs are sent to it.
///
/// ```
/// use gpu_kernel::{Row, kernel};
///
/// #[kernel]
/// fn sparse_dot(values: Row<f32>, columns: Row<u32>, x: &[f32]) -> f32 {
///     let mut sum = 0.0;
///     for j in 0..values.len() {
///         sum += values[j] * x[columns[j] as usize];
///     }
///     sum
/// }
///
/// assert_eq!(sparse_dot::item(Row::new(&[2.0, 3.0]), Row::new(&[0, 2]), &[1.0, 10.0, 100.0]), 302.0);
/// ```
#[derive(Debug, Clone, Copy)]
pub struct Row<'a, T> {
    pub(in crate::lang) elements: &'a [T],
}

impl<'a, T> Row<'a, T> {
    /// The row of one item, for a test.
    #[inline(always)]
    pub fn new(elements: &'a [T]) -> Self {
        Self { elements }
    }

    /// The number of elements.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.elements.len()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.elements.is_empty()
    }
}

/// A [`Row`] that the item can also write.
///
/// ```
/// use gpu_kernel::{RowMut, kernel};
///
/// #[kernel]
/// fn running_total(mut row: RowMut<u32>) {
///     for j in 1..row.len() {
///         row[j] += row[j - 1];
///     }
/// }
///
/// let mut row = [1, 2, 3];
/// running_total::item(RowMut::new(&mut row));
/// assert_eq!(row, [1, 3, 6]);
/// ```
#[derive(Clone, Copy)]
pub struct RowMut<'a, T> {
    pub(in crate::lang) cells: &'a [Cell<T>],
}

impl<'a, T> RowMut<'a, T> {
    /// The row of one item, for a test.
    #[inline(always)]
    pub fn new(elements: &'a mut [T]) -> Self {
        Self { cells: Cell::from_mut(elements).as_slice_of_cells() }
    }

    /// The number of elements.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.cells.len()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.cells.is_empty()
    }

    /// Sets each element `j` to `element(j)`. In a kernel, the library spreads them over threads or vector lanes.
    ///
    /// ```
    /// use gpu_kernel::{RowMut, kernel, sum_over};
    ///
    /// #[kernel]
    /// fn normalise(row: RowMut<f32>) {
    ///     let total = sum_over(0..row.len(), |j| row[j]);
    ///     row.fill_with(|j| row[j] / total);
    /// }
    ///
    /// let mut row = [1.0, 3.0];
    /// normalise::item(RowMut::new(&mut row));
    /// assert_eq!(row, [0.25, 0.75]);
    /// ```
    pub fn fill_with(self, element: impl Fn(usize) -> T) {
        self.cells.iter().enumerate().for_each(|(at, cell)| cell.set(element(at)));
    }
}

impl<T> fmt::Debug for RowMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RowMut").field("len", &self.len()).finish_non_exhaustive()
    }
}
