//! The procedural macros of gpu-kernel.
