//! Safe device memory for CUDA, OpenCL and the host.
