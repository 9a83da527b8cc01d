//! Random numbers that depend only on their coordinates, so they are the same under any split.
//!
//! Every function here is pure, and works in kernels and on the host. Its result is fixed by three numbers:
//!
//! - `seed` names the whole experiment;
//! - `stream` names an independent sequence, usually the item: `at.flat() as u64`;
//! - `draw` is the position in that sequence.
//!
//! Each `(seed, stream, draw)` names 128 bits, and all the functions read the same ones. Give every call its own
//! `draw`, and use the `x4` and `x2` forms to get several numbers for the price of one.
//!
//! ```
//! use gpu_kernel::random;
//!
//! let [x, y, _, _] = random::uniform_f32x4(42, 7, 0);
//! assert!((0.0..1.0).contains(&x) && x != y);
//! assert_eq!(random::normal_f64(42, 7, 1), random::normal_f64(42, 7, 1));
//! ```
//!
//! The generator is Philox4x32-10. It is not for cryptography.

mod distributions;
mod philox;

pub use distributions::{
    normal_f32, normal_f32x4, normal_f64, normal_f64x2, uniform_f32, uniform_f32x4, uniform_f64,
    uniform_f64x2,
};
pub use philox::bits;
