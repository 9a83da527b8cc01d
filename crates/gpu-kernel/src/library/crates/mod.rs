//! The types of other crates, each behind the feature of its name.
//!
//! Nearly all of it is generic, so that it is checked once, and compiled only for the types that a program uses.

#[cfg(feature = "num-complex")]
mod complex;
#[cfg(feature = "glam")]
pub mod glam;
#[cfg(feature = "half")]
mod half;
#[cfg(any(feature = "glam", feature = "half"))]
mod parts;

pub mod methods {
    #[cfg(feature = "num-complex")]
    pub use super::complex::ComplexMethods as _;
    #[cfg(feature = "glam")]
    pub use super::glam::methods::*;
    #[cfg(feature = "half")]
    pub use super::half::HalfMethods as _;
}
