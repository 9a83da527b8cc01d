//! Scans, filters, sorts and sums of segments, on arrays that stay on a GPU.

use std::time::Duration;

use benchmarks::peers::external::External;
use benchmarks::{ours, size, time};
use gpu_sched::gpu_mem::Device;
use gpu_sched::{Array, Index, Scheduler, Window, each, kernel};
use testkit::{Group, Result};

use crate::data::{CALLS, TANDEM, charge, ensure, hashed, key, low, on_gpu, value};

#[kernel]
fn is_not_sum(sums: Window<u32, 1>, key: &u32, at: Index) -> bool {
    sums.get(0, 0) - (if at.flat() == 0 { 0 } else { sums.get(-1, 0) }) != *key
}

#[kernel]
fn is_not_float_sum(sums: Window<f32, 1>, value: &f32, at: Index) -> bool {
    let step = sums.get(0, 0) - if at.flat() == 0 { 0.0 } else { sums.get(-1, 0) };
    !((step - *value).abs() < 0.1)
}

#[kernel]
fn is_out_of_order(keys: Window<u32, 1>, at: Index) -> bool {
    at.flat() > 0 && keys.get(-1, 0) >= keys.get(0, 0)
}

#[kernel]
fn is_astray(key: &u32, value: &f32) -> bool {
    charge(*key) != *value
}

#[kernel]
fn if_low(key: &u32) -> u32 {
    if *key < 1 << 31 { *key } else { 0 }
}

/// Fills the arrays, sorts them and checks them, and gives the time of the sort.
fn sort(sched: &Scheduler, keys: &mut Array<u32>, mut values: Option<&mut Array<f32>>) -> Result<Duration> {
    sched.run(key().write(keys))?;
    values.as_mut().map(|values| sched.run(value(keys).write(values))).transpose()?;
    let took = time(1, || {
        Ok(if let Some(values) = &mut values { sched.sort_by_key(keys, values) } else { sched.sort(keys) }?)
    })?;
    let astray =
        values.map_or(Ok(0), |values| sched.run(is_astray(keys, values).count()).map(|done| done.value))?;
    let is_same = sched.run(each(keys).sum())?.value == sched.run(key().over(keys.len()).sum())?.value;
    ensure(is_same && astray + sched.run(is_out_of_order(keys).count())?.value == 0, "a sort").map(|()| took)
}

pub fn beside_cub(group: &mut Group) -> Result {
    let Some(sched) = on_gpu(group, "Scans, filters and sorts: over CUB")? else { return Ok(()) };
    let items = size(28);
    let mut cub = External::cub(items).and_then(External::ready).map_err(|error| error.to_string());
    let keys = sched.collect(key().over(items))?;
    let (values, mut words, mut floats) =
        (sched.collect(value(&keys))?, sched.zeros(items)?, sched.zeros(items)?);
    let works = [
        ("Prefix sum of `u32`", "scan u32", 0.9),
        ("Prefix sum of `f32`", "scan f32", 0.9),
        ("Keeping half", "filter", 0.9),
        ("Sorting keys", "sort keys", 0.8),
        ("Sorting pairs", "sort pairs", 0.8),
    ];
    for (what, work, target) in works {
        let ours = |(): &mut ()| {
            words.fill(u32::MAX)?;
            floats.fill(f32::NAN)?;
            let (took, wrong) = match work {
                "scan u32" => {
                    let took = time(CALLS, || Ok(sched.run(each(&keys).prefix_sum(&mut words))?))?;
                    (took, sched.run(is_not_sum(&words, &keys).count())?.value)
                }
                "scan f32" => {
                    let took = time(CALLS, || Ok(sched.run(each(&values).prefix_sum(&mut floats))?))?;
                    (took, sched.run(is_not_float_sum(&floats, &values).count())?.value)
                }
                "filter" => {
                    let took = time(CALLS, || Ok(sched.run(low(&keys).filter(&mut words))?))?;
                    let [ours, right] =
                        [&words, &keys].map(|it| sched.run(if_low(it).sum()).map(|done| done.value));
                    (took, usize::from(ours? != right?))
                }
                _ => (sort(&sched, &mut words, (work == "sort pairs").then_some(&mut floats))?, 0),
            };
            ensure(wrong == 0, what).map(|()| took)
        };
        let (title, mut no_state) = (format!("{what}, 2^{} items, GPU only", items.ilog2()), ());
        let race = group.race(&title, &mut no_state).warm_ups(2).enter_timed(TANDEM, ours);
        let times = race.enter_with("CUB", cub.as_mut(), |cub, ()| cub.run_named(work)).run();
        group.at_least(&format!("{title}: over CUB"), times.speedup(TANDEM, "CUB"), target);
    }
    Ok(())
}

/// Every order of adding these gives the same.
#[kernel]
fn sparse(at: Index) -> f32 {
    if at.flat() % 64 == 0 { 1.0 } else { 0.0 }
}

pub fn segments(group: &mut Group) -> Result {
    const SUM: &str = "Tandem, `sum`";
    let Some(sched) = on_gpu(group, "Sums of segments: over our `sum`")? else { return Ok(()) };
    let items = size(28);
    let values = sched.collect(sparse().over(items))?;
    // One length in n is above 16 n.
    let skewed = |at: u32| (16.0 / (1.0 - f64::from(hashed(at)) / 2f64.powi(32))).min(4e6) as usize;
    let lengths: [(&str, &dyn Fn(u32) -> usize); 4] = [
        ("of 16", &|_| 16),
        ("of 1,024", &|_| 1024),
        ("of 2^22", &|_| 1 << 22),
        ("of skewed lengths", &skewed),
    ];
    for (what, length) in lengths {
        let mut bounds = vec![0u32];
        while let Some(&last) = bounds.last().filter(|&&last| (last as usize) < items) {
            bounds.push(items.min(last as usize + length(bounds.len() as u32)) as u32);
        }
        let (resident, mut sums) = (sched.array_from(bounds.len(), &bounds)?, sched.zeros(bounds.len() - 1)?);
        let title = format!("Sums of segments {what}, 2^{} `f32`, GPU only", items.ilog2());
        let times = group
            .race(&title, &mut ())
            .warm_ups(2)
            .enter_timed(TANDEM, |()| {
                time(CALLS, || Ok(sched.run(each(&values).sum_segments(&resident, &mut sums))?))
            })
            .enter_timed(SUM, |()| time(CALLS, || Ok(sched.run(each(&values).sum())?)))
            .run();
        let right = bounds.windows(2).map(|pair| (pair[1].div_ceil(64) - pair[0].div_ceil(64)) as f32);
        ensure(sums.host()?.iter().copied().eq(right), &title)?;
        group.at_least(&format!("{title}: over our `sum`"), times.speedup(TANDEM, SUM), 0.6);
    }
    Ok(())
}

/// The time of an item at two sizes, and the memory that each job takes beyond its arrays.
pub fn scaling(group: &mut Group) -> Result {
    let Some(_) = on_gpu(group, "Time an item, from 2^27 to 2^30")? else { return Ok(()) };
    let mut seconds = Vec::new();
    for items in [size(27), size(30)] {
        let device = Device::builder().open(&ours::gpu()?)?;
        let sched = Scheduler::builder().device(&device).build()?;
        let (keys, mut out) = (sched.collect(key().over(items))?, sched.collect(key().over(items))?);
        let arrays = device.stats().peak;
        // A peak only rises, so the job that needs the most comes last.
        for what in ["A prefix sum", "A filter", "A sort"] {
            let mut run = || match what {
                "A prefix sum" => time(CALLS, || Ok(sched.run(each(&keys).prefix_sum(&mut out))?)),
                "A filter" => time(CALLS, || Ok(sched.run(low(&keys).filter(&mut out))?)),
                _ => sort(&sched, &mut out, None),
            };
            let mut times = (0..5).map(|_| run()).collect::<Result<Vec<_>>>()?;
            times.sort();
            seconds.push((what, times[2].as_secs_f64() / items as f64));
            let copies = (device.stats().peak - arrays) as f64 / (4 * items) as f64;
            let title =
                format!("{what} of 2^{} `u32`, GPU only: extra memory, in copies of the data", items.ilog2());
            group.at_most(&title, copies, if what == "A sort" { 1.05 } else { 0.01 });
        }
    }
    for (&(what, small), &(_, large)) in seconds.iter().zip(&seconds[3..]) {
        group.at_most(
            &format!("{what}, GPU only: time an item at 2^30 over that at 2^27"),
            large / small,
            1.1,
        );
    }
    // Positions beyond 32 bits.
    let (sched, items) = (Scheduler::builder().devices(&ours::gpu()?).build()?, size(32) + 4099);
    let (mut bytes, mut sums) = (sched.collect(byte().over(items))?, sched.zeros(items)?);
    let total = sched.run(each(&bytes).prefix_sum(&mut sums))?.value;
    ensure(
        total == sched.run(each(&bytes).sum())?.value && sums.get(items - 1)? == total,
        "a long prefix sum",
    )?;
    let kept = sched.run(unless_zero(&bytes).filter(&mut sums))?.value;
    let mut counted = [0];
    sched.run(is_set(&bytes).sum_segments(&[0, items], &mut counted))?;
    sched.sort(&mut bytes)?;
    let around = (bytes.get(items - kept - 1)?, bytes.get(items - kept)?, bytes.get(items - 1)?);
    ensure(
        counted == [kept] && around == (0, 1, 255) && sums.get(kept - 1)? != 0,
        "a long filter, segment or sort",
    )
}

#[kernel]
fn byte(at: Index) -> u8 {
    hashed(at.flat() as u32) as u8 | u8::from(at.flat() > 1 << 20)
}

#[kernel]
fn unless_zero(byte: &u8) -> Option<u8> {
    (*byte != 0).then_some(*byte)
}

#[kernel]
fn is_set(byte: &u8) -> usize {
    usize::from(*byte != 0)
}
