//! The plain cudarc peer: copy in, launch and copy out, as cudarc's examples do.

use std::sync::Arc;

use gpu_sys::cudarc::driver::{CudaFunction, CudaStream, LaunchConfig, PushKernelArg};
use gpu_sys::cudarc::nvrtc::Ptx;
use testkit::Result;

use super::cuda::Gpu;
use super::pipeline::map_source;
use crate::arrays::Slices;
use crate::work::Work;

/// One workload's kernel on cudarc's default stream.
#[derive(Debug)]
pub struct PlainCudarc {
    work: Work,
    stream: Arc<CudaStream>,
    kernel: CudaFunction,
}

impl PlainCudarc {
    /// Compiles it.
    pub fn new(work: Work) -> Result<Self> {
        // Opening the device this way first gives an error, where cudarc would panic, if there is no driver.
        let context = Gpu::open()?.context.cudarc().clone();
        let (major, minor) = context.compute_capability()?;
        let image = gpu_sys::nvrtc::compile(&map_source(work), &[], &[], (major as u32, minor as u32))?;
        let kernel = context.load_module(Ptx::from_binary(image))?.load_function("map1")?;
        Ok(Self { work, stream: context.default_stream(), kernel })
    }

    /// Runs it from host memory to host memory.
    pub fn run(&self, Slices { work, grid, inputs, out }: Slices) -> Result {
        assert_eq!(work, self.work);
        let inputs = inputs[..work.inputs()].iter().map(|input| self.stream.clone_htod(*input));
        let inputs = inputs.collect::<Result<Vec<_>, _>>()?;
        let mut output = self.stream.alloc_zeros::<f32>(out.len())?;
        let (unused, first, count) = (0u64, 0u32, u32::try_from(out.len())?);
        let grid: [u32; 6] = bytemuck::cast(grid);

        let mut launch = self.stream.launch_builder(&self.kernel);
        for index in 0..3 {
            match inputs.get(index) {
                Some(input) => launch.arg(input),
                None => launch.arg(&unused),
            };
        }
        launch.arg(&mut output).arg(&first).arg(&count).arg(&grid);
        // SAFETY: these are the parameters of `map1`, and each array that it uses has `count` elements.
        unsafe { launch.launch(LaunchConfig::for_num_elems(count)) }?;
        self.stream.memcpy_dtoh(&output, out)?;
        Ok(self.stream.synchronize()?)
    }
}
