//! The errors for a type that lacks one of the common methods.

#![allow(missing_docs)]

gpu_kernel_macros::missing_methods!();
