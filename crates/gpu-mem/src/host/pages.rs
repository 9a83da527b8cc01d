//! Ordinary host memory, whose allocation fails with an error.

use std::alloc::Layout;
use std::ptr::NonNull;

use bytemuck::Pod;
use gpu_sys::host::PAGE;

use crate::error::bytes_of;
use crate::{Error, Result};

/// Zeroed whole pages.
pub(crate) struct Pages {
    base: NonNull<u8>,
    layout: Layout,
}

// SAFETY: the value only owns the allocation, which any thread may free.
unsafe impl Send for Pages {}
// SAFETY: a shared reference gives out only the address.
unsafe impl Sync for Pages {}

impl Pages {
    pub fn zeroed(bytes: usize) -> Result<Self> {
        // Aligning by hand lets the allocator use `calloc`, which need not touch fresh pages.
        let size = bytes.checked_next_multiple_of(PAGE).and_then(|size| size.checked_add(PAGE));
        let layout =
            size.and_then(|size| Layout::array::<u8>(size).ok()).ok_or_else(|| Error::host_is_full(bytes))?;
        // SAFETY: the layout has at least one page.
        let base = NonNull::new(unsafe { std::alloc::alloc_zeroed(layout) });
        Ok(Self { base: base.ok_or_else(|| Error::host_is_full(bytes))?, layout })
    }

    pub fn ptr(&self) -> NonNull<u8> {
        // SAFETY: the allocation has a page to spare.
        unsafe { self.base.add(self.base.addr().get().wrapping_neg() % PAGE) }
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: the allocation is ours, and has this layout.
        unsafe { std::alloc::dealloc(self.base.as_ptr(), self.layout) };
    }
}

pub(crate) fn zeroed_vec<T: Pod>(len: usize) -> Result<Vec<T>> {
    let bytes = bytes_of::<T>(len)?;
    bytemuck::allocation::try_zeroed_vec(len).map_err(|()| Error::host_is_full(bytes))
}

/// Checks that memory which a driver handed out can hold a `T`.
pub(crate) fn aligned<T>(ptr: NonNull<u8>) -> Result<NonNull<T>> {
    let misaligned = || Error::Invalid(format!("this memory cannot be aligned to {} bytes", align_of::<T>()));
    Some(ptr.cast::<T>()).filter(|ptr| ptr.is_aligned()).ok_or_else(misaligned)
}
