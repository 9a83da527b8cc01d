//! Host memory that kernels use in place.

use bytemuck::Pod;

use super::place::{destinations, sources};
use crate::device::Block;
use crate::error::{bytes_of, check_not_forked};
use crate::host::aligned;
use crate::raw::Span;
use crate::{Buffer, Device, Error, Place, PlaceMut, ReadOnly, ReadWrite, Result, Slice, SliceMut};

/// Page-aligned host memory that a device's kernels read and write with no copy call: mapped memory under
/// CUDA, and a `CL_MEM_USE_HOST_PTR` buffer under OpenCL. Made by [`Device::mapped`].
///
/// ```
/// let mut mapped = gpu_mem::Device::open("cpu")?.mapped::<u32>(4)?;
/// mapped.host_mut()?.copy_from_slice(&[1, 2, 3, 4]);
/// mapped.slice_mut(2..)?.fill(9)?; // runs on the device
/// assert_eq!(mapped.host_mut()?, [1, 2, 9, 9]);
/// # Ok::<(), gpu_mem::Error>(())
/// ```
///
/// The host's view and the device's cannot overlap in time:
///
/// ```compile_fail,E0499
/// let mut mapped = gpu_mem::Device::open("cpu")?.mapped::<u32>(4)?;
/// let host = mapped.host_mut()?;
/// mapped.fill(9)?;
/// host[0] = 1;
/// # Ok::<(), gpu_mem::Error>(())
/// ```
///
/// Nor can the device's read-only view and its writable one:
///
/// ```compile_fail,E0502
/// let mut mapped = gpu_mem::Device::open("cpu")?.mapped::<u32>(4)?;
/// let read_only = mapped.as_slice();
/// mapped.as_slice_mut().write(&read_only)?;
/// # Ok::<(), gpu_mem::Error>(())
/// ```
#[derive(Debug)]
pub struct Mapped<T> {
    /// Two views of one allocation, which the borrows of `self` keep apart.
    read_write: Buffer<T>,
    read_only: Buffer<T, ReadOnly>,
}

impl<T: Pod> Mapped<T> {
    pub(crate) fn zeros(device: &Device, len: usize) -> Result<Self> {
        check_not_forked(device.info())?;
        let (bytes, largest) = (bytes_of::<T>(len)?, device.info().max_allocation);
        if bytes as u64 > largest {
            return Err(Error::NeverFits { device: device.to_string(), requested: bytes as u64, largest });
        }
        let size = bytes.max(1);
        let memory = device.0.pinned_pool.with_room(|| device.0.allocator.allocate_mapped(size))?;
        let span = Span::whole(device, Block::new(memory, size), bytes, false);
        aligned::<T>(span.give_to_host()?)?;
        // SAFETY: the pages are zeroed and aligned, and only these two views know of them.
        let read_write = unsafe { Buffer::from_span(span, len) };
        Ok(Self { read_only: read_write.with_access()?, read_write })
    }

    /// The device whose kernels can use the memory.
    pub fn device(&self) -> &Device {
        self.read_write.device()
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.read_write.len()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Waits for the device's work on the memory, and lends it to the host. The device's next use takes it back.
    pub fn host_mut(&mut self) -> Result<&mut [T]> {
        let ptr = aligned::<T>(self.read_write.span().give_to_host()?)?;
        // SAFETY: the elements are initialised, no work uses them, and none can be queued during the borrow.
        Ok(unsafe { std::slice::from_raw_parts_mut(ptr.as_ptr(), self.len()) })
    }

    /// The device's read-only view. OpenCL kernels receive a `CL_MEM_READ_ONLY` object.
    pub fn as_slice(&self) -> Slice<'_, T> {
        self.read_only.as_slice()
    }

    /// The device's view for reading and writing.
    pub fn as_slice_mut(&mut self) -> SliceMut<'_, T> {
        self.read_write.as_slice_mut()
    }

    crate::read_methods!();
    crate::write_methods!(ReadWrite);
}

impl Device {
    /// Allocates zeroed, page-aligned host memory that this device's kernels use in place.
    pub fn mapped<T: Pod>(&self, len: usize) -> Result<Mapped<T>> {
        Mapped::zeros(self, len)
    }
}

sources! {
    [] Mapped<T>: |mapped| Place::Device(mapped.as_slice());
}

destinations! {
    [] Mapped<T>: |mapped| PlaceMut::Device(mapped.as_slice_mut().into_write_only());
}
