//! A particle-in-cell code in one dimension, whose charge is deposited in `Bins<f32>`, and whose field is a prefix sum.

use gpu_sched::{Array, Bins, Result, Scheduler, each, kernel, kernel_fn};

/// The length of the ring. Lengths are in cells, and times in units of one over the plasma frequency.
pub const CELLS: usize = 256;
const STEP: f32 = 0.1;

/// A position and a velocity.
pub type Electron = [f32; 2];

/// The cell of a position, and how far into it that is.
#[kernel_fn]
fn locate(position: f32) -> (usize, f32) {
    (position as usize % CELLS, position.fract())
}

#[kernel]
fn deposit(electron: &Electron, charge: Bins<f32>, weight: f32) {
    let (cell, far) = locate(electron[0]);
    charge.add(cell, -weight * (1.0 - far));
    charge.add((cell + 1) % CELLS, -weight * far);
}

/// By Gauss's law `flux[i]`, less its mean, is the field between the points `i` and `i + 1`.
#[kernel]
fn push(electron: &mut Electron, flux: &[f32], total: &[f32]) {
    let (cell, far) = locate(electron[0]);
    let at = |point: usize| {
        0.5 * (flux[(point + CELLS - 1) % CELLS] + flux[point % CELLS]) - total[0] / CELLS as f32
    };
    electron[1] -= STEP * (at(cell) * (1.0 - far) + at(cell + 1) * far);
    electron[0] = (electron[0] + STEP * electron[1]).rem_euclid(CELLS as f32);
}

/// Moves the electrons by some steps.
pub fn advance(sched: &Scheduler, electrons: &mut Array<Electron>, steps: u32) -> Result<()> {
    let (mut charge, mut flux, mut total) = (sched.zeros(CELLS)?, sched.zeros(CELLS)?, sched.zeros(1)?);
    for _ in 0..steps {
        // The ions stay where they are.
        charge.fill(1.0)?;
        sched.run(deposit(electrons, &mut charge, CELLS as f32 / electrons.len() as f32))?;
        sched.run(each(&charge).prefix_sum(&mut flux))?;
        sched.run(each(&flux).sum().store(&mut total))?;
        sched.run(push(electrons, &flux, &total))?;
    }
    Ok(())
}
