//! Arrays and views as the arguments of jobs and copies.

use std::any::Any;
use std::sync::atomic::Ordering;

use bytemuck::Pod;
use gpu_kernel::__runtime::{Offset, Operand, RawArray, check_offsets, offsets_operand, sample_offsets};
use gpu_kernel::{Offsets, Output};
use gpu_mem::{Place, Source};

use super::handle::Array;
use super::view::{View, ViewMut};
use crate::memory::Block;
use crate::{Control, Error, KernelError, Result, run};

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

impl<I: Offset> Array<I> {
    /// Checks offsets that are not on the host where they are, and keeps samples of them. If it does, it gives the length
    /// of the longest row.
    fn sample(&self, values: usize) -> Result<Option<usize>> {
        let job = sample_offsets(self, values).filter(|_| !self.section.is_on_host());
        let Some((job, shared)) = job.zip(self.scheduler.upgrade().filter(|it| it.samples_offsets)) else {
            return Ok(None);
        };
        let (samples, spacing, longest) = run::run(&shared, job, Control::new())?.value;
        let block = Block::zeroed(samples.len() * size_of::<I>(), align_of::<I>())?;
        for (at, sample) in samples.into_iter().enumerate() {
            // SAFETY: the block is new, and has aligned room for them.
            unsafe { block.start().cast::<I>().add(at).write(I::narrowed(sample)) };
        }
        self.section.store.longest_row.fetch_max(longest, Ordering::Relaxed);
        self.samples.get_or_init(|| (block, spacing));
        Ok(Some(longest))
    }
}

macro_rules! offsets {
    ($($ty:ty),*) => {$(
        // SAFETY: the check leaves samples or a valid copy on the host, and only a mutable borrow of the array can change
        // those or the elements. Such a borrow also resets what the store knows to be sorted.
        unsafe impl<I: Offset> Offsets for $ty {
            fn __check(&self, values: usize) -> Result<usize, String> {
                let problem = |error| match error {
                    Error::Kernel(KernelError::Offsets { problem, .. }) => problem,
                    error => error.to_string(),
                };
                let known = &self.section.store.longest_row;
                if let Some((samples, spacing)) = self.samples.get() {
                    let count = (self.len() - 1).div_ceil(1 << spacing) + 1;
                    // SAFETY: there are so many, and nothing writes them.
                    let samples = unsafe { std::slice::from_raw_parts(samples.start().cast::<I>().as_ptr(), count) };
                    return check_offsets(samples, values, Some(known.load(Ordering::Relaxed)));
                } else if let Some(longest) = self.sample(values).map_err(problem)? {
                    return Ok(longest);
                }
                let offsets = self.read_slice(0..self.len()).map_err(problem)?;
                let (covered, sorted) = (&self.section.elements, &self.section.store.sorted);
                let is_sorted = covered.end <= sorted.load(Ordering::Relaxed);
                let longest = check_offsets(offsets, values, is_sorted.then(|| known.load(Ordering::Relaxed)))?;
                known.fetch_max(longest, Ordering::Relaxed);
                if covered.start == 0 && covered.len() == offsets.len() {
                    sorted.fetch_max(covered.end, Ordering::Relaxed);
                }
                Ok(longest)
            }

            fn __operand(&self) -> Operand {
                let (on_host, spacing) = match (self.samples.get(), self.packed.get()) {
                    (Some((samples, spacing)), _) => (samples.start().as_ptr(), *spacing),
                    (_, Some(block)) => (block.start().as_ptr(), 0),
                    _ => (self.section.host().unwrap_or_default(), 0),
                };
                offsets_operand::<I>(self.resident.array().clone(), on_host.cast(), spacing)
            }
        }
    )*};
}

offsets!(Array<I>, View<'_, I>);
