//! Arrays that stay on the devices between jobs.

mod guard;

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Range, RangeBounds};
use std::sync::Arc;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use gpu_kernel::__runtime::{Memory, RawArray};
use gpu_kernel::{Input, Output, Shape};
use gpu_mem::__private::{copy_parallel, resolve};
use gpu_mem::{Destination, Place, PlaceMut, Source};

pub use self::guard::{ReadGuard, WriteGuard};
use crate::memory::{Store, Traffic};
use crate::{Error, Result};

/// An array of one to three dimensions that stays wherever it was last used.
///
/// It knows which of its parts are valid on the host and on each device, and a job moves only what it
/// lacks. The host reaches it through guards. Threads can share one for reading.
///
/// ```
/// use gpu_sched::{Array, Scheduler, Window, kernel};
///
/// #[kernel]
/// fn diffuse(t: Window<f32, 1>) -> f32 {
///     0.25 * (t.get(-1, 0) + t.get(1, 0) + t.get(0, -1) + t.get(0, 1))
/// }
///
/// let sched = Scheduler::new()?;
/// let (height, width) = (8, 8);
/// let initial = vec![3.0; height * width];
/// let mut now: Array<f32> = sched.array_from([height, width], &initial)?;
/// let mut next: Array<f32> = sched.zeros([height, width])?;
/// for _ in 0..1000 {
///     sched.run(diffuse(&now).write(&mut next))?; // only the halo rows travel
///     std::mem::swap(&mut now, &mut next);
/// }
/// let result: Vec<f32> = now.to_vec()?;
/// assert_eq!(result, initial);
/// # Ok::<(), gpu_sched::Error>(())
/// ```
pub struct Array<T> {
    store: Arc<Store>,
    shape: Shape,
    element: PhantomData<fn() -> T>,
}

impl<T: Pod> Array<T> {
    pub(crate) fn zeros(owner: u64, shape: Shape) -> Result<Self> {
        let size = size_of::<T>();
        let len = shape
            .items()
            .filter(|len| len.checked_mul(size).is_some_and(|bytes| isize::try_from(bytes).is_ok()));
        let len = len.ok_or_else(|| {
            Error::array(format!("an array of {shape} elements of {size} bytes is too large"))
        })?;
        Ok(Self { store: Store::zeroed(owner, len, size, align_of::<T>())?, shape, element: PhantomData })
    }

    /// Its lengths, outermost first.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// How many elements it has.
    pub fn len(&self) -> usize {
        self.store.len
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Brings all of it to the host, to read. The devices keep their copies.
    ///
    /// # Errors
    ///
    /// [`Error::Lost`] if a device failed with the only copy of some of it.
    pub fn host(&self) -> Result<ReadGuard<'_, T>> {
        Ok(ReadGuard::new(self.read_slice(0..self.len())?, self.shape))
    }

    /// Brings a range of flat indices to the host, to read.
    ///
    /// # Errors
    ///
    /// As for [`host`](Self::host), or if the range is not within the array.
    pub fn host_range(&self, elements: impl RangeBounds<usize>) -> Result<ReadGuard<'_, T>> {
        let values = self.read_slice(self.range(elements)?)?;
        Ok(ReadGuard::new(values, values.len().into()))
    }

    /// Brings all of it to the host, to change. The devices' copies become stale.
    ///
    /// # Errors
    ///
    /// As for [`host`](Self::host).
    pub fn host_mut(&mut self) -> Result<WriteGuard<'_, T>> {
        let (len, shape) = (self.len(), self.shape);
        Ok(WriteGuard::new(self.write_slice(0..len, true)?, shape))
    }

    /// Brings a range of flat indices to the host, to change. Only that range travels, there and back.
    ///
    /// # Errors
    ///
    /// As for [`host_range`](Self::host_range).
    pub fn host_range_mut(&mut self, elements: impl RangeBounds<usize>) -> Result<WriteGuard<'_, T>> {
        let elements = self.range(elements)?;
        let shape = elements.len().into();
        Ok(WriteGuard::new(self.write_slice(elements, true)?, shape))
    }

    /// Copies the elements out, in row-major order.
    ///
    /// # Errors
    ///
    /// As for [`host`](Self::host).
    pub fn to_vec(&self) -> Result<Vec<T>> {
        Ok(self.host()?.to_vec())
    }

    /// Replaces all elements with those of a slice, a `Vec` or a gpu-mem buffer, by way of the host.
    /// The old ones are not fetched, so this also mends an array that was lost.
    ///
    /// # Errors
    ///
    /// If the lengths differ, which changes nothing, or if the buffer's device fails.
    pub fn write(&mut self, source: &(impl Source<Item = T> + ?Sized)) -> Result<()> {
        let source = source.place();
        self.check_len(source.len())?;
        let target = self.write_slice(0..source.len(), false)?;
        match &source {
            Place::Host(values) => copy_parallel(cast_slice(values), cast_slice_mut(target))?,
            Place::Device(slice) => drop(slice.device().queue().copy(&source, target)?),
        }
        Ok(())
    }

    /// Copies all elements to a slice, a `Vec` or a gpu-mem buffer, by way of the host.
    ///
    /// # Errors
    ///
    /// As for [`host`](Self::host) and [`write`](Self::write).
    pub fn read(&self, target: &mut (impl Destination<Item = T> + ?Sized)) -> Result<()> {
        let target = target.place_mut();
        self.check_len(target.len())?;
        let source = self.host()?;
        match target {
            PlaceMut::Host(values) => copy_parallel(cast_slice(&source), cast_slice_mut(values))?,
            PlaceMut::Device(mut slice) => drop(slice.device().queue().copy(&source, &mut slice)?),
        }
        Ok(())
    }

    /// For gpu-mpi: elements whose old values are not fetched, and so may have been lost.
    #[doc(hidden)]
    pub fn __overwrite(&mut self, elements: Range<usize>) -> Result<&mut [T]> {
        self.write_slice(self.range(elements)?, false)
    }

    fn check_len(&self, other: usize) -> Result<()> {
        if other == self.len() {
            return Ok(());
        }
        Err(Error::array(format!(
            "an array of shape {} has {} elements, not {other}",
            self.shape,
            self.len()
        )))
    }

    fn range(&self, bounds: impl RangeBounds<usize>) -> Result<Range<usize>> {
        resolve(bounds, self.len()).map_err(|error| Error::array(error.to_string()))
    }

    fn on_host(&self, elements: Range<usize>, reads: bool, writes: bool) -> Result<*mut [T]> {
        self.store.bring_to_host(elements.clone(), reads, writes, &Traffic::default())?;
        self.store.usage().visited(elements.len(), self.len(), writes);
        let start = self.store.host()?.cast::<T>().wrapping_add(elements.start);
        Ok(std::ptr::slice_from_raw_parts_mut(start, elements.len()))
    }

    fn read_slice(&self, elements: Range<usize>) -> Result<&[T]> {
        // SAFETY: the elements are aligned, initialised and valid on the host. No copy writes valid
        // elements, and only a mutable borrow of the array can make them invalid.
        Ok(unsafe { &*self.on_host(elements, true, false)? })
    }

    fn write_slice(&mut self, elements: Range<usize>, reads: bool) -> Result<&mut [T]> {
        // SAFETY: as for `read_slice`. They are now valid nowhere else, so an eviction leaves them alone,
        // and no job can read them while the array is borrowed.
        Ok(unsafe { &mut *self.on_host(elements, reads, true)? })
    }

    fn raw(&self) -> RawArray {
        RawArray { memory: Memory::Resident(self.store.clone()), len: self.len(), shape: Some(self.shape) }
    }
}

// SAFETY: the store holds `len` elements, which change only through a mutable borrow of the array.
unsafe impl<T: Pod> Input for Array<T> {
    type Item = T;

    fn __read(&self) -> RawArray {
        self.raw()
    }
}

// SAFETY: as above, and an array is the only owner that can reach its store's elements.
unsafe impl<T: Pod> Output for Array<T> {
    type Item = T;

    fn __write(&mut self) -> RawArray {
        self.raw()
    }
}

impl<T> fmt::Debug for Array<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Array").field("shape", &self.shape).finish_non_exhaustive()
    }
}
