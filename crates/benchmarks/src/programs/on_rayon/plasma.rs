//! The plasma on rayon. Each thread deposits in a grid of `f64` of its own, as sums in `f32` lose the field.

use rayon::prelude::*;

type Electron = [f32; 2];

const CELLS: usize = 256;
const STEP: f32 = 0.1;

fn locate(position: f32) -> (usize, f32) {
    let whole = position as u32;
    (whole as usize % CELLS, position - whole as f32)
}

fn deposit(electrons: &[Electron]) -> [f64; CELLS] {
    let mut grid = [0.0; CELLS];
    for electron in electrons {
        let (cell, far) = locate(electron[0]);
        grid[cell] += f64::from(1.0 - far);
        grid[(cell + 1) % CELLS] += f64::from(far);
    }
    grid
}

pub(crate) fn run(start: &[Electron], steps: u32) -> Vec<Electron> {
    let (mut electrons, weight) = (start.to_vec(), CELLS as f64 / start.len() as f64);
    for _ in 0..steps {
        let grids = electrons.par_chunks(1 << 14).map(deposit);
        let grid = grids.reduce(|| [0.0; CELLS], |a, b| std::array::from_fn(|at| a[at] + b[at]));
        let mut sum = 0.0;
        let flux = grid.map(|electrons| {
            sum += 1.0 - weight * electrons;
            sum as f32
        });
        let mean = flux.iter().sum::<f32>() / CELLS as f32;
        let field: [f32; CELLS] =
            std::array::from_fn(|at| 0.5 * (flux[(at + CELLS - 1) % CELLS] + flux[at]) - mean);
        electrons.par_iter_mut().for_each(|[position, velocity]| {
            let (cell, far) = locate(*position);
            *velocity -= STEP * (field[cell] * (1.0 - far) + field[(cell + 1) % CELLS] * far);
            *position += STEP * *velocity;
            if !(0.0..CELLS as f32).contains(position) {
                *position = position.rem_euclid(CELLS as f32);
            }
        });
    }
    electrons
}
