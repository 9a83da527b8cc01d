//! The algorithms on data that starts and ends in host memory.

use benchmarks::peers::external::External;
use benchmarks::{size, time};
use examples_scheduling::dam::{SPACING, dam};
use examples_scheduling::fluid::{self, Particle};
use gpu_sched::{Scheduler, each};
use rayon::prelude::*;
use testkit::{Group, Result};

use crate::data::{TANDEM, ensure, key, low, value};

fn on_cpu() -> Result<Scheduler> {
    Ok(Scheduler::builder().devices("cpu").build()?)
}

fn check_sums(keys: &[u32], sums: &[u32]) -> Result {
    let are_steps =
        sums.par_windows(2).zip(&keys[1..]).all(|(pair, &key)| pair[1].wrapping_sub(pair[0]) == key);
    ensure(sums[0] == keys[0] && are_steps, "a prefix sum")
}

fn poison(out: &mut [u32]) {
    out.par_iter_mut().for_each(|it| *it = u32::MAX);
}

/// Times one scan or one filter of `keys` into `out`, and checks it.
fn ours(
    sched: &Scheduler,
    keys: &[u32],
    out: &mut [u32],
    kept: Option<&[u32]>,
) -> Result<std::time::Duration> {
    poison(out);
    let Some(kept) = kept else {
        return time(1, || Ok(sched.run(each(keys).prefix_sum(out))?))
            .and_then(|took| check_sums(keys, out).map(|()| took));
    };
    let took = time(1, || ensure(sched.run(low(keys).filter(out))?.value == kept.len(), "a count"))?;
    ensure(out.par_iter().zip(kept).all(|(a, b)| a == b), "a filter").map(|()| took)
}

pub fn pinned(group: &mut Group) -> Result {
    const PEER: &str = "upload, CUB, download";
    let (sched, items) = (Scheduler::new()?, size(28));
    let mut cub = External::cub(items).and_then(External::ready).map_err(|error| error.to_string());
    let (mut keys, mut out) = (sched.pinned(items)?, sched.pinned(items)?);
    sched.run(key().write(&mut keys))?;
    let kept = Vec::from_par_iter(keys.par_iter().copied().filter(|&key| key < 1 << 31));
    sched.warm(each(&keys).prefix_sum(&mut out)).and(sched.warm(low(&keys).filter(&mut out)))?;
    for (what, work, kept) in
        [("Prefix sum", "host scan", None), ("Keeping half", "host filter", Some(&kept[..]))]
    {
        let (title, mut no_state) = (format!("{what}, 2^{} `u32`, pinned", items.ilog2()), ());
        let race = group
            .race(&title, &mut no_state)
            .warm_ups(6)
            .enter_timed(TANDEM, |()| ours(&sched, &keys, &mut out, kept));
        let times = race.enter_with(PEER, cub.as_mut(), |cub, ()| cub.run_named(work)).run();
        group.at_least(&format!("{title}: over {PEER}"), times.speedup(TANDEM, PEER), 1.5);
    }
    Ok(())
}

pub fn scans(group: &mut Group) -> Result {
    const NAMES: [&str; 4] = ["Tandem, a map", "prefix sum of `u32`", "prefix sum of `f32`", "keeping half"];
    let (sched, items) = (on_cpu()?, size(28));
    let (keys, mut out) = (sched.collect(key().over(items))?, sched.zeros::<u32>(items)?);
    let values = sched.collect(value(&keys))?;
    let (keys, values, mut out) = (keys.host()?, values.host()?, out.host_mut()?);
    let kept = Vec::from_par_iter(keys.par_iter().copied().filter(|&key| key < 1 << 31));
    let total: f64 = values.par_iter().map(|&it| f64::from(it)).sum();
    let title = format!("2^{} items, CPU only", items.ilog2());
    let times = group
        .race(&title, &mut &mut out[..])
        .warm_ups(2)
        .enter_timed(NAMES[0], |out| {
            poison(out);
            let took = time(1, || Ok(sched.run(each(&keys).write(out))?))?;
            ensure(out.par_iter().zip(&keys[..]).all(|(a, b)| a == b), "a map").map(|()| took)
        })
        .enter_timed(NAMES[1], |out| ours(&sched, &keys, out, None))
        .enter_timed(NAMES[2], |out| {
            poison(out);
            let out: &mut [f32] = bytemuck::cast_slice_mut(out);
            let took = time(1, || Ok(sched.run(each(&values).prefix_sum(out))?))?;
            ensure((f64::from(out[items - 1]) - total).abs() < 0.1, "a prefix sum").map(|()| took)
        })
        .enter_timed(NAMES[3], |out| ours(&sched, &keys, out, Some(&kept)))
        .run();
    for name in &NAMES[1..] {
        group.at_least(&format!("{title}: {name} over our map"), times.speedup(name, NAMES[0]), 0.7);
    }
    Ok(())
}

pub fn sort(group: &mut Group) -> Result {
    const PEER: &str = "rayon, par_sort_unstable";
    let (sched, items) = (on_cpu()?, size(28));
    let (title, mut keys) = (format!("Sorting 2^{} `u32`, CPU only", items.ilog2()), vec![0; items]);
    let total = sched.run(key().over(items).sum())?.value;
    let times = group
        .race(&title, &mut keys)
        .rounds(3)
        .before(|keys| Ok(sched.run(key().write(keys)).map(drop)?))
        .check(|keys| {
            ensure(
                keys.par_windows(2).all(|it| it[0] < it[1]) && sched.run(each(keys).sum())?.value == total,
                "a sort",
            )
        })
        .enter(TANDEM, |keys| Ok(sched.sort(keys).map(drop)?))
        .enter(PEER, |keys| {
            keys.par_sort_unstable();
            Ok(())
        })
        .run();
    group.at_least(&format!("{title}: over rayon"), times.speedup(TANDEM, PEER), 2.0);
    Ok(())
}

/// The fluid's loop, in plain Rust.
fn density(own: &Particle, all: &[Particle], offsets: &[u32], width: usize) -> f32 {
    let (centre, mut sum) = (own[1] as usize * width + own[0] as usize, 0.0);
    for middle in [centre - width, centre, centre + width] {
        for other in &all[offsets[middle - 1] as usize..offsets[middle + 2] as usize] {
            let (dx, dy) = (own[0] - other[0], own[1] - other[1]);
            let nearness = (1.0 - dx * dx - dy * dy).max(0.0);
            sum += nearness * nearness * nearness;
        }
    }
    sum
}

pub fn neighbours(group: &mut Group) -> Result {
    let (sched, side, mut random) = (on_cpu()?, size(22).isqrt(), fastrand::Rng::with_seed(1));
    let (len, width) = (side * side, (side as f32 * SPACING) as usize + 4);
    let mut all = sched.collect(dam(side).over(len))?.to_vec()?;
    all.iter_mut().flat_map(|it| &mut it[..2]).for_each(|place| *place += random.f32() * SPACING);
    let (mut cells, mut counts, mut offsets) =
        (sched.collect(fluid::cell(&all, width))?, vec![0; width * width], vec![0; width * width + 1]);
    sched.sort_by_key(&mut cells, &mut all)?;
    sched.run(fluid::count(&cells, &mut counts))?;
    sched.run(each(&counts).prefix_sum_exclusive(&mut offsets))?;
    let right = Vec::from_par_iter(all.par_iter().map(|own| density(own, &all, &offsets, width)));
    let title = format!("The fluid's neighbour loop, 2^{} particles, CPU only", len.ilog2());
    let times = group
        .race(&title, &mut vec![0.0; len])
        .before(|out| {
            out.fill(f32::NAN);
            Ok(())
        })
        .check(|out| ensure(*out == right, "a density"))
        .enter(TANDEM, |out| {
            Ok(sched.run(fluid::density(&all, &all, &offsets, width).write(out)).map(drop)?)
        })
        .enter("rayon", |out| {
            out.par_iter_mut().zip(&all).for_each(|(out, own)| *out = density(own, &all, &offsets, width));
            Ok(())
        })
        .run();
    group.at_least(&format!("{title}: over rayon"), times.speedup(TANDEM, "rayon"), 1.0);
    Ok(())
}
