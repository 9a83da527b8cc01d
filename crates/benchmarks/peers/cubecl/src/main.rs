//! Triad and Black–Scholes on resident arrays in CubeCL: `cubecl-peer triad|black_scholes ITEMS`.
//!
//! It follows the protocol of the benchmarks' external peers, with unchecked launches and 16-byte loads.

use std::error::Error;
use std::time::Instant;
use std::{env, io};

use cubecl::cuda::CudaRuntime;
use cubecl::future::block_on;
use cubecl::prelude::*;

const LANES: usize = 4;
const THREADS: usize = 256;
const CALLS: u32 = 10;

type Lanes<N> = Vector<f32, N>;

#[cube(launch_unchecked)]
fn poison<N: Size>(out: &mut Array<Lanes<N>>) {
    out[ABSOLUTE_POS] = Vector::new(-1000.0f32);
}

#[cube(launch_unchecked)]
fn sample(out: &Array<f32>, samples: &mut Array<f32>, step: u32) {
    samples[ABSOLUTE_POS] = out[ABSOLUTE_POS * step as usize];
}

#[cube(launch_unchecked)]
fn triad<N: Size>(a: &Array<Lanes<N>>, b: &Array<Lanes<N>>, out: &mut Array<Lanes<N>>) {
    out[ABSOLUTE_POS] = a[ABSOLUTE_POS] + Vector::new(3.0f32) * b[ABSOLUTE_POS];
}

#[cube]
fn normal_cdf(d: f32) -> f32 {
    let k = 1.0f32 / (1.0f32 + 0.2316419f32 * f32::abs(d));
    let series = k * (0.31938153f32 + k * (k * (1.7814779f32 + k * (k * 1.3302745f32 - 1.821256f32)) - 0.35656378f32));
    let tail = 0.3989423f32 * f32::exp(d * d * -0.5f32) * series;
    select(d > 0.0f32, 1.0f32 - tail, tail)
}

#[cube(launch_unchecked)]
fn black_scholes<N: Size>(a: &Array<Lanes<N>>, b: &Array<Lanes<N>>, c: &Array<Lanes<N>>, out: &mut Array<Lanes<N>>) {
    let spots = a[ABSOLUTE_POS];
    let strikes = b[ABSOLUTE_POS];
    let times = c[ABSOLUTE_POS];
    let mut prices = Vector::<f32, N>::empty();
    #[unroll]
    for lane in 0..LANES {
        let spread = 0.3f32 * f32::sqrt(times[lane]);
        let d1 = (f32::ln(spots[lane] / strikes[lane]) + 0.065f32 * times[lane]) / spread;
        let discounted = strikes[lane] * f32::exp(times[lane] * -0.02f32);
        prices[lane] = spots[lane] * normal_cdf(d1) - discounted * normal_cdf(d1 - spread);
    }
    out[ABSOLUTE_POS] = prices;
}

fn input(which: usize, index: usize) -> f32 {
    0.5 + ((index * 40503 + 7919 * which) % 65521) as f32 / 65521.0
}

/// The price by another way: the discounted payoff, averaged over the normal distribution.
fn integrated_price([spot, strike, years]: [f64; 3]) -> f64 {
    let payoff = |z: f64| (spot * ((0.02 - 0.045) * years + 0.3 * years.sqrt() * z).exp() - strike).max(0.0);
    let mean: f64 = (-800..800).map(|step| f64::from(step) * 0.01).map(|z| payoff(z) * (-0.5 * z * z).exp()).sum();
    mean * 0.01 / std::f64::consts::TAU.sqrt() * (-0.02 * years).exp()
}

fn main() -> Result<(), Box<dyn Error>> {
    let [work, items] = &env::args().skip(1).collect::<Vec<_>>()[..] else {
        return Err("usage: cubecl-peer triad|black_scholes ITEMS".into());
    };
    let (is_triad, items) = (work == "triad", items.parse::<usize>()?);
    if !items.is_multiple_of(LANES * THREADS) {
        return Err(format!("{items} items are not a whole number of cubes").into());
    }
    let client = CudaRuntime::client(&Default::default());
    let upload = |which| {
        let values: Vec<f32> = (0..items).map(|index| input(which, index)).collect();
        client.create_from_slice(f32::as_bytes(&values))
    };
    let inputs: Vec<_> = (0..if is_triad { 2 } else { 3 }).map(upload).collect();
    let out = client.empty(items * size_of::<f32>());

    let cubes = || CubeCount::Static((items / LANES / THREADS) as u32, 1, 1);
    let threads = CubeDim::new_1d(THREADS as u32);
    // SAFETY: every array has `items` elements.
    let array = |handle: &cubecl::server::Handle| unsafe { ArrayArg::from_raw_parts(handle.clone(), items) };
    let run = || {
        let (a, b, y) = (array(&inputs[0]), array(&inputs[1]), array(&out));
        // SAFETY: there is one thread for each vector of the arrays.
        unsafe {
            if is_triad {
                triad::launch_unchecked::<CudaRuntime>(&client, cubes(), threads, LANES, a, b, y);
            } else {
                let c = array(&inputs[2]);
                black_scholes::launch_unchecked::<CudaRuntime>(&client, cubes(), threads, LANES, a, b, c, y);
            }
        }
        block_on(client.sync())
    };
    run()?;
    println!("ready");

    for _ in io::stdin().lines() {
        // SAFETY: as above.
        unsafe { poison::launch_unchecked::<CudaRuntime>(&client, cubes(), threads, LANES, array(&out)) };
        block_on(client.sync())?;
        let start = Instant::now();
        (0..CALLS).try_for_each(|_| run())?;
        let time = start.elapsed() / CALLS;

        // Reading all of it back would take seconds.
        let (count, samples) = (LANES * THREADS, client.empty(LANES * THREADS * size_of::<f32>()));
        let step = (items / count - 1) | 1;
        // SAFETY: there is one thread for each sample, and the last of them lies within the output.
        unsafe {
            let (cubes, to) = (CubeCount::Static(LANES as u32, 1, 1), ArrayArg::from_raw_parts(samples.clone(), count));
            sample::launch_unchecked::<CudaRuntime>(&client, cubes, threads, array(&out), to, step as u32);
        }
        let bytes = client.read_one(samples)?;
        for (index, &found) in (0..).step_by(step).zip(f32::from_bytes(&bytes)) {
            let inputs = [0, 1, 2].map(|which| f64::from(input(which, index)));
            let expected = if is_triad { inputs[0] + 3.0 * inputs[1] } else { integrated_price(inputs) };
            if found.is_nan() || (f64::from(found) - expected).abs() > 1e-4 {
                return Err(format!("item {index} is {found}, but should be {expected}").into());
            }
        }
        println!("{}", time.as_secs_f64());
    }
    Ok(())
}
