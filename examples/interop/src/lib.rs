//! What the interop examples have in common: finding the devices, and building kernels and shaders.

pub mod compute;
pub mod draw;
#[path = "../../unused_name.rs"]
mod unused_name;

pub use unused_name::unused_name;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/interop.md")]
struct Manual;
