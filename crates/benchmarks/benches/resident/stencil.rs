//! A five-point stencil that ping-pongs between two resident arrays.

use std::mem::swap;

use benchmarks::arrays::input;
use benchmarks::ours::DEFAULT;
use benchmarks::peers::cuda::{DeviceArray, Gpu, arg};
use benchmarks::{size, time};
use gpu_sched::{Array, Scheduler, Window, kernel};
use gpu_sys::cuda::Function;
use rayon::prelude::*;
use testkit::{Group, Result, Times};

use crate::{BY_HAND, SETTLING_JOBS, open_gpu};

#[kernel]
fn smooth(t: Window<f32, 1>) -> f32 {
    0.2 * (t.get(0, 0) + t.get(-1, 0) + t.get(1, 0) + t.get(0, -1) + t.get(0, 1))
}

/// Memory sets the pace. Each step is waited for.
pub fn large(group: &mut Group) -> Result {
    let side = 1 << (size(28).ilog2() / 2);
    let title = format!("Stencil, {side}², resident");
    let times = race(group, &title, side, 10, false)?;
    group.at_least(&format!("{title}: over CUDA by hand"), times.speedup_over_best(DEFAULT, &BY_HAND), 0.9);
    Ok(())
}

/// Launching sets the pace. Only the last step is waited for.
pub fn batch(group: &mut Group) -> Result {
    let title = "Stencil, 1024², in a batch";
    let times = race(group, title, 1024, 500, true)?;
    let slowdown = times.speedup_over_best(DEFAULT, &BY_HAND).map(f64::recip);
    group.at_most(&format!("{title}: time over raw launches back to back"), slowdown, 1.3);
    Ok(())
}

/// The grid of the last step, and the one before it.
struct Grids<A> {
    now: A,
    before: A,
}

impl Grids<Array<f32>> {
    fn advance(&mut self, sched: &Scheduler, steps: u32, batched: bool) -> Result {
        let Self { now, before } = self;
        if batched {
            sched.batch(|batch| {
                for _ in 0..steps {
                    swap(now, before);
                    batch.run(smooth(&*before).write(now))?;
                }
                Ok(())
            })?;
            return Ok(());
        }
        for _ in 0..steps {
            swap(now, before);
            sched.run(smooth(&*before).write(now))?;
        }
        Ok(())
    }
}

struct ByHand<'a> {
    gpu: &'a Gpu,
    kernel: Function,
    /// The cells that a thread takes along each axis.
    cells: u32,
    side: u32,
    grids: Grids<DeviceArray<f32>>,
}

impl ByHand<'_> {
    fn advance(&mut self, steps: u32, batched: bool) -> Result {
        let block = [32, 8];
        let grid = block.map(|threads| self.side / self.cells / threads);
        for _ in 0..steps {
            swap(&mut self.grids.now, &mut self.grids.before);
            let (from, to) = (self.grids.before.address(), self.grids.now.address());
            // SAFETY: these are the kernel's parameters, its threads cover the square exactly, and freeing a
            // device array waits for the kernels that use it.
            unsafe {
                self.gpu.launch(&self.kernel, grid, block, &mut [arg(&from), arg(&to), arg(&self.side)])
            }?;
            if !batched {
                self.gpu.finish()?;
            }
        }
        self.gpu.finish()
    }
}

/// Times one step, as the mean of `steps`.
fn race(group: &mut Group, title: &str, side: usize, steps: u32, batched: bool) -> Result<Times> {
    let mut now: Vec<f32> = (0..side * side).into_par_iter().map(|index| input(0, index)).collect();
    let mut before = vec![f32::NAN; side * side];
    let sched = Scheduler::new()?;
    let mut ours =
        Grids { now: sched.array_from([side; 2], &now)?, before: sched.array_from([side; 2], &before)? };
    sched.warm(smooth(&ours.now).write(&mut ours.before))?;
    ours.advance(&sched, SETTLING_JOBS, false)?;

    let gpu = open_gpu();
    let mut peers = Vec::new();
    if let Ok(gpu) = &gpu {
        let module = gpu.compile(include_str!("../../peers/stencil.cu"), &[])?;
        for cells in [1, 4] {
            let grids = Grids { now: gpu.upload(&now)?, before: gpu.poisoned(now.len())? };
            peers.push(ByHand {
                gpu,
                kernel: module.function(&format!("stencil{cells}"))?,
                cells,
                side: side as u32,
                grids,
            });
        }
    }

    let mut no_state = ();
    let mut race = group.race(title, &mut no_state).warm_ups(3);
    race = race.enter_timed(DEFAULT, |()| Ok(time(1, || ours.advance(&sched, steps, batched))? / steps));
    let mut entrants = peers.iter_mut();
    for name in BY_HAND {
        let peer = gpu.as_ref().map(|_| entrants.next().expect("there is a peer for each name"));
        race = race.enter_with(name, peer, |peer, ()| Ok(time(1, || peer.advance(steps, batched))? / steps));
    }
    let times = race.run();

    check(DEFAULT, &ours.before.host()?, &ours.now.host()?, side)?;
    for (name, peer) in BY_HAND.into_iter().zip(&peers) {
        peer.gpu.download(&peer.grids.before, &mut before)?;
        peer.gpu.download(&peer.grids.now, &mut now)?;
        check(name, &before, &now, side)?;
    }
    Ok(times)
}

/// Checks the last step, cell for cell, and that all steps kept the values within the range they began in.
fn check(who: &str, before: &[f32], now: &[f32], side: usize) -> Result {
    let wrong = now.par_chunks(side).enumerate().position_first(|(y, row)| {
        let [up, own, down] =
            [y.saturating_sub(1), y, (y + 1).min(side - 1)].map(|y| &before[y * side..][..side]);
        row.iter().enumerate().any(|(x, found)| {
            let sum = own[x] + own[x.saturating_sub(1)] + own[(x + 1).min(side - 1)] + up[x] + down[x];
            *found != 0.2 * sum || !(0.5..1.5).contains(found)
        })
    });
    wrong.map_or(Ok(()), |row| Err(format!("{who}: row {row} is wrong").into()))
}
