//! What a `Row` or `RowMut` parameter accepts: an array that is cut into equal rows, or one with offsets.

use std::sync::Arc;

use bytemuck::Pod;

use super::array::{InOut, Input, Memory, RawArray};
use super::operand::Operand;
use crate::access::Access;
use crate::error::Error;

/// What a `Row` parameter accepts: an [`Input`], cut into equal rows, a [`Ragged`] or a [`RaggedArray`].
#[diagnostic::on_unimplemented(
    message = "a kernel cannot read a `{Self}` as an array",
    note = "only a call with no destination can stand for an array, and only for a `&T`: otherwise write it to an array first"
)]
pub trait Rows: sealed::Rows {
    /// The element type.
    type Item: Pod;
}

/// What a `RowMut` parameter accepts: an [`InOut`], cut into equal rows, or ragged rows whose values are one.
pub trait RowsMut: sealed::RowsMut {
    /// The element type.
    type Item: Pod;
}

mod sealed {
    use super::{Operand, RawArray};

    /// Each gives the values, and the offsets if there are any.
    pub trait Rows {
        fn read_rows(&self) -> (RawArray, Option<Operand>);
    }

    pub trait RowsMut {
        fn write_rows(&mut self) -> (RawArray, Option<Operand>);
    }

    pub trait Offset: bytemuck::Pod + Ord {
        fn widened(self) -> usize;
        fn narrowed(wide: usize) -> Self;
    }
}

/// Implements `Rows` or `RowsMut`, given the values and the offsets.
macro_rules! rows {
    ($(#[$meta:meta])* read [$($generics:tt)*] $ty:ty: $item:ty, |$this:ident| $rows:expr) => {
        rows!($(#[$meta])* Rows read_rows [$($generics)*] $ty: $item, |$this: &Self| $rows);
    };
    (write [$($generics:tt)*] $ty:ty: $item:ty, |$this:ident| $rows:expr) => {
        rows!(RowsMut write_rows [$($generics)*] $ty: $item, |$this: &mut Self| $rows);
    };
    ($(#[$meta:meta])* $trait:ident $method:ident [$($generics:tt)*] $ty:ty: $item:ty, |$this:ident: $self:ty| $rows:expr) => {
        $(#[$meta])*
        impl<$($generics)*> $trait for $ty {
            type Item = $item;
        }

        impl<$($generics)*> sealed::$trait for $ty {
            fn $method(self: $self) -> (RawArray, Option<Operand>) {
                let $this = self;
                $rows
            }
        }
    };
}

rows!(#[diagnostic::do_not_recommend] read [A: Input + ?Sized] A: A::Item, |array| (array.__read(), None));
rows!(write [A: InOut + ?Sized] A: A::Item, |array| (array.update(), None));
rows!(read [A: Input + ?Sized] Ragged<'_, &A>: A::Item, |it| (it.values.__read(), operand(&it.offsets, it.longest)));
rows!(write [A: InOut + ?Sized] Ragged<'_, &mut A>: A::Item, |it| (it.values.update(), operand(&it.offsets, it.longest)));
rows!(read [V: Input, O: Offsets] RaggedArray<V, O>: V::Item, |it| (it.values.__read(), operand(&it.offsets, it.longest)));
rows!(write [V: InOut, O: Offsets] RaggedArray<V, O>: V::Item, |it| (it.values.update(), operand(&it.offsets, it.longest)));

/// Rows of different lengths, for a `Row` or `RowMut` parameter: item `i` gets
/// `values[offsets[i]..offsets[i + 1]]`. A device receives only the rows of its own items.
///
/// This borrows its offsets from host memory, so each job sends them again. A [`RaggedArray`] need not.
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
    longest: usize,
}

impl<'a, A: Input + ?Sized> Ragged<'a, &'a A> {
    /// Rows to read. This looks at every offset, so keep it outside a loop.
    ///
    /// # Errors
    ///
    /// If there is no offset, or one is lower than the one before or beyond the values.
    pub fn new(values: &'a A, offsets: &'a [usize]) -> Result<Self, Error> {
        let longest = offsets.__check(values.len()).map_err(bad_offsets)?;
        Ok(Self { values, offsets, longest })
    }
}

impl<'a, A: InOut + ?Sized> Ragged<'a, &'a mut A> {
    /// Rows to change.
    ///
    /// # Errors
    ///
    /// As for [`Ragged::new`].
    pub fn new_mut(values: &'a mut A, offsets: &'a [usize]) -> Result<Self, Error> {
        let longest = offsets.__check(values.len()).map_err(bad_offsets)?;
        Ok(Self { values, offsets, longest })
    }
}

/// [`Ragged`] rows whose values and offsets may each be owned, shared or borrowed, so that a struct can keep them.
///
/// Offsets in a scheduler's `Array` stay on the devices, and are looked at only once after each change.
///
/// ```
/// use gpu_kernel::{Launcher, RaggedArray, Row, kernel};
///
/// #[kernel]
/// fn degree(neighbours: Row<u32>) -> usize {
///     neighbours.len()
/// }
///
/// struct Graph {
///     edges: RaggedArray<Vec<u32>, Vec<u32>>,
/// }
///
/// let graph = Graph { edges: RaggedArray::new(vec![1, 2, 0], vec![0, 2, 3, 3])? };
/// assert_eq!(Launcher::new(&gpu_mem::Device::open("cpu")?).run(degree(&graph.edges).max())?, 2);
/// # Ok::<(), gpu_kernel::Error>(())
/// ```
#[derive(Debug)]
pub struct RaggedArray<V, O> {
    values: V,
    offsets: O,
    longest: usize,
}

impl<V: Input, O: Offsets> RaggedArray<V, O> {
    /// Item `i` gets `values[offsets[i]..offsets[i + 1]]`.
    ///
    /// # Errors
    ///
    /// As for [`Ragged::new`], or if the offsets were lost with a device.
    pub fn new(values: V, offsets: O) -> Result<Self, Error> {
        let longest = offsets.__check(values.len()).map_err(bad_offsets)?;
        Ok(Self { values, offsets, longest })
    }

    /// The values of all rows.
    pub fn values(&self) -> &V {
        &self.values
    }

    /// The same, to change. A job fails if there are then fewer than the offsets need.
    pub fn values_mut(&mut self) -> &mut V {
        &mut self.values
    }

    /// The offsets: one more than there are rows.
    pub fn offsets(&self) -> &O {
        &self.offsets
    }

    /// The values and the offsets.
    pub fn into_parts(self) -> (V, O) {
        (self.values, self.offsets)
    }
}

fn operand(offsets: &impl Offsets, longest: usize) -> Option<Operand> {
    Some(Operand { longest_row: longest.try_into().unwrap_or(u32::MAX), ..offsets.__operand() })
}

fn bad_offsets(problem: String) -> Error {
    Error::Offsets { problem }
}

/// The offsets of a [`RaggedArray`]: a slice, a `Vec` or a scheduler's `Array` of `usize` or `u32`, or a reference or an
/// `Arc` to one.
///
/// # Safety
///
/// It is not for other crates to implement.
// In ours, `__check` succeeds only as `check_offsets` would. From then on, until `self` is borrowed mutably, `__operand`
// describes those same offsets.
#[diagnostic::on_unimplemented(
    message = "a `{Self}` cannot be the offsets of ragged rows",
    note = "use a slice, a `Vec` or an `Array` of `usize` or `u32`"
)]
pub unsafe trait Offsets {
    /// Gives the length of the longest row.
    #[doc(hidden)]
    fn __check(&self, values: usize) -> Result<usize, String>;

    #[doc(hidden)]
    fn __operand(&self) -> Operand;
}

/// `usize` or `u32`.
#[diagnostic::on_unimplemented(message = "bounds and offsets are `usize` or `u32`, not `{Self}`")]
pub trait Offset: sealed::Offset {}

impl Offset for usize {}
impl Offset for u32 {}

impl sealed::Offset for usize {
    fn widened(self) -> usize {
        self
    }

    fn narrowed(wide: usize) -> Self {
        wide
    }
}

impl sealed::Offset for u32 {
    fn widened(self) -> usize {
        self as usize
    }

    fn narrowed(wide: usize) -> Self {
        wide as u32
    }
}

/// Checks that these can be the offsets of that many values, and gives the length of the longest row. If that is `known`,
/// their order is known to be right.
pub fn check_offsets<I: Offset>(offsets: &[I], values: usize, known: Option<usize>) -> Result<usize, String> {
    let mut longest = known.unwrap_or(0);
    let falls = if known.is_some() { &[] } else { offsets }.windows(2).position(|pair| {
        longest = longest.max(pair[1].widened().saturating_sub(pair[0].widened()));
        pair[0] > pair[1]
    });
    Err(match (offsets.last().map(|end| end.widened()), falls) {
        (None, _) => "there are no offsets, but n rows need n + 1".to_owned(),
        (_, Some(row)) => {
            format!(
                "row {row} starts at {} and ends at {}",
                offsets[row].widened(),
                offsets[row + 1].widened()
            )
        }
        (Some(end), _) if end > values => {
            format!("the last row ends at {end}, but there are {values} values")
        }
        _ => return Ok(longest),
    })
}

/// The operand for offsets that jobs take from `array`. The host finds footprints in its own copy, at `on_host`, which
/// has one offset of every two to the power `sampled`, and the last.
pub fn offsets_operand<I: Offset>(array: RawArray, on_host: *const I, sampled: u8) -> Operand {
    let mut operand = Operand::new::<I>("", array, Access::Offsets);
    (operand.on_host.ptr, operand.sampled) = (on_host.cast_mut().cast(), sampled);
    operand
}

// SAFETY: a slice changes only through a mutable borrow.
unsafe impl<I: Offset> Offsets for [I] {
    fn __check(&self, values: usize) -> Result<usize, String> {
        check_offsets(self, values, None)
    }

    fn __operand(&self) -> Operand {
        offsets_operand(
            RawArray::flat(Memory::Host(self.as_ptr().cast_mut().cast()), self.len()),
            self.as_ptr(),
            0,
        )
    }
}

macro_rules! forwarded {
    ($([$($generics:tt)*] $ty:ty => $target:ty),*) => {$(
        // SAFETY: it leads to the same offsets each time, and lets nothing else change them.
        unsafe impl<$($generics)*> Offsets for $ty {
            fn __check(&self, values: usize) -> Result<usize, String> {
                <$target>::__check(self, values)
            }

            fn __operand(&self) -> Operand {
                <$target>::__operand(self)
            }
        }
    )*};
}

forwarded!([I: Offset] Vec<I> => [I], [I: Offset, const N: usize] [I; N] => [I]);
forwarded!([O: Offsets + ?Sized] &O => O, [O: Offsets + ?Sized] Box<O> => O, [O: Offsets + ?Sized] Arc<O> => O);
