//! Runs 100,000 mixed jobs from 16 threads, and checks that memory, threads and descriptors stay flat.

use std::fs;
use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use fastrand::Rng;
use gpu_sched::{Array, Bins, Cancel, Control, Error, KernelError, Scheduler, Window, kernel};
use testkit::{Bench, Group, Result};

const CALLERS: usize = 16;
const ROUNDS: usize = 10;
const SIDE: usize = 64;

#[kernel]
fn divide(x: &u32, by: u32) -> u32 {
    *x / by
}

#[kernel]
fn add(x: &mut u32, step: u32) {
    *x += step;
}

#[kernel]
fn tally(x: &u32, counts: Bins<u32>) {
    counts.add(*x as usize % 4, 1);
}

#[kernel]
fn rise(w: Window<u32, 1>) -> u32 {
    (w.get(-1, 0) + w.get(0, 1)) / 2 + 1
}

#[derive(Default)]
struct Counts {
    failed: AtomicUsize,
    cancelled: AtomicUsize,
}

/// Runs one job of a random kind and size, and checks its result. `shared` is all sixes.
fn one_job(sched: &Scheduler, shared: &Array<u32>, random: &mut Rng, counts: &Counts) -> Result<(), Error> {
    let bits = if random.u8(..64) == 0 { 20 } else { 12 };
    let len = random.usize(1..1 << bits);
    let mut values = vec![6u32; len];
    match random.u8(..8) {
        0 => {
            sched.run(divide(&vec![8u32; len], 4).write(&mut values))?;
            assert!(values.iter().all(|&x| x == 2));
        }
        1 => {
            sched.run(add(&mut values, 1))?;
            assert!(values.iter().all(|&x| x == 7));
        }
        2 => {
            let mut bins = [1u32; 4];
            sched.run(tally(&values, &mut bins))?;
            assert_eq!(bins, [1, 1, 1 + len as u32, 1]);
        }
        3 => assert_eq!(sched.run(divide(shared, 3).sum())?.value as usize, 2 * SIDE * SIDE),
        4 | 5 => {
            let mut next = sched.zeros::<u32>([SIDE, SIDE])?;
            sched.batch(|batch| {
                batch.run(rise(shared).write(&mut next))?;
                (0..2).try_for_each(|_| batch.run(add(&mut next, 1)))
            })?;
            assert!(next.host()?.iter().all(|&x| x == 9));
        }
        6 => {
            let outcome = sched.run(divide(&values, 0).sum());
            assert!(matches!(outcome, Err(Error::Kernel(KernelError::Item { item: 0, .. }))), "{outcome:?}");
            counts.failed.fetch_add(1, Ordering::Relaxed);
        }
        _ => {
            let cancel = Cancel::new();
            let outcome = std::thread::scope(|scope| {
                scope.spawn(|| cancel.cancel());
                sched.run_with(divide(&values, 2).sum(), Control::new().cancel(&cancel))
            });
            match outcome {
                Err(Error::Cancelled { .. }) => _ = counts.cancelled.fetch_add(1, Ordering::Relaxed),
                outcome => assert_eq!(outcome?.value as usize, 3 * len),
            }
        }
    }
    Ok(())
}

/// Resident memory in MiB, threads, and open descriptors.
fn usage() -> Result<[f64; 3]> {
    let status = fs::read_to_string("/proc/self/status")?;
    let field = |name: &str| -> Result<f64> {
        let value = status.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next());
        Ok(value.ok_or("/proc/self/status lacks a field")?.parse()?)
    };
    Ok([field("VmRSS:")? / 1024.0, field("Threads:")?, fs::read_dir("/proc/self/fd")?.count() as f64])
}

/// The processor time of the whole process so far, in ticks of 10 ms.
fn ticks() -> Result<f64> {
    let stat = fs::read_to_string("/proc/self/stat")?;
    let after_name = stat.rsplit(')').next().unwrap_or_default();
    Ok(after_name.split_whitespace().skip(11).take(2).map(str::parse::<f64>).sum::<Result<_, _>>()?)
}

fn soak(group: &mut Group<'_>) -> Result {
    // The GPUs if there are any, and otherwise the software devices.
    let mut devices = testkit::accelerators();
    if devices.iter().any(|device| device.is_gpu) {
        devices.retain(|device| device.is_gpu);
    }
    let names: Vec<_> = ["cpu"].into_iter().chain(devices.iter().map(|device| &device.name[..])).collect();
    let settings = Scheduler::builder().devices(&names.join(",")).cost_cache(None).memory_limit(16 << 20);
    // Left to itself a scheduler would keep such small jobs on the CPU, so a second one must split them.
    let schedulers = [settings.clone().build()?, settings.shares(&vec![1.0; names.len()]).build()?];
    let sixes = schedulers
        .iter()
        .map(|sched| sched.array_from([SIDE, SIDE], &[6; SIDE * SIDE]))
        .collect::<Result<Vec<_>, _>>()?;

    let each = if group.quick() { 4000usize } else { 100_000 }.div_ceil(CALLERS * ROUNDS);
    let (counts, mut samples) = (Counts::default(), Vec::new());
    for round in 0..ROUNDS {
        let caller = |caller: usize| {
            let mut random = Rng::with_seed((round * CALLERS + caller) as u64);
            (0..each).try_for_each(|job| one_job(&schedulers[job % 2], &sixes[job % 2], &mut random, &counts))
        };
        std::thread::scope(|scope| {
            let threads: Vec<_> = (0..CALLERS).map(|at| scope.spawn(move || caller(at))).collect();
            threads
                .into_iter()
                .try_for_each(|thread| -> Result { Ok(thread.join().map_err(|_| "a result was wrong")??) })
        })?;
        samples.push(usage()?);
    }

    group.note("jobs", (each * CALLERS * ROUNDS) as f64, &format!("on {}", names.join(", ")));
    group.at_least("jobs that failed as they should", counts.failed.into_inner() as f64, 1.0);
    group.at_least("jobs that were cancelled", counts.cancelled.into_inner() as f64, 1.0);
    // A compile that the last jobs asked for may still be running.
    std::thread::sleep(Duration::from_secs(2));
    let busy = ticks()?;
    std::thread::sleep(Duration::from_secs(1));
    group.at_most("percent of a core used while idle", ticks()? - busy, 2.0);
    // The first half fills the pools and caches. Feeder threads come and go with the load.
    let most = |samples: &[[f64; 3]], at: usize| samples.iter().map(|sample| sample[at]).fold(0.0, f64::max);
    for (at, (what, slack)) in
        [("MiB of memory", 32.0), ("threads", CALLERS as f64), ("descriptors", 2.0)].into_iter().enumerate()
    {
        let (early, late) = samples.split_at(ROUNDS / 2);
        group.note(&format!("{what} at the end"), late[late.len() - 1][at], "");
        let gained = most(late, at) - most(early, at);
        group.at_most(&format!("{what} gained in the second half"), gained, slack);
        if gained > slack {
            return Err(format!("{what} grew; memory, threads and descriptors by round: {samples:?}").into());
        }
    }
    Ok(())
}

fn main() -> ExitCode {
    let mut bench = Bench::new("soak");
    bench.group("mixed jobs", soak);
    bench.finish()
}
