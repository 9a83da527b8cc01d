//! OpenCL memory objects.

use std::ptr::null_mut;

use cl3::memory::{CL_BUFFER_CREATE_TYPE_REGION, CL_MEM_FLAGS, CL_MEM_SIZE};
use cl3::types::{cl_mem, cl_mem_flags};

use super::Context;
use super::call::{owns_handle, value};
use crate::{Result, cl};

/// One reference to a buffer or an image.
#[derive(Debug)]
pub struct Mem {
    raw: cl_mem,
}

owns_handle!(Mem, cl_mem, clReleaseMemObject);

impl Mem {
    /// Makes an uninitialised buffer. Drivers may put off the allocation until its first use.
    pub fn new(context: &Context, flags: cl_mem_flags, bytes: usize) -> Result<Self> {
        // SAFETY: with no host pointer, the driver rejects the flags that would use one.
        unsafe { Self::with_host_ptr(context, flags, bytes, null_mut()) }
    }

    /// Makes a buffer over, or from, host memory.
    ///
    /// # Safety
    /// `host` must be valid for `bytes`; under `CL_MEM_USE_HOST_PTR`, for as long as the buffer is in use.
    pub unsafe fn with_host_ptr(
        context: &Context,
        flags: cl_mem_flags,
        bytes: usize,
        host: *mut u8,
    ) -> Result<Self> {
        // SAFETY: the caller vouches for the pointer.
        Ok(Self { raw: unsafe { cl!(new clCreateBuffer(context.raw(), flags, bytes, host.cast())) }? })
    }

    /// Takes over one reference.
    ///
    /// # Safety
    /// The caller must own a reference to `raw`, and not release it.
    pub unsafe fn from_raw(raw: cl_mem) -> Self {
        Self { raw }
    }

    /// Takes a reference of its own.
    ///
    /// # Safety
    /// `raw` must be a live memory object.
    pub unsafe fn retain(raw: cl_mem) -> Result<Self> {
        // SAFETY: the caller vouches for the object.
        unsafe { cl!(clRetainMemObject(raw)) }?;
        Ok(Self { raw })
    }

    /// Makes a view of part of this buffer, which must not be a view itself, with its own access flags.
    pub fn sub_buffer(&self, flags: cl_mem_flags, offset: usize, bytes: usize) -> Result<Self> {
        let region = [offset, bytes];
        let region = region.as_ptr().cast();
        // SAFETY: a `cl_buffer_region` is two sizes, which the driver checks.
        let raw =
            unsafe { cl!(new clCreateSubBuffer(self.raw, flags, CL_BUFFER_CREATE_TYPE_REGION, region)) }?;
        Ok(Self { raw })
    }

    /// The flags that the object was made with.
    pub fn flags(&self) -> Result<cl_mem_flags> {
        self.property(CL_MEM_FLAGS)
    }

    /// The object's size in bytes.
    pub fn size(&self) -> Result<usize> {
        self.property(CL_MEM_SIZE)
    }

    pub(crate) fn property<T: Default>(&self, which: u32) -> Result<T> {
        // SAFETY: the object is alive, and `value` passes room for as much as it says.
        value(|n, to, len| unsafe { cl!(clGetMemObjectInfo(self.raw, which, n, to, len)) })
    }
}
