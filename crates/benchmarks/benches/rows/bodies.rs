//! Gravity between all pairs of bodies: in Rust, and as the `tiled_nbody` example has it in CUDA C.

#[path = "../../../../examples/kernels/examples/tiled_nbody/gravity.rs"]
mod gravity;

use benchmarks::{size, time};
use bytemuck::Zeroable;
use gpu_sched::{Array, kernel, random, sum_over};
use testkit::{Group, Result};

use self::gravity::{Body, SOFTENING, Vector, declare, exact};
use crate::data::{CALLS, TANDEM, ensure, on_gpu};

const BY_HAND: &str = "`tiled_nbody`";

#[kernel]
fn pull(own: &Body, all: &[Body]) -> Vector {
    let [x, y, z] = sum_over(0..all.len(), |j| {
        let other = all[j];
        let (dx, dy, dz) = (other.x - own.x, other.y - own.y, other.z - own.z);
        let square = dx * dx + dy * dy + dz * dz + SOFTENING;
        let scale = other.mass / (square * square.sqrt());
        [dx * scale, dy * scale, dz * scale]
    });
    Vector { x, y, z }
}

pub fn race(group: &mut Group) -> Result {
    let Some(sched) = on_gpu(group, "All pairs of bodies: over `tiled_nbody`")? else { return Ok(()) };
    let (count, by_hand) = (size(17), declare()?);
    let body = |at: usize| random::normal_f32x4(5, at as u64, 0);
    let all = Vec::from_iter((0..count).map(body).map(|[x, y, z, w]| Body {
        x,
        y,
        z,
        mass: w.abs() / count as f32,
    }));
    let (bodies, mut out) = (sched.array_from(count, &all)?, sched.zeros(count)?);
    let is_right = |out: &Array<Vector>, at: usize| -> Result {
        let Vector { x, y, z } = out.get(at)?;
        let are_close =
            [x, y, z].into_iter().zip(exact(&all[at], &all)).all(|(a, b)| (f64::from(a) - b).abs() < 1e-4);
        ensure(are_close, "an acceleration")
    };
    let title = format!("All pairs of 2^{} bodies, GPU only", count.ilog2());
    let times = group
        .race(&title, &mut out)
        .before(|out| Ok(out.fill(Vector::zeroed())?))
        .check(|out| [0, count / 3, count - 1].into_iter().try_for_each(|at| is_right(out, at)))
        .enter_timed(TANDEM, |out| time(CALLS, || Ok(sched.run(pull(&bodies, &bodies).write(out))?)))
        .enter_timed(BY_HAND, |out| {
            time(CALLS, || Ok(sched.run(by_hand.call().read(&bodies).read(&bodies).write(out))?))
        })
        .run();
    group.at_least(&format!("{title}: over {BY_HAND}"), times.speedup(TANDEM, BY_HAND), 0.9);
    Ok(())
}
