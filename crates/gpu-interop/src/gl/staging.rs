//! Moving a GL object's contents to and from the host, in chunks through two mapped scratch buffers.
//!
//! The object itself is never read or mapped. After one direct read of imported memory, NVIDIA's driver
//! answers later ones from a stale copy on the host; a copy on the GPU always sees the real bytes. While the
//! host works on one scratch buffer, the GPU fills or drains the other.

use std::ops::Range;
use std::ptr::NonNull;

use gpu_sys::gl::Functions;
use gpu_sys::gl::glow::{self, HasContext};
use gpu_sys::sharing::Shape;

use super::scratch::CHUNK;
use super::{Object, signed};
use crate::{Error, Result};

fn chunks(bytes: usize) -> impl Iterator<Item = Range<usize>> + Clone {
    (0..bytes).step_by(CHUNK).map(move |start| start..bytes.min(start + CHUNK))
}

/// Runs `work` on the address of the first `bytes` of a scratch buffer.
///
/// # Safety
/// The context must be current.
unsafe fn mapped(
    gl: &Functions,
    (scratch, bytes): (u32, usize),
    access: u32,
    work: impl FnOnce(NonNull<u8>) -> Result<()>,
) -> Result<()> {
    let lost = || Error::Invalid(format!("GL lost a mapping of {bytes} bytes"));
    // SAFETY: the context is current, and GL checks the range.
    let start = unsafe { gl.map_buffer(scratch, 0, signed(bytes), access) }?;
    let worked = NonNull::new(start.cast()).ok_or_else(lost).and_then(work);
    // SAFETY: the context is current, and `work` is done with the address.
    let intact = unsafe { gl.unmap_buffer(scratch) }? != 0;
    if intact { worked } else { Err(lost()) }
}

impl Object {
    /// Gives `sink` the first `bytes` of the contents, one range after another.
    pub(crate) fn read(
        &self,
        bytes: usize,
        mut sink: impl FnMut(Range<usize>, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let gl = self.context.enter()?;
        if let Shape::Image(texels) = self.shape {
            let rows = Object::new(&self.context, Shape::Buffer(bytes))?;
            self.copy_texels(texels, &rows, false)?;
            return rows.read(bytes, sink);
        }
        // SAFETY: the context is current, GL checks the ranges, and each slice lives only while it is mapped.
        unsafe {
            let scratch = self.context.scratch.reserve(&gl, bytes)?;
            let turns = chunks(bytes).zip(scratch.into_iter().cycle());
            let mut fetches = turns.clone().map(|(range, to)| {
                let copied = gl.copy_buffer(self.name.get(), to, signed(range.start), 0, signed(range.len()));
                gl.glow().flush();
                copied
            });
            fetches.next().transpose()?;
            for (range, from) in turns {
                fetches.next().transpose()?;
                let len = range.len();
                mapped(&gl, (from, len), glow::MAP_READ_BIT, |start| {
                    sink(range, NonNull::slice_from_raw_parts(start, len).as_ref())
                })?;
            }
        }
        Ok(())
    }

    /// Reads the first `len` elements, with whatever shaders have written.
    pub(crate) fn to_vec<T: bytemuck::Pod>(&self, len: usize) -> Result<Vec<T>> {
        let mut values = bytemuck::allocation::try_zeroed_vec(len)
            .map_err(|()| Error::Invalid(format!("the host has no room for {}", self.shape)))?;
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut values);
        let _current = self.context.enter()?;
        self.context.settle(false)?;
        self.read(bytes.len(), |at, chunk| Ok(gpu_mem::__private::copy_parallel(chunk, &mut bytes[at])?))?;
        Ok(values)
    }

    /// Replaces the first `bytes` of the contents with what `source` writes, one range after another.
    pub(crate) fn write(
        &self,
        bytes: usize,
        mut source: impl FnMut(Range<usize>, &mut [u8]) -> Result<()>,
    ) -> Result<()> {
        let gl = self.context.enter()?;
        if let Shape::Image(texels) = self.shape {
            let rows = Object::new(&self.context, Shape::Buffer(bytes))?;
            rows.write(bytes, source)?;
            return self.copy_texels(texels, &rows, true);
        }
        // SAFETY: the context is current, GL checks the ranges, and each slice lives only while it is mapped.
        unsafe {
            let scratch = self.context.scratch.reserve(&gl, bytes)?;
            for (range, via) in chunks(bytes).zip(scratch.into_iter().cycle()) {
                let (at, len) = (range.start, range.len());
                mapped(&gl, (via, len), glow::MAP_WRITE_BIT | glow::MAP_INVALIDATE_RANGE_BIT, |start| {
                    source(range, NonNull::slice_from_raw_parts(start, len).as_mut())
                })?;
                gl.copy_buffer(via, self.name.get(), 0, signed(at), signed(len))?;
                gl.glow().flush();
            }
        }
        Ok(())
    }
}
