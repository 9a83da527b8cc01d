//! Filling, copying and reshaping arrays. Each is a job, and so runs where the elements are.

use bytemuck::Pod;
use gpu_kernel::__runtime::constant;
use gpu_kernel::{Input, Shape, each};

use super::handle::{Array, run_on};
use crate::{Error, Result};

impl<T: Pod> Array<T> {
    /// Sets every element. The old ones are not fetched, so this also mends an array that was lost.
    ///
    /// # Errors
    ///
    /// As for [`Scheduler::run`](crate::Scheduler::run), or if the array's scheduler has been dropped.
    pub fn fill(&mut self, value: T) -> Result<()> {
        run_on(&self.scheduler.clone(), self.len() * size_of::<T>(), constant(value).write(self))
    }

    /// Replaces the elements with those of another array, a view, a slice or a buffer.
    ///
    /// # Errors
    ///
    /// As for [`fill`](Self::fill), or if the shapes differ. One with a single axis fits any shape of its length.
    pub fn copy_from(&mut self, source: &(impl Input<Item = T> + ?Sized)) -> Result<()> {
        self.check_len(source.len())?;
        run_on(&self.scheduler.clone(), self.len() * size_of::<T>(), each(source).write(self))
    }

    /// A new array of the same shape and elements. That of a view is an array like any other.
    ///
    /// # Errors
    ///
    /// As for [`fill`](Self::fill) and [`Scheduler::zeros`](crate::Scheduler::zeros).
    pub fn try_clone(&self) -> Result<Self> {
        let mut copy = self.blank(self.shape())?;
        copy.copy_from(self)?;
        Ok(copy)
    }

    /// Gives it another shape. The elements keep their row-major order, and stay where they are.
    ///
    /// # Errors
    ///
    /// If the shape has another number of elements.
    pub fn reshape(&mut self, shape: impl Into<Shape>) -> Result<()> {
        let shape = shape.into();
        if shape.items() != Some(self.len()) {
            return Err(Error::array(format!(
                "an array of shape {} cannot be given the shape {shape}",
                self.shape()
            )));
        }
        // SAFETY: it replaces the array that had the section to itself, and has as many elements.
        *self = unsafe { Self::new(self.scheduler.clone(), self.section.clone(), shape, None) };
        Ok(())
    }

    /// Sets the length of the outermost axis. New elements get `value`.
    ///
    /// This copies the array, so for one whose length often changes, keep room to spare and use a [`view`](Self::view).
    ///
    /// # Errors
    ///
    /// As for [`try_clone`](Self::try_clone). The array is then unchanged.
    pub fn resize(&mut self, len: usize, value: T) -> Result<()> {
        let (shape, old) = (self.shape(), self.shape().dims()[0]);
        if len == old {
            return Ok(());
        }
        let mut resized = self.blank(match *shape.dims() {
            [_, width] => [len, width].into(),
            [_, height, width] => [len, height, width].into(),
            _ => len.into(),
        })?;
        let kept = len.min(old);
        resized.view_mut(..kept)?.copy_from(&self.view(..kept)?)?;
        resized.view_mut(kept..)?.fill(value)?;
        *self = resized;
        Ok(())
    }

    fn blank(&self, shape: Shape) -> Result<Self> {
        Self::zeros(self.scheduler.clone(), self.section.store.owner, shape)
    }
}
