//! Names the examples' pictures, and runs the code in the manual's pages on math, glam and debugging. The examples are in `examples/`.

#[path = "../../unused_name.rs"]
mod unused_name;

pub use unused_name::unused_name;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/math.md")]
struct Math;

#[cfg(all(doctest, feature = "crates"))]
#[doc = include_str!("../../../docs/glam.md")]
struct Glam;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/debugging.md")]
struct Debugging;
