//! What the planner must achieve on machines that we do not have.

use std::cell::RefCell;
use std::ops::Range;

use fastrand::Rng;
use rayon::prelude::*;

use super::machine::{Device, Machine};
use super::{Failure, Outcome, run};
use crate::plan::{History, Layout, Residence, Strategy};

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The median time of `count` more runs.
fn typical(machine: &mut Machine, history: &mut History, count: usize) -> f64 {
    median((0..count).map(|_| run(machine, history, None, &[]).seconds).collect())
}

#[test]
fn warm_plans_are_near_the_best_possible_and_never_far_behind_one_device() {
    let measure = |seed| {
        let (mut machine, mut history) = (Machine::random(seed, 64, 0.01..0.1), History::default());
        typical(&mut machine, &mut history, 8);
        let seconds = typical(&mut machine, &mut history, 5);
        (seconds / machine.best_possible(), (seconds / machine.best_single(), seed))
    };
    let (ratios, behind): (Vec<_>, Vec<_>) = (0..1000).into_par_iter().map(measure).unzip();
    let worst = behind.into_iter().max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
    let typical = median(ratios);
    println!("median {typical:.4} of the best possible; worst {:.4} of the best single device", worst.0);
    assert!(typical <= 1.03, "the median finish is {typical} of the best possible");
    assert!(worst.0 <= 1.05, "machine {} takes {} of its best device's time", worst.1, worst.0);
}

#[test]
fn every_item_commits_exactly_once_whatever_fails() {
    let (mut survived, mut stranded) = (0, 0);
    for seed in 0..10_000 {
        let mut random = Rng::with_seed(!seed);
        let mut machine = Machine::random(seed, 8, 1e-8..2e-3);
        machine.granule = [1, 1, 7, 256][random.usize(..4)];
        let workers = machine.devices.len();
        let failure = |_| Failure {
            worker: random.usize(..workers),
            piece: random.usize(1..7),
            shrinks: random.u8(..4) == 0,
        };
        let failures: Vec<_> = (0..=seed as usize % (2 * workers)).map(failure).collect();
        let mut history = History::default();
        for _ in 0..seed % 3 {
            run(&mut machine, &mut history, None, &[]);
        }
        let Outcome { mut committed, stranded: lost, .. } = run(&mut machine, &mut history, None, &failures);
        committed.sort_by_key(|items| items.start);
        assert!(
            committed.windows(2).all(|pair| pair[0].end <= pair[1].start),
            "seed {seed} ran an item twice"
        );
        assert!(
            committed.iter().all(|items| items.start % machine.granule == 0),
            "seed {seed} cut a granule"
        );
        assert_eq!(committed.iter().map(Range::len).sum::<usize>() + lost, machine.items, "seed {seed}");
        let doomed = |worker| failures.iter().any(|failure| failure.worker == worker && !failure.shrinks);
        assert!(lost == 0 || (0..workers).all(doomed), "seed {seed} gave up with a worker left");
        *if lost == 0 { &mut survived } else { &mut stranded } += 1;
    }
    assert!(survived > 5000 && stranded > 100, "{survived} survived and {stranded} did not");
}

fn cpu_and_gpu(gpu_cost: f64, items: usize) -> Machine {
    Machine::steady(vec![Device::cpu(8, 1e-9), Device::accelerator(1, 2e-5, gpu_cost, None)], items)
}

#[test]
fn pieces_of_costly_items_fill_the_vectors_unless_that_takes_too_long() {
    let share_in_groups = |item_seconds: f64| {
        let mut cpu = Device::cpu(4, item_seconds / 4.0);
        cpu.worker.group = 64;
        let (mut machine, mut history) = (Machine::steady(vec![cpu], 1 << 15), History::default());
        typical(&mut machine, &mut history, 3);
        let pieces = run(&mut machine, &mut history, None, &[]).committed;
        pieces.iter().map(Range::len).filter(|len| len % 64 == 0).sum::<usize>() as f64 / machine.items as f64
    };
    let shares = [1.1e-5, 1e-4, 1e-3].map(share_in_groups);
    assert!(shares[0] > 0.95 && shares[1] > 0.95 && shares[2] == 0.0, "{shares:?}");
}

#[test]
fn a_timed_pipeline_has_half_a_piece_and_then_even_ones() {
    let mut gpu = Device::accelerator(0, 4e-5, 1e-10, None);
    gpu.worker.streams = true;
    let (mut machine, mut history) = (Machine::steady(vec![gpu], 1 << 24), History::default());
    typical(&mut machine, &mut history, 3);
    // Each piece now takes twice the time that the planner expects.
    machine.devices[0].compute *= 2.0;
    let sizes = Vec::from_iter(run(&mut machine, &mut history, None, &[]).committed.iter().map(Range::len));
    let is_near = |size: usize, expected: usize| size.abs_diff(expected) < expected / 50;
    assert!(sizes.len() > 8 && is_near(2 * sizes[0], sizes[1]), "{sizes:?}");
    assert!(sizes[2..sizes.len() - 1].iter().all(|&size| is_near(size, sizes[1])), "{sizes:?}");
}

#[test]
fn a_busy_neighbour_does_not_bench_a_device_for_ever() {
    let (mut machine, mut history) = (cpu_and_gpu(1e-6, 1 << 22), History::default());
    typical(&mut machine, &mut history, 40);
    assert_eq!(run(&mut machine, &mut history, None, &[]).choice.workers().collect::<Vec<_>>(), [0]);
    machine.devices[1].compute = 1e-10;
    typical(&mut machine, &mut history, 100);
    assert!(typical(&mut machine, &mut history, 5) < 1.1 * machine.best_single());
}

#[test]
fn a_job_far_slower_than_predicted_calls_in_the_others() {
    let (mut machine, mut history) = (cpu_and_gpu(1e-6, 1 << 22), History::default());
    typical(&mut machine, &mut history, 8);
    machine.devices[0].compute = 1e-6;
    assert!(run(&mut machine, &mut history, None, &[]).seconds < 0.7 * machine.best_single());
}

#[test]
fn a_device_that_always_starts_too_late_is_soon_left_alone() {
    let (mut machine, mut history) = (cpu_and_gpu(1e-10, 1 << 17), History::default());
    machine.devices[1].start_up = 1e-3;
    typical(&mut machine, &mut history, 8);
    assert!((0..6).all(|_| run(&mut machine, &mut history, None, &[]).choice.workers().eq([0])));
}

/// Runs a loop over one resident array that starts on the CPU and costs `link` per item to move.
/// Returns each job's outcome and the items moved for it.
fn resident_loop(machine: &mut Machine, link: f64, jobs: usize) -> Vec<(Outcome, usize)> {
    let items = machine.items;
    machine.devices.iter_mut().for_each(|device| device.worker.fetch = link);
    let held = RefCell::new(Layout::from_iter([0..items, items..items]));
    let missing = |worker: usize, wanted: &Range<usize>| {
        let has = &held.borrow()[worker];
        wanted.len() - (wanted.start.max(has.start)..wanted.end.min(has.end)).len()
    };
    let (mut history, mut age) = (History::default(), 0.0);
    let job = |_| {
        age += 1.0;
        let moving = |worker: usize, wanted: &Range<usize>| missing(worker, wanted) as f64 * link / age;
        let residence = Residence { layout: Some(held.borrow().clone()), moving: &moving };
        let outcome = run(machine, &mut history, Some(&residence), &[]);
        let moved: usize =
            outcome.choice.regions.iter().enumerate().map(|(w, region)| missing(w, region)).sum();
        held.replace(outcome.choice.regions.clone());
        age = if moved > items / 2 { 0.0 } else { age };
        (outcome, moved)
    };
    (0..jobs).map(job).collect()
}

#[test]
fn a_resident_loop_moves_to_a_far_faster_device_once_that_pays() {
    let jobs = resident_loop(&mut cpu_and_gpu(2e-11, 1 << 24), 1e-8, 300);
    let first_move = jobs.iter().position(|(_, moved)| *moved > 0).unwrap();
    assert!((8..16).contains(&first_move), "a move worth ten jobs came after {first_move}");
    assert!(
        jobs[40..].iter().filter(|(job, moved)| *moved == 0 && job.choice.workers().eq([1])).count() > 240
    );
}

#[test]
fn resident_borders_settle_between_equals_and_then_stay_put() {
    let mut machine = cpu_and_gpu(1e-9, 1 << 24);
    let jobs = resident_loop(&mut machine, 2e-9, 200);
    for (job, moved) in &jobs[40..] {
        assert_eq!((job.choice.strategy, *moved), (Strategy::Kept, 0));
        assert!(job.seconds < 1.1 * machine.best_possible());
    }
}
