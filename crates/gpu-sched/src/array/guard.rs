//! The host's view of an array's elements.

use std::ops::{Deref, DerefMut};

use bytemuck::Pod;
use gpu_kernel::Shape;
use gpu_mem::{Destination, Place, PlaceMut, Source};

/// Elements of an [`Array`](crate::Array) on the host, as a slice in row-major order.
///
/// No job can write the array while it lives:
///
/// ```compile_fail,E0502
/// # use gpu_sched::{Scheduler, kernel};
/// # #[kernel]
/// # fn clear(x: &mut u32) { *x = 0; }
/// # let sched = Scheduler::new()?;
/// let mut array = sched.zeros::<u32>(8)?;
/// let values = array.host()?;
/// sched.run(clear(&mut array))?;
/// assert_eq!(values[0], 0);
/// # Ok::<(), gpu_sched::Error>(())
/// ```
#[derive(Debug)]
pub struct ReadGuard<'a, T> {
    values: &'a [T],
    shape: Shape,
}

/// Elements of an [`Array`](crate::Array) on the host, as a mutable slice in row-major order.
///
/// The devices' copies were marked stale when it was made, so forgetting it loses nothing.
///
/// ```
/// let mut array = gpu_sched::Scheduler::new()?.zeros::<u32>([2, 3])?;
/// array.host_range_mut(3..)?.fill(7);
/// assert_eq!(*array.host()?, [0, 0, 0, 7, 7, 7]);
/// # Ok::<(), gpu_sched::Error>(())
/// ```
#[derive(Debug)]
pub struct WriteGuard<'a, T> {
    values: &'a mut [T],
    shape: Shape,
}

impl<'a, T> ReadGuard<'a, T> {
    pub(super) fn new(values: &'a [T], shape: Shape) -> Self {
        Self { values, shape }
    }

    /// The array's shape, or for a range its length.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// The elements as an ndarray view of that shape.
    ///
    /// # Errors
    ///
    /// If the shape is empty and its other lengths are more than ndarray allows.
    #[cfg(feature = "ndarray")]
    pub fn view(&self) -> Result<ndarray::ArrayViewD<'_, T>, ndarray::ShapeError> {
        ndarray::ArrayView::from_shape(self.shape.dims(), self.values)
    }
}

impl<'a, T> WriteGuard<'a, T> {
    pub(super) fn new(values: &'a mut [T], shape: Shape) -> Self {
        Self { values, shape }
    }

    /// The array's shape, or for a range its length.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// The elements as a mutable ndarray view of that shape.
    ///
    /// # Errors
    ///
    /// As for [`ReadGuard::view`].
    #[cfg(feature = "ndarray")]
    pub fn view_mut(&mut self) -> Result<ndarray::ArrayViewMutD<'_, T>, ndarray::ShapeError> {
        ndarray::ArrayViewMut::from_shape(self.shape.dims(), self.values)
    }
}

impl<T> Deref for ReadGuard<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        self.values
    }
}

impl<T> Deref for WriteGuard<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        self.values
    }
}

impl<T> DerefMut for WriteGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        self.values
    }
}

impl<T: Pod> Source for ReadGuard<'_, T> {
    type Item = T;

    fn place(&self) -> Place<'_, T> {
        Place::Host(self)
    }
}

impl<T: Pod> Source for WriteGuard<'_, T> {
    type Item = T;

    fn place(&self) -> Place<'_, T> {
        Place::Host(self)
    }
}

impl<T: Pod> Destination for WriteGuard<'_, T> {
    type Item = T;

    fn place_mut(&mut self) -> PlaceMut<'_, T> {
        PlaceMut::Host(self)
    }
}
