//! The methods of everything that acts as a slice.
//!
//! They come from macros because `DerefMut` to a `SliceMut` would let safe code swap it out of its owner.

use bytemuck::Pod;

use super::{Destination, Slice, SliceMut, Writable};
use crate::Result;

/// Adds the reading methods to an `impl<T: Pod>` block whose type has `as_slice(&self)`.
#[doc(hidden)]
#[macro_export]
macro_rules! read_methods {
    () => {
        /// A part of the elements, for reading.
        pub fn slice(
            &self,
            range: impl ::std::ops::RangeBounds<usize>,
        ) -> $crate::Result<$crate::Slice<'_, T>> {
            self.as_slice().slice(range)
        }

        /// The same bytes as another type, whose size and alignment they must suit.
        pub fn cast<U: $crate::Pod>(&self) -> $crate::Result<$crate::Slice<'_, U>> {
            self.as_slice().cast()
        }

        /// Copies the elements to `destination`, on the host or on any device.
        pub fn read(
            &self,
            destination: &mut (impl $crate::Destination<Item = T> + ?Sized),
        ) -> $crate::Result<()> {
            self.as_slice().read(destination)
        }

        /// Copies the elements to a new vector.
        pub fn to_vec(&self) -> $crate::Result<::std::vec::Vec<T>> {
            self.as_slice().to_vec()
        }
    };
}

/// Adds the writing methods to an `impl<T: Pod>` block whose type has `as_slice_mut(&mut self)`.
#[doc(hidden)]
#[macro_export]
macro_rules! write_methods {
    ($access:ty) => {
        /// A part of the elements, for writing.
        pub fn slice_mut(
            &mut self,
            range: impl ::std::ops::RangeBounds<usize>,
        ) -> $crate::Result<$crate::SliceMut<'_, T, $access>> {
            self.as_slice_mut().into_slice_mut(range)
        }

        /// The elements before `mid` and the rest, which different queues or threads may write at once.
        pub fn split_at_mut(
            &mut self,
            mid: usize,
        ) -> $crate::Result<($crate::SliceMut<'_, T, $access>, $crate::SliceMut<'_, T, $access>)> {
            self.as_slice_mut().into_split_at(mid)
        }

        /// The same bytes as another type, for writing.
        pub fn cast_mut<U: $crate::Pod>(&mut self) -> $crate::Result<$crate::SliceMut<'_, U, $access>> {
            self.as_slice_mut().into_cast()
        }

        /// Copies `source`, from the host or from any device, over the elements.
        pub fn write(&mut self, source: &(impl $crate::Source<Item = T> + ?Sized)) -> $crate::Result<()> {
            let mut all = self.as_slice_mut();
            all.device().queue().copy(source, &mut all).map(drop)
        }

        /// Sets every element to `value`.
        pub fn fill(&mut self, value: T) -> $crate::Result<()> {
            let mut all = self.as_slice_mut();
            all.device().queue().fill(&mut all, value).map(drop)
        }
    };
}

impl<T: Pod> Slice<'_, T> {
    /// Copies the elements to `destination`, on the host or on any device.
    pub fn read(&self, destination: &mut (impl Destination<Item = T> + ?Sized)) -> Result<()> {
        self.device().queue().copy(self, destination).map(drop)
    }

    /// Copies the elements to a new vector.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let mut values = crate::host::zeroed_vec(self.len())?;
        self.read(&mut values)?;
        Ok(values)
    }
}

impl<T: Pod> SliceMut<'_, T> {
    read_methods!();
}

impl<T: Pod, A: Writable> SliceMut<'_, T, A> {
    write_methods!(A);
}
