//! The caller's own context, objects and bindings.

use std::ffi::{c_char, c_void};

use gpu_interop::glow::{self, HasContext};
use gpu_interop::{Bridge, CurrentGl, Error, Format, Route};
use gpu_sys::gl::Binding;
use testkit::{Need, Result, Suite};

use crate::rig::{self, Rig, Side, System, refused, same};
use crate::steps::{noise, read, write};
use crate::textures;

pub fn register(suite: &mut Suite, rig: Rig) {
    rig.test(suite, "callers_gl::bindings_are_left_alone", bindings_are_left_alone);
    if rig.route != Route::ExternalMemory {
        rig.test(suite, "callers_gl::existing_objects_are_shared", existing_objects_are_shared);
    }
    if !rig.nvidia {
        rig.test(suite, "callers_gl::unfit_objects_are_refused", unfit_objects_are_refused);
        rig.test(suite, "callers_gl::contexts_are_restored_in_any_order", |rig| restored(rig, rig));
        rig.test(suite, "callers_gl::and_across_window_systems", |rig| {
            restored(rig, if rig.system == System::Egl { rig::GLX } else { rig::EGL })
        })
        .needs(Need::Egl)
        .needs(Need::Glx);
    }
}

/// A bridge on a context that another bridge owns and has made current, as a caller would have.
struct Guest {
    bridge: Bridge,
    host: CurrentGl,
}

fn guest(rig: Rig) -> Result<Guest> {
    let host = rig.bridge()?.gl()?;
    let (library, entry) = match rig.system {
        System::Egl => ("libEGL.so.1", "eglGetProcAddress"),
        System::Glx => ("libGL.so.1", "glXGetProcAddress"),
    };
    // SAFETY: this is the signature of both functions, and the host keeps the library and the context alive.
    let builder = unsafe {
        let library = libloading::Library::new(library)?;
        let load = *library.get::<unsafe extern "C" fn(*const c_char) -> *const c_void>(entry)?;
        rig.devices()?.current_gl(|name| load(name.as_ptr()))
    };
    Ok(Guest { bridge: builder.route(rig.route).build()?, host })
}

fn bindings_are_left_alone(rig: Rig) -> Result {
    const TARGETS: [(u32, u32); 5] = [
        (glow::ARRAY_BUFFER, glow::ARRAY_BUFFER_BINDING),
        (glow::COPY_READ_BUFFER, glow::COPY_READ_BUFFER_BINDING),
        (glow::COPY_WRITE_BUFFER, glow::COPY_WRITE_BUFFER_BINDING),
        (glow::PIXEL_PACK_BUFFER, glow::PIXEL_PACK_BUFFER_BINDING),
        (glow::PIXEL_UNPACK_BUFFER, glow::PIXEL_UNPACK_BUFFER_BINDING),
    ];
    const STORES: [u32; 8] = [
        glow::PACK_ALIGNMENT,
        glow::PACK_ROW_LENGTH,
        glow::PACK_SKIP_ROWS,
        glow::PACK_SKIP_PIXELS,
        glow::UNPACK_ALIGNMENT,
        glow::UNPACK_ROW_LENGTH,
        glow::UNPACK_SKIP_ROWS,
        glow::UNPACK_SKIP_PIXELS,
    ];
    let guest = guest(rig)?;
    let gl = guest.host.glow();
    let queries = [&TARGETS.map(|(_, query)| query)[..], &STORES, &[glow::TEXTURE_BINDING_2D]].concat();
    // SAFETY: the host keeps the context current.
    let query = |&which| unsafe { gl.get_parameter_i32(which) };
    let state = || (Binding::current(), Vec::from_iter(queries.iter().map(query)));
    // SAFETY: as above.
    unsafe {
        TARGETS.iter().for_each(|&(target, _)| gl.bind_buffer(target, gl.create_buffer().ok()));
        STORES.iter().for_each(|&which| gl.pixel_store_i32(which, 8));
        gl.bind_texture(glow::TEXTURE_2D, Some(gl.create_texture()?));
    }
    let before = state();
    let (mut buffer, mut texture) = (guest.bridge.buffer::<u8>(35)?, guest.bridge.texture(7, 5, Format::R8)?);
    let mut model = vec![0; 35];
    for (turn, side) in rig.walk().take(7).enumerate() {
        same(&read(&mut buffer, side)?, &model, ("buffer", side))?;
        same(&textures::read(&mut texture, side)?, &model, ("texture", side))?;
        model = noise(turn as u64, 35);
        write(&mut buffer, side, &model)?;
        textures::write(&mut texture, side, &model)?;
        assert_eq!(state(), before, "{side:?}");
    }
    drop((buffer, texture, guest.bridge));
    assert_eq!(state(), before);
    Ok(())
}

/// Makes a 4×4 texture as programs written before `glTexStorage2D` do.
fn old_texture(gl: &glow::Context, internal: u32, texels: &[u8]) -> Result<u32> {
    // SAFETY: the context is current, and `texels` has 64 bytes.
    unsafe {
        let (texture, data) = (gl.create_texture()?, glow::PixelUnpackData::Slice(Some(&texels[..64])));
        gl.bind_texture(glow::TEXTURE_2D, Some(texture));
        gl.tex_image_2d(glow::TEXTURE_2D, 0, internal as i32, 4, 4, 0, glow::RGBA, glow::UNSIGNED_BYTE, data);
        gl.tex_parameter_i32(glow::TEXTURE_2D, glow::TEXTURE_MIN_FILTER, glow::LINEAR as i32);
        Ok(texture.0.get())
    }
}

fn bound_buffer(gl: &glow::Context, data: &[u8]) -> Result<u32> {
    // SAFETY: the context is current.
    unsafe {
        let buffer = gl.create_buffer()?;
        gl.bind_buffer(glow::ARRAY_BUFFER, Some(buffer));
        gl.buffer_data_u8_slice(glow::ARRAY_BUFFER, data, glow::DYNAMIC_DRAW);
        Ok(buffer.0.get())
    }
}

fn existing_objects_are_shared(rig: Rig) -> Result {
    let (guest, old, new) = (guest(rig)?, noise(1, 64), noise(2, 64));
    let gl = guest.host.glow();
    let names = (bound_buffer(gl, &old)?, old_texture(gl, glow::RGBA8, &old)?);
    // SAFETY: GL leaves both objects alone until the results are dropped.
    let (mut buffer, mut texture) =
        unsafe { (guest.bridge.wrap_gl_buffer::<u8>(names.0)?, guest.bridge.wrap_gl_texture(names.1)?) };
    assert_eq!((buffer.len(), texture.width(), texture.format()), (64, 4, Format::Rgba8));
    assert_eq!((buffer.gl()?.name(), texture.gl()?.name()), names);
    for &side in rig.sides {
        same(&read(&mut buffer, side)?, &old, ("buffer", side))?;
        same(&textures::read(&mut texture, side)?, &old, ("texture", side))?;
    }
    write(&mut buffer, rig.sides[0], &new)?;
    textures::write(&mut texture, rig.sides[0], &new)?;
    drop((buffer, texture));
    let mut seen = [[0; 64]; 2];
    // SAFETY: the context is current, both objects are still bound, and each has 64 bytes.
    unsafe {
        gl.get_buffer_sub_data(glow::ARRAY_BUFFER, 0, &mut seen[0]);
        let into = glow::PixelPackData::Slice(Some(&mut seen[1]));
        gl.get_tex_image(glow::TEXTURE_2D, 0, glow::RGBA, glow::UNSIGNED_BYTE, into);
    }
    same(seen.as_flattened(), &new.repeat(2), "left in the caller's objects")
}

fn unfit_objects_are_refused(rig: Rig) -> Result {
    let guest = guest(rig)?;
    let (gl, bridge) = (guest.host.glow(), &guest.bridge);
    // SAFETY: the context is current, and no call succeeds in sharing.
    unsafe {
        refused(bridge.wrap_gl_buffer::<u8>(0), &["0 is not a buffer"]);
        refused(bridge.wrap_gl_buffer::<u8>(777), &["777 is not a buffer"]);
        refused(bridge.wrap_gl_buffer::<u8>(bound_buffer(gl, &[])?), &["no storage"]);
        refused(bridge.wrap_gl_buffer::<u32>(bound_buffer(gl, &[0; 6])?), &["6 bytes", "4 bytes"]);
        refused(bridge.wrap_gl_texture(777), &["777 is not a GL_TEXTURE_2D"]);
        refused(
            bridge.wrap_gl_texture(gl.create_named_texture(glow::TEXTURE_3D)?.0.get()),
            &["not a GL_TEXTURE_2D"],
        );
        refused(bridge.wrap_gl_texture(gl.create_named_texture(glow::TEXTURE_2D)?.0.get()), &["no storage"]);
        let error =
            refused(bridge.wrap_gl_texture(old_texture(gl, glow::RGB8, &[0; 64])?), &["0x8051", "GL_RGBA8"]);
        assert!(matches!(error, Error::UnsupportedFormat { .. }));
        assert_eq!(gl.get_error(), glow::NO_ERROR);
    }
    Ok(())
}

fn restored(outer: Rig, inner: Rig) -> Result {
    let _callers = outer.bridge()?.gl()?;
    let callers = Binding::current();
    let bridges = [inner.bridge()?, outer.bridge()?, inner.bridge()?];
    assert_eq!(Binding::current(), callers);
    let mut random = fastrand::Rng::with_seed(9);
    let mut alive = Vec::new();
    for _ in 0..100 {
        if alive.is_empty() || random.bool() {
            alive.push((bridges[random.usize(..3)].gl()?, Binding::current()));
        } else {
            drop(alive.remove(random.usize(..alive.len())));
        }
        write(&mut bridges[random.usize(..3)].buffer(1)?, Side::Gl, &[1u8])?;
        assert_eq!(Binding::current(), alive.last().map_or(callers, |newest| newest.1));
    }
    let (mut texture, mut buffer) = (bridges[0].texture(1, 1, Format::R8)?, bridges[1].buffer::<u8>(1)?);
    refused(texture.gl()?.copy_from(&buffer.gl()?), &["different GL contexts"]);
    drop((alive, bridges));
    assert_eq!(Binding::current(), callers);
    Ok(())
}
