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
//! use gpu_kernel::{Index, Launcher, kernel, random};
//!
//! #[kernel]
//! fn hits(at: Index, seed: u64) -> u32 {
//!     let [x, y, _, _] = random::uniform_f32x4(seed, at.flat() as u64, 0);
//!     (x * x + y * y < 1.0) as u32
//! }
//!
//! let inside = Launcher::new(&gpu_mem::Device::open("cpu")?).run(hits(42).over(10_000).sum())?;
//! assert!((f64::from(inside) / 2500.0 - std::f64::consts::PI).abs() < 0.05);
//! # Ok::<(), gpu_kernel::Error>(())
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
