//! Operators on vectors and a chain of iterators, against the same arithmetic written out.

use benchmarks::{size, time};
use gpu_sched::glam::Vec3;
use gpu_sched::{Array, Job, Pod, Scheduler, kernel};
use testkit::{Figure, Group, Result};

const ABSTRACT: &str = "Tandem, in ordinary Rust";
const WRITTEN_OUT: &str = "Tandem, written out";
const TARGET: f64 = 1.03;
const T: f32 = 0.3;

#[kernel]
fn with_operators(a: &Vec3, b: &Vec3, t: f32) -> Vec3 {
    *a + *b * t
}

#[kernel]
fn by_parts(a: &Vec3, b: &Vec3, t: f32) -> Vec3 {
    Vec3 { x: a.x + b.x * t, y: a.y + b.y * t, z: a.z + b.z * t }
}

#[kernel]
fn with_iterators(x: &f32, centres: &[f32], weights: &[f32]) -> f32 {
    centres.iter().zip(weights).map(|(c, w)| (x - c, w)).filter(|&(d, _)| d > 0.0).map(|(d, w)| d * w).sum()
}

#[kernel]
fn with_a_loop(x: &f32, centres: &[f32], weights: &[f32]) -> f32 {
    let mut sum = -0.0;
    for at in 0..centres.len().min(weights.len()) {
        let d = *x - centres[at];
        if d > 0.0 {
            sum += d * weights[at];
        }
    }
    sum
}

pub fn race(group: &mut Group, place: &str, device: Result<String, String>) -> Result {
    let (vectors, numbers) = (size(26), size(if place == "CPU" { 23 } else { 26 }));
    let titles = [
        format!("`a + b * t` on 2^{} vectors, {place} only", vectors.ilog2()),
        format!("An iterator over 64 weights for 2^{} items, {place} only", numbers.ilog2()),
    ];
    let sched = match device {
        Ok(device) => Scheduler::builder().devices(&device).build()?,
        Err(why) => {
            titles
                .iter()
                .for_each(|title| group.at_most(&target(title), Figure::NotRun(why.clone()), TARGET));
            return Ok(());
        }
    };
    let number = |at: usize| (at % 67) as f32 * 0.9;
    let vector = |at: usize| Vec3::new(number(at), number(at + 5), number(3 * at));
    let (a, b) = (filled(&sched, vectors, vector)?, filled(&sched, vectors, |at| vector(at + 1))?);
    let jobs = |is_abstract, out: &mut Array<Vec3>| match is_abstract {
        true => run(&sched, with_operators(&a, &b, T).write(out)),
        false => run(&sched, by_parts(&a, &b, T).write(out)),
    };
    compare(group, &sched, &titles[0], vectors, jobs, |at| vector(at) + vector(at + 1) * T)?;

    let (x, centres, weights) =
        (filled(&sched, numbers, number)?, filled(&sched, 64, |at| at as f32)?, filled(&sched, 64, number)?);
    let jobs = |is_abstract, out: &mut Array<f32>| match is_abstract {
        true => run(&sched, with_iterators(&x, &centres, &weights).write(out)),
        false => run(&sched, with_a_loop(&x, &centres, &weights).write(out)),
    };
    let sum = |item| {
        (0..64).filter(|&at| number(item) > at as f32).map(|at| (number(item) - at as f32) * number(at)).sum()
    };
    let sums: [f32; 67] = std::array::from_fn(sum);
    compare(group, &sched, &titles[1], numbers, jobs, |item| sums[item % 67])
}

fn target(title: &str) -> String {
    format!("{title}: time over the loop written out")
}

fn run(sched: &Scheduler, job: Job<'_>) -> Result {
    Ok(sched.run(job).map(drop)?)
}

fn filled<T: Pod>(sched: &Scheduler, len: usize, value: impl Fn(usize) -> T) -> Result<Array<T>> {
    Ok(sched.array_from(len, &Vec::from_iter((0..len).map(value)))?)
}

fn compare<T: Pod + PartialEq>(
    group: &mut Group,
    sched: &Scheduler,
    title: &str,
    items: usize,
    job: impl Fn(bool, &mut Array<T>) -> Result,
    expected: impl Fn(usize) -> T,
) -> Result {
    // A difference of 3% is less than that between two arrays' pages, or between two rounds.
    let times = group
        .race(title, &mut sched.zeros(items)?)
        .warm_ups(2)
        .rounds(41)
        .enter_timed(ABSTRACT, |out| time(2, || job(true, out)))
        .enter_timed(WRITTEN_OUT, |out| time(2, || job(false, out)))
        .run();
    for name in [ABSTRACT, WRITTEN_OUT] {
        let mut out = sched.zeros(items)?;
        job(name == ABSTRACT, &mut out)?;
        if let Some(item) = out.host()?.iter().enumerate().position(|(item, got)| *got != expected(item)) {
            return Err(format!("{name}: item {item} is wrong").into());
        }
    }
    group.at_most(&target(title), times.speedup(WRITTEN_OUT, ABSTRACT), TARGET);
    Ok(())
}
