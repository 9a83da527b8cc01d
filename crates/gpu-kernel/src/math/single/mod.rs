//! Elementary functions of `f32`. They use no `f64`, so they run on devices that lack it.

#[path = "../algorithms/exponential.rs"]
mod exponential;
mod fitted;
#[path = "../algorithms/format.rs"]
mod format;
#[path = "../algorithms/logarithm.rs"]
mod logarithm;
#[path = "../algorithms/power.rs"]
mod power;
#[path = "../algorithms/trigonometry.rs"]
mod trigonometry;

pub use exponential::{erf, exp, exp2, tanh};
pub use logarithm::{ln, log2};
pub use power::{powf, powi};
pub(crate) use trigonometry::on_circle;
pub use trigonometry::{atan2, cos, sin, tan};

type Real = f32;
type Bits = u32;
type Signed = i32;

/// Angles below this are reduced in floating point, larger ones in integers.
const HUGE_ANGLE: Real = (1u64 << 17) as Real;
/// Whether a reduced angle keeps its rounding error. Trying every `f32` shows that the bounds hold without.
const LONG_ANGLES: bool = false;
