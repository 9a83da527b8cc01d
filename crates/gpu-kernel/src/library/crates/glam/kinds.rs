//! The kinds of glam's types, over which their methods are generic.

use super::super::parts::{Compound, Parts};
use crate::lang::Float;
use crate::lang::private::Arithmetic;
use crate::lang::private::operators::{Add, Div, Mul, Neg, Sub};

/// What can be added, and scaled by a `T`.
pub trait Linear<T>:
    Add<Self, Out = Self> + Sub<Self, Out = Self> + Mul<T, Out = Self> + Div<T, Out = Self>
{
}

impl<T, V: Add<V, Out = V> + Sub<V, Out = V> + Mul<T, Out = V> + Div<T, Out = V>> Linear<T> for V {}

pub trait Vector: Compound<Part: Arithmetic> + Linear<<Self as Parts>::Part> {
    type Mask: Mask;
    /// The vectors of the same numbers with each length.
    type Two: Vector2<Part = Self::Part>;
    type Three: Vector3<Part = Self::Part>;
    type Four: Vector4<Part = Self::Part>;
}

pub trait Vector2: Vector {}
pub trait Vector3: Vector {}
pub trait Vector4: Vector {}

pub trait Mask: Compound<Part = bool> {}
pub trait Mask2: Mask {}
pub trait Mask3: Mask {}
pub trait Mask4: Mask {}

/// Its parts are its columns.
pub trait Matrix: Compound<Part: Vector<Part: Float>> {}
pub trait Matrix2: Matrix<Part: Vector2> {}
pub trait Matrix3: Rotation<Part: Vector3> {}
pub trait Matrix4: Rotation<Part: Vector4> {}

/// A matrix that is large enough to turn space.
pub trait Rotation: Matrix {
    type Quaternion: Quaternion<Part = <Self::Part as Parts>::Part>;
}

pub trait Quaternion: Compound<Part: Float> + Linear<<Self as Parts>::Part> + Neg<Out = Self> {
    type Three: Vector3<Part = Self::Part>;
    type Four: Vector4<Part = Self::Part>;
}
