//! A dam breaks. All data stays in `Array`s, and only the frames come home. The simulation is `../src/fluid.rs`.

use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::{Parser, value_parser};
use examples_scheduling::dam::{dam, tank};
use examples_scheduling::fluid::{Fluid, Particle};
use gpu_sched::{Bins, Max, Scheduler, bytemuck, each, kernel};
use image::{Rgb, RgbImage};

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

/// Each pixel gets the speed of its fastest particle, if it has any.
#[kernel]
fn splat(particle: &Particle, pixels: Bins<f32, Max>, width: usize, zoom: f32) {
    let pixel = (particle[1] * zoom) as usize * width + (particle[0] * zoom) as usize;
    pixels.add(pixel, particle[2].hypot(particle[3]));
}

fn save(fluid: &Fluid, sched: &Scheduler, path: &Path) -> Result<()> {
    let [width, height] = fluid.tank.map(|cells| ZOOM * cells);
    let mut speeds = vec![-1.0; width * height];
    sched.run(splat(&fluid.particles, &mut speeds, width, ZOOM as f32))?;
    let frame = RgbImage::from_fn(width as u32, height as u32, |x, y| {
        match speeds[(height - 1 - y as usize) * width + x as usize] {
            ..0.0 => Rgb([16, 16, 24]),
            speed => Rgb([20.0 + 40.0 * speed, 90.0 + 30.0 * speed, 230.0].map(|light| light as u8)),
        }
    });
    frame.save(path).with_context(|| format!("cannot write {}", path.display()))
}

fn main() -> Result<()> {
    let (Options { side, frames, steps }, sched) = (Options::parse(), Scheduler::new()?);
    let side = usize::from(side);
    let mut fluid = Fluid::new(&sched, tank(side), sched.collect(dam(side).over(side * side))?)?;
    let height = |fluid: &Fluid| anyhow::Ok(sched.run(each(&fluid.particles).sum())?.value[1]);
    let before = height(&fluid)?;
    for _ in 0..frames {
        let (began, path) = (Instant::now(), examples_scheduling::unused_name("fluid"));
        for _ in 0..steps {
            let counted = fluid.step(&sched)?;
            ensure!(counted as usize == fluid.particles.len(), "the cells have {counted} particles");
        }
        let took = began.elapsed() / steps.max(1) as u32;
        save(&fluid, &sched, &path)?;
        println!("{took:8.1?} a step; wrote {}", path.display());
    }
    ensure!(height(&fluid)? <= before, "the water has risen");
    let particles = fluid.particles.host()?;
    let words: &[u32] = bytemuck::cast_slice(&particles);
    println!("checksum {:08x}", words.iter().fold(0u32, |sum, word| sum.rotate_left(5).wrapping_add(*word)));
    Ok(())
}
