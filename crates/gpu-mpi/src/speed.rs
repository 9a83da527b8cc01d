//! Measuring the ranks' speeds, which become their shares of each array.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use gpu_sched::gpu_mem::{Api, gpu_sys};
use gpu_sched::{Scheduler, Window, kernel};

use crate::Result;
use crate::error::Failure;
use crate::machine::Allotment;
use crate::network::Network;
use crate::workers::Workers;

/// How long the ranks are timed for: enough for a scheduler to move its arrays to the faster device.
const TIMED: Duration = Duration::from_millis(200);
/// How long each size of the probe is tried for.
const TRIED: Duration = Duration::from_millis(20);
/// The probe grows until a step is this long, so that a large GPU is filled and a small CPU is not held up.
const STEP_SECONDS: f64 = 1e-3;
const WIDTH: usize = 4096;
const HEIGHTS: [usize; 5] = [64, 256, 1024, 4096, 16384];
/// Ranks with equal hardware are taken to be equally fast unless they differ by more than this factor.
const NOISE: f64 = 1.3;

#[kernel]
fn speed_probe(t: Window<f32, 1>) -> f32 {
    0.25 * (t.get(-1, 0) + t.get(1, 0) + t.get(0, -1) + t.get(0, 1))
}

/// A step of a stencil of this height.
fn stencil(sched: &Scheduler, height: usize) -> gpu_sched::Result<impl FnMut() -> gpu_sched::Result<()>> {
    let (mut now, mut next) = (sched.zeros::<f32>([height, WIDTH])?, sched.zeros([height, WIDTH])?);
    sched.warm(speed_probe(&now).write(&mut next))?;
    Ok(move || {
        sched.run(speed_probe(&now).write(&mut next))?;
        std::mem::swap(&mut now, &mut next);
        Ok(())
    })
}

/// The height of stencil that suits this rank.
fn fitting_height(sched: &Scheduler) -> gpu_sched::Result<usize> {
    let [smaller @ .., largest] = HEIGHTS;
    for height in smaller {
        if seconds(stencil(sched, height)?, TRIED)? >= STEP_SECONDS {
            return Ok(height);
        }
    }
    Ok(largest)
}

/// Every rank's speed on a stencil.
pub(crate) fn probe(network: &Network, Workers { sched, allotment, .. }: &Workers) -> Result<Vec<f64>> {
    let (ours, height) = (hardware(allotment), network.settle(fitting_height(sched).map_err(Failure::from))?);
    // Equal ranks are timed on one size, or those whose size fits in the cache would seem faster.
    let peers = network.all_gather(&(ours.clone(), height)).into_iter().filter(|peer| peer.0 == ours);
    let height = peers.map(|peer| peer.1).fold(height, usize::max);
    let step = network.settle(stencil(sched, height).map_err(Failure::from))?;
    measure(network, allotment, step, height * WIDTH)
}

/// The usual time of `step`, which is repeated for `period`. The first half of the runs warm it up.
fn seconds(mut step: impl FnMut() -> gpu_sched::Result<()>, period: Duration) -> gpu_sched::Result<f64> {
    let (began, mut times) = (Instant::now(), Vec::new());
    while times.len() < 4 || began.elapsed() < period {
        let start = Instant::now();
        step()?;
        times.push(start.elapsed().as_secs_f64());
    }
    Ok(median(times.split_off(times.len() / 2)).max(1e-9))
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) / 2]
}

/// Times `step`, which does `amount` of work, and gives every rank's speed. Call it straight after a vote,
/// so that ranks which share memory are timed while they compete for it.
pub(crate) fn measure(
    network: &Network,
    allotment: &Allotment,
    step: impl FnMut() -> gpu_sched::Result<()>,
    amount: usize,
) -> Result<Vec<f64>> {
    let seconds = network.settle(seconds(step, TIMED).map_err(Failure::from))?;
    Ok(level(&network.all_gather(&(hardware(allotment), amount as f64 / seconds))))
}

/// The same for ranks that should be equally fast.
fn hardware(allotment: &Allotment) -> String {
    let host = gpu_sys::devices(Api::Cpu).ok().and_then(<[_]>::first);
    let models: Vec<_> =
        allotment.devices.iter().map(|device| device.or(host).map(|info| &info.model)).collect();
    format!("{} threads, {models:?}", allotment.threads)
}

/// Every step waits for the slowest rank, so a speed that was measured 10% too high would cost 10% for good.
fn level(speeds: &[(String, f64)]) -> Vec<f64> {
    let mut peers = BTreeMap::<&str, Vec<f64>>::new();
    speeds.iter().for_each(|(hardware, speed)| peers.entry(hardware).or_default().push(*speed));
    let usual: BTreeMap<_, _> = peers.into_iter().map(|(key, all)| (key, median(all))).collect();
    let levelled = |(hardware, speed): &(String, f64)| {
        let usual = usual[hardware.as_str()];
        if (usual / NOISE..=usual * NOISE).contains(speed) { usual } else { *speed }
    };
    speeds.iter().map(levelled).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn equal_ranks_get_equal_shares_unless_one_is_clearly_slower() {
        let speeds = [("a", 10.0), ("a", 11.0), ("a", 12.0), ("a", 4.0), ("b", 10.5)];
        let levelled = super::level(&speeds.map(|(hardware, speed)| (hardware.to_owned(), speed)));
        assert_eq!(levelled, [10.0, 10.0, 10.0, 4.0, 10.5]);
    }
}
