//! An OpenCL kernel fills a buffer, a CUDA kernel and cuBLAS work on it, and OpenCL reads the result.
//!
//! `cargo run --release --example opencl_to_cuda`

use anyhow::{Context, Result, ensure};
use cudarc::cublas::{Asum, AsumConfig, CudaBlas};
use cudarc::driver::{LaunchConfig, PushKernelArg};
use examples_interop::compute::{cuda_kernel, cuda_or_leave_out, opencl_beside, run_opencl};
use gpu_interop::{Bridge, BufferGuard, SharedBuffer};

const LEN: usize = 1 << 20;

const FILL: &str =
    "kernel void fill(global float *v) { v[get_global_id(0)] = (int)(get_global_id(0) % 7) - 3; }";
const SQUARE: &str = r#"extern "C" __global__ void square(float *v) {
    float &x = v[blockIdx.x * blockDim.x + threadIdx.x];
    x = x * x - 1.0f;
}"#;

fn fill<G>(shared: &mut SharedBuffer<f32, G>) -> Result<()> {
    println!("route: {}", shared.route());
    let mut guard = shared.opencl()?;
    let queue = guard.device().queue();
    let values = queue.opencl_arg_mut(&mut guard)?;
    // SAFETY: the kernel writes one element for each of the buffer's.
    unsafe { run_opencl(&queue, (FILL, "fill"), values.mem(), &[LEN]) }
}

/// Squares each element and takes 1 from it. Returns cuBLAS's sum of the magnitudes, if cuBLAS is there.
fn work_in_cuda(mut guard: BufferGuard<'_, f32>) -> Result<Option<f32>> {
    let (square, queue) = (cuda_kernel(guard.device(), SQUARE, "square")?, guard.device().queue());
    // SAFETY: nothing is captured into a graph.
    let stream = unsafe { queue.cuda_stream() }.context("not a CUDA queue")?;
    // SAFETY: it goes only to a kernel and to cuBLAS, on the queue's stream.
    let values = unsafe { queue.cuda_arg_mut(&mut guard) }?;
    let mut sum = 0.0;
    // SAFETY: the launch has one thread for each element, and cuBLAS is told their number. Loading NVIDIA's
    // library runs only its own initialisers.
    unsafe {
        stream.launch_builder(&square).arg(&values).launch(LaunchConfig::for_num_elems(LEN as u32))?;
        if !cudarc::cublas::sys::is_culib_present() {
            println!("left out: cuBLAS, as libcublas.so is not on the library path");
            return Ok(None);
        }
        CudaBlas::new(stream.clone())?.asum(AsumConfig { n: LEN as i32, incx: 1 }, &values, &mut sum)?;
    }
    Ok(Some(sum))
}

fn main() -> Result<()> {
    let cuda = cuda_or_leave_out("the CUDA kernel and cuBLAS (OpenGL reads the buffer instead)");
    let builder = Bridge::builder().opencl(&opencl_beside(cuda.as_ref())?);
    let filled = (0..LEN).map(|at| (at % 7) as f32 - 3.0);
    let Some(cuda) = cuda else {
        let mut shared = builder.headless_gl().build()?.buffer(LEN)?;
        fill(&mut shared)?;
        ensure!(shared.gl()?.to_vec()?.into_iter().eq(filled), "OpenGL did not see what OpenCL wrote");
        println!("OpenGL saw the {LEN} values that OpenCL wrote");
        return Ok(());
    };

    let mut shared = builder.cuda(&cuda).build()?.buffer(LEN)?;
    fill(&mut shared)?;
    let sum = work_in_cuda(shared.cuda()?)?;
    let result = shared.opencl()?.to_vec()?;

    ensure!(result.iter().copied().eq(filled.map(|x| x * x - 1.0)), "OpenCL did not see what CUDA wrote");
    if let Some(sum) = sum {
        // Every partial sum is an integer below 2^24, so the order of adding does not matter.
        ensure!(sum == result.iter().map(|x| x.abs()).sum::<f32>(), "cuBLAS's sum, {sum}, is wrong");
        println!("cuBLAS summed the magnitudes to {sum}");
    }
    println!("{LEN} values went from OpenCL to CUDA and back, with {} bytes copied", shared.staged_bytes());
    Ok(())
}
