//! Solves a Poisson problem by conjugate gradients. The solver is `../src/conjugate_gradient.rs`.

use std::time::Instant;

use anyhow::{Result, ensure};
use clap::Parser;
use examples_scheduling::conjugate_gradient::{Solver, product};
use examples_scheduling::progress_bar;
use gpu_sched::Scheduler;

/// The residual must shrink by this many powers of ten.
const DIGITS: usize = 10;

#[derive(Parser)]
#[command(about = "Solves a Poisson problem on a square grid by conjugate gradients")]
struct Options {
    /// The grid's side, in cells.
    #[arg(long, default_value_t = 768, value_parser = clap::value_parser!(u16).range(1..))]
    side: u16,
}

/// A chosen solution, and the right-hand side that has it, worked out in plain Rust.
fn problem(side: usize) -> (Vec<f64>, Vec<f64>) {
    let u = |x: usize, y: usize| {
        let (s, t) = (x as f64 / (side + 1) as f64, y as f64 / (side + 1) as f64);
        16.0 * s * (1.0 - s) * t * (1.0 - t) * (7.0 * s + 3.0 * t * t).cos()
    };
    let cell = |(x, y)| (u(x, y), 4.0 * u(x, y) - u(x - 1, y) - u(x + 1, y) - u(x, y - 1) - u(x, y + 1));
    (1..=side).flat_map(|y| (1..=side).map(move |x| (x, y))).map(cell).unzip()
}

fn main() -> Result<()> {
    let side = usize::from(Options::parse().side);
    let (sched, (solution, sources)) = (Scheduler::new()?, problem(side));
    let (bar, began) = (progress_bar("digits", 100 * DIGITS)?, Instant::now());
    let mut solver = Solver::new(&sched, side, &sources)?;
    let (first, mut iterations) = (solver.norm, 0);
    while solver.norm > first * 0.01f64.powi(DIGITS as i32) {
        ensure!(
            iterations < 20 * side,
            "the residual is still {} after {iterations} iterations",
            solver.norm.sqrt()
        );
        solver.iterate(&sched)?;
        iterations += 1;
        bar.set_position((50.0 * (first / solver.norm).log10()) as u64);
    }
    bar.finish_and_clear();
    println!(
        "{iterations} iterations on {side} x {side} cells in {:.2?}, the same under any split",
        began.elapsed()
    );
    println!("{}", sched.run(product(&solver.x, &solver.x).sum())?.report);

    let worst = solver
        .x
        .host()?
        .iter()
        .zip(&solution)
        .map(|(ours, exact)| (ours - exact).abs())
        .max_by(f64::total_cmp);
    let worst = worst.unwrap_or_default();
    ensure!(worst < 1e-6, "a cell is {worst} from the solution");
    println!("within {worst:.1e} of the solution");
    Ok(())
}
