//! What a function needs to run for a group of items together, each in a *lane* of the CPU's vectors.

mod group;
mod mask;
mod probe;
mod values;

pub use self::group::{Arg, AsSlice, Group};
pub use self::mask::{Mask, Swaps};
pub use self::probe::Probe;
pub use self::values::{Held, Lanes, Slot};
