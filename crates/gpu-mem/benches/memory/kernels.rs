//! What ordering adds to a launch, and what read-only memory does for a kernel.

use gpu_mem::gpu_sys::{self, cuda, nvrtc, opencl};
use gpu_mem::raw::{NativeContext, NativeQueue, Span};
use gpu_mem::{Device, Queue};
use testkit::{Group, Result};

use crate::allocation::mean;

const CUDA: &str = r#"extern "C" __global__ void twice(const float4 *input, float4 *out) {
    size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    float4 v = input[i];
    out[i] = make_float4(2 * v.x, 2 * v.y, 2 * v.z, 2 * v.w);
}"#;
const OPENCL: &str = "kernel void twice(global const float4 *input, global float4 *out) {
    out[get_global_id(0)] = 2 * input[get_global_id(0)];
}";
const GROUP: usize = 256;

enum Twice {
    Cuda(cuda::Function),
    OpenCl(opencl::Kernel),
}

impl Twice {
    fn new(device: &Device) -> Result<Self> {
        match (device.native(), device.info().compute_capability) {
            (NativeContext::Cuda(context), Some(capability)) => {
                let image = nvrtc::compile(CUDA, &[], &[], capability)?;
                // SAFETY: the image is as the compiler made it.
                Ok(Self::Cuda(unsafe { cuda::Module::load(context, &image) }?.function("twice")?))
            }
            (NativeContext::OpenCl(it), _) => {
                Ok(Self::OpenCl(opencl::Program::from_source(it, OPENCL, "")?.kernel("twice")?))
            }
            _ => Err("the host has no driver".into()),
        }
    }

    /// # Safety
    /// The spans must be whole buffers of one size, with no conflicting use.
    unsafe fn launch(&mut self, queue: NativeQueue<'_>, input: &Span, out: &Span) -> gpu_sys::Result<()> {
        let groups = input.len() / 16 / GROUP;
        // SAFETY: the kernel touches no more than the spans hold, and the caller vouches for their use.
        unsafe {
            match (self, queue) {
                (Self::Cuda(function), NativeQueue::Cuda(stream)) => {
                    let mut pointers = [input, out].map(|span| span.cuda_ptr().unwrap_or_default());
                    let shape = cuda::Launch::new([groups as u32, 1, 1], [GROUP as u32, 1, 1]);
                    function.launch(stream, shape, &mut pointers.each_mut().map(|ptr| (&raw mut *ptr).cast()))
                }
                (Self::OpenCl(kernel), NativeQueue::OpenCl(queue)) => {
                    kernel.set_mem(0, input.cl_mem().unwrap_or_default().0)?;
                    kernel.set_mem(1, out.cl_mem().unwrap_or_default().0)?;
                    kernel.launch(queue, &[groups * GROUP], Some(&[GROUP]))
                }
                _ => unreachable!("the kernel was built for this queue's device"),
            }
        }
    }

    /// Launches `count` times, through `submit` if `ordered`, and gives the mean time including the final wait.
    fn time(
        &mut self,
        queue: &Queue,
        (input, out): (&Span, &Span),
        count: u32,
        ordered: bool,
    ) -> Result<std::time::Duration> {
        // SAFETY: the spans are whole buffers of one size, used by this queue alone, which is idle at the end.
        let all = mean(1, || unsafe {
            for _ in 0..count {
                if ordered {
                    queue.submit([input], [out], |native| self.launch(native, input, out))?;
                } else {
                    self.launch(queue.native(), input, out)?;
                }
            }
            Ok(queue.finish()?)
        });
        Ok(all? / count)
    }
}

pub fn launches(group: &mut Group, device: &Device) -> Result {
    let (queue, name) = (device.queue(), format!("{} launches back to back", device.info().name()));
    let (input, out) = (device.zeros::<f32>(4 * GROUP)?.span(), device.zeros::<f32>(4 * GROUP)?.span());
    let times = group
        .race(&name, &mut Twice::new(device)?)
        .enter_timed("submit", |kernel| kernel.time(&queue, (&input, &out), 2000, true))
        .enter_timed("driver", |kernel| kernel.time(&queue, (&input, &out), 2000, false))
        .run();
    group.at_most(&format!("{name}: submit / driver"), times.speedup("driver", "submit"), 1.1);
    Ok(())
}

pub fn read_only(group: &mut Group, device: &Device) -> Result {
    let (queue, name) = (device.queue(), format!("{} kernel over 256 MiB", device.info().name()));
    let (plain, frozen) =
        (device.zeros::<f32>(1 << 26)?.span(), device.zeros::<f32>(1 << 26)?.freeze()?.span());
    let out = device.zeros::<f32>(1 << 26)?.span();
    let times = group
        .race(&name, &mut Twice::new(device)?)
        .enter_timed("frozen input", |kernel| kernel.time(&queue, (&frozen, &out), 20, true))
        .enter_timed("writable input", |kernel| kernel.time(&queue, (&plain, &out), 20, true))
        .run();
    group.note(
        &format!("{name}: speed-up from freezing its input"),
        times.speedup("frozen input", "writable input"),
        "x",
    );
    Ok(())
}
