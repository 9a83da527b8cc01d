//! Draws the Buddhabrot, with a whole image as bins: `buddhabrot [OUTPUT.png]`.

use std::iter::successors;

use anyhow::{Context, ensure};
use gpu_sched::{Bins, Index, Scheduler, kernel, kernel_fn, random};

const SIDE: usize = 768;
const SAMPLES: usize = 1 << 24;
const CHECKED_SAMPLES: usize = 1 << 16;
/// Red shows the orbits that escape within the first of these, green the second and blue the third.
const LIMITS: [u32; 3] = [2000, 300, 50];

#[kernel_fn]
fn sample(number: usize) -> (f32, f32) {
    let [u, v, _, _] = random::uniform_f32x4(1, number as u64, 0);
    (4.0 * u - 2.0, 4.0 * v - 2.0)
}

/// The index of a point's red bin, or one beyond the picture.
#[kernel_fn]
fn pixel(x: f32, y: f32) -> usize {
    let (row, column) = ((x + 1.9) * (SIDE as f32 / 3.0), (y + 1.5) * (SIDE as f32 / 3.0));
    let inside = row.min(column) >= 0.0 && row.max(column) < SIDE as f32;
    3 * if inside { row as usize * SIDE + column as usize } else { SIDE * SIDE }
}

/// Adds one to every pixel that a random point's orbit visits, if the orbit escapes.
#[kernel]
fn trace(at: Index, visits: Bins<u32>) {
    let (a, b) = sample(at.flat());
    // The main cardioid and the largest bulb never escape, and would take the longest to show it.
    let q = (a - 0.25).powi(2) + b * b;
    if q * (q + a - 0.25) < 0.25 * b * b || (a + 1.0).powi(2) + b * b < 0.0625 {
        return;
    }
    let (mut x, mut y, mut steps) = (a, b, 0);
    while steps < LIMITS[0] && x * x + y * y <= 4.0 {
        (x, y) = (x * x - y * y + a, 2.0 * x * y + b);
        steps += 1;
    }
    if steps == LIMITS[0] {
        return;
    }
    (x, y) = (a, b);
    for _ in 1..steps {
        (x, y) = (x * x - y * y + a, 2.0 * x * y + b);
        let red = pixel(x, y);
        for channel in 0..3 {
            if red < 3 * SIDE * SIDE && steps < LIMITS[channel] {
                visits.add(red + channel, 1);
            }
        }
    }
}

/// The same counts from whole orbits, with no short cuts.
fn plain_visits(samples: usize) -> Vec<u32> {
    let mut visits = vec![0; 3 * SIDE * SIDE];
    for (a, b) in (0..samples).map(sample) {
        let orbit = successors(Some((a, b)), |(x, y)| Some((x * x - y * y + a, 2.0 * x * y + b)));
        let orbit: Vec<_> =
            orbit.take_while(|(x, y)| x * x + y * y <= 4.0).take(LIMITS[0] as usize).collect();
        for channel in (0..3).filter(|&channel| orbit.len() < LIMITS[channel] as usize) {
            for &(x, y) in orbit.iter().skip(1) {
                visits.get_mut(pixel(x, y) + channel).into_iter().for_each(|count| *count += 1);
            }
        }
    }
    visits
}

fn main() -> anyhow::Result<()> {
    let path =
        std::env::args_os().nth(1).unwrap_or_else(|| examples_kernels::unused_name("buddhabrot").into());
    let sched = Scheduler::new()?;
    let mut visits = vec![0u32; 3 * SIDE * SIDE];
    sched.warm(trace(&mut visits).over(SAMPLES))?;

    sched.run(trace(&mut visits).over(CHECKED_SAMPLES))?;
    ensure!(visits == plain_visits(CHECKED_SAMPLES), "the counts differ from a plain loop's");
    println!("The first {CHECKED_SAMPLES} orbits give the same counts as a plain loop.");

    visits.fill(0);
    println!("{}", sched.run(trace(&mut visits).over(SAMPLES))?.report);

    // Each channel is scaled so that one pixel in a thousand is at full brightness.
    let brightest = [0, 1, 2].map(|channel| {
        let mut counts: Vec<u32> = visits.iter().skip(channel).step_by(3).copied().collect();
        *counts.select_nth_unstable(SIDE * SIDE * 999 / 1000).1 as f32
    });
    let shades = visits.iter().zip(brightest.iter().cycle()).map(|(&n, top)| (255.0 * n as f32 / top) as u8);
    image::save_buffer(&path, &shades.collect::<Vec<_>>(), SIDE as u32, SIDE as u32, image::ColorType::Rgb8)
        .with_context(|| format!("cannot write {}", path.display()))?;
    println!("Wrote {}.", path.display());
    Ok(())
}
