//! The workloads that map `f32` arrays to an `f32` array: as kernels, and in ordinary Rust.

use bytemuck::{Pod, Zeroable};
use examples_basics::mandelbrot::{self, plain_escape_time, steps_to_escape};
use gpu_sched::{Index, Input, Job, Output, kernel, kernel_fn};

const RATE: f32 = 0.02;
const VOLATILITY: f32 = 0.3;
const DRIFT: f32 = RATE + 0.5 * VOLATILITY * VOLATILITY;

#[kernel]
fn triad(a: &f32, b: &f32, scale: f32) -> f32 {
    *a + scale * *b
}

#[kernel]
fn transcendental(a: &f32, b: &f32) -> f32 {
    (-*a).exp() * (1.0 + *b).ln() + (*a * *b).sqrt() * (*a).sin()
}

/// One text for the exact kernel, the fast kernel and ordinary Rust, so that all do the same sums.
macro_rules! black_scholes {
    ($(#[$kernel:meta])* $price:ident, $(#[$helper:meta])* $cdf:ident) => {
        /// Abramowitz and Stegun's formula 26.2.17.
        $(#[$helper])*
        fn $cdf(d: f32) -> f32 {
            let k = 1.0 / (1.0 + 0.2316419 * d.abs());
            let series = k * (0.31938153 + k * (-0.35656378 + k * (1.7814779 + k * (-1.821256 + k * 1.3302745))));
            let tail = 0.3989423 * (-0.5 * d * d).exp() * series;
            if d > 0.0 { 1.0 - tail } else { tail }
        }

        $(#[$kernel])*
        fn $price(spot: &f32, strike: &f32, years: &f32) -> f32 {
            let spread = VOLATILITY * (*years).sqrt();
            let d1 = ((*spot / *strike).ln() + DRIFT * *years) / spread;
            *spot * $cdf(d1) - *strike * (-RATE * *years).exp() * $cdf(d1 - spread)
        }
    };
}

black_scholes!(
    #[kernel]
    call_price,
    #[kernel_fn]
    normal_cdf
);
black_scholes!(
    #[kernel(fast)]
    fast_call_price,
    #[kernel_fn]
    fast_normal_cdf
);
black_scholes!(
    #[inline(always)]
    plain_call_price,
    #[inline(always)]
    plain_normal_cdf
);

#[kernel]
fn escape_time(at: Index, dx: f32, dy: f32, limit: u32) -> f32 {
    steps_to_escape(at.x() as u32, at.y() as u32, dx, dy, limit) as f32
}

/// Where items lie in the Mandelbrot picture. `peers/work.h` declares the same.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Grid {
    log_width: u32,
    limit: u32,
    left: f32,
    top: f32,
    dx: f32,
    dy: f32,
}

impl Grid {
    /// The nearest to a square that has `items` pixels, a power of two.
    pub fn new(items: usize) -> Self {
        let log_width = items.ilog2().div_ceil(2);
        let dx = mandelbrot::WIDTH / (1 << log_width) as f32;
        let dy = mandelbrot::HEIGHT / (items >> log_width) as f32;
        Self { log_width, limit: 500, left: mandelbrot::LEFT, top: mandelbrot::TOP, dx, dy }
    }
}

/// A workload.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Work {
    /// `a + 3b`, which is bound by memory.
    Triad,
    /// An exponential, a logarithm, a square root and a sine.
    Transcendental,
    /// The price of a European call.
    BlackScholes,
    /// The same under `#[kernel(fast)]`.
    FastBlackScholes,
    /// Up to 500 steps a pixel, with no input.
    Mandelbrot,
}

impl Work {
    /// Its name in the peers' sources and in the names of groups.
    pub fn name(self) -> &'static str {
        match self {
            Self::Triad => "triad",
            Self::Transcendental => "transcendental",
            Self::BlackScholes | Self::FastBlackScholes => "black_scholes",
            Self::Mandelbrot => "mandelbrot",
        }
    }

    /// Its name and size in tables.
    pub fn title(self, items: usize) -> String {
        let name = match self {
            Self::Triad => "Triad",
            Self::Transcendental => "Transcendental map",
            Self::BlackScholes | Self::FastBlackScholes => "Black–Scholes",
            Self::Mandelbrot => "Mandelbrot",
        };
        format!("{name}, 2^{}", items.ilog2())
    }

    /// The number of arrays that it reads.
    pub const fn inputs(self) -> usize {
        match self {
            Self::Mandelbrot => 0,
            Self::Triad | Self::Transcendental => 2,
            Self::BlackScholes | Self::FastBlackScholes => 3,
        }
    }

    /// The job that fills `out`, which has `items` elements.
    pub fn job<'a, I, O>(self, inputs: &'a [I], out: &'a mut O, items: usize) -> Job<'a>
    where
        I: Input<Item = f32>,
        O: Output<Item = f32> + ?Sized,
    {
        match self {
            Self::Triad => triad(&inputs[0], &inputs[1], 3.0).write(out),
            Self::Transcendental => transcendental(&inputs[0], &inputs[1]).write(out),
            Self::BlackScholes => call_price(&inputs[0], &inputs[1], &inputs[2]).write(out),
            Self::FastBlackScholes => fast_call_price(&inputs[0], &inputs[1], &inputs[2]).write(out),
            Self::Mandelbrot => {
                let Grid { log_width, limit, dx, dy, .. } = Grid::new(items);
                escape_time(dx, dy, limit).over([items >> log_width, 1 << log_width]).write(out)
            }
        }
    }

    /// Item `index` in ordinary Rust, with std's math.
    #[inline(always)]
    pub fn plain(self, [a, b, c]: [f32; 3], index: usize, grid: Grid) -> f32 {
        match self {
            Self::Triad => a + 3.0 * b,
            Self::Transcendental => (-a).exp() * (1.0 + b).ln() + (a * b).sqrt() * a.sin(),
            Self::BlackScholes | Self::FastBlackScholes => plain_call_price(&a, &b, &c),
            Self::Mandelbrot => {
                let pixel = [index >> grid.log_width, index & ((1 << grid.log_width) - 1)];
                plain_escape_time(pixel, grid.dx, grid.dy, grid.limit) as f32
            }
        }
    }

    /// `program` after the C source of this workload.
    pub(crate) fn c_source(self, program: &str) -> String {
        let header = include_str!("../peers/work.h");
        format!("#define WORK {}\n#define INPUTS {}\n{header}\n{program}", self.name(), self.inputs())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The closed form, with `erf` in double precision, gives 0.128216 at the money for one year.
    #[test]
    fn black_scholes_gives_the_known_price() {
        for price in [call_price::item, fast_call_price::item, plain_call_price] {
            assert!((price(&1.0, &1.0, &1.0) - 0.128216).abs() < 2e-6);
        }
    }
}
