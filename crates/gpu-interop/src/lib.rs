//! One buffer or texture shared by CUDA, OpenCL and OpenGL.
