//! The methods and products of quaternions.

use gpu_kernel_macros::library;

use super::each::convert;
use super::kinds::{Quaternion, Vector3};
use crate::lang::Float;

#[library]
pub fn product<T: Float, Q: Quaternion<Part = T>>(a: Q, b: Q) -> Q {
    Q::of(
        a.w() * b.x() + a.x() * b.w() + a.y() * b.z() - a.z() * b.y(),
        a.w() * b.y() - a.x() * b.z() + a.y() * b.w() + a.z() * b.x(),
        a.w() * b.z() + a.x() * b.y() - a.y() * b.x() + a.z() * b.w(),
        a.w() * b.w() - a.x() * b.x() - a.y() * b.y() - a.z() * b.z(),
    )
}

#[library]
pub fn rotate<T: Float, Q: Quaternion<Part = T>, V: Vector3<Part = T>>(by: Q, vector: V) -> V {
    let (axis, w, two): (V, T, T) = (convert(by), by.w(), T::of(2.0));
    vector * (w * w - axis.dot(axis)) + axis * (vector.dot(axis) * two) + axis.cross(vector) * (w * two)
}

#[library]
impl<T: Float, Q: Quaternion<Part = T>> QuaternionMethods for Q {
    fn from_xyzw(x: T, y: T, z: T, w: T) -> Q {
        Q::of(x, y, z, w)
    }

    fn from_vec4(vector: Q::Four) -> Q {
        convert(vector)
    }

    fn from_array([x, y, z, w]: [T; 4]) -> Q {
        Q::of(x, y, z, w)
    }

    fn to_array(self) -> [T; 4] {
        [self.x(), self.y(), self.z(), self.w()]
    }

    fn xyz(self) -> Q::Three {
        convert(self)
    }

    fn from_axis_angle(axis: Q::Three, angle: T) -> Q {
        let (sin, cos) = (angle * T::of(0.5)).sin_cos();
        convert((axis * sin).extend(cos))
    }

    fn from_rotation_x(angle: T) -> Q {
        let (sin, cos) = (angle * T::of(0.5)).sin_cos();
        Q::of(sin, T::of(0.0), T::of(0.0), cos)
    }

    fn from_rotation_y(angle: T) -> Q {
        let (sin, cos) = (angle * T::of(0.5)).sin_cos();
        Q::of(T::of(0.0), sin, T::of(0.0), cos)
    }

    fn from_rotation_z(angle: T) -> Q {
        let (sin, cos) = (angle * T::of(0.5)).sin_cos();
        Q::of(T::of(0.0), T::of(0.0), sin, cos)
    }

    fn conjugate(self) -> Q {
        Q::of(-self.x(), -self.y(), -self.z(), self.w())
    }

    /// As in glam, it must be normalised.
    fn inverse(self) -> Q {
        self.conjugate()
    }

    fn dot(self, other: Q) -> T {
        self.x() * other.x() + self.y() * other.y() + self.z() * other.z() + self.w() * other.w()
    }

    fn length_squared(self) -> T {
        self.dot(self)
    }

    fn length(self) -> T {
        self.dot(self).sqrt()
    }

    fn normalize(self) -> Q {
        self * self.length().recip()
    }

    fn is_finite(self) -> bool {
        convert::<Q, Q::Four>(self).is_finite()
    }

    fn abs_diff_eq(self, other: Q, most: T) -> bool {
        convert::<Q, Q::Four>(self).abs_diff_eq(convert(other), most)
    }

    fn mul_quat(self, other: Q) -> Q {
        product(self, other)
    }

    fn mul_vec3(self, vector: Q::Three) -> Q::Three {
        rotate(self, vector)
    }

    fn lerp(self, end: Q, share: T) -> Q {
        let nearer = if self.dot(end) >= T::of(0.0) { end } else { -end };
        (self * (T::of(1.0) - share) + nearer * share).normalize()
    }

    fn slerp(self, end: Q, share: T) -> Q {
        let (one, cosine) = (T::of(1.0), self.dot(end));
        // The sine that is divided by would be next to 0.
        if cosine.abs() > one - T::EPSILON {
            return self.lerp(end, share);
        }
        let (nearer, angle) = (if cosine < T::of(0.0) { -end } else { end }, cosine.abs().acos());
        (self * (angle * (one - share)).sin() + nearer * (angle * share).sin()) * angle.sin().recip()
    }
}
