//! Runs the real planner in virtual time against modelled machines.

mod checks;
mod machine;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use super::{Choice, History, Piece, Planner, Residence, Work, choose};
use machine::Machine;

/// How often the real caller's thread looks for workers to call.
const TICK: f64 = 1e-3;

/// A worker that fails when its `piece`th piece ends.
#[derive(Clone, Copy, Debug)]
struct Failure {
    worker: usize,
    piece: usize,
    /// Whether it only ran out of memory, and goes on with smaller pieces.
    shrinks: bool,
}

#[derive(Debug)]
struct Outcome {
    choice: Choice,
    seconds: f64,
    committed: Vec<Range<usize>>,
    stranded: usize,
}

/// One job in progress.
struct Simulation<'a> {
    machine: &'a mut Machine,
    planner: Planner,
    now: f64,
    /// The end times of pieces in flight, as bits so that they sort, with their places in `pieces`.
    ends: BinaryHeap<Reverse<(u64, usize)>>,
    pieces: Vec<Option<(usize, Piece)>>,
    in_flight: Vec<usize>,
    /// Workers that have been called, and when they will come.
    arrivals: Vec<(f64, usize)>,
}

impl Simulation<'_> {
    fn feed(&mut self, worker: usize) {
        let width = self.machine.devices[worker].worker.width;
        while self.in_flight[worker] < if width > 1 { width } else { crate::tuning::DEPTH } {
            let Some(piece) = self.planner.next(worker, self.now) else { break };
            let end = self.machine.start(worker, &piece.items, self.now);
            self.ends.push(Reverse((end.to_bits(), self.pieces.len())));
            self.pieces.push(Some((worker, piece)));
            self.in_flight[worker] += 1;
        }
    }

    fn call_workers(&mut self) {
        loop {
            if let Some(at) = self.arrivals.iter().position(|&(time, _)| time <= self.now) {
                let (_, worker) = self.arrivals.swap_remove(at);
                self.feed(worker);
            } else if let Some(worker) = self.planner.call(self.now) {
                self.arrivals.push((self.now + self.machine.devices[worker].start_up, worker));
            } else {
                return;
            }
        }
    }

    fn fail(&mut self, failure: Failure) {
        if !failure.shrinks {
            self.planner.drop_worker(failure.worker, self.now);
        }
        for slot in &mut self.pieces {
            if let Some((worker, piece)) = slot.take_if(|(worker, _)| *worker == failure.worker) {
                if failure.shrinks {
                    self.planner.shrink(worker, piece.items.len().div_ceil(2).max(self.machine.items / 64));
                }
                self.planner.returned(worker, piece, self.now);
            }
        }
        self.in_flight[failure.worker] = 0;
    }
}

/// Plans and runs one job, and learns from it unless something failed.
fn run(
    machine: &mut Machine,
    history: &mut History,
    residence: Option<&Residence<'_>>,
    failures: &[Failure],
) -> Outcome {
    let workers: Vec<_> = machine.devices.iter().map(|device| Some(device.worker)).collect();
    let work = Work::new(0..machine.items, machine.granule);
    let choice = choose(history, &workers, &work, residence);
    machine.reset();
    let planner = Planner::new(work, &workers, &choice);
    let in_flight = vec![0; workers.len()];
    let mut job = Simulation {
        machine,
        planner,
        now: 0.0,
        ends: BinaryHeap::new(),
        pieces: Vec::new(),
        in_flight,
        arrivals: Vec::new(),
    };
    let (mut ended, mut committed, mut next_tick) = (vec![0; workers.len()], Vec::new(), TICK);

    job.call_workers();
    while let Some(&Reverse((end, at))) = job.ends.peek() {
        let Some(&(worker, _)) = job.pieces[at].as_ref() else {
            job.ends.pop();
            continue;
        };
        if next_tick < f64::from_bits(end) {
            job.now = next_tick;
            next_tick += TICK.max(next_tick / 100.0);
            job.call_workers();
            continue;
        }
        job.ends.pop();
        job.now = f64::from_bits(end);
        ended[worker] += 1;
        if let Some(failure) = failures.iter().find(|f| f.worker == worker && f.piece == ended[worker]) {
            job.fail(*failure);
        } else if let Some((_, piece)) = job.pieces[at].take() {
            committed.push(piece.items.clone());
            job.in_flight[worker] -= 1;
            job.planner.finished(worker, piece, job.now, 0.0);
        }
        job.feed(worker);
        if job.in_flight[worker] == 0 {
            job.call_workers();
        }
    }
    assert!(job.planner.is_over(), "the job hangs: {:#?}", job.planner);
    if failures.is_empty() {
        history.learn(&choice, &job.planner, job.now);
    }
    Outcome { choice, seconds: job.now, committed, stranded: job.planner.stranded() }
}
