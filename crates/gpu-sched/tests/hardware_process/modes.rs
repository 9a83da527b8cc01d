//! A driver that is started, and compiles, on a thread with another floating-point mode.

use gpu_kernel::custom::{Arg, Function, Source};
use gpu_mem::Device;
use testkit::{Need, On, Result, Suite};

/// MXCSR with flush-to-zero, denormals-are-zero, and rounding toward zero.
const UNUSUAL: u32 = 0xffc0;
const STANDARD: u32 = 0x1f80;

const BODY: &str = "{ x[0] *= 0.5f; x[1] /= 3.0f; x[2] = 1.0f / 3.0f; x[3] = 0.1f; x[4] = 1e-38f * 0.25f; }";

pub fn register(suite: &mut Suite) {
    suite
        .each(On::Accelerators, "modes::the_callers_mode_does_not_reach_a_driver", |device| {
            swap_mode(UNUSUAL);
            let found = run(&device.name);
            assert_eq!(swap_mode(STANDARD) & !0x3f, UNUSUAL, "the caller's mode is given back");
            assert_eq!(found?, [1e-38f32 * 0.5, 1.0 / 3.0, 1.0 / 3.0, 0.1, 1e-38 * 0.25].map(f32::to_bits));
            Ok(())
        })
        .env("TANDEM_CACHE", "")
        .env("POCL_KERNEL_CACHE", "0")
        .env("CUDA_CACHE_DISABLE", "1")
        .needs(Need::Unchecked);
}

fn run(name: &str) -> Result<Vec<u32>> {
    let source = Source::new()
        .cuda(format!("extern \"C\" __global__ void sums(float* x) {BODY}"))
        .opencl(format!("kernel void sums(global float* x) {BODY}"));
    let device = Device::open(name)?;
    let (function, mut x) =
        (Function::compile(&device, &source, "sums")?, device.upload(&[1e-38f32, 1.0, 0.0, 0.0, 0.0])?);
    // SAFETY: one thread writes the five elements.
    unsafe { function.launch(&device.queue(), 1, 1, &[Arg::write(x.as_slice_mut())]) }?;
    Ok(x.cast()?.to_vec()?)
}

fn swap_mode(new: u32) -> u32 {
    let mut old = 0u32;
    // SAFETY: it touches only the two integers, and this test does no arithmetic under the unusual mode.
    unsafe { std::arch::asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &raw mut old, in(reg) &raw const new) };
    old
}
