//! Whatever gpu-mem can copy from or to is an array of a job.

use gpu_mem::{Destination, Place, PlaceMut, Source};

use super::array::{Input, Memory, Output, RawArray};

// SAFETY: a place is a shared borrow of its elements, for as long as `self` is borrowed.
#[diagnostic::do_not_recommend]
unsafe impl<S: Source + ?Sized> Input for S {
    type Item = S::Item;

    fn __read(&self) -> RawArray {
        let place = self.place();
        let memory = match place {
            Place::Host(values) => Memory::Host(values.as_ptr().cast_mut().cast()),
            Place::Device(slice) => Memory::Device(slice.span()),
        };
        RawArray { memory, len: place.len(), shape: None }
    }
}

// SAFETY: a place is an exclusive borrow of its elements, for as long as `self` is borrowed.
unsafe impl<D: Destination + ?Sized> Output for D {
    type Item = D::Item;

    fn __write(&mut self) -> RawArray {
        let place = self.place_mut();
        let len = place.len();
        let memory = match place {
            PlaceMut::Host(values) => Memory::Host(values.as_mut_ptr().cast()),
            PlaceMut::Device(slice) => Memory::Device(slice.span()),
        };
        RawArray { memory, len, shape: None }
    }
}
