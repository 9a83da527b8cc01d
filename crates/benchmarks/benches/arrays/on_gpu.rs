//! `argmin` against a sum, a box against a whole array, and `scatter` against a kernel that lets items race.

use benchmarks::peers::cuda::{Gpu, arg};
use benchmarks::{ours, size, time};
use gpu_sched::{Index, Scheduler, Window, each, kernel};
use testkit::{Figure, Group, Result};

const CALLS: u32 = 5;

/// A scheduler with only the GPU, or else `None` once the targets are marked as not run.
fn scheduler(group: &mut Group, targets: &[(&str, f64)]) -> Result<Option<Scheduler>> {
    match ours::gpu() {
        Ok(device) => Ok(Some(Scheduler::builder().devices(&device).build()?)),
        Err(why) => {
            targets
                .iter()
                .for_each(|&(name, bound)| group.at_least(name, Figure::NotRun(why.clone()), bound));
            Ok(None)
        }
    }
}

fn ensure(holds: bool, what: &str) -> Result {
    if holds { Ok(()) } else { Err(format!("{what} is wrong").into()) }
}

/// Few are not zero, so that their sum is exact.
#[kernel]
fn sparse(at: Index) -> f32 {
    if at.flat() % 1024 == 7 { 1.0 } else { 0.0 }
}

pub fn argmin(group: &mut Group) -> Result {
    let items = size(28);
    let title = format!("`argmin` of 2^{} `f32`, GPU only", items.ilog2());
    let target = format!("{title}: over our `sum`");
    let Some(sched) = scheduler(group, &[(&target, 0.9)])? else { return Ok(()) };
    let (mut x, lowest) = (sched.collect(sparse().over(items))?, items / 4 * 3);
    x.view_mut(lowest..lowest + 2)?.fill(-1.0)?;
    let times = group
        .race(&title, &mut ())
        .warm_ups(2)
        .enter_timed("Tandem, `argmin`", |()| {
            time(CALLS, || ensure(sched.run(each(&x).argmin())?.value == Some((lowest, -1.0)), "`argmin`"))
        })
        .enter_timed("Tandem, `sum`", |()| {
            time(CALLS, || ensure(sched.run(each(&x).sum())?.value == (items / 1024 - 2) as f32, "`sum`"))
        })
        .run();
    group.at_least(&target, times.speedup("Tandem, `argmin`", "Tandem, `sum`"), 0.9);
    Ok(())
}

#[kernel]
fn ramp(at: Index) -> f32 {
    (at.x() + 3 * at.y() + 7 * at.z()) as f32
}

#[kernel]
fn triad(b: &f32, c: &f32) -> f32 {
    *b + 3.0 * *c
}

#[kernel]
fn blur(w: Window<f32, 1>) -> f32 {
    w.get(-1, 0) + w.get(1, 0) + w.get(0, -1) + w.get(0, 1) + w.get3(0, 0, -1) + w.get3(0, 0, 1)
}

pub fn views(group: &mut Group) -> Result {
    const NAMES: [&str; 2] = ["Tandem, the inside of a volume", "Tandem, a whole array of that size"];
    let side = 1 << (size(27).ilog2() / 3);
    let titles = ["Triad", "A 3-D stencil"].map(|work| format!("{work} on a box of {}³, GPU only", side - 2));
    let targets = titles.each_ref().map(|title| format!("{title}: over a whole array"));
    let Some(sched) = scheduler(group, &[(&targets[0], 0.9), (&targets[1], 0.9)])? else { return Ok(()) };
    let inside = || [(); 3].map(|()| 1..side - 1);
    let volume = || sched.collect(ramp().over([side; 3]));
    let (b, c, mut a) = (volume()?, volume()?, volume()?);
    let (b, c) = (b.view(inside())?, c.view(inside())?);
    let (whole_b, whole_c, mut whole_a) = (b.try_clone()?, c.try_clone()?, c.try_clone()?);
    for (is_stencil, (title, target)) in [false, true].into_iter().zip(titles.iter().zip(&targets)) {
        let times = group
            .race(title, &mut ())
            .warm_ups(2)
            .enter_timed(NAMES[0], |()| {
                time(CALLS, || {
                    let a = &mut a.view_mut(inside())?;
                    Ok(sched.run(if is_stencil { blur(&b).write(a) } else { triad(&b, &c).write(a) })?)
                })
            })
            .enter_timed(NAMES[1], |()| {
                time(CALLS, || {
                    let a = &mut whole_a;
                    Ok(sched.run(if is_stencil {
                        blur(&whole_b).write(a)
                    } else {
                        triad(&whole_b, &whole_c).write(a)
                    })?)
                })
            })
            .run();
        let expected = if is_stencil { 6.0 } else { 4.0 } * (4 + 3 * 3 + 7 * 2) as f32;
        ensure(a.get([2, 3, 4])? == expected && *a.view(inside())?.host()? == *whole_a.host()?, title)?;
        group.at_least(target, times.speedup(NAMES[0], NAMES[1]), 0.9);
    }
    Ok(())
}

#[kernel]
fn place(slot: &u32, value: &f32) -> (usize, f32) {
    (*slot as usize, *value)
}

const RACY: &str = r#"extern "C" __global__ void place(const unsigned* slots, const float* values, float* out) {
    unsigned at = blockIdx.x * blockDim.x + threadIdx.x;
    out[slots[at]] = values[at];
}"#;

pub fn scatter(group: &mut Group) -> Result {
    const NAMES: [&str; 2] = ["Tandem", "CUDA by hand, racy"];
    let items = size(26);
    let titles = ["a shuffle", "a reversal"]
        .map(|order| format!("Scattering 2^{} `f32` by {order}, GPU only", items.ilog2()));
    let targets = titles.each_ref().map(|title| format!("{title}: over the racy kernel"));
    let Some(sched) = scheduler(group, &[(&targets[0], 0.4)])? else { return Ok(()) };
    let gpu = Gpu::open()?;
    let module = gpu.compile(RACY, &[])?;
    let values = Vec::from_iter((0..items).map(|at| (at % 100_003) as f32));
    for (is_shuffled, (title, target)) in [true, false].into_iter().zip(titles.iter().zip(&targets)) {
        let mut slots = Vec::from_iter((0..items as u32).rev());
        if is_shuffled {
            fastrand::Rng::with_seed(1).shuffle(&mut slots);
        }
        let (ours, mut out) =
            ((sched.array_from(items, &slots)?, sched.array_from(items, &values)?), sched.zeros(items)?);
        let (kernel, theirs) =
            (module.function("place")?, (gpu.upload(&slots)?, gpu.upload(&values)?, gpu.poisoned(items)?));
        let racy = || {
            let addresses = [theirs.0.address(), theirs.1.address(), theirs.2.address()];
            // SAFETY: these are its parameters, there is a thread for each item, each slot is within the array, and it is
            // waited for.
            unsafe {
                gpu.launch(&kernel, [items as u32 / 256, 1], [256, 1], &mut addresses.each_ref().map(arg))
            }?;
            gpu.finish()
        };
        let times = group
            .race(title, &mut ())
            .warm_ups(2)
            .enter_timed(NAMES[0], |()| {
                time(CALLS, || Ok(sched.run(place(&ours.0, &ours.1).scatter(&mut out))?))
            })
            .enter_timed(NAMES[1], |()| time(CALLS, racy))
            .run();
        let mut by_hand = vec![0.0f32; items];
        gpu.download(&theirs.2, &mut by_hand)?;
        let is_right =
            |out: &[f32]| slots.iter().zip(&values).all(|(&slot, &value)| out[slot as usize] == value);
        ensure(is_right(&out.host()?) && is_right(&by_hand), title)?;
        let speedup = times.speedup(NAMES[0], NAMES[1]);
        if is_shuffled { group.at_least(target, speedup, 0.4) } else { group.note(target, speedup, "×") }
    }
    Ok(())
}
