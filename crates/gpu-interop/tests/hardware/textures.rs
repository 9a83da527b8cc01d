//! Textures keep their texels from API to API.

use gpu_interop::glow::{self, HasContext};
use gpu_interop::{Bridge, Format, SharedTexture, TextureGuard};
use gpu_mem::raw::NativeQueue;
use gpu_sys::cuda::Launch;
use testkit::Result;

use crate::kernels::Kernel;
use crate::rig::{Rig, Side, refused, same};
use crate::steps::{self, name, noise, shader};

const TILT: &str = "#version 430
layout(local_size_x = 1) in;
layout(binding = 0) uniform sampler2D from;
layout(binding = 0, r32f) uniform writeonly image2D to;
void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID.xy);
    imageStore(to, at, texelFetch(from, at, 0) + float(at.x + 100 * at.y));
}";

pub fn register(suite: &mut testkit::Suite, rig: Rig) {
    rig.test(suite, "textures::every_format_and_size", every_format_and_size);
    rig.test(suite, "textures::rows_may_start_anywhere", rows_may_start_anywhere);
    rig.test(suite, "textures::a_thousand_hand_offs", a_thousand_hand_offs);
    rig.test(suite, "textures::what_gl_renders_is_seen", what_gl_renders_is_seen);
    rig.test(suite, "textures::kernels_agree_on_coordinates", kernels_agree_on_coordinates);
    rig.test(
        suite,
        "textures::copies_with_buffers_stay_on_the_device",
        copies_with_buffers_stay_on_the_device,
    );
}

pub fn read(texture: &mut SharedTexture, side: Side) -> Result<Vec<u8>> {
    Ok(match side {
        Side::OpenCl => texture.opencl()?.to_vec(),
        Side::Cuda => texture.cuda()?.to_vec(),
        Side::Gl => texture.gl_for_reading()?.to_vec(),
    }?)
}

pub fn write(texture: &mut SharedTexture, side: Side, rows: &[u8]) -> Result {
    Ok(match side {
        Side::OpenCl => texture.opencl()?.write(rows),
        Side::Cuda => texture.cuda()?.write(rows),
        Side::Gl => texture.gl()?.write(rows),
    }?)
}

/// Random texels that are ordinary numbers when read as floats.
pub fn texels(seed: u64, bytes: usize) -> Vec<u8> {
    let mut values = noise(seed, bytes);
    values.iter_mut().skip(3).step_by(4).for_each(|top| *top = *top & 0xBF | 1);
    values
}

fn pass_around(
    rig: Rig,
    bridge: &Bridge,
    (width, height, format): (usize, usize, Format),
    turns: usize,
) -> Result {
    let mut texture = bridge.texture(width, height, format)?;
    assert_eq!((texture.width(), texture.height(), texture.format()), (width, height, format));
    let mut model = vec![0; width * height * format.texel_bytes()];
    for &side in rig.sides {
        same(&read(&mut texture, side)?, &model, ("new", width, height, format, side))?;
    }
    for (turn, side) in rig.walk().take(turns).enumerate() {
        same(&read(&mut texture, side)?, &model, (turn, width, height, format, side))?;
        model = texels(turn as u64, model.len());
        write(&mut texture, side, &model)?;
    }
    assert_eq!(texture.staged_bytes() == 0, rig.route.is_zero_copy());
    Ok(())
}

fn every_format_and_size(rig: Rig) -> Result {
    let bridge = rig.bridge()?;
    let sizes = [(1, 1), (67, 45), (300, 9), (3, 700), (256, 256), (1921, 1080)];
    let sizes = &sizes[..if rig.nvidia { 6 } else { 4 }];
    let cases = Format::ALL
        .iter()
        .flat_map(|&format| sizes.iter().map(move |&(width, height)| (width, height, format)));
    let failures =
        Vec::from_iter(cases.filter_map(|case| Some(pass_around(rig, &bridge, case, 7).err()?.to_string())));
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}

fn a_thousand_hand_offs(rig: Rig) -> Result {
    pass_around(rig, &rig.bridge()?, (33, 17, Format::Rgba8), 1001)
}

fn what_gl_renders_is_seen(rig: Rig) -> Result {
    let (mut texture, mut model) =
        (rig.bridge()?.texture(300, 200, Format::Rgba8)?, texels(1, 300 * 200 * 4));
    write(&mut texture, rig.sides[0], &model)?;
    let guard = texture.gl()?;
    let (gl, target) = (guard.glow(), glow::DRAW_FRAMEBUFFER);
    // SAFETY: the context is current, and the texture is GL's while the guard lives.
    unsafe {
        let (frame, attached) = (gl.create_framebuffer()?, Some(glow::NativeTexture(name(guard.name()))));
        gl.bind_framebuffer(target, Some(frame));
        gl.framebuffer_texture_2d(target, glow::COLOR_ATTACHMENT0, glow::TEXTURE_2D, attached, 0);
        gl.enable(glow::SCISSOR_TEST);
        gl.scissor(10, 20, 250, 150);
        gl.clear_color(1.0, 0.0, 1.0, 0.0);
        gl.clear(glow::COLOR_BUFFER_BIT);
        gl.disable(glow::SCISSOR_TEST);
        gl.delete_framebuffer(frame);
    }
    drop(guard);
    for row in model.as_chunks_mut().0.chunks_mut(300).skip(20).take(150) {
        row[10..260].fill([255, 0, 255, 0]);
    }
    rig.sides.iter().try_for_each(|&side| same(&read(&mut texture, side)?, &model, side))
}

const SIZE: [usize; 2] = [67, 45];

/// Adds `x + 100 * y` to the texels of `from`, giving those of `to`.
fn tilt(from: &mut SharedTexture, to: &mut SharedTexture, side: Side) -> Result {
    let grid = [SIZE[0] as u32, SIZE[1] as u32, 1];
    // SAFETY: each launch has its kernel's arguments, covers the textures exactly, and is on the guards' queue.
    unsafe {
        match side {
            Side::OpenCl => {
                let (from, mut to) = (from.opencl()?, to.opencl()?);
                let (kernel, queue) = (Kernel::build(to.device(), "tilt")?, to.queue());
                let (Kernel::OpenCl(mut kernel), NativeQueue::OpenCl(queue)) = (kernel, queue.native())
                else {
                    return Err("not OpenCL".into());
                };
                kernel.set_mem(0, from.image_for_reading()?)?;
                kernel.set_mem(1, to.image()?)?;
                kernel.launch(queue, &SIZE, None)?;
            }
            Side::Cuda => {
                let (from, mut to) = (from.cuda()?, to.cuda()?);
                to.write(&from.to_vec::<f32>()?)?;
                let (kernel, queue, mut surface) =
                    (Kernel::build(to.device(), "tilt")?, to.queue(), to.surface()?);
                let (Kernel::Cuda(function), NativeQueue::Cuda(stream)) = (kernel, queue.native()) else {
                    return Err("not CUDA".into());
                };
                function.launch(stream, Launch::new(grid, [1; 3]), &mut [(&raw mut surface).cast()])?;
                queue.finish()?;
            }
            Side::Gl => {
                let (from, to) = (from.gl_for_reading()?, to.gl()?);
                let (gl, image) = (to.glow(), Some(glow::NativeTexture(name(to.name()))));
                gl.use_program(Some(shader(gl, TILT)?));
                gl.bind_texture_unit(0, Some(glow::NativeTexture(name(from.name()))));
                gl.bind_image_texture(0, image, 0, false, 0, glow::WRITE_ONLY, glow::R32F);
                gl.dispatch_compute(grid[0], grid[1], 1);
                assert_eq!(gl.get_error(), glow::NO_ERROR);
            }
        }
    }
    Ok(())
}

fn kernels_agree_on_coordinates(rig: Rig) -> Result {
    let (bridge, [width, height]) = (rig.bridge()?, SIZE);
    let mut from = bridge.texture(width, height, Format::R32Float)?;
    let mut to = bridge.texture(width, height, Format::R32Float)?;
    for side in rig.walk().take(7) {
        tilt(&mut from, &mut to, side)?;
        std::mem::swap(&mut from, &mut to);
    }
    let expected =
        Vec::from_iter((0..width * height).map(|at| 7.0 * (at % width + 100 * (at / width)) as f32));
    same(&from.gl()?.to_vec::<f32>()?, &expected, "after 7 kernels")
}

fn copies_with_buffers_stay_on_the_device(rig: Rig) -> Result {
    let bridge = rig.bridge()?;
    for &side in rig.sides {
        let (mut texture, rows) = (bridge.texture(21, 5, Format::R8)?, noise(side as u64, 105));
        let (mut source, mut target) = (bridge.buffer::<u8>(105)?, bridge.buffer::<u8>(105)?);
        steps::write(&mut source, side, &rows)?;
        match side {
            Side::OpenCl => {
                texture.opencl()?.write(&source.opencl()?)?;
                texture.opencl()?.read(&mut target.opencl()?)?;
                refused(
                    texture.opencl()?.write(&source.opencl()?.slice(1..)?),
                    &["104 bytes", "21×5", "105"],
                );
            }
            Side::Cuda => {
                texture.cuda()?.write(&source.cuda()?)?;
                texture.cuda()?.read(&mut target.cuda()?)?;
                refused(texture.cuda()?.read(&mut [0u32; 2]), &["8 bytes", "21×5", "105"]);
            }
            Side::Gl => {
                texture.gl()?.copy_from(&source.gl_for_reading()?)?;
                texture.gl()?.copy_to(&mut target.gl_for_reading()?)?;
                refused(texture.gl()?.copy_to(&mut bridge.buffer::<u8>(9)?.gl()?), &["9 bytes", "105"]);
            }
        }
        assert_eq!(source.staged_bytes() + texture.staged_bytes() + target.staged_bytes(), 0);
        for &reader in rig.sides {
            same(&read(&mut texture, reader)?, &rows, ("texture", side, reader))?;
            same(&steps::read(&mut target, reader)?, &rows, ("buffer", side, reader))?;
        }
    }
    Ok(())
}

fn rows_may_start_anywhere(rig: Rig) -> Result {
    fn there_and_back<A>(mut guard: TextureGuard<'_, A>, far: usize) -> Result {
        let mut buffer = guard.device().zeros::<u8>(far + 64)?;
        for (from, to) in [(1, 16), (16, 3), (far, 0), (0, far)] {
            let rows = texels(from as u64, 48);
            buffer.slice_mut(from..from + 48)?.write(&rows)?;
            guard.write(&buffer.slice(from..from + 48)?)?;
            guard.read(&mut buffer.slice_mut(to..to + 48)?)?;
            same(&buffer.slice(to..to + 48)?.to_vec()?, &rows, (from, to))?;
        }
        drop(buffer);
        guard.device().trim();
        Ok(())
    }
    let far = if rig.nvidia && !testkit::checked() { 5 << 28 } else { 4096 };
    let mut texture = rig.bridge()?.texture(3, 4, Format::Rgba8)?;
    rig.sides.iter().try_for_each(|side| match side {
        Side::OpenCl => there_and_back(texture.opencl()?, far),
        Side::Cuda => there_and_back(texture.cuda()?, far),
        Side::Gl => Ok(()),
    })
}
