//! Opening one GPU through both APIs, and building hand-written kernels for it.

use anyhow::{Context, Result, bail};
use cudarc::driver::CudaFunction;
use cudarc::nvrtc::Ptx;
use gpu_mem::raw::{NativeContext, NativeQueue};
use gpu_mem::{Api, Device, DeviceKind, Queue};
use gpu_sys::opencl::{Kernel, Program};
use gpu_sys::opencl3::types::cl_mem;

/// Opens the first CUDA device, or says that `left_out` is left out and why.
pub fn cuda_or_leave_out(left_out: &str) -> Option<Device> {
    Device::open("cuda:0").inspect_err(|why| println!("left out: {left_out}, as {why}")).ok()
}

/// Opens the OpenCL device that is the same GPU as `cuda`, or else any GPU, or else any device.
pub fn opencl_beside(cuda: Option<&Device>) -> Result<Device> {
    let uuid = cuda.and_then(|cuda| cuda.info().uuid);
    let best = gpu_sys::devices(Api::OpenCl)?
        .iter()
        .min_by_key(|info| (uuid.is_none() || info.uuid != uuid, info.kind != DeviceKind::Gpu));
    Ok(Device::open(&best.context("there is no OpenCL device")?.name())?)
}

/// Compiles the CUDA C kernel `name` for `device`.
pub fn cuda_kernel(device: &Device, source: &str, name: &str) -> Result<CudaFunction> {
    let (NativeContext::Cuda(context), Some(architecture)) =
        (device.native(), device.info().compute_capability)
    else {
        bail!("{device} is not a CUDA device");
    };
    let cubin = gpu_sys::nvrtc::compile(source, &[], &[], architecture)?;
    Ok(context.cudarc().load_module(Ptx::from_binary(cubin))?.load_function(name)?)
}

/// Compiles the OpenCL C kernel `name` and queues it over `size`.
///
/// # Safety
/// The kernel must take only `memory`, which must be lent to `queue`, and stay within it.
pub unsafe fn run_opencl(
    queue: &Queue,
    (source, name): (&str, &str),
    memory: cl_mem,
    size: &[usize],
) -> Result<()> {
    let NativeQueue::OpenCl(queue) = queue.native() else {
        bail!("{} is not an OpenCL device", queue.device())
    };
    let mut kernel: Kernel = Program::from_source(queue.context(), source, "")?.kernel(name)?;
    // SAFETY: the caller's promise.
    unsafe {
        kernel.set_mem(0, memory)?;
        Ok(kernel.launch(queue, size, None)?)
    }
}
