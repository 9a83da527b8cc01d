//! CUDA's shorter forms of exact `f32` math give the same bits as the plain ones.

use gpu_kernel::__private::Dialect;
use gpu_kernel::IntoJob;
use gpu_kernel::math::single;
use gpu_sched::{Index, kernel, kernel_fn};
use testkit::{Device, Need, On, Result, Suite};

use crate::{beside_cpu, builder};

/// The largest `f32` below 2^126.
const LARGEST_DIVISOR: f32 = (1.0 / f32::MIN_POSITIVE).next_down();

pub fn register(suite: &mut Suite) {
    suite.each(On::Cuda, "shortcuts::every_argument", every_argument).needs(Need::Unchecked).timeout(600);
    suite.each(On::Accelerators, "shortcuts::extreme_divisors", extreme_divisors);
    suite.each(On::Accelerators, "shortcuts::busy_items", busy_items);
    suite.once("shortcuts::are_taken_only_where_they_hold", are_taken_only_where_they_hold);
    suite
        .once("shortcuts::compile_for_every_architecture", compile_for_every_architecture)
        .needs(Need::Nvrtc);
}

/// Of the functions of the `f32` whose bits are `first` and the item's number.
#[kernel]
fn checksum(at: Index, first: u32) -> u64 {
    let x = f32::from_bits(first + at.flat() as u32);
    let sum = mix(u64::from(x.to_bits()), 1.0 / x.clamp(f32::MIN_POSITIVE, LARGEST_DIVISOR));
    let sum = mix(mix(sum, 1.0 / x.sqrt()), 1.0 / x.to_bits() as i32 as f32);
    let sum = mix(mix(mix(sum, x.exp()), x.ln()), x.ln_1p());
    mix(mix(mix(sum, x.powf(1.7)), 1.7f32.powf(x)), x.cbrt())
}

#[kernel_fn]
fn mix(sum: u64, result: f32) -> u64 {
    let product = sum.wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(u64::from(bits(result)));
    product ^ product >> 29
}

#[kernel_fn]
fn bits(x: f32) -> u32 {
    if x.is_nan() { u32::MAX } else { x.to_bits() }
}

/// A sample might not catch them out. The CPU runs the Rust, and divides in hardware.
fn every_argument(device: &Device) -> Result {
    let (cpu, cuda) = (builder().devices("cpu").build()?, builder().devices(&device.name).build()?);
    for first in (0..64).map(|part| part << 26) {
        let job = || checksum(first).over(1usize << 26).sum();
        assert_eq!(cuda.run(job())?.value, cpu.run(job())?.value, "for the arguments from {first:#x}");
    }
    Ok(())
}

/// The first three divisors can be neither denormal nor huge, and each of the others can.
#[kernel]
fn reciprocals(x: &f32) -> [f32; 8] {
    [
        1.0 / (1.0 + 0.24 * x.abs()),
        x.sqrt().recip(),
        1.0 / (*x as i64 as f32),
        1.0 / (1.0 + 0.26 * x.abs()),
        1.0 / (0.24 * x.abs()),
        1.0 / (f32::MIN_POSITIVE + 0.24 * *x),
        1.0 / (f32::MIN_POSITIVE + -0.24 * x.abs()),
        1.0 / x.clamp(1e-38, 1.0),
    ]
}

#[kernel]
fn in_a_loop(x: &f32) -> f32 {
    let mut sum = 0.0;
    for k in 1..4 {
        sum += x.exp() / (k as f32).sqrt().recip();
    }
    sum
}

fn extreme_divisors(device: &Device) -> Result {
    let fractions = [0, 1, 0x2a_aaab, 0x7f_ffff];
    let inputs = Vec::from_iter((0..512).flat_map(|top| fractions.map(|it| f32::from_bits(top << 23 | it))));
    let mut results = vec![[0.0; 8]; inputs.len()];
    builder().devices(&device.name).build()?.run(reciprocals(&inputs).write(&mut results))?;
    for (x, results) in inputs.into_iter().zip(results) {
        let (size, least) = (x.abs(), f32::MIN_POSITIVE);
        let moderate = [1.0 + 0.24 * size, x.sqrt(), x as i64 as f32];
        let others =
            [1.0 + 0.26 * size, 0.24 * size, least + 0.24 * x, least - 0.24 * size, x.clamp(1e-38, 1.0)];
        let expected = moderate.iter().chain(&others).map(|divisor| bits(1.0 / divisor));
        assert_eq!(Vec::from_iter(results.map(bits)), Vec::from_iter(expected), "for {x:e}");
    }
    Ok(())
}

#[kernel]
fn busy(x: &f32) -> f32 {
    x.exp().ln() + (-*x).exp().ln() * (2.0 * *x).exp()
}

/// Each thread has more of them than usual.
fn busy_items(device: &Device) -> Result {
    use single::{exp, ln};

    assert!(source(busy(&[0.0]).write(&mut [0.0]))?.contains("TDM_ENTRY(128)"));
    let sched = beside_cpu(device, [1.0, 7.0]).build()?;
    for len in [1, 255, 1024, 1025, 5000] {
        let inputs = Vec::from_iter((0..len).map(|at| at as f32 / 20.0 - 120.0));
        let mut results = vec![0.0; len];
        sched.run(busy(&inputs).write(&mut results))?;
        for (x, result) in inputs.into_iter().zip(results) {
            assert_eq!(bits(result), bits(ln(exp(x)) + ln(exp(-x)) * exp(2.0 * x)), "for {x}");
        }
    }
    Ok(())
}

fn source<'a>(job: impl IntoJob<'a>) -> Result<String> {
    Ok(job.into_job().into_task()?.program().source(Dialect::Cuda).ok_or("the kernel has no source")?)
}

fn are_taken_only_where_they_hold() -> Result {
    let uses =
        |source: &str, call: &str| source.rsplit("#endif").take(1).flat_map(|it| it.matches(call)).count();
    let text = source(checksum(0).over(1).sum())?;
    let calls =
        ["tdm_reciprocal(", "tdm_reduce_exp<", "tdm_expand_exp<", "tdm_decompose<", "tdm_or_special<"];
    assert_eq!(calls.map(|call| uses(&text, call)), [3, 1, 1, 1, 1]);
    assert_eq!(uses(&source(reciprocals(&[0.0]).write(&mut [[0.0; 8]]))?, calls[0]), 3);
    assert!(!source(in_a_loop(&[0.0]).write(&mut [0.0]))?.contains("TDM_SHORTCUT"));
    Ok(())
}

/// NVRTC has another compiler for Blackwell.
fn compile_for_every_architecture() -> Result {
    let text = source(checksum(0).over(1).sum())?;
    for architecture in [(7, 5), (9, 0), (12, 0)] {
        assert!(
            gpu_sys::nvrtc::compile(&text, &[], &["--fmad=false"], architecture)?.starts_with(b"\x7fELF")
        );
    }
    Ok(())
}
