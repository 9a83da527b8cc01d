//! A hand-written smoothing kernel in CUDA C, OpenCL C and Rust, of the kind that a user of gpu-mem already has.
//!
//! cudarc and opencl3 own the queues and launch the kernels. gpu-mem adopts those queues and supplies the memory.

use anyhow::{Result, ensure};
use gpu_mem::cudarc::driver::{CudaContext, CudaFunction, LaunchConfig, PushKernelArg};
use gpu_mem::cudarc::nvrtc::Ptx;
use gpu_mem::gpu_sys::{self, nvrtc};
use gpu_mem::opencl3::command_queue::CommandQueue;
use gpu_mem::opencl3::kernel::{ExecuteKernel, Kernel};
use gpu_mem::opencl3::{self, context::Context, program::Program};
use gpu_mem::{Api, Device, DeviceKind, Slice, SliceMut};

const CUDA: &str = r#"extern "C" __global__ void smooth(const unsigned *in, unsigned *out, unsigned n) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = (in[(i + n - 1) % n] + 2 * in[i] + in[(i + 1) % n]) / 4;
}"#;

const OPENCL: &str =
    "kernel void smooth(global const uint *in, uint from, global uint *out, uint to, uint n) {
    uint i = get_global_id(0);
    in += from;
    if (i < n) out[to + i] = (in[(i + n - 1) % n] + 2 * in[i] + in[(i + 1) % n]) / 4;
}";

/// One smoothing step round a ring, on the CPU.
pub fn smooth(values: &[u32]) -> Vec<u32> {
    let n = values.len();
    (0..n).map(|i| (values[(i + n - 1) % n] + 2 * values[i] + values[(i + 1) % n]) / 4).collect()
}

/// A ring with a spike every 100 elements.
pub fn spikes(len: usize) -> Vec<u32> {
    (0..len).map(|i| if i % 100 == 0 { 1 << 24 } else { 0 }).collect()
}

/// The kernel, built for one device.
#[derive(Debug)]
pub struct Smoother {
    /// The device, whose default queue is the one that the kernel runs on.
    pub device: Device,
    code: Code,
}

#[derive(Debug)]
enum Code {
    Cuda(CudaFunction),
    OpenCl(Kernel, CommandQueue),
    Rust,
}

impl Smoother {
    /// Uses the device named on the command line, or else a GPU if there is one, or else the last device listed.
    pub fn from_arguments() -> Result<Self> {
        let best = || {
            gpu_sys::inventory()
                .devices
                .into_iter()
                .rev()
                .max_by_key(|it| (it.kind == DeviceKind::Gpu, it.api != Api::Cpu))
        };
        let named = Device::open(
            &std::env::args().nth(1).or_else(|| best().map(|it| it.name())).unwrap_or_default(),
        )?;
        let info = named.info();
        println!("on {info}");
        Ok(match (info.api, info.compute_capability) {
            (Api::Cuda, Some(capability)) => {
                let context = CudaContext::new(info.index)?;
                let module =
                    context.load_module(Ptx::from_binary(nvrtc::compile(CUDA, &[], &[], capability)?))?;
                // SAFETY: nothing is captured into a graph.
                let device = unsafe { Device::builder().adopt_cuda_stream(context.new_stream()?) }?;
                Self { device, code: Code::Cuda(module.load_function("smooth")?) }
            }
            (Api::OpenCl, _) => {
                let context = Context::from_device(&opencl3::device::Device::new(
                    gpu_sys::opencl::handles(info.index)?.1,
                ))?;
                let program = Program::create_and_build_from_source(&context, OPENCL, "")
                    .map_err(anyhow::Error::msg)?;
                let queue = CommandQueue::create_default(&context, 0)?;
                let device = Device::builder().adopt_opencl_queue(&queue)?;
                Self { device, code: Code::OpenCl(Kernel::create(&program, "smooth")?, queue) }
            }
            _ => Self { device: named, code: Code::Rust },
        })
    }

    /// Queues one step from `input` to `out`.
    pub fn step(&self, input: Slice<'_, u32>, mut out: SliceMut<'_, u32>) -> Result<()> {
        ensure!(
            input.len() == out.len() && input.len() < 1 << 30,
            "the rings must be of one length, below 2^30"
        );
        let (queue, n) = (self.device.queue(), input.len() as u32);
        // SAFETY: nothing is captured into a graph.
        match (&self.code, unsafe { queue.cuda_stream() }) {
            (Code::Cuda(function), Some(stream)) => {
                // SAFETY: they go only to a kernel on the queue's stream.
                let (input, out) = unsafe { (queue.cuda_arg(&input)?, queue.cuda_arg_mut(&mut out)?) };
                let mut launch = stream.launch_builder(function);
                // SAFETY: the arguments match the kernel, which stays within `n` elements of each.
                unsafe { launch.arg(&input).arg(&out).arg(&n).launch(LaunchConfig::for_num_elems(n)) }?;
            }
            (Code::OpenCl(kernel, theirs), _) => {
                let mut launch = ExecuteKernel::new(kernel);
                let args = [queue.opencl_arg(&input)?, queue.opencl_arg_mut(&mut out)?];
                // SAFETY: the arguments match the kernel, which stays within `n` elements of each.
                unsafe {
                    for arg in &args {
                        launch.set_arg(&arg.mem()).set_arg(&u32::try_from(arg.byte_offset() / 4)?);
                    }
                    let global = n.next_multiple_of(64) as usize;
                    launch
                        .set_arg(&n)
                        .set_global_work_size(global)
                        .set_local_work_size(64)
                        .enqueue_nd_range(theirs)?;
                }
            }
            _ => out.write(&smooth(&input.to_vec()?))?,
        }
        Ok(())
    }
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/memory.md")]
struct Manual;
