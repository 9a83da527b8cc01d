//! Prices options with the Black–Scholes formula: kernel math, a struct argument and two outputs.

use std::f32::consts::FRAC_1_SQRT_2;
use std::f64::consts::TAU;
use std::iter::repeat_with;

use anyhow::ensure;
use bytemuck::{Pod, Zeroable};
use gpu_sched::{Scheduler, kernel, kernel_fn};

const OPTIONS: usize = 1 << 22;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Market {
    rate: f32,
    volatility: f32,
}

#[kernel_fn]
fn normal_cdf(x: f32) -> f32 {
    0.5 + 0.5 * (x * FRAC_1_SQRT_2).erf()
}

#[kernel]
fn price(spot: &f32, strike: &f32, years: &f32, market: Market, call: &mut f32, put: &mut f32) {
    let spread = market.volatility * years.sqrt();
    let discounted = *strike * (-market.rate * *years).exp();
    let d1 = (*spot / discounted).ln() / spread + 0.5 * spread;
    *call = *spot * normal_cdf(d1) - discounted * normal_cdf(d1 - spread);
    *put = *call - *spot + discounted;
}

/// The call and the put without the formula: their discounted payoffs, integrated over the final price.
fn integrate(spot: f64, strike: f64, years: f64, market: Market) -> [f64; 2] {
    const STEP: f64 = 1e-3;
    let (rate, spread) = (f64::from(market.rate), f64::from(market.volatility) * years.sqrt());
    (-9000..9000).map(|i| f64::from(i) * STEP).fold([0.0; 2], |[call, put], z| {
        let gain = spot * (spread * (z - 0.5 * spread)).exp() - strike * (-rate * years).exp();
        let weight = (-0.5 * z * z).exp() / TAU.sqrt() * STEP;
        [call + weight * gain.max(0.0), put - weight * gain.min(0.0)]
    })
}

fn main() -> anyhow::Result<()> {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut between = |low: f32, high: f32| -> Vec<f32> {
        repeat_with(|| low + (high - low) * rng.f32()).take(OPTIONS).collect()
    };
    let (spot, strike, years) = (between(20.0, 100.0), between(20.0, 100.0), between(0.1, 5.0));
    let market = Market { rate: 0.03, volatility: 0.25 };
    let (mut call, mut put) = (vec![0.0f32; OPTIONS], vec![0.0f32; OPTIONS]);

    let sched = Scheduler::new()?;
    sched.warm(price(&spot, &strike, &years, market, &mut call, &mut put))?;
    println!("{}", sched.run(price(&spot, &strike, &years, market, &mut call, &mut put))?.report);

    for i in (0..OPTIONS).step_by(OPTIONS / 128) {
        let got = [call[i], put[i]].map(f64::from);
        let expected = integrate(spot[i].into(), strike[i].into(), years[i].into(), market);
        let close = (0..2).all(|k| (got[k] - expected[k]).abs() < 1e-4);
        ensure!(close, "option {i} is priced at {got:?}, but integration gives {expected:?}");
    }
    println!("Priced {OPTIONS} calls and puts; 128 of each were checked by integration to 0.0001.");
    Ok(())
}
