//! Every square root of an `f32` and 10^10 quotients on a GPU, against plain Rust, and what they cost.
//!
//! With `TANDEM_MODEL=intel-xe` and an OpenCL device, they are those that Tandem supplies in software.

#[path = "../../gpu-kernel/tests/hardware/operands.rs"]
mod operands;

use std::process::ExitCode;

use benchmarks::work::Work;
use benchmarks::{ours, size, time};
use gpu_sched::{Index, Scheduler, kernel, kernel_fn};
use rayon::prelude::*;
use testkit::{Bench, Figure, Group, Result};

use self::operands::{bits_of, mixed, pair};

fn main() -> ExitCode {
    let mut bench = Bench::new("rounding");
    bench.group("rounding::gpu", on_gpu);
    bench.finish()
}

/// Summed over all items, these differ if any one result does.
#[kernel_fn]
fn mark(number: usize, result: f32) -> u64 {
    mixed((number as u64) << 32 | u64::from(bits_of(result)))
}

#[kernel]
fn root(at: Index) -> u64 {
    mark(at.flat(), f32::from_bits(at.flat() as u32).sqrt())
}

#[kernel]
fn quotient(at: Index) -> u64 {
    let [a, b] = pair(at.flat() as u64);
    mark(at.flat(), a / b)
}

#[kernel]
fn positive(at: Index) -> f32 {
    1.0 + (mixed(at.flat() as u64) % 1000) as f32 * 0.001
}

#[kernel]
fn divide(a: &f32, b: &f32) -> f32 {
    *a / *b
}

#[kernel]
fn divide_often(a: &f32, b: &f32) -> f32 {
    (0..100).fold(*a, |x, _| *b / x + 1.0)
}

#[kernel]
fn root_often(a: &f32, b: &f32) -> f32 {
    (0..100).fold(*a, |x, _| x.sqrt() + *b)
}

fn on_gpu(group: &mut Group) -> Result {
    let device = match ours::gpu() {
        Ok(device) => device,
        Err(why) => {
            group.note("Division and square root", Figure::NotRun(why), "");
            return Ok(());
        }
    };
    let sched = Scheduler::builder().devices(&device).build()?;
    let is_own = gpu_sched::gpu_mem::Device::open(&device)?.info().correctly_rounded_divide;
    let (roots, quotients) = (size(32), size(32) * 75 / 32);
    let plain = |len, item: &(dyn Fn(usize) -> f32 + Sync)| {
        (0..len).into_par_iter().map(|at| mark(at, item(at))).reduce(|| 0, u64::wrapping_add)
    };
    let ours =
        [sched.run(root().over(roots).sum())?.value, sched.run(quotient().over(quotients).sum())?.value];
    let divided = |at: usize| pair(at as u64)[0] / pair(at as u64)[1];
    if ours != [plain(roots, &|at| f32::from_bits(at as u32).sqrt()), plain(quotients, &divided)] {
        return Err("a root or a quotient differs from Rust's".into());
    }
    println!("{roots} roots and {quotients} quotients have Rust's bits.");

    let items = size(26);
    let (inputs, mut out) = ([(); 3].map(|()| sched.collect(positive().over(items))), sched.zeros(items)?);
    let inputs = inputs.into_iter().collect::<Result<Vec<_>, _>>()?;
    let (a, b, how) = (&inputs[0], &inputs[1], if is_own { "the device's own" } else { "in software" });
    group
        .race(&format!("Division and square root of 2^{} items, {how}", items.ilog2()), &mut out)
        .warm_ups(2)
        .enter_timed("one division", |out| time(1, || Ok(sched.run(divide(a, b).write(out))?)))
        .enter_timed("Black–Scholes", |out| {
            time(1, || Ok(sched.run(Work::BlackScholes.job(&inputs, out, items))?))
        })
        .enter_timed("100 divisions", |out| time(1, || Ok(sched.run(divide_often(a, b).write(out))?)))
        .enter_timed("100 roots", |out| time(1, || Ok(sched.run(root_often(a, b).write(out))?)))
        .run();
    Ok(())
}
