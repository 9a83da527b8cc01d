//! Solves a Poisson problem by conjugate gradients: several kernels over the same resident arrays.

use std::time::Instant;

use anyhow::{Result, ensure};
use clap::Parser;
use examples_scheduling::progress_bar;
use gpu_sched::{Edges, Scheduler, Window, kernel};

/// The residual must shrink by this many powers of ten.
const DIGITS: usize = 10;

#[kernel]
fn laplacian(u: Window<f64, 1>) -> f64 {
    4.0 * u.get(0, 0) - u.get(-1, 0) - u.get(1, 0) - u.get(0, -1) - u.get(0, 1)
}

#[kernel]
fn product(a: &f64, b: &f64) -> f64 {
    *a * *b
}

/// Steps along the search direction, and gives the square of the new residual.
#[kernel]
fn descend(x: &mut f64, residual: &mut f64, direction: &f64, applied: &f64, length: f64) -> f64 {
    *x += length * *direction;
    *residual -= length * *applied;
    *residual * *residual
}

#[kernel]
fn turn(direction: &mut f64, residual: &f64, keep: f64) {
    *direction = *residual + keep * *direction;
}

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
    let (sched, shape, (solution, sources)) = (Scheduler::new()?, [side, side], problem(side));
    let (mut x, mut applied) = (sched.zeros::<f64>(shape)?, sched.zeros::<f64>(shape)?);
    let (mut residual, mut direction) =
        (sched.array_from(shape, &sources)?, sched.array_from(shape, &sources)?);

    let (bar, began) = (progress_bar("digits", 100 * DIGITS)?, Instant::now());
    let first = sched.run(product(&residual, &residual).sum())?.value;
    let (mut norm, mut iterations) = (first, 0);
    while norm > first * 0.01f64.powi(DIGITS as i32) {
        ensure!(
            iterations < 20 * side,
            "the residual is still {} after {iterations} iterations",
            norm.sqrt()
        );
        norm = sched.batch(|batch| {
            batch.run(laplacian(&direction).edges(Edges::Constant(0.0)).write(&mut applied))?;
            let length = norm / batch.run(product(&direction, &applied).sum())?;
            let smaller = batch.run(descend(&mut x, &mut residual, &direction, &applied, length).sum())?;
            batch.run(turn(&mut direction, &residual, smaller / norm))?;
            Ok(smaller)
        })?;
        iterations += 1;
        bar.set_position((50.0 * (first / norm).log10()) as u64);
    }
    bar.finish_and_clear();
    println!(
        "{iterations} iterations on {side} x {side} cells in {:.2?}, the same under any split",
        began.elapsed()
    );
    println!("{}", sched.run(product(&residual, &residual).sum())?.report);

    let worst =
        x.host()?.iter().zip(&solution).map(|(ours, exact)| (ours - exact).abs()).max_by(f64::total_cmp);
    let worst = worst.unwrap_or_default();
    ensure!(worst < 1e-6, "a cell is {worst} from the solution");
    println!("within {worst:.1e} of the solution");
    Ok(())
}
