//! Data-parallel kernels in stable Rust for CPUs, CUDA and OpenCL.

pub mod math;
pub mod random;
