//! Building a GL program, and reading what it drew.

use anyhow::{Context, Error, Result, ensure};
use gpu_interop::glow::{self, HasContext};
use image::RgbaImage;

/// Builds a program and starts using it, with a new vertex array.
///
/// # Safety
/// The context of `gl` must be current.
pub unsafe fn use_program(gl: &glow::Context, vertex: &str, fragment: &str) -> Result<()> {
    // SAFETY: the caller's promise.
    unsafe {
        let program = gl.create_program().map_err(Error::msg)?;
        for (stage, source) in [(glow::VERTEX_SHADER, vertex), (glow::FRAGMENT_SHADER, fragment)] {
            let shader = gl.create_shader(stage).map_err(Error::msg)?;
            gl.shader_source(shader, source);
            gl.compile_shader(shader);
            ensure!(gl.get_shader_compile_status(shader), "{}", gl.get_shader_info_log(shader));
            gl.attach_shader(program, shader);
        }
        gl.link_program(program);
        ensure!(gl.get_program_link_status(program), "{}", gl.get_program_info_log(program));
        gl.use_program(Some(program));
        gl.bind_vertex_array(Some(gl.create_vertex_array().map_err(Error::msg)?));
    }
    Ok(())
}

/// Reads the framebuffer, with its top row first.
///
/// # Safety
/// The context of `gl` must be current, with the default state for packing pixels.
pub unsafe fn screenshot(gl: &glow::Context, width: u32, height: u32) -> Result<RgbaImage> {
    let mut picture = RgbaImage::new(width, height);
    let (size, into) =
        ((i32::try_from(width)?, i32::try_from(height)?), glow::PixelPackData::Slice(Some(&mut picture)));
    // SAFETY: the picture has room for the pixels, and the caller vouches for the context.
    let error = unsafe {
        gl.read_pixels(0, 0, size.0, size.1, glow::RGBA, glow::UNSIGNED_BYTE, into);
        gl.get_error()
    };
    ensure!(error == glow::NO_ERROR, "drawing raised the GL error {error:#x}");
    picture.pixels_mut().for_each(|pixel| pixel[3] = u8::MAX);
    image::imageops::flip_vertical_in_place(&mut picture);
    Ok(picture)
}

/// A guard's name as glow takes it.
pub fn glow_name(name: u32) -> Result<std::num::NonZeroU32> {
    std::num::NonZeroU32::new(name).context("0 is not a GL name")
}
