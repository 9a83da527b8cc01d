//! The PoCL peer: OpenCL on the CPU, working in place on the host's arrays.

use std::time::Duration;

use gpu_sys::opencl::{Context, Kernel, Mem, Program, Queue};
use gpu_sys::opencl3::memory::{CL_MEM_READ_ONLY, CL_MEM_READ_WRITE, CL_MEM_USE_HOST_PTR};
use testkit::Result;

use crate::arrays::Slices;
use crate::work::Work;

/// One kernel on PoCL's first device.
#[derive(Debug)]
pub struct Pocl {
    work: Work,
    lanes: usize,
    kernel: Kernel,
    queue: Queue,
}

impl Pocl {
    /// One item to a work-item, which leaves vectorising to PoCL.
    pub fn scalar(work: Work) -> Result<Self> {
        Self::new(work, "map", 1)
    }

    /// Black–Scholes written with `float16`.
    pub fn black_scholes_in_vectors() -> Result<Self> {
        Self::new(Work::BlackScholes, "black_scholes16", 16)
    }

    /// The number of PoCL's first device among the OpenCL devices.
    pub fn device() -> Result<usize> {
        let devices = gpu_sys::devices(gpu_sys::Api::OpenCl)?;
        let device = devices.iter().find(|device| device.platform.contains("Portable Computing Language"));
        Ok(device.ok_or("PoCL is not installed")?.index)
    }

    fn new(work: Work, kernel: &str, lanes: usize) -> Result<Self> {
        let context = Context::new(Self::device()?)?;
        let program =
            Program::from_source(&context, &work.c_source(include_str!("../../peers/map.cl")), "-w")?;
        Ok(Self { work, lanes, kernel: program.kernel(kernel)?, queue: Queue::new(&context)? })
    }

    /// Runs it, and returns the time from the launch until the host may read the output.
    pub fn run(&mut self, Slices { work, grid, inputs, out }: Slices) -> Result<Duration> {
        assert_eq!(work, self.work);
        let (context, bytes) = (self.queue.context(), size_of_val(out));
        let wrap = |flags, host: *const f32| {
            // SAFETY: the arrays have `bytes` bytes and outlive the buffers, and only `out` is written.
            unsafe { Mem::with_host_ptr(context, flags | CL_MEM_USE_HOST_PTR, bytes, host.cast_mut().cast()) }
        };
        let inputs = inputs[..work.inputs()].iter().map(|input| wrap(CL_MEM_READ_ONLY, input.as_ptr()));
        let inputs = inputs.collect::<Result<Vec<_>, _>>()?;
        let output = wrap(CL_MEM_READ_WRITE, out.as_mut_ptr())?;
        // SAFETY: the kernel takes four buffers and a `Grid`, and uses only the inputs that its work has.
        unsafe {
            for index in 0..3 {
                self.kernel
                    .set_mem(index as u32, inputs.get(index).map_or(std::ptr::null_mut(), Mem::raw))?;
            }
            self.kernel.set_mem(3, output.raw())?;
            self.kernel.set_bytes(4, bytemuck::bytes_of(&grid))?;
        }
        crate::time(1, || {
            // SAFETY: there is one lane for each element, and the queue is finished before the arrays go.
            unsafe {
                self.kernel.launch(&self.queue, &[out.len() / self.lanes], Some(&[1024]))?;
                self.queue.unmap(output.raw(), self.queue.map(output.raw(), bytes)?)?;
            }
            Ok(self.queue.finish()?)
        })
    }
}
