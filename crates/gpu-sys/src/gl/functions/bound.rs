//! Stands in for direct state access: each call binds its object, and puts back what was bound.
//!
//! Each has the arguments and the promises of the method of `Functions` that it stands in for.

use std::ffi::c_void;
use std::num::NonZeroU32;

use glow::{COPY_READ_BUFFER, COPY_WRITE_BUFFER, HasContext, NativeBuffer, NativeTexture, TEXTURE_2D};

use super::Functions;
use crate::{Error, Result};

/// # Safety
/// The context must be current.
unsafe fn with<T>(gl: &Functions, target: u32, name: u32, work: impl FnOnce() -> Result<T>) -> Result<T> {
    // SAFETY: the context is current, and GL checks the name. The query for a copy target has the target's own number.
    unsafe {
        let bind = |name| match (target, NonZeroU32::new(name)) {
            (TEXTURE_2D, name) => {
                gl.checked("glBindTexture", |gl| gl.bind_texture(target, name.map(NativeTexture)))
            }
            (_, name) => gl.checked("glBindBuffer", |gl| gl.bind_buffer(target, name.map(NativeBuffer))),
        };
        let before =
            gl.glow().get_parameter_i32(if target == TEXTURE_2D { glow::TEXTURE_BINDING_2D } else { target });
        bind(name)?;
        let worked = work();
        bind(before as u32).and(worked)
    }
}

/// Defines those that only differ from a call on the bound object by naming it.
macro_rules! forward {
    ($($name:ident($($arg:ident: $type:ty),*) -> $output:ty = $target:ident.$bound:ident;)*) => {$(
        pub(super) unsafe fn $name(gl: &Functions, (name, $($arg,)*): (u32, $($type,)*)) -> Result<$output> {
            // SAFETY: the caller's promise is the same.
            unsafe { with(gl, $target, name, || gl.$bound($target, $($arg),*)) }
        }
    )*};
}

forward! {
    buffer_data(bytes: isize, data: *const c_void, usage: u32) -> () = COPY_WRITE_BUFFER.bound_buffer_data;
    map_buffer(at: isize, bytes: isize, access: u32) -> *mut c_void = COPY_WRITE_BUFFER.bound_map_buffer;
    unmap_buffer() -> u8 = COPY_WRITE_BUFFER.bound_unmap_buffer;
    buffer_parameter(which: u32, value: *mut i64) -> () = COPY_WRITE_BUFFER.bound_buffer_parameter;
    texture_level_parameter(level: i32, which: u32, value: *mut i32) -> () = TEXTURE_2D.bound_texture_level_parameter;
    texture_sub_image(level: i32, x: i32, y: i32, width: i32, height: i32, format: u32, kind: u32, from: *const c_void) -> ()
        = TEXTURE_2D.bound_texture_sub_image;
}

/// An object exists only once its name has been bound.
unsafe fn create(gl: &Functions, target: u32, count: i32, names: *mut u32) -> Result<()> {
    (0..count as usize).try_for_each(|at| {
        // SAFETY: the context is current, and there is room for `count` names.
        unsafe {
            let glow = gl.glow();
            let name = if target == TEXTURE_2D {
                glow.create_texture().map(|it| it.0)
            } else {
                glow.create_buffer().map(|it| it.0)
            };
            *names.add(at) = name.map_err(Error::Invalid)?.get();
            with(gl, target, *names.add(at), || Ok(()))
        }
    })
}

pub(super) unsafe fn create_buffers(gl: &Functions, (count, names): (i32, *mut u32)) -> Result<()> {
    // SAFETY: the caller's promise is the same.
    unsafe { create(gl, COPY_WRITE_BUFFER, count, names) }
}

pub(super) unsafe fn create_textures(
    gl: &Functions,
    (target, count, names): (u32, i32, *mut u32),
) -> Result<()> {
    // SAFETY: the caller's promise is the same.
    unsafe { create(gl, target, count, names) }
}

/// Buffers are only ever cleared to zero.
pub(super) unsafe fn zero_buffer(
    gl: &Functions,
    (buffer, ..): (u32, u32, u32, u32, *const c_void),
) -> Result<()> {
    let mut bytes = 0;
    // SAFETY: the context is current, and a mapping that succeeds has all of the buffer's bytes.
    unsafe {
        gl.buffer_parameter(buffer, glow::BUFFER_SIZE, &mut bytes)?;
        let start =
            gl.map_buffer(buffer, 0, bytes as isize, glow::MAP_WRITE_BIT | glow::MAP_INVALIDATE_BUFFER_BIT)?;
        let written =
            std::ptr::NonNull::new(start.cast::<u8>()).map(|start| start.write_bytes(0, bytes as usize));
        written
            .filter(|()| gl.unmap_buffer(buffer) == Ok(1))
            .ok_or_else(|| Error::Invalid(format!("GL lost a mapping of {bytes} bytes")))
    }
}

pub(super) unsafe fn copy_buffer(
    gl: &Functions,
    (src, dst, src_at, dst_at, bytes): (u32, u32, isize, isize, isize),
) -> Result<()> {
    // SAFETY: the caller's promise is the same.
    unsafe {
        let copy = || gl.bound_copy_buffer(COPY_READ_BUFFER, COPY_WRITE_BUFFER, src_at, dst_at, bytes);
        with(gl, COPY_READ_BUFFER, src, || with(gl, COPY_WRITE_BUFFER, dst, copy))
    }
}

/// It needs `GL_ARB_texture_storage`, which Apple's contexts have.
pub(super) unsafe fn texture_storage(
    gl: &Functions,
    (texture, levels, internal, width, height): (u32, i32, u32, i32, i32),
) -> Result<()> {
    if (gl.glow().version().major, gl.glow().version().minor) < (4, 2)
        && !gl.has_extension("GL_ARB_texture_storage")
    {
        return Err(Error::Invalid("the GL context lacks GL_ARB_texture_storage".into()));
    }
    // SAFETY: the context is current, and has the call.
    unsafe {
        with(gl, TEXTURE_2D, texture, || {
            gl.checked("glTexStorage2D", |gl| gl.tex_storage_2d(TEXTURE_2D, levels, internal, width, height))
        })
    }
}

pub(super) unsafe fn set_texture_parameter(
    gl: &Functions,
    (texture, which, value): (u32, u32, i32),
) -> Result<()> {
    // SAFETY: the context is current.
    unsafe {
        with(gl, TEXTURE_2D, texture, || {
            gl.checked("glTexParameteri", |gl| gl.tex_parameter_i32(TEXTURE_2D, which, value))
        })
    }
}

/// The room goes unchecked, so `to` has to be an offset in a bound buffer.
pub(super) unsafe fn texture_image(
    gl: &Functions,
    (texture, level, format, kind, _, to): (u32, i32, u32, u32, i32, *mut c_void),
) -> Result<()> {
    // SAFETY: the caller's promise is the same.
    unsafe { with(gl, TEXTURE_2D, texture, || gl.bound_texture_image(TEXTURE_2D, level, format, kind, to)) }
}

/// Only the target is ever asked for. A texture of another cannot be bound to this one.
pub(super) unsafe fn texture_target(gl: &Functions, (texture, _, value): (u32, u32, *mut i32)) -> Result<()> {
    // SAFETY: the context is current, and `value` has room for one integer.
    unsafe {
        let exists = NonZeroU32::new(texture).is_some_and(|name| gl.glow().is_texture(NativeTexture(name)));
        *value =
            if exists && with(gl, TEXTURE_2D, texture, || Ok(())).is_ok() { TEXTURE_2D as i32 } else { 0 };
    }
    Ok(())
}
