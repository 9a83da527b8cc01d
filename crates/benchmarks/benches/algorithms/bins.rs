//! Counting, and exact sums of floats, beside atomics whose sums change from run to run.

use benchmarks::peers::external::External;
use benchmarks::{size, time};
use gpu_sched::{Bins, each, kernel};
use testkit::{Group, Result};

use crate::data::{TANDEM, ensure, key, on_gpu, value};

#[kernel]
fn count(key: &u32, bins: Bins<u32>) {
    bins.add(*key as usize & (bins.len() - 1), 1);
}

#[kernel]
fn deposit(key: &u32, value: &f32, bins: Bins<f32>) {
    bins.add(*key as usize & (bins.len() - 1), *value);
}

/// The values are whole numbers of this unit.
#[kernel]
fn in_first_bin(key: &u32, value: &f32, bins: usize) -> i64 {
    if *key as usize % bins == 0 { (*value * 8_388_608.0) as i64 } else { 0 }
}

pub fn race(group: &mut Group) -> Result {
    const NAMES: [&str; 4] =
        ["Tandem, counting", "plain atomics, counting", "float atomics", "PyTorch, deterministic"];
    let Some(sched) = on_gpu(group, "Bins: over plain atomics")? else { return Ok(()) };
    let items = size(28);
    let mut atomics = External::cub(items).and_then(External::ready).map_err(|error| error.to_string());
    let keys = sched.collect(key().over(items))?;
    let values = sched.collect(value(&keys))?;
    for power in [8, 16, 20, 24] {
        let bins = (1 << power).min(items / 16);
        let (mut counts, mut sums) = (sched.zeros(bins)?, sched.zeros(bins)?);
        let first = sched.run(in_first_bin(&keys, &values, bins).sum())?.value as f32 / 8_388_608.0;
        let (title, mut no_state) = (format!("2^{} items into 2^{power} bins, GPU only", items.ilog2()), ());
        let mut race = group.race(&title, &mut no_state).warm_ups(2).enter_timed(TANDEM, |()| {
            // As for the peers, a first run wakes the device.
            sched.run(deposit(&keys, &values, &mut sums))?;
            sums.fill(0.0)?;
            let took = time(1, || Ok(sched.run(deposit(&keys, &values, &mut sums))?))?;
            ensure(sums.get(0)? == first, "a sum").map(|()| took)
        });
        race = race.enter_timed(NAMES[0], |()| {
            sched.run(count(&keys, &mut counts))?;
            counts.fill(0)?;
            let took = time(1, || Ok(sched.run(count(&keys, &mut counts))?))?;
            ensure(sched.run(each(&counts).sum())?.value as usize == items, "a count").map(|()| took)
        });
        let peer = atomics.as_mut().map(std::cell::RefCell::new);
        for (name, work) in [(NAMES[1], "count"), (NAMES[2], "deposit")] {
            race = race.enter_with(name, peer.as_ref(), move |peer, ()| {
                peer.borrow_mut().run_named(&format!("{work} {bins}"))
            });
        }
        if power == 20 {
            race = race.enter_with(
                NAMES[3],
                External::index_add(items, bins).and_then(External::ready),
                |peer, ()| peer.run(),
            );
        }
        let times = race.run();
        let targets: &[_] = match power {
            8 => &[(TANDEM, NAMES[0], 0.3)],
            16 => &[(TANDEM, NAMES[2], 0.5)],
            20 => &[(TANDEM, NAMES[2], 0.5), (TANDEM, NAMES[3], 8.0)],
            _ => &[(NAMES[0], NAMES[1], 0.8)],
        };
        for &(ours, peer, target) in targets {
            let what = if ours == TANDEM { "`Bins<f32>`" } else { "counting" };
            group.at_least(&format!("{title}: {what} over {peer}"), times.speedup(ours, peer), target);
        }
    }
    Ok(())
}
