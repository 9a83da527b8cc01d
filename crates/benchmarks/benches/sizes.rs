//! Every size from 2^8 to 2^30, from `Vec`s: the default scheduler is never much slower than one device.

use std::process::ExitCode;
use std::time::Duration;

use benchmarks::arrays::Arrays;
use benchmarks::ours::{CPU, DEFAULT, GPU, Ours};
use benchmarks::peers::threads;
use benchmarks::work::Work;
use benchmarks::{size, time_filling};
use testkit::{Bench, Figure, Group, Result};

const RAYON: &str = "rayon, par_iter";
/// Up to one chunk this is a plain loop on the calling thread: the floor for any library.
const CHUNKS: &str = "rayon, native chunks";
const SMALL: u32 = 14;
const TURN: Duration = Duration::from_millis(3);
const TARGET: f64 = 0.95;

fn main() -> ExitCode {
    let mut bench = Bench::new("sizes");
    for work in [Work::Triad, Work::BlackScholes, Work::Mandelbrot] {
        bench.group(&format!("sizes::{}", work.name()), |group| sweep(group, work));
    }
    bench.finish()
}

fn sweep(group: &mut Group, work: Work) -> Result {
    let ours = Ours::new()?;
    let (largest, step) = if group.quick() { (size(26).ilog2(), 2) } else { (size(30).ilog2(), 1) };
    let mut arrays = Arrays::plain(work, 1 << largest)?;
    let (mut over_devices, mut over_rayon, mut over_chunks) = (Vec::new(), Vec::new(), Vec::new());
    for power in (8..=largest).rev().step_by(step) {
        arrays.truncate(1 << power);
        let mut race = ours.enter(arrays.race(group, &work.title(1 << power)), TURN);
        // The worst of many ratios picks out noise, so the sizes that can afford it get more rounds.
        race = match power {
            ..=22 => race.rounds(37),
            23..=26 => race.rounds(21).retire_beyond(3.0),
            _ => race.rounds(7).retire_beyond(3.0),
        };
        if power <= SMALL {
            for (name, peer) in
                [(RAYON, threads::par_iter as fn(benchmarks::arrays::Slices)), (CHUNKS, threads::native)]
            {
                race = race.enter_timed(name, move |arrays| {
                    time_filling(TURN, || {
                        peer(arrays.slices());
                        Ok(())
                    })
                });
            }
        }
        let times = race.run();
        let speedup = times.speedup_over_best(DEFAULT, &[CPU, GPU]);
        if speedup.value().is_some_and(|speedup| speedup < TARGET) {
            ours.explain(&mut arrays)?;
        }
        over_devices.push((power, speedup));
        over_rayon.extend((power <= SMALL).then(|| (power, times.speedup(DEFAULT, RAYON))));
        over_chunks.extend((power <= SMALL).then(|| (power, times.speedup(DEFAULT, CHUNKS))));
    }
    for (peer, speedups) in [("our best device alone", over_devices), ("rayon", over_rayon)] {
        let (name, speedup) = worst(work, peer, speedups);
        group.at_least(&name, speedup, TARGET);
    }
    // Up to one chunk, this peer is a plain loop on the caller's thread.
    let (name, speedup) = worst(work, CHUNKS, over_chunks);
    group.note(&name, speedup, "×");
    Ok(())
}

/// Names the size with the lowest speed-up. One with no figure counts as the lowest.
fn worst(work: Work, peer: &str, speedups: Vec<(u32, Figure)>) -> (String, Figure) {
    let rank = |(_, speedup): &(u32, Figure)| speedup.value().unwrap_or(f64::MIN);
    let largest = speedups[0].0;
    let (power, speedup) =
        speedups.into_iter().min_by(|a, b| rank(a).total_cmp(&rank(b))).expect("a size was run");
    (format!("{}, the worst of 2^8 to 2^{largest}: over {peer}", work.title(1 << power)), speedup)
}
