//! Names the examples' pictures, and runs the code in the manual's pages on math and debugging. The examples are in `examples/`.

#[path = "../../unused_name.rs"]
mod unused_name;

pub use unused_name::unused_name;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/math.md")]
struct Math;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/debugging.md")]
struct Debugging;
