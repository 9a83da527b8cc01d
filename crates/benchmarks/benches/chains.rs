//! A chain of four light kernels on resident arrays, against the same kernels fused by hand and run as four jobs.

use std::process::ExitCode;

use benchmarks::{ours, size, time};
use gpu_sched::{Array, Scheduler, kernel};
use rayon::prelude::*;
use testkit::{Bench, Figure, Group, Result};

const CHAIN: &str = "Tandem, a chain";
const FUSED: &str = "Tandem, fused by hand";
const JOBS: &str = "Tandem, four jobs";
const CALLS: u32 = 5;
const TARGET: f64 = 1.05;

#[kernel]
fn lerp(a: &f32, b: &f32, t: f32) -> f32 {
    *a + (*b - *a) * t
}

#[kernel]
fn square(x: &f32) -> f32 {
    *x * *x
}

#[kernel]
fn add(a: &f32, b: &f32) -> f32 {
    *a + *b
}

#[kernel]
fn cap(x: &f32, most: f32) -> f32 {
    if *x > most { most } else { *x }
}

#[kernel]
fn fused(x: &f32, y: &f32, z: &f32, t: f32, most: f32) -> f32 {
    let mixed = *x + (*y - *x) * t;
    let sum = mixed * mixed + *z;
    if sum > most { most } else { sum }
}

const T: f32 = 0.3;
const MOST: f32 = 900.0;

fn main() -> ExitCode {
    let mut bench = Bench::new("chains");
    bench.group("chains::cpu", |group| race(group, "CPU", Ok("cpu".into())));
    bench.group("chains::gpu", |group| race(group, "GPU", ours::gpu()));
    bench.finish()
}

fn input(which: usize, item: usize) -> f32 {
    (item % [37, 41, 43][which]) as f32 * 0.9
}

fn race(group: &mut Group, place: &str, device: Result<String, String>) -> Result {
    let items = size(28);
    let title = format!("Four light kernels on 2^{} items, {place} only", items.ilog2());
    let target = format!("{title}: time of a chain over the fused kernel");
    let sched = match device {
        Ok(device) => Scheduler::builder().devices(&device).build()?,
        Err(why) => {
            group.at_most(&target, Figure::NotRun(why), TARGET);
            return Ok(());
        }
    };
    let mut values = vec![0.0; items];
    let mut array = |which| {
        values.par_iter_mut().enumerate().for_each(|(item, value)| *value = input(which, item));
        sched.array_from(items, &values)
    };
    let (x, y, z) = (array(0)?, array(1)?, array(2)?);
    // Each contestant has an output of its own, which is read only after the race, as that would move it.
    let (mut chained, mut by_hand, mut apart, mut between) = (array(0)?, array(0)?, array(0)?, array(0)?);

    let times = group
        .race(&title, &mut ())
        .warm_ups(2)
        .enter_timed(CHAIN, |()| {
            time(CALLS, || Ok(sched.run(cap(&add(&square(&lerp(&x, &y, T)), &z), MOST).write(&mut chained))?))
        })
        .enter_timed(FUSED, |()| {
            time(CALLS, || Ok(sched.run(fused(&x, &y, &z, T, MOST).write(&mut by_hand))?))
        })
        .enter_timed(JOBS, |()| {
            time(CALLS, || {
                sched.run(lerp(&x, &y, T).write(&mut between))?;
                sched.run(square(&between).write(&mut apart))?;
                sched.run(add(&apart, &z).write(&mut between))?;
                Ok(sched.run(cap(&between, MOST).write(&mut apart))?)
            })
        })
        .run();

    for (name, out) in [(CHAIN, &chained), (FUSED, &by_hand), (JOBS, &apart)] {
        check(out).map_err(|error| format!("{name}: {error}"))?;
    }
    group.at_most(&target, times.speedup(FUSED, CHAIN), TARGET);
    group.note(&format!("{title}: a chain over four jobs"), times.speedup(CHAIN, JOBS), "×");
    Ok(())
}

fn check(out: &Array<f32>) -> Result {
    let expected = |item| {
        let [x, y, z] = [0, 1, 2].map(|which| input(which, item));
        let mixed = x + (y - x) * T;
        (mixed * mixed + z).min(MOST)
    };
    let wrong = out
        .host()?
        .par_iter()
        .enumerate()
        .position_first(|(item, got)| got.to_bits() != expected(item).to_bits());
    wrong.map_or(Ok(()), |item| Err(format!("item {item} is wrong").into()))
}
