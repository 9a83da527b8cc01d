//! A table that all items add to.

use std::cell::Cell;
use std::fmt;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use bytemuck::Pod;

use crate::access::Rule;
use crate::digits::{Format, Planes};
use crate::error::Cause;
use crate::lang::number::{Arithmetic, Integer};
use crate::lang::rules::{Ruled, Sum};
use crate::lang::status::Status;
use crate::order::{Ranked, bits_of};

/// A kernel parameter for a table of numbers that any item can add to, and none can read.
///
/// The caller passes a mutable array, and the job adds to what is in it. The order of the items never matters: sums of
/// integers wrap, and a sum of floats is exact until it is rounded, once, at the end of the job. With
/// [`Min`](crate::Min) or [`Max`](crate::Max), a bin keeps the lowest or the highest value, as those reductions would.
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
pub struct Bins<'a, T, R = Sum> {
    table: Table,
    borrow: PhantomData<(&'a [Cell<T>], R)>,
}

/// Where a thread's additions go.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Table {
    pub cells: *mut u8,
    /// The number of bins and, if they add up floats, their planes.
    pub planes: Planes,
    /// Whether it has the bins themselves, as in a test, and not what [`Access::Bins`](crate::access::Access) describes.
    pub is_plain: bool,
    pub is_atomic: bool,
}

/// What [`Bins`] can hold: an integer or a float, of 32 or 64 bits. The trait is sealed.
#[diagnostic::on_unimplemented(message = "`Bins` holds integers and floats of 32 or 64 bits, not `{Self}`")]
pub trait Binned: Arithmetic + Ranked {}

/// The integers that [`Bins`] can hold. The trait is sealed.
#[diagnostic::on_unimplemented(message = "`{Self}` is not an integer of 32 or 64 bits")]
pub trait Counter: Integer + Pod + Binned {}

macro_rules! implement {
    ($name:ident: $($ty:ty)*) => {$(
        #[diagnostic::do_not_recommend]
        impl $name for $ty {}
    )*};
}

implement!(Binned: u32 i32 u64 i64 usize isize f32 f64);
implement!(Counter: u32 i32 u64 i64 usize isize);

impl<T, R> Bins<'_, T, R> {
    /// # Safety
    ///
    /// The table is one for such bins. While they live nothing else uses it, unless it is atomic and so is that use.
    #[inline(always)]
    pub(crate) unsafe fn of(table: Table) -> Self {
        Self { table, borrow: PhantomData }
    }

    /// The number of bins.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.table.planes.bins as usize
    }

    /// Whether there are no bins.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

impl<'a, T: Binned> Bins<'a, T> {
    /// A table, for a test. Unlike a job, it rounds a sum of floats at each addition.
    #[inline(always)]
    pub fn new(table: &'a mut [T]) -> Self {
        Self::with_rule(table)
    }
}

impl<'a, T: Binned, R: Ruled> Bins<'a, T, R> {
    /// As [`new`](Bins::new), for bins that keep the lowest or the highest value.
    #[inline(always)]
    pub fn with_rule(table: &'a mut [T]) -> Self {
        let planes = Planes { bins: table.len() as u64, ..bytemuck::Zeroable::zeroed() };
        // SAFETY: it has that many, and is borrowed.
        unsafe {
            Self::of(Table { cells: table.as_mut_ptr().cast(), planes, is_plain: true, is_atomic: false })
        }
    }

    /// Adds `amount` to a bin, or offers it to one that keeps the lowest or the highest value.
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
        let (table, size, is_float) = (self.table, size_of::<T>(), T::__ORDER.magnitude != 0);
        if bin >= self.len() {
            return cx.fail(Cause::Index { index: bin, len: self.len() });
        }
        // SAFETY: the bin is in range, and so is any cell that its planes give.
        unsafe {
            let own = table.cells.cast::<T>().wrapping_add(bin);
            match R::__RULE {
                Rule::Sum if is_float && table.is_plain => *own = (*own).__plus(amount),
                Rule::Min if table.is_plain => *own = (*own).__lesser(amount),
                Rule::Max if table.is_plain => *own = (*own).__greater(amount),
                Rule::Sum if is_float => {
                    table.planes.deposit(Format::of(size), bin, bits_of(amount), |cell, digit| {
                        table.merge(Rule::Sum, 8, cell, digit as u64);
                    })
                }
                Rule::Sum => table.merge(Rule::Sum, size, bin, bits_of(amount)),
                rule => {
                    table.merge(rule, size, bin, T::__ORDER.merit(bits_of(amount), size, rule == Rule::Max))
                }
            }
        }
    }
}

impl Table {
    /// Adds to a cell of `size` bytes or, under the other rules, raises it.
    ///
    /// # Safety
    ///
    /// It has that cell, aligned. Nothing else uses it meanwhile, unless the table is atomic and so is that use.
    #[inline(always)]
    pub unsafe fn merge(self, rule: Rule, size: usize, cell: usize, amount: u64) {
        macro_rules! merge {
            ($ty:ty, $atomic:ty) => {{
                let (cell, amount) = (self.cells.cast::<$ty>().add(cell), amount as $ty);
                match (rule, self.is_atomic) {
                    (Rule::Sum, false) => *cell = amount.wrapping_add(*cell),
                    (_, false) => *cell = amount.max(*cell),
                    (Rule::Sum, true) => _ = <$atomic>::from_ptr(cell).fetch_add(amount, Ordering::Relaxed),
                    (_, true) => _ = <$atomic>::from_ptr(cell).fetch_max(amount, Ordering::Relaxed),
                }
            }};
        }
        // SAFETY: the caller vouches for the cell.
        unsafe { if size == 4 { merge!(u32, AtomicU32) } else { merge!(u64, AtomicU64) } }
    }
}

impl<T, R> fmt::Debug for Bins<'_, T, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Bins").field("len", &self.len()).finish_non_exhaustive()
    }
}
