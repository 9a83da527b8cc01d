//! Elementary functions of `f32`. They use no `f64`, so they run on devices that lack it.

#[path = "../algorithms/exponential.rs"]
mod exponential;
mod fitted;
#[path = "../algorithms/format.rs"]
mod format;
#[path = "../algorithms/hyperbolic.rs"]
mod hyperbolic;
#[path = "../algorithms/logarithm.rs"]
mod logarithm;
#[path = "../algorithms/power.rs"]
mod power;
#[path = "../algorithms/roots.rs"]
mod roots;
#[path = "../algorithms/trigonometry.rs"]
mod trigonometry;

pub use exponential::{erf, exp, exp_m1, exp2, tanh};
pub use hyperbolic::{acosh, asinh, atanh, cosh, sinh};
pub use logarithm::{ln, ln_1p, log2, log10};
pub use power::{powf, powi};
pub use roots::{cbrt, hypot};
pub(crate) use trigonometry::on_circle;
pub use trigonometry::{acos, asin, atan, atan2, cos, sin, sin_cos, tan};

type Real = f32;
type Bits = u32;
type Signed = i32;

/// Angles below this are reduced in floating point, larger ones in integers.
const HUGE_ANGLE: Real = (1u64 << 17) as Real;
/// Whether a reduced angle keeps its rounding error. Trying every `f32` shows that the bounds hold without.
const LONG_ANGLES: bool = false;

/// Whether a function from this Rust file is one of these, or one of their helpers.
pub(crate) fn has_file(file: &str) -> bool {
    file.starts_with(file!().trim_end_matches("mod.rs"))
}
