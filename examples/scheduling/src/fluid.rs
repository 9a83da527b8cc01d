//! Smoothed-particle hydrodynamics in two dimensions. Lengths are in units of the particles' reach, which is also a cell.

use gpu_sched::{Array, Bins, Index, Result, Scheduler, each, kernel, kernel_fn};

/// A position and a velocity.
pub type Particle = [f32; 4];

const REST_DENSITY: f32 = 4.85;
const STIFFNESS: f32 = 12.0;
const VISCOSITY: f32 = 0.4;
const GRAVITY: f32 = 0.5;
const STEP: f32 = 0.02;

#[kernel_fn]
fn cell_of(particle: Particle, width: usize) -> usize {
    particle[1] as usize * width + particle[0] as usize
}

/// The number of the cell that a particle is in.
#[kernel]
pub fn cell(particle: &Particle, width: usize) -> u32 {
    cell_of(*particle, width) as u32
}

/// Counts the particles of each cell.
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
fn advance(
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

/// The particles in a tank, and the arrays that a step works in.
#[derive(Debug)]
pub struct Fluid {
    /// The tank's width and height, in cells.
    pub tank: [usize; 2],
    /// In no particular order.
    pub particles: Array<Particle>,
    next: Array<Particle>,
    cells: Array<u32>,
    densities: Array<f32>,
    counts: Array<u32>,
    offsets: Array<u32>,
}

impl Fluid {
    /// No particle may lie in the tank's outermost cells.
    pub fn new(sched: &Scheduler, tank: [usize; 2], particles: Array<Particle>) -> Result<Self> {
        let (len, area) = (particles.len(), tank[0] * tank[1]);
        let (next, cells, densities) = (sched.zeros(len)?, sched.zeros(len)?, sched.zeros(len)?);
        let (counts, offsets) = (sched.zeros(area)?, sched.zeros(area + 1)?);
        Ok(Self { tank, particles, next, cells, densities, counts, offsets })
    }

    /// Sorts the particles by cell, finds each cell's offset, and sums over neighbours. Gives the number of particles
    /// that the cells had.
    pub fn step(&mut self, sched: &Scheduler) -> Result<u32> {
        let Self { tank, particles, next, cells, densities, counts, offsets } = self;
        sched.run(cell(particles, tank[0]).write(cells))?;
        sched.sort_by_key(cells, particles)?;
        counts.fill(0)?;
        sched.run(count(cells, counts))?;
        let counted = sched.run(each(counts).prefix_sum_exclusive(offsets))?.value;
        sched.run(density(particles, particles, offsets, tank[0]).write(densities))?;
        sched.run(advance(particles, densities, offsets, *tank).write(next))?;
        std::mem::swap(particles, next);
        Ok(counted)
    }
}
