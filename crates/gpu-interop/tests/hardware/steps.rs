//! Reading, writing and computing on shared memory through whichever API a test names.

use std::num::NonZeroU32;

use gpu_interop::glow::{self, HasContext};
use gpu_interop::{BufferGuard, SharedBuffer};
use gpu_mem::{Pod, Queue};
use testkit::Result;

use crate::kernels::{Kernel, stirred};
use crate::rig::Side;

const STIR: &str = "#version 430
layout(local_size_x = 256) in;
layout(std430, binding = 0) buffer Values { uint v[]; };
layout(location = 0) uniform uint len;
void main() {
    for (uint i = gl_GlobalInvocationID.x; i < len; i += gl_NumWorkGroups.x * 256u) v[i] = v[i] * 3u + i + 1u;
}";

pub fn guard<T: Pod>(shared: &mut SharedBuffer<T>, side: Side) -> Result<BufferGuard<'_, T>> {
    Ok(if side == Side::Cuda { shared.cuda() } else { shared.opencl() }?)
}

pub fn read<T: Pod>(shared: &mut SharedBuffer<T>, side: Side) -> Result<Vec<T>> {
    Ok(if side == Side::Gl { shared.gl_for_reading()?.to_vec()? } else { guard(shared, side)?.to_vec()? })
}

pub fn write<T: Pod>(shared: &mut SharedBuffer<T>, side: Side, values: &[T]) -> Result {
    if side == Side::Gl {
        return Ok(shared.gl()?.write(values)?);
    }
    Ok(guard(shared, side)?.write(values)?)
}

pub fn noise(seed: u64, bytes: usize) -> Vec<u8> {
    let mut values = vec![0; bytes];
    fastrand::Rng::with_seed(seed).fill(&mut values);
    values
}

pub fn name(name: u32) -> NonZeroU32 {
    NonZeroU32::new(name).expect("GL names are not zero")
}

/// Builds a compute shader in the current context, which frees it.
pub fn shader(gl: &glow::Context, source: &str) -> Result<glow::Program> {
    // SAFETY: `gl` comes from a guard, so its context is current.
    unsafe {
        let (program, shader) = (gl.create_program()?, gl.create_shader(glow::COMPUTE_SHADER)?);
        gl.shader_source(shader, source);
        gl.compile_shader(shader);
        gl.attach_shader(program, shader);
        gl.link_program(program);
        if gl.get_program_link_status(program) {
            Ok(program)
        } else {
            Err(gl.get_shader_info_log(shader).into())
        }
    }
}

/// Runs `stir` on one buffer through any API, on queues other than the default ones, and never waits.
#[derive(Default)]
pub struct Stirrer {
    kernels: [Option<(Kernel, Queue)>; 2],
    shader: Option<glow::Program>,
}

impl Stirrer {
    /// Stirs the buffer, and `model` in the same way.
    pub fn stir(&mut self, shared: &mut SharedBuffer<u32>, side: Side, model: &mut [u32]) -> Result {
        model.iter_mut().enumerate().for_each(|(index, value)| *value = stirred(*value, index));
        let len = shared.len();
        if side != Side::Gl {
            let mut guard = guard(shared, side)?;
            let (kernel, queue) = match &mut self.kernels[side as usize] {
                Some(built) => built,
                empty => empty.insert((Kernel::build(guard.device(), "stir")?, guard.device().new_queue()?)),
            };
            return kernel.stir(queue, &mut guard, len);
        }
        let guard = shared.gl()?;
        let gl = guard.glow();
        self.shader = Some(self.shader.map_or_else(|| shader(gl, STIR), Ok)?);
        // SAFETY: the context is current, and the shader stays within the buffer.
        unsafe {
            gl.use_program(self.shader);
            gl.uniform_1_u32(Some(&glow::NativeUniformLocation(0)), len as u32);
            gl.bind_buffer_base(glow::SHADER_STORAGE_BUFFER, 0, Some(glow::NativeBuffer(name(guard.name()))));
            gl.dispatch_compute(len.div_ceil(256).min(4096) as u32, 1, 1);
            gl.memory_barrier(glow::SHADER_STORAGE_BARRIER_BIT);
            gl.bind_buffer_base(glow::SHADER_STORAGE_BUFFER, 0, None);
            assert_eq!(gl.get_error(), glow::NO_ERROR);
        }
        Ok(())
    }
}
