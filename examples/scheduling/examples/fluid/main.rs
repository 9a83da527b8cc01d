//! A dam breaks: each step sorts the particles by cell, finds each cell's offset, and sums over neighbours. All data
//! stays in `Array`s, and only the frames come home.

mod kernels;

use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::{Parser, value_parser};
use gpu_sched::{Array, Scheduler, bytemuck, each};
use image::{Rgb, RgbImage};

use crate::kernels::{Particle, SPACING, advance, cell, count, dam, density, splat};

/// The pixels of a frame along a cell.
const ZOOM: usize = 2;

/// Simulates a breaking dam, and saves frames as `fluid.png`, `fluid-2.png` and so on. TANDEM_DEVICES chooses the devices,
/// and the checksum is the same for any.
#[derive(Parser)]
struct Options {
    /// The particles along each side of the block of water.
    #[arg(long, default_value_t = 64, value_parser = value_parser!(u16).range(2..=4096))]
    side: u16,
    /// The frames to save.
    #[arg(long, default_value_t = 3)]
    frames: usize,
    /// The steps from one frame to the next.
    #[arg(long, default_value_t = 150)]
    steps: usize,
}

struct Fluid {
    /// The tank's width and height, in cells.
    tank: [usize; 2],
    particles: Array<Particle>,
    next: Array<Particle>,
    cells: Array<u32>,
    densities: Array<f32>,
    counts: Array<u32>,
    offsets: Array<u32>,
}

impl Fluid {
    fn new(sched: &Scheduler, side: usize) -> Result<Self> {
        let (len, block) = (side * side, (side as f32 * SPACING) as usize);
        let tank @ [width, height] = [3 * block + 4, 3 * block / 2 + 4];
        Ok(Self {
            tank,
            particles: sched.collect(dam(side).over(len))?,
            next: sched.zeros(len)?,
            cells: sched.zeros(len)?,
            densities: sched.zeros(len)?,
            counts: sched.zeros(width * height)?,
            offsets: sched.zeros(width * height + 1)?,
        })
    }

    fn step(&mut self, sched: &Scheduler) -> Result<()> {
        let Self { tank, particles, next, cells, densities, counts, offsets } = self;
        sched.run(cell(particles, tank[0]).write(cells))?;
        sched.sort_by_key(cells, particles)?;
        counts.fill(0)?;
        sched.run(count(cells, counts))?;
        let counted = sched.run(each(counts).prefix_sum_exclusive(offsets))?.value;
        ensure!(counted as usize == particles.len(), "the cells have {counted} particles");
        sched.run(density(particles, particles, offsets, tank[0]).write(densities))?;
        sched.run(advance(particles, densities, offsets, *tank).write(next))?;
        std::mem::swap(particles, next);
        Ok(())
    }

    fn save(&self, sched: &Scheduler, path: &Path) -> Result<()> {
        let [width, height] = self.tank.map(|cells| ZOOM * cells);
        let mut speeds = vec![-1.0; width * height];
        sched.run(splat(&self.particles, &mut speeds, width, ZOOM as f32))?;
        let frame = RgbImage::from_fn(width as u32, height as u32, |x, y| {
            match speeds[(height - 1 - y as usize) * width + x as usize] {
                ..0.0 => Rgb([16, 16, 24]),
                speed => Rgb([20.0 + 40.0 * speed, 90.0 + 30.0 * speed, 230.0].map(|light| light as u8)),
            }
        });
        frame.save(path).with_context(|| format!("cannot write {}", path.display()))
    }
}

fn main() -> Result<()> {
    let (Options { side, frames, steps }, sched) = (Options::parse(), Scheduler::new()?);
    let mut fluid = Fluid::new(&sched, side.into())?;
    let height = |fluid: &Fluid| anyhow::Ok(sched.run(each(&fluid.particles).sum())?.value[1]);
    let before = height(&fluid)?;
    for _ in 0..frames {
        let (began, path) = (Instant::now(), examples_scheduling::unused_name("fluid"));
        (0..steps).try_for_each(|_| fluid.step(&sched))?;
        let took = began.elapsed() / steps.max(1) as u32;
        fluid.save(&sched, &path)?;
        println!("{took:8.1?} a step; wrote {}", path.display());
    }
    ensure!(height(&fluid)? <= before, "the water has risen");
    let particles = fluid.particles.host()?;
    let words: &[u32] = bytemuck::cast_slice(&particles);
    println!("checksum {:08x}", words.iter().fold(0u32, |sum, word| sum.rotate_left(5).wrapping_add(*word)));
    Ok(())
}
