//! Borrowed, typed ranges of device memory.

use std::marker::PhantomData;
use std::ops::{Range, RangeBounds};

use bytemuck::Pod;

use super::span::resolve;
use super::{ReadWrite, Span, Writable};
use crate::{Device, Error, Result};

/// Some elements of a span: a root and an offset, so that any range can be one.
#[derive(Clone, Copy, Debug)]
pub(super) struct Part<'a> {
    pub root: &'a Span,
    pub offset: usize,
    pub len: usize,
}

impl Part<'_> {
    fn span<T>(self) -> Span {
        self.root.part(self.offset..self.offset + self.len * size_of::<T>())
    }

    fn narrow<T>(self, range: impl RangeBounds<usize>) -> Result<Self> {
        let Range { start, end } = resolve(range, self.len)?;
        Ok(Self { offset: self.offset + start * size_of::<T>(), len: end - start, ..self })
    }

    pub fn cast<T, U>(self) -> Result<Self> {
        let (bytes, element, align) = (self.len * size_of::<T>(), size_of::<U>(), align_of::<U>());
        let aligned = self.root.alignment_bits(self.offset).is_multiple_of(align);
        match bytes.checked_rem(element) {
            Some(0) if aligned => Ok(Self { len: bytes / element, ..self }),
            _ => Err(Error::Cast { bytes, offset: self.offset, element, align }),
        }
    }
}

/// The methods that both kinds of slice have, whatever their access.
macro_rules! describe_part {
    ($borrow:lifetime) => {
        /// The device that holds the elements.
        pub fn device(&self) -> &$borrow Device {
            self.part.root.device()
        }

        /// The number of elements.
        pub fn len(&self) -> usize {
            self.part.len
        }

        /// Whether there are no elements.
        pub fn is_empty(&self) -> bool {
            self.len() == 0
        }

        /// The same bytes, untyped and free of the borrow.
        pub fn span(&self) -> Span {
            self.part.span::<T>()
        }
    };
}

/// A shared borrow of some elements on a device, like `&[T]`.
///
/// ```
/// let buffer = gpu_mem::Device::open("cpu")?.upload(&[1u8, 2, 3, 4, 5])?;
/// assert_eq!(buffer.slice(1..)?.slice(..2)?.to_vec()?, [2, 3]);
/// # Ok::<(), gpu_mem::Error>(())
/// ```
///
/// It cannot outlive its buffer:
///
/// ```compile_fail,E0505
/// let buffer = gpu_mem::Device::open("cpu")?.zeros::<u8>(4)?;
/// let slice = buffer.slice(1..)?;
/// drop(buffer);
/// slice.to_vec()?;
/// # Ok::<(), gpu_mem::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Slice<'a, T> {
    part: Part<'a>,
    element: PhantomData<&'a [T]>,
}

impl<'a, T: Pod> Slice<'a, T> {
    pub(super) fn new(part: Part<'a>) -> Self {
        Self { part, element: PhantomData }
    }

    describe_part!('a);

    /// A part of the slice.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Self> {
        self.part.narrow::<T>(range).map(Self::new)
    }

    /// The same bytes as another type, whose size and alignment they must suit.
    pub fn cast<U: Pod>(&self) -> Result<Slice<'a, U>> {
        self.part.cast::<T, U>().map(Slice::new)
    }
}

/// An exclusive borrow of some elements on a device, like `&mut [T]`.
///
/// ```
/// let mut buffer = gpu_mem::Device::open("cpu")?.upload(&[1, 2, 0, 0])?;
/// let (front, mut back) = buffer.split_at_mut(2)?;
/// back.write(&front)?;
/// assert_eq!(buffer.to_vec()?, [1, 2, 1, 2]);
/// # Ok::<(), gpu_mem::Error>(())
/// ```
///
/// Writes cannot overlap:
///
/// ```compile_fail,E0502
/// let mut buffer = gpu_mem::Device::open("cpu")?.zeros::<u8>(4)?;
/// let source = buffer.slice(..3)?;
/// buffer.slice_mut(1..)?.write(&source)?;
/// # Ok::<(), gpu_mem::Error>(())
/// ```
#[derive(Debug)]
pub struct SliceMut<'a, T, A = ReadWrite> {
    part: Part<'a>,
    element: PhantomData<(&'a mut [T], A)>,
}

impl<'a, T: Pod, A: Writable> SliceMut<'a, T, A> {
    pub(super) fn new(part: Part<'a>) -> Self {
        Self { part, element: PhantomData }
    }

    describe_part!('a);

    /// The same elements, borrowed for a shorter time.
    pub fn as_slice_mut(&mut self) -> SliceMut<'_, T, A> {
        SliceMut::new(self.part)
    }

    /// A part of the slice, for the whole time of the borrow.
    pub fn into_slice_mut(self, range: impl RangeBounds<usize>) -> Result<Self> {
        self.part.narrow::<T>(range).map(Self::new)
    }

    /// The elements before `mid` and the rest, for the whole time of the borrow.
    pub fn into_split_at(self, mid: usize) -> Result<(Self, Self)> {
        Ok((Self::new(self.part.narrow::<T>(..mid)?), Self::new(self.part.narrow::<T>(mid..)?)))
    }

    /// The same bytes as another type, for the whole time of the borrow.
    pub fn into_cast<U: Pod>(self) -> Result<SliceMut<'a, U, A>> {
        self.part.cast::<T, U>().map(SliceMut::new)
    }

    /// The same elements with reading given up, as a [`Destination`](crate::Destination) hands them out.
    pub fn into_write_only(self) -> SliceMut<'a, T, super::WriteOnly> {
        SliceMut::new(self.part)
    }
}

impl<T: Pod> SliceMut<'_, T> {
    /// The same elements, for reading.
    pub fn as_slice(&self) -> Slice<'_, T> {
        Slice::new(self.part)
    }
}
