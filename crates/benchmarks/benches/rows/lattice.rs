//! One step of a D2Q9 lattice Boltzmann fluid, with the nine populations of a cell side by side.

use benchmarks::{size, time};
use gpu_sched::{Edges, Index, Row, RowMut, Window, each, kernel, kernel_fn};
use testkit::{Group, Result};

use crate::data::{CALLS, TANDEM, charge, ensure, on_gpu};

const COPY: &str = "Tandem, a copy";
const COLLISION: &str = "Tandem, the collision alone, on rows";
const DX: [i32; 9] = [-1, 0, 1, -1, 0, 1, -1, 0, 1];
const DY: [i32; 9] = [-1, -1, -1, 0, 0, 0, 1, 1, 1];
const WEIGHTS: [f32; 9] = {
    let [corner, side] = [1.0 / 36.0, 1.0 / 9.0];
    [corner, side, corner, side, 4.0 / 9.0, side, corner, side, corner]
};
const RELAXATION: f32 = 1.7;

#[kernel_fn]
fn collide(f: [f32; 9]) -> [f32; 9] {
    let density: f32 = f.iter().sum();
    let ux = ((f[2] + f[5] + f[8]) - (f[0] + f[3] + f[6])) / density;
    let uy = ((f[6] + f[7] + f[8]) - (f[0] + f[1] + f[2])) / density;
    let rest = 1.0 - 1.5 * (ux * ux + uy * uy);
    std::array::from_fn(|i| {
        let along = 3.0 * (DX[i] as f32 * ux + DY[i] as f32 * uy);
        f[i] + RELAXATION * (WEIGHTS[i] * density * (rest + along + 0.5 * along * along) - f[i])
    })
}

#[kernel]
fn step(cells: Window<[f32; 9], 1>) -> [f32; 9] {
    collide(std::array::from_fn(|i| cells.get(1 - i as i32 % 3, 1 - i as i32 / 3)[i]))
}

#[kernel]
fn collide_row(f: Row<f32>, out: RowMut<f32>) {
    let after = collide(std::array::from_fn(|i| f[i]));
    out.fill_with(|i| after[i]);
}

#[kernel]
fn stirred(at: Index) -> [f32; 9] {
    std::array::from_fn(|i| WEIGHTS[i] * (1.0 + 0.1 * charge((9 * at.flat() + i) as u32)))
}

pub fn race(group: &mut Group) -> Result {
    let Some(sched) = on_gpu(group, "A lattice Boltzmann step: over a copy")? else { return Ok(()) };
    let (height, width) = (size(24).isqrt(), 2 * size(24).isqrt());
    let (cells, mut next) = (sched.collect(stirred().over([height, width]))?, sched.zeros([height, width])?);
    let floats = sched.array_from([height * width, 9], cells.host()?.as_flattened())?;
    let (mut copy, mut collided) = (sched.zeros([height * width, 9])?, sched.zeros([height * width, 9])?);
    let title = format!("A D2Q9 step on {width} × {height} cells, GPU only");
    let times = group
        .race(&title, &mut ())
        .warm_ups(2)
        .enter_timed(TANDEM, |()| {
            time(CALLS, || Ok(sched.run(step(&cells).edges(Edges::Wrap).write(&mut next))?))
        })
        .enter_timed(COLLISION, |()| time(CALLS, || Ok(sched.run(collide_row(&floats, &mut collided))?)))
        .enter_timed(COPY, |()| time(CALLS, || Ok(sched.run(each(&floats).write(&mut copy))?)))
        .run();
    let (cells, next, collided) = (cells.host()?, next.host()?, collided.host()?);
    for at in (0..cells.len()).step_by(4099) {
        let back = |at: usize, by: i32, len: usize| (at + len).wrapping_add_signed(-by as isize) % len;
        let from =
            |i: usize| cells[back(at / width, DY[i], height) * width + back(at % width, DX[i], width)][i];
        ensure(
            next[at] == collide(std::array::from_fn(from)) && collided[9 * at..][..9] == collide(cells[at]),
            "a cell",
        )?;
    }
    group.at_least(&format!("{title}: over a copy"), times.speedup(TANDEM, COPY), 0.85);
    group.note("The collision alone, on rows: over a copy", times.speedup(COLLISION, COPY), "×");
    Ok(())
}
