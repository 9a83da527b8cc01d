//! The parts of the first examples that their tests and the benchmarks also use.

pub mod denoise;
pub mod mandelbrot;
pub mod picture;

#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
#[doc = include_str!("../../../docs/kernels.md")]
#[doc = include_str!("../../../docs/custom-kernels.md")]
struct Manual;
