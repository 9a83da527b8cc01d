//! One small program in CUDA C and OpenCL C, launched as a user would.

use std::sync::OnceLock;

use gpu_interop::BufferGuard;
use gpu_mem::Device;
use gpu_mem::raw::{NativeContext, NativeQueue};
use gpu_sys::{cuda, opencl};
use testkit::Result;

const CUDA: &str = r#"
extern "C" __global__ void stir(unsigned *v, unsigned len) {
    unsigned i = blockIdx.x * 256 + threadIdx.x;
    if (i < len) v[i] = v[i] * 3 + i + 1;
}
extern "C" __global__ void tilt(cudaSurfaceObject_t s) {
    int x = blockIdx.x, y = blockIdx.y;
    surf2Dwrite(surf2Dread<float>(s, x * 4, y) + x + 100 * y, s, x * 4, y);
}"#;

const OPENCL: &str = "
kernel void stir(global uint *v, uint len) {
    uint i = get_global_id(0);
    if (i < len) v[i] = v[i] * 3 + i + 1;
}
kernel void tilt(read_only image2d_t from, write_only image2d_t to) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(to, at, read_imagef(from, at) + (float)(at.x + 100 * at.y));
}";

/// What `stir` does to an element.
pub fn stirred(value: u32, index: usize) -> u32 {
    value.wrapping_mul(3).wrapping_add(index as u32 + 1)
}

pub enum Kernel {
    Cuda(cuda::Function),
    OpenCl(opencl::Kernel),
}

impl Kernel {
    pub fn build(device: &Device, name: &str) -> Result<Self> {
        static CUBIN: OnceLock<gpu_sys::Result<Vec<u8>>> = OnceLock::new();
        Ok(match device.native() {
            NativeContext::Cuda(context) => {
                let architecture = device.info().compute_capability.ok_or("no compute capability")?;
                let cubin =
                    CUBIN.get_or_init(|| gpu_sys::nvrtc::compile(CUDA, &[], &[], architecture)).clone()?;
                // SAFETY: NVRTC made the image.
                Self::Cuda(unsafe { cuda::Module::load(context, &cubin) }?.function(name)?)
            }
            NativeContext::OpenCl(context) => {
                Self::OpenCl(opencl::Program::from_source(context, OPENCL, "")?.kernel(name)?)
            }
            _ => return Err("the host runs no kernels".into()),
        })
    }

    /// Launches `stir` on a CUDA address or a `cl_mem`.
    ///
    /// # Safety
    /// `memory` must hold `len` elements in the queue's context, and nothing else may use them meanwhile.
    pub unsafe fn stir_raw(
        &mut self,
        queue: NativeQueue<'_>,
        mut memory: usize,
        mut len: u32,
    ) -> gpu_sys::Result<()> {
        let blocks = len.div_ceil(256);
        // SAFETY: the arguments match the kernel, and the caller vouches for the memory.
        unsafe {
            match (self, queue) {
                (Self::Cuda(function), NativeQueue::Cuda(stream)) => {
                    let shape = cuda::Launch::new([blocks, 1, 1], [256, 1, 1]);
                    function.launch(stream, shape, &mut [(&raw mut memory).cast(), (&raw mut len).cast()])
                }
                (Self::OpenCl(kernel), NativeQueue::OpenCl(queue)) => {
                    kernel.set_mem(0, memory as _)?;
                    kernel.set_bytes(1, &len.to_ne_bytes())?;
                    kernel.launch(queue, &[blocks as usize * 256], Some(&[256]))
                }
                _ => Err(gpu_sys::Error::Invalid("the kernel is of another API".into())),
            }
        }
    }

    /// Queues `stir` on the first `len` elements, and does not wait.
    pub fn stir(&mut self, queue: &gpu_mem::Queue, guard: &mut BufferGuard<'_, u32>, len: usize) -> Result {
        let span = guard.slice_mut(..len)?.span();
        let memory = span.cuda_ptr().map(|ptr| ptr as usize).or(span.cl_mem().map(|(mem, _)| mem as usize));
        let (memory, len) = (memory.ok_or("the memory is the host's")?, u32::try_from(len)?);
        // SAFETY: the kernel writes only the span, which starts its allocation and is borrowed for writing.
        unsafe { queue.submit([], [&span], |queue| self.stir_raw(queue, memory, len)) }?;
        Ok(())
    }
}
