//! Data-parallel kernels in stable Rust for CPUs, CUDA and OpenCL.
