//! Conjugate gradients for Poisson's equation on a square: several kernels over the same resident arrays.

use gpu_sched::{Array, Edges, Result, Scheduler, Window, kernel};

#[kernel]
fn laplacian(u: Window<f64, 1>) -> f64 {
    4.0 * u.get(0, 0) - u.get(-1, 0) - u.get(1, 0) - u.get(0, -1) - u.get(0, 1)
}

/// A term of a dot product.
#[kernel]
pub fn product(a: &f64, b: &f64) -> f64 {
    *a * *b
}

/// Steps along the search direction, and gives the square of the new residual.
#[kernel]
pub fn descend(x: &mut f64, residual: &mut f64, direction: &f64, applied: &f64, length: f64) -> f64 {
    *x += length * *direction;
    *residual -= length * *applied;
    *residual * *residual
}

/// Makes the next search direction.
#[kernel]
pub fn turn(direction: &mut f64, residual: &f64, keep: f64) {
    *direction = *residual + keep * *direction;
}

/// The state between two iterations.
#[derive(Debug)]
pub struct Solver {
    /// The solution so far.
    pub x: Array<f64>,
    /// The square of the residual's length.
    pub norm: f64,
    residual: Array<f64>,
    direction: Array<f64>,
    applied: Array<f64>,
}

impl Solver {
    /// Starts from zero, with `sources` as the right-hand side.
    pub fn new(sched: &Scheduler, side: usize, sources: &[f64]) -> Result<Self> {
        let (x, applied) = (sched.zeros([side, side])?, sched.zeros([side, side])?);
        let residual = sched.array_from([side, side], sources)?;
        let norm = sched.run(product(&residual, &residual).sum())?.value;
        Ok(Self { x, norm, direction: residual.try_clone()?, residual, applied })
    }

    /// One iteration.
    pub fn iterate(&mut self, sched: &Scheduler) -> Result<()> {
        let Self { x, norm, residual, direction, applied } = self;
        *norm = sched.batch(|batch| {
            batch.run(laplacian(direction).edges(Edges::Constant(0.0)).write(applied))?;
            let length = *norm / batch.run(product(direction, applied).sum())?;
            let smaller = batch.run(descend(x, residual, direction, applied, length).sum())?;
            batch.run(turn(direction, residual, smaller / *norm))?;
            Ok(smaller)
        })?;
        Ok(())
    }
}
