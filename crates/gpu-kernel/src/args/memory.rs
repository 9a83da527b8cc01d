//! Whatever gpu-mem can copy from or to is an array of a job.

use gpu_mem::{Destination, Place, PlaceMut, Source};

use super::array::{Input, Length, Memory, Output, RawArray, Resident};

// SAFETY: a place is a shared borrow of its elements, for as long as `self` is borrowed.
#[diagnostic::do_not_recommend]
unsafe impl<S: Source + ?Sized> Input for S {
    type Item = S::Item;

    fn __read(&self) -> RawArray {
        if let Some(resident) = self.__resident().and_then(|it| it.downcast_ref::<Resident<S::Item>>()) {
            return resident.0.clone();
        }
        let place = self.place();
        let memory = match place {
            Place::Host(values) => Memory::Host(values.as_ptr().cast_mut().cast()),
            Place::Device(slice) => Memory::Device(slice.span()),
        };
        RawArray::flat(memory, place.len())
    }
}

#[diagnostic::do_not_recommend]
impl<S: Source + ?Sized> Length for S {
    fn len(&self) -> usize {
        self.__read().len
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
        RawArray::flat(memory, len)
    }
}
