//! Runs the code in the manual's pages on math and debugging. The examples are in `examples/`.

#[cfg(doctest)]
#[doc = include_str!("../../../docs/math.md")]
struct Math;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/debugging.md")]
struct Debugging;
