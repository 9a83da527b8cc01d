//! The methods and products of matrices.

use gpu_kernel_macros::library;

use super::super::parts::Parts;
use super::each::{convert, map, pick, reduce, zip};
use super::kinds::{Matrix, Matrix2, Matrix3, Matrix4, Rotation, Vector, Vector2, Vector3, Vector4};
use crate::lang::Float;

#[library]
pub fn transform<C: Vector, M: Matrix<Part = C>>(matrix: M, vector: C) -> C {
    let scaled: M = zip(matrix, vector, |column, factor| column * factor);
    reduce(scaled, |a, b| a + b)
}

#[library]
pub fn product<C: Vector, M: Matrix<Part = C>>(a: M, b: M) -> M {
    map(b, |column| transform(a, column))
}

#[library]
impl<T: Float, C: Vector<Part = T>, M: Matrix<Part = C>> MatrixMethods for M {
    fn from_diagonal(diagonal: C) -> M {
        let zero = T::of(0.0);
        M::of(
            C::of(diagonal.x(), zero, zero, zero),
            C::of(zero, diagonal.y(), zero, zero),
            C::of(zero, zero, diagonal.z(), zero),
            C::of(zero, zero, zero, diagonal.w()),
        )
    }

    fn col(self, index: usize) -> C {
        pick(self, index)
    }

    fn row(self, index: usize) -> C {
        pick(self.transpose(), index)
    }

    fn transpose(self) -> M {
        M::of(map(self, |it| it.x()), map(self, |it| it.y()), map(self, |it| it.z()), map(self, |it| it.w()))
    }

    fn is_finite(self) -> bool {
        let finite: C::Mask = map(self, |column| column.is_finite());
        finite.all()
    }
}

#[library]
impl<T: Float, C: Vector2<Part = T>, M: Matrix2<Part = C>> Matrix2Methods for M {
    fn from_cols(x: C, y: C) -> M {
        M::of(x, y, y, y)
    }

    fn from_angle(angle: T) -> M {
        let (sin, cos) = angle.sin_cos();
        M::from_cols(C::new(cos, sin), C::new(-sin, cos))
    }

    fn determinant(self) -> T {
        self.x().perp_dot(self.y())
    }

    fn inverse(self) -> M {
        let (a, b) = (self.x(), self.y());
        let factor = a.perp_dot(b).recip();
        M::from_cols(C::new(b.y(), -a.y()) * factor, C::new(-b.x(), a.x()) * factor)
    }

    fn mul_vec2(self, vector: C) -> C {
        transform(self, vector)
    }

    fn mul_mat2(self, other: &M) -> M {
        product(self, *other)
    }
}

/// The matrix with these first three columns, and the rest of the identity.
#[library]
fn linear<T: Float, C: Vector<Part = T>, M: Rotation<Part = C>>([x, y, z]: [[T; 3]; 3]) -> M {
    let zero = T::of(0.0);
    M::of(
        C::of(x[0], x[1], x[2], zero),
        C::of(y[0], y[1], y[2], zero),
        C::of(z[0], z[1], z[2], zero),
        C::of(zero, zero, zero, T::of(1.0)),
    )
}

#[library]
impl<T: Float, C: Vector<Part = T>, M: Rotation<Part = C>> RotationMethods for M {
    fn from_rotation_x(angle: T) -> M {
        let ((sin, cos), zero, one) = (angle.sin_cos(), T::of(0.0), T::of(1.0));
        linear([[one, zero, zero], [zero, cos, sin], [zero, -sin, cos]])
    }

    fn from_rotation_y(angle: T) -> M {
        let ((sin, cos), zero, one) = (angle.sin_cos(), T::of(0.0), T::of(1.0));
        linear([[cos, zero, -sin], [zero, one, zero], [sin, zero, cos]])
    }

    fn from_rotation_z(angle: T) -> M {
        let ((sin, cos), zero, one) = (angle.sin_cos(), T::of(0.0), T::of(1.0));
        linear([[cos, sin, zero], [-sin, cos, zero], [zero, zero, one]])
    }

    /// Rodrigues' formula.
    fn from_axis_angle(axis: C::Three, angle: T) -> M {
        let ((sin, cos), x, y, z) = (angle.sin_cos(), axis.x(), axis.y(), axis.z());
        let rest = T::of(1.0) - cos;
        let (xy, xz, yz) = (x * y * rest, x * z * rest, y * z * rest);
        linear([
            [x * x * rest + cos, xy + z * sin, xz - y * sin],
            [xy - z * sin, y * y * rest + cos, yz + x * sin],
            [xz + y * sin, yz - x * sin, z * z * rest + cos],
        ])
    }

    fn from_quat(rotation: M::Quaternion) -> M {
        let (twice, one) = (rotation + rotation, T::of(1.0));
        let (x, y, z, w) =
            (twice * rotation.x(), twice * rotation.y(), twice * rotation.z(), twice * rotation.w());
        linear([
            [one - (y.y() + z.z()), x.y() + w.z(), x.z() - w.y()],
            [x.y() - w.z(), one - (x.x() + z.z()), y.z() + w.x()],
            [x.z() + w.y(), y.z() - w.x(), one - (x.x() + y.y())],
        ])
    }
}

#[library]
impl<T: Float, C: Vector3<Part = T>, M: Matrix3<Part = C>> Matrix3Methods for M {
    fn from_cols(x: C, y: C, z: C) -> M {
        M::of(x, y, z, z)
    }

    fn from_mat4<W: Matrix4<Part = C::Four>>(matrix: W) -> M {
        map(matrix, |column| convert(column))
    }

    fn from_angle(angle: T) -> M {
        M::from_rotation_z(angle)
    }

    fn from_scale(scale: C::Two) -> M {
        M::from_diagonal(C::new(scale.x(), scale.y(), T::of(1.0)))
    }

    fn from_translation(by: C::Two) -> M {
        let (zero, one) = (T::of(0.0), T::of(1.0));
        linear([[one, zero, zero], [zero, one, zero], [by.x(), by.y(), one]])
    }

    fn determinant(self) -> T {
        self.x().dot(self.y().cross(self.z()))
    }

    fn inverse(self) -> M {
        let (a, b, c) = (self.x(), self.y(), self.z());
        let factor = a.dot(b.cross(c)).recip();
        M::from_cols(b.cross(c) * factor, c.cross(a) * factor, a.cross(b) * factor).transpose()
    }

    fn transform_vector2(self, vector: C::Two) -> C::Two {
        convert(self.x() * vector.x() + self.y() * vector.y())
    }

    fn transform_point2(self, point: C::Two) -> C::Two {
        convert(self.x() * point.x() + self.y() * point.y() + self.z())
    }

    fn mul_vec3(self, vector: C) -> C {
        transform(self, vector)
    }

    fn mul_mat3(self, other: &M) -> M {
        product(self, *other)
    }
}

/// The six minors of size 2 in two columns: those without the last row, and those with it.
#[library]
fn minors<C: Vector4>(a: C, b: C) -> (C::Three, C::Three) {
    (a.xyz().cross(b.xyz()), a.xyz() * b.w() - b.xyz() * a.w())
}

/// The vector whose dot product with any `v` is the determinant of `v`, `column` and the columns of these minors.
#[library]
fn cofactors<T: Float, C: Vector4<Part = T>>(column: C, (upper, lower): (C::Three, C::Three)) -> C {
    convert((column.xyz().cross(lower) + upper * column.w()).extend(-column.xyz().dot(upper)))
}

#[library]
impl<T: Float, C: Vector4<Part = T>, M: Matrix4<Part = C>> Matrix4Methods for M {
    fn from_cols(x: C, y: C, z: C, w: C) -> M {
        M::of(x, y, z, w)
    }

    fn from_scale(scale: C::Three) -> M {
        M::from_diagonal(convert(scale.extend(T::of(1.0))))
    }

    fn from_translation(by: C::Three) -> M {
        let identity = M::from_diagonal(C::splat(T::of(1.0)));
        M::of(identity.x(), identity.y(), identity.z(), convert(by.extend(T::of(1.0))))
    }

    fn from_rotation_translation(rotation: M::Quaternion, by: C::Three) -> M {
        let turn = M::from_quat(rotation);
        M::of(turn.x(), turn.y(), turn.z(), convert(by.extend(T::of(1.0))))
    }

    fn from_scale_rotation_translation(scale: C::Three, rotation: M::Quaternion, by: C::Three) -> M {
        let turn = M::from_quat(rotation);
        M::of(
            turn.x() * scale.x(),
            turn.y() * scale.y(),
            turn.z() * scale.z(),
            convert(by.extend(T::of(1.0))),
        )
    }

    fn determinant(self) -> T {
        self.x().dot(cofactors(self.y(), minors(self.z(), self.w())))
    }

    fn inverse(self) -> M {
        let (left, right) = (minors(self.x(), self.y()), minors(self.z(), self.w()));
        let first = cofactors(self.y(), right);
        let factor = self.x().dot(first).recip();
        let rows = M::of(
            first * factor,
            cofactors(self.x(), right) * -factor,
            cofactors(self.w(), left) * factor,
            cofactors(self.z(), left) * -factor,
        );
        rows.transpose()
    }

    fn transform_vector3(self, vector: C::Three) -> C::Three {
        (self.x() * vector.x() + self.y() * vector.y() + self.z() * vector.z()).xyz()
    }

    fn transform_point3(self, point: C::Three) -> C::Three {
        self.transform_vector3(point) + self.w().xyz()
    }

    fn project_point3(self, point: C::Three) -> C::Three {
        let moved = self.x() * point.x() + self.y() * point.y() + self.z() * point.z() + self.w();
        moved.xyz() / moved.w()
    }

    fn mul_vec4(self, vector: C) -> C {
        transform(self, vector)
    }

    fn mul_mat4(self, other: &M) -> M {
        product(self, *other)
    }
}
