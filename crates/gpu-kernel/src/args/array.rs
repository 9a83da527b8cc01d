//! What a kernel's array parameters accept.

use std::any::Any;
use std::sync::Arc;

use bytemuck::Pod;
use gpu_mem::raw::Span;

use crate::error::Error;
use crate::shape::Shape;

/// An array that a job can read: a slice, a `Vec`, anything of gpu-mem's that can be read, or the
/// scheduler's `Array`. It is not for other crates to implement.
///
/// # Safety
///
/// The memory described holds that many `Item`s, which nothing writes while `self` is borrowed.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot read a `{Self}` as an array",
    note = "only a call with no destination can stand for an array, and only for a `&T`: otherwise write it to an array first"
)]
pub unsafe trait Input {
    /// The element type.
    type Item: Pod;

    #[doc(hidden)]
    fn __read(&self) -> RawArray;
}

/// An array that a job can write: the mutable forms of what [`Input`] covers. It is not for other
/// crates to implement.
///
/// # Safety
///
/// The memory described holds that many `Item`s, which nothing else touches while `self` is borrowed.
pub unsafe trait Output {
    /// The element type.
    type Item: Pod;

    #[doc(hidden)]
    fn __write(&mut self) -> RawArray;
}

/// An array that a job can both read and write: any [`Output`] but a write-only buffer.
pub trait InOut: sealed::InOut {
    /// The element type.
    type Item: Pod;
}

impl<A: Output + Input<Item = <A as Output>::Item> + ?Sized> InOut for A {
    type Item = <A as Output>::Item;
}

impl<A: Output + Input<Item = <A as Output>::Item> + ?Sized> sealed::InOut for A {
    fn update(&mut self) -> RawArray {
        self.__write()
    }
}

/// An array with its type and lifetime erased.
#[derive(Debug, Clone)]
pub struct RawArray {
    /// Where it is.
    pub memory: Memory,
    /// Its length in elements.
    pub len: usize,
    /// Its shape, if it carries one.
    pub shape: Option<Shape>,
}

/// Where an array is.
#[derive(Debug, Clone)]
pub enum Memory {
    /// At this host address, which is aligned. It is valid for as long as the job's borrow lasts.
    Host(*mut u8),
    /// In a gpu-mem buffer, which the job borrows.
    Device(Span),
    /// Wherever the scheduler keeps it.
    Resident(Arc<dyn Any + Send + Sync>),
}

impl Memory {
    /// Whether both begin at the same byte. A cluster describes its array anew for each use, so for resident memory it
    /// is enough that one value lent both.
    pub(super) fn starts_with(&self, other: &Self, is_one_lender: bool) -> bool {
        let start = |span: &Span| {
            let start = (span.device().clone(), span.host_ptr());
            #[cfg(feature = "cudarc")]
            let start = (start, span.cuda_ptr());
            #[cfg(feature = "opencl")]
            let start = (start, span.cl_mem());
            start
        };
        match (self, other) {
            (Self::Host(one), Self::Host(other)) => one == other,
            (Self::Device(one), Self::Device(other)) => start(one) == start(other),
            (Self::Resident(one), Self::Resident(other)) => is_one_lender || Arc::ptr_eq(one, other),
            _ => false,
        }
    }
}

// SAFETY: the address stands for a borrowed slice of `Pod`s, which is `Send` and `Sync`.
unsafe impl Send for Memory {}
// SAFETY: as above.
unsafe impl Sync for Memory {}

/// What a `Row` parameter accepts: an [`Input`], cut into equal rows, or a [`Ragged`].
#[diagnostic::on_unimplemented(
    message = "a kernel cannot read a `{Self}` as an array",
    note = "only a call with no destination can stand for an array, and only for a `&T`: otherwise write it to an array first"
)]
pub trait Rows: sealed::Rows {
    /// The element type.
    type Item: Pod;
}

/// What a `RowMut` parameter accepts: an [`InOut`], cut into equal rows, or a mutable [`Ragged`].
pub trait RowsMut: sealed::RowsMut {
    /// The element type.
    type Item: Pod;
}

mod sealed {
    use super::RawArray;

    pub trait InOut {
        fn update(&mut self) -> RawArray;
    }

    pub trait Rows {
        fn read_rows(&self) -> (RawArray, Option<&[usize]>);
    }

    pub trait RowsMut {
        fn write_rows(&mut self) -> (RawArray, Option<&[usize]>);
    }
}

#[diagnostic::do_not_recommend]
impl<A: Input + ?Sized> Rows for A {
    type Item = A::Item;
}

impl<A: Input + ?Sized> sealed::Rows for A {
    fn read_rows(&self) -> (RawArray, Option<&[usize]>) {
        (self.__read(), None)
    }
}

impl<A: InOut + ?Sized> RowsMut for A {
    type Item = A::Item;
}

impl<A: InOut + ?Sized> sealed::RowsMut for A {
    fn write_rows(&mut self) -> (RawArray, Option<&[usize]>) {
        (self.update(), None)
    }
}

/// Rows of different lengths, for a `Row` or `RowMut` parameter: item `i` gets
/// `values[offsets[i]..offsets[i + 1]]`. A device receives only the rows of its own items.
///
/// ```
/// use gpu_kernel::Ragged;
///
/// let values = [1.0f32, 2.0, 3.0];
/// assert!(Ragged::new(&values, &[0, 2, 2, 3]).is_ok()); // three rows; the second is empty
/// assert!(Ragged::new(&values, &[0, 4]).is_err());
/// ```
#[derive(Debug)]
pub struct Ragged<'a, Values> {
    values: Values,
    offsets: &'a [usize],
}

impl<'a, A: Input + ?Sized> Ragged<'a, &'a A> {
    /// Rows to read. This looks at every offset, so keep it outside a loop.
    ///
    /// # Errors
    ///
    /// If there is no offset, or one is lower than the one before or beyond the values.
    pub fn new(values: &'a A, offsets: &'a [usize]) -> Result<Self, Error> {
        check_offsets(offsets, values.__read().len)?;
        Ok(Self { values, offsets })
    }
}

impl<'a, A: InOut + ?Sized> Ragged<'a, &'a mut A> {
    /// Rows to change.
    ///
    /// # Errors
    ///
    /// As for [`Ragged::new`].
    pub fn new_mut(values: &'a mut A, offsets: &'a [usize]) -> Result<Self, Error> {
        check_offsets(offsets, values.update().len)?;
        Ok(Self { values, offsets })
    }
}

fn check_offsets(offsets: &[usize], len: usize) -> Result<(), Error> {
    let problem = match (offsets.last(), offsets.windows(2).position(|pair| pair[0] > pair[1])) {
        (None, _) => "there are no offsets, but n rows need n + 1".to_owned(),
        (_, Some(row)) => format!("row {row} starts at {} and ends at {}", offsets[row], offsets[row + 1]),
        (Some(&end), _) if end > len => format!("the last row ends at {end}, but there are {len} values"),
        _ => return Ok(()),
    };
    Err(Error::Offsets { problem })
}

impl<A: Input + ?Sized> Rows for Ragged<'_, &A> {
    type Item = A::Item;
}

impl<A: Input + ?Sized> sealed::Rows for Ragged<'_, &A> {
    fn read_rows(&self) -> (RawArray, Option<&[usize]>) {
        (self.values.__read(), Some(self.offsets))
    }
}

impl<A: InOut + ?Sized> RowsMut for Ragged<'_, &mut A> {
    type Item = A::Item;
}

impl<A: InOut + ?Sized> sealed::RowsMut for Ragged<'_, &mut A> {
    fn write_rows(&mut self) -> (RawArray, Option<&[usize]>) {
        (self.values.update(), Some(self.offsets))
    }
}
