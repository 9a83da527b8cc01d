//! Split one Rust kernel over CPU threads, CUDA and OpenCL.
