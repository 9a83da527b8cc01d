//! A typed array in pinned host memory.

use std::fmt;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

use bytemuck::Pod;

use super::place::{destinations, sources};
use crate::device::{PageLock, PinnedBlock};
use crate::error::{bytes_of, check_not_forked};
use crate::host::{aligned, parallel};
use crate::{Device, Error, Place, PlaceMut, Rejected, Result};

/// Host memory that devices copy directly, at the full speed of the bus. It derefs to a slice, and any part
/// of that slice is recognised as pinned wherever it is passed.
///
/// ```
/// let device = gpu_mem::Device::open("cpu")?;
/// let mut values = gpu_mem::Pinned::<f32>::zeros([&device], 1000)?;
/// values[7] = 1.5;
/// assert_eq!(device.upload(&values[5..9])?.to_vec()?, [0.0, 0.0, 1.5, 0.0]);
/// # Ok::<(), gpu_mem::Error>(())
/// ```
pub struct Pinned<T> {
    ptr: NonNull<T>,
    len: usize,
    storage: Storage<T>,
}

enum Storage<T> {
    Pooled {
        _lease: Lease,
    },
    /// The lock drops first.
    InPlace(PageLock, Vec<T>),
}

/// A block that goes back to its device's pool.
struct Lease(Option<PinnedBlock>, Device);

impl Drop for Lease {
    fn drop(&mut self) {
        match self.0.take() {
            Some(block) if check_not_forked(self.1.info()).is_ok() => self.1.0.pinned_pool.give_back(block),
            block => std::mem::forget(block),
        }
    }
}

// SAFETY: the value owns its elements, as a `Vec` does.
unsafe impl<T: Send> Send for Pinned<T> {}
// SAFETY: as for `Send`.
unsafe impl<T: Sync> Sync for Pinned<T> {}

impl<T: Pod> Pinned<T> {
    /// Allocates zeroed memory that is fast for all of `devices`, from the first one's pool.
    ///
    /// It serves any number of CUDA devices and integrated GPUs, and one discrete OpenCL GPU, which beside CUDA must be
    /// NVIDIA's. Other GPUs stage it.
    pub fn zeros<'a>(devices: impl IntoIterator<Item = &'a Device>, len: usize) -> Result<Self> {
        Self::zeroed(devices, len, false)
    }

    /// As [`Pinned::zeros`], but write-combined where CUDA allocates it. That suits data which the CPU only
    /// writes: reading it is very slow.
    pub fn write_combined<'a>(devices: impl IntoIterator<Item = &'a Device>, len: usize) -> Result<Self> {
        Self::zeroed(devices, len, true)
    }

    /// Pins a vector where it lies, with no copy. Discrete OpenCL GPUs cannot use that, and stage it.
    pub fn from_vec<'a>(
        devices: impl IntoIterator<Item = &'a Device>,
        mut values: Vec<T>,
    ) -> Result<Self, Rejected<Vec<T>>> {
        let (len, bytes) = (values.len(), size_of_val(&values[..]));
        let ptr = NonNull::new(values.as_mut_ptr()).unwrap_or(NonNull::dangling());
        // SAFETY: the vector is ours, cannot grow, and is dropped after the lock; a transfer owns its `Pinned`.
        match unsafe { PageLock::new(devices, ptr.cast(), bytes) } {
            Ok(lock) => Ok(Self { ptr, len, storage: Storage::InPlace(lock, values) }),
            Err(error) => Err(Rejected::new(values, error)),
        }
    }

    /// Gives back the vector that was pinned in place, or else a copy of the elements.
    pub fn into_vec(self) -> Vec<T> {
        match self.storage {
            Storage::InPlace(lock, values) => {
                drop(lock);
                values
            }
            Storage::Pooled { .. } => self.to_vec(),
        }
    }

    fn zeroed<'a>(
        devices: impl IntoIterator<Item = &'a Device>,
        len: usize,
        write_combined: bool,
    ) -> Result<Self> {
        // SAFETY: the fill initialises every element before anything reads one.
        unsafe {
            let pinned = Self::uninit(&devices.into_iter().collect::<Vec<_>>(), len, write_combined)?;
            parallel::fill(pinned.ptr.as_ptr().cast(), len * size_of::<T>(), &[0]);
            Ok(pinned)
        }
    }

    /// # Safety
    /// The elements must be written, through [`Pinned::ptr`], before the value is dereferenced.
    pub(crate) unsafe fn uninit(devices: &[&Device], len: usize, write_combined: bool) -> Result<Self> {
        let first = *devices.first().ok_or_else(|| Error::Invalid("pinned memory needs a device".into()))?;
        let block = PinnedBlock::pooled(devices, bytes_of::<T>(len)?.max(1), write_combined)?;
        let (ptr, lease) = (block.ptr(), Lease(Some(block), first.clone()));
        Ok(Self { ptr: aligned(ptr)?, len, storage: Storage::Pooled { _lease: lease } })
    }

    /// The first byte, through a pointer that stays valid when the value is moved.
    pub(crate) fn ptr(&self) -> *mut u8 {
        self.ptr.as_ptr().cast()
    }
}

impl<T> Deref for Pinned<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the elements are initialised and ours, and no transfer runs while the user has the value.
        unsafe { std::slice::from_raw_parts(self.ptr.as_ptr(), self.len) }
    }
}

impl<T> DerefMut for Pinned<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as for `deref`, and the borrow is exclusive.
        unsafe { std::slice::from_raw_parts_mut(self.ptr.as_ptr(), self.len) }
    }
}

impl<T> fmt::Debug for Pinned<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pinned").field("len", &self.len).finish_non_exhaustive()
    }
}

impl Device {
    /// Allocates zeroed host memory that this device copies at full speed. [`Pinned`] has more ways to get it.
    pub fn pinned<T: Pod>(&self, len: usize) -> Result<Pinned<T>> {
        Pinned::zeros([self], len)
    }
}

sources! {
    [] Pinned<T>: |values| Place::Host(values);
}

destinations! {
    [] Pinned<T>: |values| PlaceMut::Host(values);
}
