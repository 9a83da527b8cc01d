//! The types of other crates, each behind the feature of its name.
//!
//! Nearly all of it is generic, so that it is checked once, and compiled only for the types that a program uses.

#[cfg(feature = "glam")]
pub mod glam;
#[cfg(any(feature = "glam", feature = "half"))]
mod parts;

pub mod methods {
    #[cfg(feature = "glam")]
    pub use super::glam::methods::*;
}
