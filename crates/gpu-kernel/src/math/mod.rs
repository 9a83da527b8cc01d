//! Elementary functions that give the same bits on every device.
//!
//! Inside a kernel, `x.exp()` and its kin are these functions. Host code calls them by name to get a
//! kernel's exact result, which the functions of `std` do not promise.
//!
//! ```
//! use gpu_kernel::math::{double, single};
//!
//! assert_eq!(single::exp2(10.0), 1024.0);
//! assert!((double::erf(1.0) - 0.8427007929497149).abs() < 3e-16);
//! ```
//!
//! Results are within 2 ulp (4 for `powf` and `tan`) over the whole range, and special values are as in `std`.

// Each file in `algorithms/` is compiled once for each width, against that width's aliases and polynomials.
#![allow(clippy::duplicate_mod, clippy::unnecessary_cast)]

pub mod double;
pub mod single;
mod turn_digits;
mod turns;
