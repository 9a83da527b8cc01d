//! The buffers through which a context's objects are read and written.

use std::cell::Cell;
use std::num::NonZeroU32;
use std::ptr::null;

use gpu_sys::gl::Functions;
use gpu_sys::gl::glow::{self, NativeBuffer};

use super::signed;
use crate::Result;

pub(super) const CHUNK: usize = 32 << 20;

/// A context's two scratch buffers, which grow to at most one chunk each.
#[derive(Debug, Default)]
pub(super) struct Scratch {
    names: Cell<[u32; 2]>,
    bytes: Cell<usize>,
}

impl Scratch {
    /// # Safety
    /// `gl` must be of this value's context, which must be current.
    pub(super) unsafe fn reserve(&self, gl: &Functions, bytes: usize) -> Result<[u32; 2]> {
        let bytes = bytes.min(CHUNK);
        // SAFETY: the context is current, there is room for two names, and null means no data.
        unsafe {
            if self.names.get() == [0; 2] {
                gl.create_buffers(2, self.names.as_ptr().cast())?;
            }
            if self.bytes.get() < bytes {
                self.bytes.set(0);
                for name in self.names.get() {
                    gl.buffer_data(name, signed(bytes), null(), glow::STREAM_READ)?;
                }
                self.bytes.set(bytes);
            }
        }
        Ok(self.names.get())
    }

    /// Gives up the buffers, for the context to delete.
    pub(super) fn take(&self) -> impl Iterator<Item = NativeBuffer> {
        self.names.take().into_iter().filter_map(NonZeroU32::new).map(NativeBuffer)
    }
}
