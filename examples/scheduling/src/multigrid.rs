//! Multigrid for Poisson's equation in a cube: windows between grids of two sizes, all of them resident.

use gpu_sched::{Array, Edges, Index, Result, Runnable, Scheduler, Window, kernel, kernel_fn};

/// The weight at which Jacobi's method best damps what the next grid cannot hold.
const WEIGHT: f64 = 6.0 / 7.0;
/// A grid has only inner points. The solution is zero on the boundary, which lies just beyond them.
const BOUNDARY: Edges<f64> = Edges::Constant(0.0);

#[kernel_fn]
fn defect(u: Window<f64, 1>, f: f64) -> f64 {
    let around = u.get(-1, 0) + u.get(1, 0) + u.get(0, -1) + u.get(0, 1) + u.get3(0, 0, -1) + u.get3(0, 0, 1);
    f + around - 6.0 * u.get(0, 0)
}

#[kernel]
fn residual(u: Window<f64, 1>, f: &f64) -> f64 {
    defect(u, *f)
}

#[kernel]
fn smooth(u: Window<f64, 1>, f: &f64) -> f64 {
    u.get(0, 0) + WEIGHT / 6.0 * defect(u, *f)
}

#[kernel]
fn zero() -> f64 {
    0.0
}

/// A weighted mean of 27 fine points, times 4 for a spacing twice as wide.
#[kernel]
fn restrict(fine: Window<f64, 1>) -> f64 {
    let mut sum = 0.0;
    for dz in -1..=1i32 {
        for dy in -1..=1i32 {
            for dx in -1..=1i32 {
                sum += fine.get3(dx, dy, dz) * f64::from(8 >> (dx.abs() + dy.abs() + dz.abs()));
            }
        }
    }
    sum / 16.0
}

/// Along each axis, an odd point lies on a coarse one, and an even one between that and the one before.
#[kernel]
fn correct(u: &mut f64, coarse: Window<f64, 1>, at: Index) {
    let [dx, dy, dz] = [at.x(), at.y(), at.z()].map(|at| (at % 2) as i32 - 1);
    let plane = |dz| {
        coarse.get3(0, 0, dz) + coarse.get3(dx, 0, dz) + coarse.get3(0, dy, dz) + coarse.get3(dx, dy, dz)
    };
    *u += (plane(0) + plane(dz)) / 8.0;
}

/// One grid.
#[derive(Debug)]
pub struct Level {
    /// The solution so far.
    pub u: Array<f64>,
    f: Array<f64>,
    spare: Array<f64>,
}

/// The grids, finest first. That has 2^`depth` - 1 points a side, and `sources` as its right-hand side.
pub fn levels(sched: &Scheduler, depth: u32, sources: &[f64]) -> Result<Vec<Level>> {
    let level = |depth: u32| {
        let grid = || sched.zeros([(1 << depth) - 1; 3]);
        Ok(Level { u: grid()?, f: grid()?, spare: grid()? })
    };
    let mut levels = (1..=depth).rev().map(level).collect::<Result<Vec<_>>>()?;
    levels[0].f.copy_from(sources)?;
    Ok(levels)
}

/// Runs cycles, and watches what they move.
#[derive(Debug)]
pub struct Solver<'s> {
    /// Where they run.
    pub sched: &'s Scheduler,
    /// The bytes that have gone to or from devices.
    pub moved: u64,
}

impl Solver<'_> {
    fn run<'a>(&mut self, job: impl Runnable<'a>) -> Result<()> {
        let report = self.sched.run(job)?.report;
        self.moved += report.devices().iter().map(|it| it.uploaded() + it.downloaded()).sum::<u64>();
        Ok(())
    }

    fn smooth_twice(&mut self, Level { u, f, spare }: &mut Level) -> Result<()> {
        self.run(smooth(u, f).edges(BOUNDARY).write(spare))?;
        self.run(smooth(spare, f).edges(BOUNDARY).write(u))
    }

    /// One V-cycle.
    pub fn cycle(&mut self, levels: &mut [Level]) -> Result<()> {
        let [fine, coarser @ ..] = levels else { return Ok(()) };
        self.smooth_twice(fine)?;
        if let [coarse, ..] = coarser {
            self.run(residual(&fine.u, &fine.f).edges(BOUNDARY).write(&mut fine.spare))?;
            self.run(
                restrict(&fine.spare).step_of("fine", 2).origin_of("fine", [1, 1, 1]).write(&mut coarse.f),
            )?;
            self.run(zero().write(&mut coarse.u))?;
            self.cycle(coarser)?;
            self.run(correct(&mut fine.u, &coarser[0].u).repeat_of("coarse", 2).edges(BOUNDARY))?;
        }
        self.smooth_twice(fine)
    }
}
