//! CUDA, NVRTC and OpenCL, loaded at run time.
