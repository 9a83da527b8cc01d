//! Prices an Asian option by simulation: random numbers, and a reduction of one's own for the mean and variance.

use anyhow::ensure;
use bytemuck::{Pod, Zeroable};
use gpu_sched::{Index, Scheduler, kernel, kernel_fn, math, random};

const PATHS: usize = 1 << 20;
const STEPS: u64 = 64;
const SPOT: f32 = 100.0;
const STRIKE: f32 = 102.0;
const RATE: f32 = 0.05;
const VOLATILITY: f32 = 0.3;
/// The yearly growth of the price's logarithm.
const DRIFT: f32 = RATE - 0.5 * VOLATILITY * VOLATILITY;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Moments {
    count: f32,
    mean: f32,
    /// The sum of the squared distances from the mean.
    scatter: f32,
}

#[kernel_fn]
fn merge(a: Moments, b: Moments) -> Moments {
    let (count, gap) = (a.count + b.count, b.mean - a.mean);
    let shift = gap * b.count / count;
    Moments { count, mean: a.mean + shift, scatter: a.scatter + b.scatter + gap * shift * a.count }
}

/// One year's path of the price, and what a call on its geometric mean pays.
#[kernel]
fn payoff(at: Index, seed: u64) -> Moments {
    let dt = 1.0 / STEPS as f32;
    let (mut growth, mut total) = (0.0f32, 0.0f32);
    for draw in 0..STEPS / 4 {
        // The path's number picks the stream, so it does not matter which device runs it.
        let shocks = random::normal_f32x4(seed, at.flat() as u64, draw);
        for k in 0..4 {
            growth += DRIFT * dt + VOLATILITY * dt.sqrt() * shocks[k];
            total += growth;
        }
    }
    let paid = (SPOT * (total * dt).exp() - STRIKE).max(0.0);
    Moments { count: 1.0, mean: paid * (-RATE).exp(), scatter: 0.0 }
}

/// The geometric mean of lognormal prices is lognormal, so this option has an exact price.
fn closed_form() -> f64 {
    let [spot, strike, rate, volatility, drift] = [SPOT, STRIKE, RATE, VOLATILITY, DRIFT].map(f64::from);
    let n = STEPS as f64;
    let mean = spot.ln() + drift * (n + 1.0) / (2.0 * n);
    let spread = volatility * ((n + 1.0) * (2.0 * n + 1.0) / 6.0).sqrt() / n;
    let cdf = |x: f64| 0.5 + 0.5 * math::double::erf(x / 2f64.sqrt());
    let d = (mean - strike.ln()) / spread;
    (-rate).exp() * ((mean + 0.5 * spread * spread).exp() * cdf(d + spread) - strike * cdf(d))
}

fn main() -> anyhow::Result<()> {
    let sched = Scheduler::new()?;
    let job = || payoff(2024).over(PATHS).reduce::<merge>(Moments::zeroed());
    sched.warm(job())?;
    let done = sched.run(job())?;
    println!("{}", done.report);

    let Moments { count, mean, scatter } = done.value;
    let (error, exact) = (scatter.sqrt() / count, closed_form() as f32);
    println!("{count} paths give {mean} ± {error:.4}; the closed form gives {exact:.4}.");
    ensure!(error < 0.02 && (mean - exact).abs() < 4.0 * error, "the simulation misses the closed form");
    Ok(())
}
