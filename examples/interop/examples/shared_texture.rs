//! A texture is painted by OpenCL, blurred by CUDA, and drawn by OpenGL into a PNG.
//!
//! `cargo run --release --example shared_texture [FILE]`

use anyhow::{Context, Error, Result, ensure};
use cudarc::driver::{LaunchConfig, PushKernelArg};
use examples_interop::compute::{cuda_kernel, cuda_or_leave_out, opencl_beside, run_opencl};
use examples_interop::draw::{glow_name, screenshot, use_program};
use gpu_interop::glow::{self, HasContext};
use gpu_interop::{Bridge, Format, SharedTexture};

const SIDE: usize = 512;
const RADIUS: usize = 4;

/// A chequerboard whose red grows to the right and whose green grows downwards.
const PAINT: &str = "kernel void paint(write_only image2d_t canvas) {
    int x = get_global_id(0), y = get_global_id(1), light = (x / 32 + y / 32) % 2;
    write_imagef(canvas, (int2)(x, y), (float4)(x / 2, y / 2, 255 * light, 255) / 255.0f);
}";

fn painted(x: usize, y: usize) -> [u8; 4] {
    [x / 2, y / 2, 255 * ((x / 32 + y / 32) % 2), 255].map(|channel| channel as u8)
}

/// A box blur whose radius grows from left to right.
const BLUR: &str = r#"extern "C" __global__ void blur(cudaSurfaceObject_t from, cudaSurfaceObject_t to, int side, int most) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y, radius = x * (most + 1) / side;
    int r = 0, g = 0, b = 0, count = 0;
    for (int v = max(y - radius, 0); v <= min(y + radius, side - 1); v++)
        for (int u = max(x - radius, 0); u <= min(x + radius, side - 1); u++, count++) {
            uchar4 texel = surf2Dread<uchar4>(from, u * 4, v);
            r += texel.x, g += texel.y, b += texel.z;
        }
    surf2Dwrite(make_uchar4(r / count, g / count, b / count, 255), to, x * 4, y);
}"#;

fn blurred(x: usize, y: usize) -> [u8; 4] {
    let radius = x * (RADIUS + 1) / SIDE;
    let near = |at: usize| at.saturating_sub(radius)..(at + radius + 1).min(SIDE);
    let texels = Vec::from_iter(near(y).flat_map(|v| near(x).map(move |u| painted(u, v))));
    std::array::from_fn(|channel| {
        (texels.iter().map(|texel| usize::from(texel[channel])).sum::<usize>() / texels.len()) as u8
    })
}

const COVER: &str = "#version 330
out vec2 at;
void main() {
    at = vec2(gl_VertexID & 1, gl_VertexID >> 1);
    gl_Position = vec4(2.0 * at.x - 1.0, 1.0 - 2.0 * at.y, 0.0, 1.0);
}";
const SAMPLE: &str = "#version 330
uniform sampler2D canvas;
in vec2 at;
out vec4 colour;
void main() { colour = texture(canvas, at); }";

fn blur(from: &mut SharedTexture, to: &mut SharedTexture) -> Result<()> {
    let (from, mut to) = (from.cuda()?, to.cuda()?);
    let (kernel, queue) = (cuda_kernel(to.device(), BLUR, "blur")?, to.queue());
    let (from, to, side) = (from.surface_for_reading()?, to.surface()?, SIDE as u32);
    let shape = LaunchConfig { grid_dim: (side / 128, side, 1), block_dim: (128, 1, 1), shared_mem_bytes: 0 };
    // SAFETY: nothing is captured into a graph.
    let mut launch = unsafe { queue.cuda_stream() }.context("not a CUDA queue")?.launch_builder(&kernel);
    // SAFETY: these are the kernel's arguments, and it has one thread for each texel.
    unsafe { launch.arg(&from).arg(&to).arg(&side).arg(&(RADIUS as u32)).launch(shape) }?;
    Ok(())
}

fn draw(canvas: &mut SharedTexture) -> Result<image::RgbaImage> {
    let guard = canvas.gl_for_reading()?;
    let (gl, side) = (guard.glow(), SIDE as i32);
    // SAFETY: the guard keeps the context current.
    unsafe {
        let target = gl.create_renderbuffer().map_err(Error::msg)?;
        gl.bind_renderbuffer(glow::RENDERBUFFER, Some(target));
        gl.renderbuffer_storage(glow::RENDERBUFFER, glow::RGBA8, side, side);
        gl.bind_framebuffer(glow::FRAMEBUFFER, Some(gl.create_framebuffer().map_err(Error::msg)?));
        gl.framebuffer_renderbuffer(
            glow::FRAMEBUFFER,
            glow::COLOR_ATTACHMENT0,
            glow::RENDERBUFFER,
            Some(target),
        );
        gl.viewport(0, 0, side, side);
        use_program(gl, COVER, SAMPLE)?;
        gl.bind_texture(glow::TEXTURE_2D, Some(glow::NativeTexture(glow_name(guard.name())?)));
        gl.draw_arrays(glow::TRIANGLE_STRIP, 0, 4);
        screenshot(gl, SIDE as u32, SIDE as u32)
    }
}

fn main() -> Result<()> {
    let file =
        std::env::args_os().nth(1).unwrap_or_else(|| examples_interop::unused_name("shared_texture").into());
    let cuda = cuda_or_leave_out("the blur");
    let builder = Bridge::builder().opencl(&opencl_beside(cuda.as_ref())?).headless_gl();
    let bridge = cuda.iter().fold(builder, |builder, cuda| builder.cuda(cuda)).build()?;

    let mut canvas = bridge.texture(SIDE, SIDE, Format::Rgba8)?;
    println!("route: {}", canvas.route());
    let mut guard = canvas.opencl()?;
    // SAFETY: the kernel writes one texel for each of the image's.
    unsafe { run_opencl(&guard.queue(), (PAINT, "paint"), guard.image()?, &[SIDE, SIDE]) }?;
    if cuda.is_some() {
        let mut sharp = std::mem::replace(&mut canvas, bridge.texture(SIDE, SIDE, Format::Rgba8)?);
        blur(&mut sharp, &mut canvas)?;
    }
    let picture = draw(&mut canvas)?;
    picture.save(&file).with_context(|| format!("cannot write {}", file.display()))?;

    let expected = if cuda.is_some() { blurred } else { painted };
    let wrong = picture
        .enumerate_pixels()
        .filter(|&(x, y, pixel)| pixel.0 != expected(x as usize, y as usize))
        .count();
    ensure!(wrong == 0, "{wrong} pixels of {} differ from the CPU's", file.display());
    println!("wrote {}; every pixel matches the CPU's", file.display());
    Ok(())
}
