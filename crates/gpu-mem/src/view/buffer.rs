//! An owned, typed array on a device.

use std::marker::PhantomData;

use bytemuck::Pod;

use super::place::{destinations, sources};
use super::slice::Part;
use super::{Access, ReadOnly, ReadWrite, Readable, Slice, SliceMut, Span, Writable, WriteOnly};
use crate::error::bytes_of;
use crate::{Device, Error, Place, PlaceMut, Rejected, Result, Source};

/// An array on a device, with the access flags `A`.
///
/// Dropping it does not block: the memory goes back to the pool, and its next owner's work waits for the
/// work that still uses it. [`std::mem::swap`] exchanges two buffers without moving their bytes.
///
/// ```
/// let device = gpu_mem::Device::open("cpu")?;
/// let (mut now, mut next) = (device.upload(&[1, 2, 3])?, device.zeros(3)?);
/// next.slice_mut(1..)?.write(&now.slice(..2)?)?;
/// std::mem::swap(&mut now, &mut next);
/// assert_eq!(now.to_vec()?, [0, 1, 2]);
/// # Ok::<(), gpu_mem::Error>(())
/// ```
///
/// The elements must be plain data, and of the same type on both sides of a copy:
///
/// ```compile_fail,E0277
/// gpu_mem::Device::open("cpu")?.zeros::<bool>(4)?;
/// # Ok::<(), gpu_mem::Error>(())
/// ```
///
/// ```compile_fail,E0271
/// gpu_mem::Device::open("cpu")?.zeros::<u32>(1)?.write(&[1.0f32])?;
/// # Ok::<(), gpu_mem::Error>(())
/// ```
#[derive(Debug)]
pub struct Buffer<T, A = ReadWrite> {
    span: Span,
    len: usize,
    element: PhantomData<fn() -> (T, A)>,
}

impl<T: Pod, A: Access> Buffer<T, A> {
    /// Treats a span as `len` elements.
    ///
    /// # Safety
    /// The span must be initialised, aligned for `T` and at least `len` elements long. While the buffer lives,
    /// other uses of its bytes must follow the rules of a borrow of it.
    pub unsafe fn from_span(span: Span, len: usize) -> Self {
        Self { span, len, element: PhantomData }
    }

    /// The device that holds the elements.
    pub fn device(&self) -> &Device {
        self.span.device()
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The same bytes, untyped and free of the borrow.
    pub fn span(&self) -> Span {
        self.span.part(0..self.len * size_of::<T>())
    }

    /// Blocks until all queued work that uses the buffer has ended.
    pub fn wait(&self) -> Result<()> {
        self.span.wait()
    }

    /// Makes the same bytes a buffer of another type, whose size they must suit.
    pub fn into_cast<U: Pod>(self) -> Result<Buffer<U, A>, Rejected<Self>> {
        match self.part().cast::<T, U>() {
            Ok(Part { len, .. }) => Ok(Buffer { span: self.span, len, element: PhantomData }),
            Err(error) => Err(Rejected::new(self, error)),
        }
    }

    /// Makes the buffer readable and writable. No bytes move, and nothing is waited for.
    pub fn thaw(self) -> Result<Buffer<T>, Rejected<Self>> {
        self.into_access()
    }

    fn part(&self) -> Part<'_> {
        Part { root: &self.span, offset: 0, len: self.len }
    }

    pub(crate) fn with_access<B: Access>(&self) -> Result<Buffer<T, B>> {
        Ok(Buffer { span: self.span.with_mode(B::MODE)?, len: self.len, element: PhantomData })
    }

    fn into_access<B: Access>(self) -> Result<Buffer<T, B>, Rejected<Self>> {
        self.with_access().map_err(|error| Rejected::new(self, error))
    }
}

impl<T: Pod, A: Writable> Buffer<T, A> {
    /// Makes the buffer read-only. No bytes move, and nothing is waited for.
    pub fn freeze(self) -> Result<Buffer<T, ReadOnly>, Rejected<Self>> {
        self.into_access()
    }

    /// All the elements, for writing.
    pub fn as_slice_mut(&mut self) -> SliceMut<'_, T, A> {
        SliceMut::new(self.part())
    }

    crate::write_methods!(A);
}

impl<T: Pod, A: Readable> Buffer<T, A> {
    /// Makes the buffer write-only. No bytes move, and nothing is waited for.
    pub fn into_write_only(self) -> Result<Buffer<T, WriteOnly>, Rejected<Self>> {
        self.into_access()
    }

    /// All the elements, for reading.
    pub fn as_slice(&self) -> Slice<'_, T> {
        Slice::new(self.part())
    }

    crate::read_methods!();
}

impl Device {
    /// Allocates `len` elements whose bytes are all zero.
    pub fn zeros<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        let span = self.span_for::<T>(len)?;
        // SAFETY: nothing else knows of the span, and the fill initialises all of it.
        unsafe {
            self.queue().fill_raw(&span, &[0])?;
            Ok(Buffer::from_span(span, len))
        }
    }

    /// Allocates a copy of `source`, which may be on the host or on any device.
    pub fn upload<S: Source + ?Sized>(&self, source: &S) -> Result<Buffer<S::Item>> {
        let source = source.__fetch()?;
        let span = self.span_for::<S::Item>(source.len())?;
        // SAFETY: nothing else knows of the span, and the buffer is given out only after the copy covers it.
        let mut buffer = unsafe { Buffer::from_span(span, source.len()) };
        self.queue().copy(&source, &mut buffer)?;
        Ok(buffer)
    }

    fn span_for<T>(&self, len: usize) -> Result<Span> {
        let (align, most) = (align_of::<T>(), self.info().base_alignment);
        if align > most {
            return Err(Error::Invalid(format!(
                "{self} aligns memory to {most} bytes, and the elements need {align}"
            )));
        }
        Span::allocate(self, bytes_of::<T>(len)?)
    }
}

sources! {
    [A: Readable] Buffer<T, A>: |buffer| Place::Device(buffer.as_slice());
}

destinations! {
    [A: Writable] Buffer<T, A>: |buffer| PlaceMut::Device(buffer.as_slice_mut().into_write_only());
}
