//! Gravity between all pairs of bodies, from hand-written CUDA C, OpenCL C and Rust, run as one split job.

use anyhow::ensure;
use bytemuck::{Pod, Zeroable};
use gpu_sched::custom::{Custom, Quantity, Source, Use};
use gpu_sched::{CStruct, Scheduler, random};

/// Not a multiple of the tile, so that the last tile and the last work-group are cut short.
const BODIES: usize = 20_000;
const TILE: usize = 128;
const SOFTENING: f32 = 0.01;

#[derive(Clone, Copy, Pod, Zeroable, CStruct)]
#[repr(C, align(16))]
struct Body {
    x: f32,
    y: f32,
    z: f32,
    mass: f32,
}

#[derive(Debug, Clone, Copy, Pod, Zeroable, CStruct)]
#[repr(C)]
struct Vector {
    x: f32,
    y: f32,
    z: f32,
}

/// The operations of `pull.h` in the same order, so that the bits do not depend on the split.
fn add_pull(sum: Vector, on: &Body, from: &Body) -> Vector {
    let (dx, dy, dz) = (from.x - on.x, from.y - on.y, from.z - on.z);
    let square = dx * dx + dy * dy + dz * dz + SOFTENING;
    let scale = from.mass / (square * square.sqrt());
    Vector { x: sum.x + dx * scale, y: sum.y + dy * scale, z: sum.z + dz * scale }
}

fn declare() -> anyhow::Result<Custom> {
    let source = Source::new()
        .define("TILE", TILE)
        .define("SOFTENING", format!("{SOFTENING:?}f"))
        .include("body.h", Body::c_declaration() + &Vector::c_declaration())
        .include("pull.h", include_str!("pull.h"))
        .cuda(include_str!("gravity.cu"))
        .opencl(include_str!("gravity.cl"));
    let declared = Custom::declare("gravity", source)
        .work_group(TILE)
        .number::<i32>(Quantity::Count)
        .number::<i32>(Quantity::Len("all"))
        .array::<Body>("own", Use::Read)
        .array::<Body>("all", Use::Whole)
        .array::<Vector>("acceleration", Use::Write)
        .cpu(|piece| {
            let (own, all) = (piece.read::<Body>("own")?, piece.read::<Body>("all")?);
            for (sum, body) in piece.write::<Vector>("acceleration")?.iter_mut().zip(own) {
                *sum = all.iter().fold(Vector::zeroed(), |sum, other| add_pull(sum, body, other));
            }
            Ok(())
        });
    // SAFETY: both kernels take these parameters. Thread `i < count` alone touches `own[i]` and
    // `acceleration[i]`, `all` is read below `total`, and this program passes an `all` of `BODIES` elements.
    Ok(unsafe { declared.build() }?)
}

/// Newton's law in `f64`, written afresh.
fn exact(on: &Body, bodies: &[Body]) -> [f64; 3] {
    let position = |body: &Body| [body.x, body.y, body.z].map(f64::from);
    bodies.iter().fold([0.0; 3], |sum, from| {
        let gap = [0, 1, 2].map(|axis| position(from)[axis] - position(on)[axis]);
        let falloff = (gap.iter().map(|d| d * d).sum::<f64>() + f64::from(SOFTENING)).powf(-1.5);
        [0, 1, 2].map(|axis| sum[axis] + f64::from(from.mass) * gap[axis] * falloff)
    })
}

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
