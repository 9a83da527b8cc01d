//! The best fixed splits between the CPU and the GPU: by hand, and by Tandem with its shares given.

use std::time::Duration;

use benchmarks::arrays::{Arrays, HostArray, Slices};
use benchmarks::peers::openmp::OpenMp;
use benchmarks::peers::pipeline::{Pipeline, SHARES, Split};
use benchmarks::{ours, time};
use gpu_sched::Scheduler;
use testkit::Result;

/// Finds the GPU's share for which `run` is fastest: it tries every fourth, and then each near the best of those.
fn best<G>(
    prepare: impl Fn(usize) -> Result<G>,
    mut run: impl FnMut(&G) -> Result,
) -> Result<(Duration, usize)> {
    let mut fastest = |shares: Vec<usize>, rounds: usize| -> Result<(Duration, usize)> {
        let mut best = (Duration::MAX, shares[0]);
        for share in shares {
            let gear = prepare(share)?;
            run(&gear)?;
            let mut times = (0..rounds).map(|_| time(1, || run(&gear))).collect::<Result<Vec<_>>>()?;
            times.sort();
            best = best.min((times[rounds / 2], share));
        }
        Ok(best)
    };
    let (_, near) = fastest((4..=SHARES).step_by(4).collect(), 3)?;
    fastest((near - 3..=SHARES.min(near + 3)).collect(), 5)
}

/// Tandem, with the shares that suit the job best.
pub fn by_tandem(arrays: &mut Arrays<impl HostArray>) -> Result<Scheduler> {
    let devices = format!("cpu,{}", ours::gpu()?);
    let build = |share: usize| {
        Ok(Scheduler::builder().devices(&devices).shares(&[(SHARES - share) as f64, share as f64]).build()?)
    };
    let (_, share) = best(build, |sched| Ok(sched.run(arrays.job()).map(drop)?))?;
    println!("Tandem's best fixed split gives the GPU {share} parts of {SHARES}.");
    build(share)
}

/// What runs the CPU's part of a split by hand.
pub enum CpuHalf {
    OpenMp(OpenMp),
    /// Tandem's own loops, so that only the splitting and the GPU's part differ.
    Ours(Scheduler),
}

impl CpuHalf {
    fn run(&self, mut slices: Slices) -> Result {
        match self {
            Self::OpenMp(peer) => peer.run(slices),
            Self::Ours(sched) => drop(sched.run(slices.job())?),
        }
        Ok(())
    }
}

/// CUDA by hand beside the CPU, at their best split.
pub struct ByHand {
    pipeline: Pipeline,
    split: Split,
    cpu: CpuHalf,
}

impl ByHand {
    pub fn new(arrays: &mut Arrays<impl HostArray>, cpu: CpuHalf) -> Result<Self> {
        let pipeline = Pipeline::new(arrays.work)?;
        let mut tune = |mapped| -> Result<_> {
            let run = |split: &Split| pipeline.run(arrays.slices(), *split, |rest| cpu.run(rest));
            let (time, share) = best(|share| Ok(Split { share, mapped }), run)?;
            Ok((time, Split { share, mapped }))
        };
        let (_, split) = std::cmp::min_by_key(tune(false)?, tune(true)?, |found| found.0);
        println!("A best fixed split by hand is {split:?}, of {SHARES} parts.");
        Ok(Self { pipeline, split, cpu })
    }

    pub fn run(&mut self, arrays: &mut Arrays<impl HostArray>) -> Result<Duration> {
        time(1, || self.pipeline.run(arrays.slices(), self.split, |rest| self.cpu.run(rest)))
    }
}
