//! A CUDA allocation that other APIs can import through a file descriptor.

use cudarc::driver::sys::{self, CUdeviceptr, CUmemAllocationHandleType, CUmemGenericAllocationHandle};

use super::Descriptor;
use crate::cuda::Context;
use crate::{Error, Result, cu};

const FILE_DESCRIPTOR: CUmemAllocationHandleType =
    CUmemAllocationHandleType::CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;

/// Uninitialised device memory, mapped for CUDA. An importer keeps the memory alive by itself.
#[derive(Debug)]
pub struct Exportable {
    handle: CUmemGenericAllocationHandle,
    /// Zero until addresses are reserved.
    ptr: CUdeviceptr,
    mapped: bool,
    bytes: usize,
    context: Context,
}

impl Exportable {
    /// Whether `cuda:index` can make such allocations.
    pub fn is_supported(index: usize) -> Result<bool> {
        let which = sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED;
        let (mut device, mut supported) = (0, 0);
        // SAFETY: each call stores one integer.
        unsafe {
            cu!(cuDeviceGet(&mut device, index as i32))?;
            cu!(cuDeviceGetAttribute(&mut supported, which, device))?;
        }
        Ok(supported != 0 && cfg!(unix))
    }

    /// Allocates at least `bytes`, which must not be zero.
    pub fn new(context: &Context, bytes: usize) -> Result<Self> {
        let on_device = [sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE as i32, context.device()];
        // SAFETY: a location is its type and its id, whose field name differs between CUDA versions. Zero is
        // valid for every field of the properties.
        let (location, blank) =
            unsafe { (std::mem::transmute::<[i32; 2], sys::CUmemLocation>(on_device), std::mem::zeroed()) };
        let properties = sys::CUmemAllocationProp {
            type_: sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED,
            requestedHandleTypes: FILE_DESCRIPTOR,
            location,
            ..blank
        };
        let access = sys::CUmemAccessDesc {
            location,
            flags: sys::CUmemAccess_flags::CU_MEM_ACCESS_FLAGS_PROT_READWRITE,
        };
        let minimum = sys::CUmemAllocationGranularity_flags::CU_MEM_ALLOC_GRANULARITY_MINIMUM;
        let (mut granule, mut handle, mut ptr) = (0, 0, 0);
        context.bind()?;
        // SAFETY: each call stores one value or works on what the one before it made, and `this` undoes
        // exactly the steps that succeeded.
        unsafe {
            cu!(cuMemGetAllocationGranularity(&mut granule, &properties, minimum))?;
            let bytes = bytes.checked_next_multiple_of(granule).ok_or_else(|| {
                Error::Invalid(format!("cannot round {bytes} bytes up to pages of {granule}"))
            })?;
            cu!(cuMemCreate(&mut handle, bytes, &properties, 0))?;
            let mut this = Self { handle, ptr, mapped: false, bytes, context: context.clone() };
            cu!(cuMemAddressReserve(&mut ptr, bytes, 0, 0, 0))?;
            this.ptr = ptr;
            cu!(cuMemMap(ptr, bytes, 0, handle, 0))?;
            this.mapped = true;
            cu!(cuMemSetAccess(ptr, bytes, &access, 1))?;
            Ok(this)
        }
    }

    /// The device address.
    pub fn ptr(&self) -> CUdeviceptr {
        self.ptr
    }

    /// The size that was allocated, which is what an importer must be told.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Opens a descriptor for one importer.
    pub fn export(&self) -> Result<Descriptor> {
        let mut fd: i32 = -1;
        self.context.bind()?;
        // SAFETY: on success the call stores a new descriptor, which nothing else owns.
        unsafe {
            cu!(cuMemExportToShareableHandle((&raw mut fd).cast(), self.handle, FILE_DESCRIPTOR, 0))?;
            Ok(Descriptor(fd))
        }
    }
}

impl Drop for Exportable {
    fn drop(&mut self) {
        // SAFETY: all three are ours, and whoever queued work on the memory promised that it outlives the work.
        self.context.release(|| unsafe {
            let unmapped = if self.mapped { cu!(cuMemUnmap(self.ptr, self.bytes)) } else { Ok(()) };
            let freed = if self.ptr != 0 { cu!(cuMemAddressFree(self.ptr, self.bytes)) } else { Ok(()) };
            cu!(cuMemRelease(self.handle)).and(unmapped).and(freed)
        });
    }
}
