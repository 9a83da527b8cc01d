//! The parts of the first examples that their tests and the benchmarks also use.

pub mod denoise;
pub mod mandelbrot;
pub mod picture;
