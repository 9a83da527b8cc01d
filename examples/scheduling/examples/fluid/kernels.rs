//! Smoothed-particle hydrodynamics in two dimensions. Lengths are in units of the particles' reach, which is also a cell.

use gpu_sched::{Bins, Index, Max, kernel, kernel_fn};

/// A position and a velocity.
pub type Particle = [f32; 4];

/// The distance between particles at rest, and the density that they then have.
pub const SPACING: f32 = 0.4;
const REST_DENSITY: f32 = 4.85;
const STIFFNESS: f32 = 12.0;
const VISCOSITY: f32 = 0.4;
const GRAVITY: f32 = 0.5;
const STEP: f32 = 0.02;

/// A block of water in one corner of the tank, so many particles wide.
#[kernel]
pub fn dam(at: Index, columns: usize) -> Particle {
    let (column, row) = (at.flat() % columns, at.flat() / columns);
    [1.1 + (column as f32 + 0.3 * (row % 2) as f32) * SPACING, 1.1 + row as f32 * SPACING, 0.0, 0.0]
}

#[kernel_fn]
fn cell_of(particle: Particle, width: usize) -> usize {
    particle[1] as usize * width + particle[0] as usize
}

#[kernel]
pub fn cell(particle: &Particle, width: usize) -> u32 {
    cell_of(*particle, width) as u32
}

#[kernel]
pub fn count(cell: &u32, counts: Bins<u32>) {
    counts.add(*cell as usize, 1);
}

/// The particles are sorted by cell, so those of three cells in a row lie side by side.
#[kernel]
pub fn density(own: &Particle, all: &[Particle], offsets: &[u32], width: usize) -> f32 {
    let (centre, mut sum) = (cell_of(*own, width), 0.0);
    for middle in [centre - width, centre, centre + width] {
        for other in &all[offsets[middle - 1] as usize..offsets[middle + 2] as usize] {
            let (dx, dy) = (own[0] - other[0], own[1] - other[1]);
            let nearness = (1.0 - dx * dx - dy * dy).max(0.0);
            sum += nearness * nearness * nearness;
        }
    }
    sum
}

#[kernel_fn]
fn pressure(density: f32) -> f32 {
    STIFFNESS * (density - REST_DENSITY).max(0.0)
}

/// One step. The outermost cells stay empty, so that every particle has a cell on each side.
#[kernel]
pub fn advance(
    at: Index,
    all: &[Particle],
    densities: &[f32],
    offsets: &[u32],
    [width, height]: [usize; 2],
) -> Particle {
    let (mut own, own_pressure) = (all[at.flat()], pressure(densities[at.flat()]));
    let (centre, mut force) = (cell_of(own, width), [0.0, -GRAVITY]);
    for middle in [centre - width, centre, centre + width] {
        for index in offsets[middle - 1] as usize..offsets[middle + 2] as usize {
            let (other, dx, dy) = (all[index], own[0] - all[index][0], own[1] - all[index][1]);
            let distance = (dx * dx + dy * dy).sqrt();
            if distance > 0.0 && distance < 1.0 {
                let push = (own_pressure + pressure(densities[index])) * (1.0 - distance) * (1.0 - distance)
                    / distance;
                force[0] += push * dx + VISCOSITY * (1.0 - distance) * (other[2] - own[2]);
                force[1] += push * dy + VISCOSITY * (1.0 - distance) * (other[3] - own[3]);
            }
        }
    }
    for (axis, cells) in [width, height].into_iter().enumerate() {
        let free = own[axis] + STEP * (own[axis + 2] + STEP * force[axis]);
        let held = free.clamp(1.0, cells as f32 - 1.01);
        own[axis + 2] = (held - own[axis]) / STEP;
        own[axis] = held;
    }
    own
}

/// Each pixel gets the speed of its fastest particle, if it has any.
#[kernel]
pub fn splat(particle: &Particle, pixels: Bins<f32, Max>, width: usize, zoom: f32) {
    let pixel = (particle[1] * zoom) as usize * width + (particle[0] * zoom) as usize;
    pixels.add(pixel, particle[2].hypot(particle[3]));
}
