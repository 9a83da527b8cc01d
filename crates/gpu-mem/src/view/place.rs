//! Anything that can be copied from or to, on the host or on a device.

use std::any::Any;

use bytemuck::Pod;

use super::{Slice, SliceMut, Writable, WriteOnly};
use crate::Result;

/// Where the elements of a [`Source`] are.
#[derive(Clone, Copy, Debug)]
pub enum Place<'a, T> {
    /// In host memory, pinned or not.
    Host(&'a [T]),
    /// On a device.
    Device(Slice<'a, T>),
}

/// Where the elements of a [`Destination`] are.
#[derive(Debug)]
pub enum PlaceMut<'a, T> {
    /// In host memory, pinned or not.
    Host(&'a mut [T]),
    /// On a device.
    Device(SliceMut<'a, T, WriteOnly>),
}

/// An array that can be read: a slice, a vector, pinned or mapped memory, a buffer or a part of one.
///
/// A type of your own implements it by passing on the place of the array that it holds.
/// Do not pass on that of a scheduler's `Array`, which would fetch it to the host, and panic if it was lost: hold its guard.
pub trait Source {
    /// The element type.
    type Item: Pod;

    /// Borrows the elements where they are.
    fn place(&self) -> Place<'_, Self::Item>;

    /// The same, for an array that may first have to be fetched. All copies use this.
    #[doc(hidden)]
    fn __fetch(&self) -> Result<Place<'_, Self::Item>> {
        Ok(self.place())
    }

    /// What a job takes in place of the elements, if a scheduler keeps them.
    #[doc(hidden)]
    fn __resident(&self) -> Option<&dyn Any> {
        None
    }
}

/// An array that can be written. One that is to be read as well must also be a [`Source`].
pub trait Destination {
    /// The element type.
    type Item: Pod;

    /// Borrows the elements where they are.
    fn place_mut(&mut self) -> PlaceMut<'_, Self::Item>;
}

macro_rules! place {
    ($place:ident) => {
        impl<T: Pod> $place<'_, T> {
            /// The number of elements.
            pub fn len(&self) -> usize {
                match self {
                    Self::Host(values) => values.len(),
                    Self::Device(slice) => slice.len(),
                }
            }

            /// Whether there are no elements.
            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }
        }
    };
}

place!(Place);
place!(PlaceMut);

macro_rules! sources {
    ($([$($generics:tt)*] $type:ty: |$this:ident| $place:expr;)*) => {$(
        impl<T: Pod, $($generics)*> $crate::Source for $type {
            type Item = T;

            fn place(&self) -> Place<'_, T> {
                let $this = self;
                $place
            }
        }
    )*};
}

sources! {
    [] [T]: |values| Place::Host(values);
    [const N: usize] [T; N]: |values| Place::Host(values);
    [] Vec<T>: |values| Place::Host(values);
    [] Slice<'_, T>: |slice| Place::Device(*slice);
    [] SliceMut<'_, T>: |slice| Place::Device(slice.as_slice());
    [] Place<'_, T>: |place| *place;
}

macro_rules! pointers {
    ($($pointer:ty),*) => {$(
        impl<S: Source + ?Sized> Source for $pointer {
            type Item = S::Item;

            fn place(&self) -> Place<'_, S::Item> {
                S::place(self)
            }

            fn __fetch(&self) -> Result<Place<'_, S::Item>> {
                S::__fetch(self)
            }

            fn __resident(&self) -> Option<&dyn Any> {
                S::__resident(self)
            }
        }
    )*};
}

pointers!(&S, &mut S, Box<S>, std::sync::Arc<S>);

macro_rules! destinations {
    ($([$($generics:tt)*] $type:ty: |$this:ident| $place:expr;)*) => {$(
        impl<T: Pod, $($generics)*> $crate::Destination for $type {
            type Item = T;

            fn place_mut(&mut self) -> PlaceMut<'_, T> {
                let $this = self;
                $place
            }
        }
    )*};
}

destinations! {
    [] [T]: |values| PlaceMut::Host(values);
    [const N: usize] [T; N]: |values| PlaceMut::Host(values);
    [] Vec<T>: |values| PlaceMut::Host(values);
    [A: Writable] SliceMut<'_, T, A>: |slice| PlaceMut::Device(slice.as_slice_mut().into_write_only());
    [D: Destination<Item = T> + ?Sized] &mut D: |destination| D::place_mut(destination);
    [D: Destination<Item = T> + ?Sized] Box<D>: |destination| D::place_mut(destination);
}

pub(super) use {destinations, sources};
