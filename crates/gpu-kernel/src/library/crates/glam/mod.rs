//! glam's vectors, masks, matrices and quaternions.
//!
//! Arithmetic on vectors is in the order of glam's scalar code, so that it gives the same bits.

pub mod constructors;
mod each;
mod kinds;
mod masks;
mod matrices;
mod operators;
mod quaternions;
mod sizes;
mod types;
mod vectors;

pub mod methods {
    pub use super::masks::{Mask2Methods as _, Mask3Methods as _, Mask4Methods as _, MaskMethods as _};
    pub use super::matrices::{
        Matrix2Methods as _, Matrix3Methods as _, Matrix4Methods as _, MatrixMethods as _,
        RotationMethods as _,
    };
    pub use super::quaternions::QuaternionMethods as _;
    pub use super::sizes::{
        Float2Methods as _, Float3Methods as _, Vector2Methods as _, Vector3Methods as _, Vector4Methods as _,
    };
    pub use super::vectors::{
        FloatVectorMethods as _, IntegerVectorMethods as _, SignedVectorMethods as _, VectorMethods as _,
    };
}
