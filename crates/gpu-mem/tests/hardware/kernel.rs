//! One kernel for every back end, launched through `Queue::submit`.

use gpu_mem::gpu_sys::{cuda, opencl};
use gpu_mem::raw::{NativeContext, NativeQueue};
use gpu_mem::{Device, Event, Queue, Slice, SliceMut, Writable};
use testkit::Result;

/// `out[i]` is `input[i]` after `rounds` steps. Many rounds make a slow kernel, which exposes a missing wait.
pub fn step(value: u32, rounds: u32) -> u32 {
    (0..rounds).fold(value, |value, _| (value ^ (value >> 7)).wrapping_add(1))
}

/// Written in PTX so that these tests need no compiler.
pub const PTX: &str = "
.version 7.0
.target sm_50
.address_size 64
.visible .entry step(.param .u64 input, .param .u64 out, .param .u32 len, .param .u32 rounds) {
    .reg .pred stop;
    .reg .b32 i, n, block, width, value, shifted;
    .reg .b64 at, from, to;
    mov.u32 i, %tid.x; mov.u32 block, %ctaid.x; mov.u32 width, %ntid.x; mad.lo.u32 i, block, width, i;
    ld.param.u32 n, [len]; setp.ge.u32 stop, i, n; @stop bra END;
    mul.wide.u32 at, i, 4;
    ld.param.u64 from, [input]; add.u64 from, from, at; ld.u32 value, [from];
    ld.param.u32 n, [rounds];
AGAIN:
    setp.eq.u32 stop, n, 0; @stop bra STORE;
    shr.u32 shifted, value, 7; xor.b32 value, value, shifted; add.u32 value, value, 1;
    sub.u32 n, n, 1; bra AGAIN;
STORE:
    ld.param.u64 to, [out]; add.u64 to, to, at; st.u32 [to], value;
END:
    ret;
}";

pub const OPENCL: &str = "
kernel void step_all(global const uint *input, uint from, global uint *out, uint to, uint len, uint rounds) {
    size_t i = get_global_id(0);
    if (i >= len) return;
    uint value = input[from + i];
    while (rounds--) value = (value ^ (value >> 7)) + 1;
    out[to + i] = value;
}";

pub enum Step {
    Host,
    Cuda(cuda::Function),
    OpenCl(opencl::Kernel),
}

impl Step {
    pub fn new(device: &Device) -> Result<Self> {
        Ok(match device.native() {
            NativeContext::Cuda(it) => {
                // SAFETY: the image is text.
                Self::Cuda(unsafe { cuda::Module::load(it, PTX.as_bytes()) }?.function("step")?)
            }
            NativeContext::OpenCl(it) => {
                Self::OpenCl(opencl::Program::from_source(it, OPENCL, "")?.kernel("step_all")?)
            }
            _ => Self::Host,
        })
    }

    pub fn launch<A: Writable>(
        &mut self,
        queue: &Queue,
        input: Slice<'_, u32>,
        out: SliceMut<'_, u32, A>,
        mut rounds: u32,
    ) -> Result<Event> {
        assert_eq!(input.len(), out.len());
        let (mut len, input, out) = (input.len() as u32, input.span(), out.span());
        let groups = len.div_ceil(64).max(1);
        // SAFETY: each version reads `len` elements of `input` and writes as many of `out`, which were borrowed.
        Ok(unsafe {
            queue.submit([&input], [&out], |native| match (self, native) {
                (Self::Cuda(function), NativeQueue::Cuda(stream)) => {
                    let (mut from, mut to) = (input.cuda_ptr().unwrap(), out.cuda_ptr().unwrap());
                    let mut args = [
                        (&raw mut from).cast(),
                        (&raw mut to).cast(),
                        (&raw mut len).cast(),
                        (&raw mut rounds).cast(),
                    ];
                    function.launch(stream, cuda::Launch::new([groups, 1, 1], [64, 1, 1]), &mut args)
                }
                (Self::OpenCl(kernel), NativeQueue::OpenCl(queue)) => {
                    for (index, (mem, offset)) in [(0, input.cl_mem().unwrap()), (2, out.cl_mem().unwrap())] {
                        kernel.set_mem(index, mem)?;
                        kernel.set_bytes(index + 1, &(offset as u32 / 4).to_ne_bytes())?;
                    }
                    kernel.set_bytes(4, &len.to_ne_bytes())?;
                    kernel.set_bytes(5, &rounds.to_ne_bytes())?;
                    kernel.launch(queue, &[groups as usize * 64], Some(&[64]))
                }
                _ => {
                    let (from, to) =
                        (input.host_ptr().unwrap().cast::<u32>(), out.host_ptr().unwrap().cast::<u32>());
                    (0..len as usize).for_each(|i| to.add(i).write(step(from.add(i).read(), rounds)));
                    Ok(())
                }
            })
        }?)
    }
}

/// Enough rounds for a launch over a few elements to outlast many driver calls.
pub fn slow_rounds() -> u32 {
    if testkit::checked() { 10 } else { 400_000 }
}
