//! Arrays and views as the arguments of jobs and copies.

use std::any::Any;
use std::sync::atomic::Ordering;

use bytemuck::Pod;
use gpu_kernel::__runtime::{Offset, Operand, RawArray, check_offsets, offsets_operand};
use gpu_kernel::{Offsets, Output};
use gpu_mem::{Place, Source};

use super::handle::Array;
use super::view::{View, ViewMut};

macro_rules! sources {
    ($($ty:ty),*) => {$(
        /// A job uses the elements where they are. A copy of gpu-mem's brings them to the host first, and so does
        /// `place`. That cannot return an error, so it panics if they were lost: in a `Source` of your own, keep a
        /// [guard](Array::host) and not the array.
        impl<T: Pod> Source for $ty {
            type Item = T;

            fn place(&self) -> Place<'_, T> {
                self.__fetch().unwrap_or_else(|error| panic!("{error}"))
            }

            fn __fetch(&self) -> gpu_mem::Result<Place<'_, T>> {
                self.read_slice(0..self.len()).map(Place::Host).map_err(|error| gpu_mem::Error::Invalid(error.to_string()))
            }

            fn __resident(&self) -> Option<&dyn Any> {
                Some(&self.resident)
            }
        }
    )*};
}

sources!(Array<T>, View<'_, T>, ViewMut<'_, T>);

macro_rules! outputs {
    ($($ty:ty: |$this:ident| $array:expr;)*) => {$(
        // SAFETY: it leads to the only array that can reach these elements.
        unsafe impl<T: Pod> Output for $ty {
            type Item = T;

            fn __write(&mut self) -> RawArray {
                let $this = self;
                let array: &mut Array<T> = $array;
                array.will_change();
                array.resident.array().clone()
            }
        }
    )*};
}

outputs! {
    Array<T>: |array| array;
    &mut Array<T>: |array| array;
    Box<Array<T>>: |array| array;
    ViewMut<'_, T>: |view| &mut view.0;
    &mut ViewMut<'_, T>: |view| &mut view.0;
}

macro_rules! offsets {
    ($($ty:ty),*) => {$(
        // SAFETY: the check leaves a valid copy on the host, and only a mutable borrow of the array can change that or
        // the elements. Such a borrow also resets what the store knows to be sorted.
        unsafe impl<I: Offset> Offsets for $ty {
            fn __check(&self, values: usize) -> Result<(), String> {
                let offsets = self.read_slice(0..self.len()).map_err(|error| error.to_string())?;
                let (covered, sorted) = (&self.section.elements, &self.section.store.sorted);
                check_offsets(offsets, values, covered.end <= sorted.load(Ordering::Relaxed))?;
                if covered.start == 0 && covered.len() == offsets.len() {
                    sorted.fetch_max(covered.end, Ordering::Relaxed);
                }
                Ok(())
            }

            fn __operand(&self) -> Operand {
                let on_host = match self.packed.get() {
                    Some(block) => block.start().as_ptr(),
                    None => self.section.host().unwrap_or_default(),
                };
                offsets_operand::<I>(self.resident.array().clone(), on_host.cast())
            }
        }
    )*};
}

offsets!(Array<I>, View<'_, I>);
