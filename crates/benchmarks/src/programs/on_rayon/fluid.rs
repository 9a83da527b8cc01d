//! The particle fluid on rayon.

use rayon::prelude::*;

type Particle = [f32; 4];

const REST_DENSITY: f32 = 4.85;
const STIFFNESS: f32 = 12.0;
const VISCOSITY: f32 = 0.4;
const GRAVITY: f32 = 0.5;
const STEP: f32 = 0.02;

fn cell_of(particle: &Particle, width: usize) -> usize {
    particle[1] as usize * width + particle[0] as usize
}

/// The three runs of sorted particles that lie around one.
fn around(own: &Particle, offsets: &[u32], width: usize) -> [std::ops::Range<usize>; 3] {
    let centre = cell_of(own, width);
    [centre - width, centre, centre + width].map(|at| offsets[at - 1] as usize..offsets[at + 2] as usize)
}

fn pressure(own: &Particle, all: &[Particle], offsets: &[u32], width: usize) -> f32 {
    let mut density = 0.0;
    for run in around(own, offsets, width) {
        for other in &all[run] {
            let (dx, dy) = (own[0] - other[0], own[1] - other[1]);
            density += (1.0 - dx * dx - dy * dy).max(0.0).powi(3);
        }
    }
    STIFFNESS * (density - REST_DENSITY).max(0.0)
}

fn advance(at: usize, all: &[Particle], pressures: &[f32], offsets: &[u32], tank: [usize; 2]) -> Particle {
    let (mut own, mut force) = (all[at], [0.0, -GRAVITY]);
    for run in around(&own, offsets, tank[0]) {
        for (other, pressure) in all[run.clone()].iter().zip(&pressures[run]) {
            let (dx, dy) = (own[0] - other[0], own[1] - other[1]);
            let distance = (dx * dx + dy * dy).sqrt();
            if distance > 0.0 && distance < 1.0 {
                let push = (pressures[at] + pressure) * (1.0 - distance) * (1.0 - distance) / distance;
                force[0] += push * dx + VISCOSITY * (1.0 - distance) * (other[2] - own[2]);
                force[1] += push * dy + VISCOSITY * (1.0 - distance) * (other[3] - own[3]);
            }
        }
    }
    for axis in 0..2 {
        let free = own[axis] + STEP * (own[axis + 2] + STEP * force[axis]);
        let held = free.clamp(1.0, tank[axis] as f32 - 1.01);
        (own[axis], own[axis + 2]) = (held, (held - own[axis]) / STEP);
    }
    own
}

pub(crate) fn run(start: &[Particle], tank: [usize; 2], steps: u32) -> Vec<Particle> {
    let (mut all, mut next, mut pressures, mut offsets) = (start.to_vec(), vec![], vec![], vec![]);
    for _ in 0..steps {
        all.par_sort_by_key(|it| cell_of(it, tank[0]));
        (0..tank[0] * tank[1] + 1)
            .into_par_iter()
            .map(|cell| all.partition_point(|it| cell_of(it, tank[0]) < cell) as u32)
            .collect_into_vec(&mut offsets);
        all.par_iter().map(|own| pressure(own, &all, &offsets, tank[0])).collect_into_vec(&mut pressures);
        let moved = (0..all.len()).into_par_iter().map(|at| advance(at, &all, &pressures, &offsets, tank));
        moved.collect_into_vec(&mut next);
        std::mem::swap(&mut all, &mut next);
    }
    all
}
