//! How the host reaches an array's elements.

use std::ops::{Range, RangeBounds};

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use gpu_kernel::{Shape, each};
use gpu_mem::__private::{copy_parallel, resolve};
use gpu_mem::{Destination, Place, PlaceMut, Source};

use super::guard::{ReadGuard, WriteGuard};
use super::handle::{Array, padded, run_on};
use crate::memory::{Block, Traffic};
use crate::{Error, Result};

impl<T: Pod> Array<T> {
    /// The element at `x`, `[y, x]` or `[z, y, x]`. Nothing else travels.
    ///
    /// # Errors
    ///
    /// As for [`host`](Self::host), or if the array has no such position.
    pub fn get(&self, position: impl Into<Shape>) -> Result<T> {
        let (position, shape) = (position.into(), self.shape());
        let (at, lens) = (position.dims(), shape.dims());
        if at.len() != lens.len() || at.iter().zip(lens).any(|(at, len)| at >= len) {
            return Err(Error::array(format!("an array of shape {shape} has no element at {position}")));
        }
        let ([z, y, x], [row, plane]) = (padded(at, 0), self.distances());
        let offset = z * plane + y * row + x;
        // SAFETY: as in `read_slice`.
        Ok(unsafe { self.on_host(offset..offset + 1, true, false)?.cast::<T>().read() })
    }

    /// Brings all of it to the host, to read. The devices keep their copies.
    ///
    /// # Errors
    ///
    /// [`Error::Lost`] if a device failed with the only copy of some of it.
    pub fn host(&self) -> Result<ReadGuard<'_, T>> {
        Ok(ReadGuard::new(self.read_slice(0..self.len())?, self.shape()))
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
        let (len, shape) = (self.len(), self.shape());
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
        let source = source.__fetch()?;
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

    pub(super) fn check_len(&self, other: usize) -> Result<()> {
        if other == self.len() {
            return Ok(());
        }
        Err(Error::array(format!(
            "an array of shape {} has {} elements, not {other}",
            self.shape(),
            self.len()
        )))
    }

    fn range(&self, bounds: impl RangeBounds<usize>) -> Result<Range<usize>> {
        resolve(bounds, self.len()).map_err(|error| Error::array(error.to_string()))
    }

    /// `elements` are counted within its section.
    fn on_host(&self, elements: Range<usize>, reads: bool, writes: bool) -> Result<*mut [T]> {
        let store = &self.section.store;
        store.bring_to_host(self.section.in_store(elements.clone()), reads, writes, &Traffic::default())?;
        store.usage().visited(elements.len(), store.len, writes);
        let start = self.section.host()?.cast::<T>().wrapping_add(elements.start);
        Ok(std::ptr::slice_from_raw_parts_mut(start, elements.len()))
    }

    pub(super) fn read_slice(&self, elements: Range<usize>) -> Result<&[T]> {
        if self.resident.array().pitch.is_some() {
            return Ok(&self.packed()?[elements]);
        }
        // SAFETY: the elements are aligned, initialised and valid on the host. No copy writes valid
        // elements, and only a mutable borrow of the array can make them invalid.
        Ok(unsafe { &*self.on_host(elements, true, false)? })
    }

    /// The elements of a box. Whichever worker has them packs them, so that the gaps do not travel.
    fn packed(&self) -> Result<&[T]> {
        let elements = |block: &Block| {
            std::ptr::slice_from_raw_parts_mut(block.start().as_ptr().cast::<T>(), self.len())
        };
        let block = match self.packed.get() {
            Some(block) => block,
            None => {
                let bytes = self.len() * size_of::<T>();
                let block = Block::zeroed(bytes, align_of::<T>())?;
                // SAFETY: the block is new, zeroed, and has aligned room for them.
                run_on(&self.scheduler, bytes, each(self).write(unsafe { &mut *elements(&block) }))?;
                self.packed.get_or_init(|| block)
            }
        };
        // SAFETY: nothing writes the block once it has been kept, and only a mutable borrow drops it.
        Ok(unsafe { &*elements(block) })
    }

    /// A view gives out no `&mut Array`, so this one has no gaps.
    fn write_slice(&mut self, elements: Range<usize>, reads: bool) -> Result<&mut [T]> {
        self.will_change();
        // SAFETY: as for `read_slice`. They are now valid nowhere else, so an eviction leaves them alone,
        // and no job can read them while the array is borrowed.
        Ok(unsafe { &mut *self.on_host(elements, reads, true)? })
    }
}
