//! Heat spreading over a plate: a stencil on arrays that stay on the devices, run in batches.

use std::f64::consts::PI;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use examples_scheduling::progress_bar;
use gpu_sched::{Scheduler, Window, kernel};

/// The part of the difference to each neighbour that flows in one step. Above 0.25 it is unstable.
const FLOW: f32 = 0.2;
const STEPS_PER_BATCH: usize = 100;

/// Clamped edges, the default, let no heat out.
#[kernel]
fn diffuse(t: Window<f32, 1>) -> f32 {
    let here = t.get(0, 0);
    here + FLOW * (t.get(-1, 0) + t.get(1, 0) + t.get(0, -1) + t.get(0, 1) - 4.0 * here)
}

#[derive(Parser)]
#[command(about = "Lets heat spread over a square plate, and writes a picture of it")]
struct Options {
    /// The plate's side, in cells.
    #[arg(long, default_value_t = 2048, value_parser = clap::value_parser!(u32).range(1..))]
    side: u32,
    #[arg(long, default_value_t = 2000)]
    steps: usize,
    #[arg(default_value_os_t = examples_scheduling::unused_name("heat"))]
    picture: PathBuf,
}

/// The exact temperatures after `steps`. The plate starts as a sum of cosine waves, each of which keeps
/// its shape and fades by a known factor in each step.
fn exact(side: usize, steps: usize) -> Vec<f32> {
    let waves = [(2.0, 1.0, 0.2), (5.0, 7.0, 0.12), (13.0, 11.0, 0.1), (40.0, 48.0, 0.08)].map(
        |(across, down, height)| {
            let angle = |turns: f64| PI * turns / side as f64;
            let fade = 1.0 - f64::from(FLOW) * (4.0 - 2.0 * angle(across).cos() - 2.0 * angle(down).cos());
            let wave =
                |turns| (0..side).map(|cell| (angle(turns) * (cell as f64 + 0.5)).cos()).collect::<Vec<_>>();
            (wave(across), wave(down), height * fade.powf(steps as f64))
        },
    );
    let cell =
        |at: usize| waves.iter().map(|(x, y, height)| height * x[at % side] * y[at / side]).sum::<f64>();
    (0..side * side).map(|at| (0.5 + cell(at)) as f32).collect()
}

fn main() -> Result<()> {
    let Options { side: pixels, steps, picture } = Options::parse();
    let (sched, side) = (Scheduler::new()?, pixels as usize);
    let mut next = sched.zeros::<f32>([side, side])?;
    let mut now = sched.array_from([side, side], &exact(side, 0))?;

    let (bar, began) = (progress_bar("heat", steps)?, Instant::now());
    for first in (0..steps).step_by(STEPS_PER_BATCH) {
        let count = STEPS_PER_BATCH.min(steps - first);
        sched.batch(|batch| {
            for _ in 0..count {
                batch.run(diffuse(&now).write(&mut next))?;
                std::mem::swap(&mut now, &mut next);
            }
            Ok(())
        })?;
        bar.inc(count as u64);
    }
    bar.finish_and_clear();
    println!("{steps} steps on {side} x {side} cells in {:.2?}. One more:", began.elapsed());
    println!("{}", sched.run(diffuse(&now).write(&mut next))?.report);

    let plate = now.host()?;
    let errors = plate.iter().zip(exact(side, steps)).map(|(ours, exact)| (ours - exact).abs());
    let worst = errors.max_by(f32::total_cmp).unwrap_or_default();
    ensure!(worst <= 1e-6 + 1e-7 * steps as f32, "a cell is {worst} from the exact solution");

    let glow = |t: f32| [0.0, 1.0, 2.0].map(|band| (255.0 * (3.0 * t - band)) as u8);
    let colours: Vec<u8> = plate.iter().flat_map(|&t| glow(t)).collect();
    image::save_buffer(&picture, &colours, pixels, pixels, image::ColorType::Rgb8)
        .with_context(|| format!("cannot write {}", picture.display()))?;
    println!("within {worst:.1e} of the exact solution; wrote {}", picture.display());
    Ok(())
}
