//! The kernel, in its three languages.

use bytemuck::{Pod, Zeroable};
use gpu_sched::CStruct;
use gpu_sched::custom::{Custom, Quantity, Source, Use};

const TILE: usize = 128;
pub const SOFTENING: f32 = 0.01;

#[derive(Clone, Copy, Pod, Zeroable, CStruct)]
#[repr(C, align(16))]
pub struct Body {
    pub x: f32,
    pub y: f32,
    pub z: f32,
    pub mass: f32,
}

#[derive(Debug, Clone, Copy, Pod, Zeroable, CStruct)]
#[repr(C)]
pub struct Vector {
    pub x: f32,
    pub y: f32,
    pub z: f32,
}

/// The operations of `pull.h` in the same order, so that the bits do not depend on the split.
fn add_pull(sum: Vector, on: &Body, from: &Body) -> Vector {
    let (dx, dy, dz) = (from.x - on.x, from.y - on.y, from.z - on.z);
    let square = dx * dx + dy * dy + dz * dz + SOFTENING;
    let scale = from.mass / (square * square.sqrt());
    Vector { x: sum.x + dx * scale, y: sum.y + dy * scale, z: sum.z + dz * scale }
}

pub fn declare() -> Result<Custom, gpu_sched::KernelError> {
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
    // `acceleration[i]`, `all` is read below `total`, and its callers pass an `all` that is not empty.
    unsafe { declared.build() }
}

/// Newton's law in `f64`, written afresh.
pub fn exact(on: &Body, bodies: &[Body]) -> [f64; 3] {
    let position = |body: &Body| [body.x, body.y, body.z].map(f64::from);
    bodies.iter().fold([0.0; 3], |sum, from| {
        let gap = [0, 1, 2].map(|axis| position(from)[axis] - position(on)[axis]);
        let falloff = (gap.iter().map(|d| d * d).sum::<f64>() + f64::from(SOFTENING)).powf(-1.5);
        [0, 1, 2].map(|axis| sum[axis] + f64::from(from.mass) * gap[axis] * falloff)
    })
}
