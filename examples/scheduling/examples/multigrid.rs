//! Solves a 3-D Poisson problem by multigrid V-cycles, and counts the bytes that move. The solver is `../src/multigrid.rs`.

use std::f64::consts::PI;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::Parser;
use examples_scheduling::multigrid::{Solver, levels};
use gpu_sched::{Scheduler, bytemuck, kernel};

const CYCLES: usize = 8;

#[kernel]
fn error(u: &f64, exact: &f64) -> f64 {
    (*u - *exact).abs()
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
    let mut levels = levels(&sched, depth, sources)?;
    let (mut solver, mut took) = (Solver { sched: &sched, moved: 0 }, Duration::ZERO);
    for _ in 0..CYCLES {
        let began = Instant::now();
        solver.moved = 0;
        solver.cycle(&mut levels)?;
        took = began.elapsed();
    }
    let worst = sched.run(error(&levels[0].u, exact).max())?.value;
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
    let (problem, found) = (problem(side), Scheduler::new()?.warm(error(&[0.0], &[0.0]).max())?);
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
