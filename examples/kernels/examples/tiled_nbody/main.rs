//! Gravity between all pairs of bodies, from hand-written CUDA C, OpenCL C and Rust, run as one split job.

mod gravity;

use anyhow::ensure;
use bytemuck::Zeroable;
use gpu_sched::{Scheduler, random};

use self::gravity::{Body, Vector, declare, exact};

/// Not a multiple of the tile, so that the last tile and the last work-group are cut short.
const BODIES: usize = 20_000;

fn main() -> anyhow::Result<()> {
    let bodies: Vec<Body> = (0..BODIES as u64)
        .map(|i| random::normal_f32x4(5, i, 0))
        .map(|[x, y, z, w]| Body { x, y, z, mass: w.abs() / BODIES as f32 })
        .collect();
    let mut acceleration = vec![Vector::zeroed(); BODIES];

    let (sched, gravity) = (Scheduler::new()?, declare()?);
    sched.warm(gravity.call().read(&bodies).read(&bodies).write(&mut acceleration))?;
    println!("{}", sched.run(gravity.call().read(&bodies).read(&bodies).write(&mut acceleration))?.report);

    for i in (0..BODIES).rev().step_by(97) {
        let (got, expected) = (acceleration[i], exact(&bodies[i], &bodies));
        let close =
            [got.x, got.y, got.z].into_iter().zip(expected).all(|(a, b)| (f64::from(a) - b).abs() < 1e-5);
        ensure!(close, "body {i} accelerates by {got:?}, but a plain loop gives {expected:?}");
    }
    println!("Every 97th of {BODIES} accelerations agrees with a plain loop in f64.");
    Ok(())
}
