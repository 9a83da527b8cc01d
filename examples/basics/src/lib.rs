//! The parts of the first examples that their tests and the benchmarks also use.

pub mod denoise;
pub mod mandelbrot;
pub mod picture;
#[path = "../../unused_name.rs"]
mod unused_name;

pub use unused_name::unused_name;

#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
#[doc = include_str!("../../../docs/kernels.md")]
#[doc = include_str!("../../../docs/custom-kernels.md")]
struct Manual;
