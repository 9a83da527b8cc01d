//! Solves a 3-D Poisson problem by multigrid V-cycles: windows between grids of two sizes, all of them resident.

use std::f64::consts::PI;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::Parser;
use gpu_sched::{Array, Edges, Index, Runnable, Scheduler, Window, bytemuck, kernel, kernel_fn};

const CYCLES: usize = 8;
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

#[kernel]
fn error(u: &f64, exact: &f64) -> f64 {
    (*u - *exact).abs()
}

struct Level {
    u: Array<f64>,
    f: Array<f64>,
    spare: Array<f64>,
}

/// A scheduler, and the bytes that its jobs have moved.
struct Solver {
    sched: Scheduler,
    moved: u64,
}

impl Solver {
    fn run<'a>(&mut self, job: impl Runnable<'a>) -> Result<()> {
        let report = self.sched.run(job)?.report;
        self.moved += report.devices().iter().map(|it| it.uploaded() + it.downloaded()).sum::<u64>();
        Ok(())
    }

    fn smooth_twice(&mut self, Level { u, f, spare }: &mut Level) -> Result<()> {
        self.run(smooth(u, f).edges(BOUNDARY).write(spare))?;
        self.run(smooth(spare, f).edges(BOUNDARY).write(u))
    }

    fn cycle(&mut self, levels: &mut [Level]) -> Result<()> {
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

/// A sum of waves, and the right-hand side that has it as its solution, in plain Rust.
fn problem(side: usize) -> (Vec<f64>, Vec<f64>) {
    let waves = [[1.0, 1.0, 1.0], [2.0, 5.0, 3.0], [7.0, 1.0, 6.0]];
    let angle = |number: f64| number * PI / (side + 1) as f64;
    let point = |flat: usize| {
        let at = [flat % side, flat / side % side, flat / side / side].map(|at| (at + 1) as f64);
        waves.iter().fold((0.0, 0.0), |(u, f), wave| {
            let value: f64 = wave.iter().zip(at).map(|(&number, at)| (angle(number) * at).sin()).product();
            (u + value, f + value * wave.iter().map(|&number| 2.0 - 2.0 * angle(number).cos()).sum::<f64>())
        })
    };
    (0..side.pow(3)).map(point).unzip()
}

/// Gives the solution's checksum, and the time and the bytes of the last cycle.
fn solve(
    sched: Scheduler,
    depth: u32,
    (exact, sources): &(Vec<f64>, Vec<f64>),
) -> Result<(u64, Duration, u64)> {
    let level = |depth: u32| {
        let grid = || sched.zeros([(1 << depth) - 1; 3]);
        Ok(Level { u: grid()?, f: grid()?, spare: grid()? })
    };
    let mut levels = (1..=depth).rev().map(level).collect::<Result<Vec<_>>>()?;
    levels[0].f.copy_from(sources)?;
    let (mut solver, mut took) = (Solver { sched, moved: 0 }, Duration::ZERO);
    for _ in 0..CYCLES {
        let began = Instant::now();
        solver.moved = 0;
        solver.cycle(&mut levels)?;
        took = began.elapsed();
    }
    let worst = solver.sched.run(error(&levels[0].u, exact).max())?.value;
    ensure!(worst < 1e-4, "a point is {worst} from the solution");
    let mut checksum = DefaultHasher::new();
    bytemuck::cast_slice::<_, u64>(&levels[0].u.host()?).hash(&mut checksum);
    Ok((checksum.finish(), took, solver.moved))
}

#[derive(Parser)]
#[command(about = "Solves a Poisson problem in a cube by multigrid, on each device alone and on all at once")]
struct Options {
    /// The number of grids. The finest has two to this power, less one, points a side.
    #[arg(long, default_value_t = 7, value_parser = clap::value_parser!(u32).range(3..=10))]
    levels: u32,
}

fn main() -> Result<()> {
    let depth = Options::parse().levels;
    let side = (1usize << depth) - 1;
    let (problem, found) = (problem(side), Scheduler::new()?.warm(zero().over(1).sum())?);
    let names =
        Vec::from_iter(found.devices().iter().filter(|it| it.sat_out().is_none()).map(|it| it.name()));
    let mut teams = Vec::from_iter(names.chunks(1));
    teams.extend((names.len() > 1).then_some(&names[..]));

    println!("{CYCLES} V-cycles on {side}³ points. The last of them:");
    let mut checksums = Vec::new();
    for team in teams {
        // Equal shares show what a split moves. Left to itself, the scheduler would find faster ones.
        let sched = Scheduler::builder().devices(&team.join(",")).shares(&vec![1.0; team.len()]).build()?;
        let (checksum, took, moved) = solve(sched, depth, &problem)?;
        let planes = moved as f64 / (side * side * size_of::<f64>()) as f64;
        println!(
            "{:>24}: {took:8.1?}, {moved} bytes moved ({planes:.1} planes), checksum {checksum:016x}",
            team.join(" + ")
        );
        ensure!(planes <= 40.0 * (team.len() - 1) as f64, "more than halos and coarse grids moved");
        checksums.push(checksum);
    }
    ensure!(checksums.iter().all(|&it| it == checksums[0]), "the solutions differ");
    Ok(())
}
