//! Some of the random programs again. Cargo optimises by package, and only optimised lanes become vectors.

/// The optimised kernels.
#[allow(warnings, arithmetic_overflow, unconditional_panic, clippy::all, reason = "random code is odd code")]
pub static KERNELS: &[random_programs::Kernel] = include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
