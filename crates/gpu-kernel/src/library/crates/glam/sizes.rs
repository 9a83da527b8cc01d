//! The methods and conversions of vectors that depend on their length.

use glam::*;
use gpu_kernel_macros::library;

use super::each::map;
use super::kinds::{Vector2, Vector3, Vector4};
use crate::lang::Float;
use crate::lang::private::{Arithmetic, Signed};

/// `$kind` has these fields. `$padded` are the same again, repeated to make four.
macro_rules! sized {
    (
        $name:ident for $kind:ident[$len:literal]($($field:ident: $ty:ident),*) = $padded:tt;
        casts: $($cast:ident $cast_ty:ident $number:ident),*;
        swizzles: $($swizzle:ident $result:ident($($read:ident)*)),*;
        { $($more:tt)* }
    ) => {
        #[library]
        impl<T: Arithmetic, V: $kind<Part = T>> $name for V {
            fn new($($field: T),*) -> V {
                V::of $padded
            }

            #[inline]
            fn from_array([$($field),*]: [T; $len]) -> V {
                V::new($($field),*)
            }

            fn to_array(self) -> [T; $len] {
                [$(self.$field()),*]
            }

            $(fn $cast(self) -> $cast_ty { map(self, |a| a as $number) })*
            $(fn $swizzle(self) -> V::$result { V::$result::new($(self.$read()),*) })*
            $($more)*
        }

        #[library]
        impl<T: Arithmetic, V: $kind<Part = T>> From<[T; $len]> for V {
            #[direct]
            fn from(array: [T; $len]) -> V {
                V::from_array(array)
            }
        }

        #[library]
        impl<T: Arithmetic, V: $kind<Part = T>> From<V> for [T; $len] {
            #[direct]
            fn from(vector: V) -> Self {
                vector.to_array()
            }
        }

        #[library]
        impl<T: Arithmetic, V: $kind<Part = T>> From<($($ty),*)> for V {
            fn from(($($field),*): ($($ty),*)) -> V {
                V::new($($field),*)
            }
        }

        #[library]
        impl<T: Arithmetic, V: $kind<Part = T>> From<V> for ($($ty),*) {
            fn from(vector: V) -> Self {
                ($(vector.$field()),*)
            }
        }
    };
}

sized! {
    Vector2Methods for Vector2[2](x: T, y: T) = (x, y, y, y);
    casts: as_vec2 Vec2 f32, as_dvec2 DVec2 f64, as_ivec2 IVec2 i32, as_uvec2 UVec2 u32, as_i64vec2 I64Vec2 i64,
        as_u64vec2 U64Vec2 u64;
    swizzles: yx Two(y x);
    {
        fn extend(self, z: T) -> V::Three {
            V::Three::new(self.x(), self.y(), z)
        }

        fn perp(self) -> V where T: Signed {
            V::new(-self.y(), self.x())
        }

        fn perp_dot(self, other: V) -> T {
            self.x() * other.y() - self.y() * other.x()
        }

        fn rotate(self, other: V) -> V {
            V::new(self.x() * other.x() - self.y() * other.y(), self.y() * other.x() + self.x() * other.y())
        }
    }
}

sized! {
    Vector3Methods for Vector3[3](x: T, y: T, z: T) = (x, y, z, z);
    casts: as_vec3 Vec3 f32, as_vec3a Vec3A f32, as_dvec3 DVec3 f64, as_ivec3 IVec3 i32, as_uvec3 UVec3 u32,
        as_i64vec3 I64Vec3 i64, as_u64vec3 U64Vec3 u64;
    swizzles: truncate Two(x y), xy Two(x y), xz Two(x z), yx Two(y x), yz Two(y z), zx Two(z x), zy Two(z y),
        xzy Three(x z y), yxz Three(y x z), yzx Three(y z x), zxy Three(z x y), zyx Three(z y x);
    {
        fn extend(self, w: T) -> V::Four {
            V::Four::new(self.x(), self.y(), self.z(), w)
        }

        fn with_z(self, z: T) -> V {
            V::new(self.x(), self.y(), z)
        }

        fn cross(self, other: V) -> V {
            V::new(
                self.y() * other.z() - other.y() * self.z(),
                self.z() * other.x() - other.z() * self.x(),
                self.x() * other.y() - other.x() * self.y(),
            )
        }
    }
}

sized! {
    Vector4Methods for Vector4[4](x: T, y: T, z: T, w: T) = (x, y, z, w);
    casts: as_vec4 Vec4 f32, as_dvec4 DVec4 f64, as_ivec4 IVec4 i32, as_uvec4 UVec4 u32, as_i64vec4 I64Vec4 i64,
        as_u64vec4 U64Vec4 u64;
    swizzles: truncate Three(x y z), xy Two(x y), xz Two(x z), yz Two(y z), zw Two(z w), xyz Three(x y z),
        zyx Three(z y x), zyxw Four(z y x w), wzyx Four(w z y x);
    {
        fn with_z(self, z: T) -> V {
            V::new(self.x(), self.y(), z, self.w())
        }

        fn with_w(self, w: T) -> V {
            V::new(self.x(), self.y(), self.z(), w)
        }
    }
}

#[library]
impl<T: Float, V: Vector2<Part = T>> Float2Methods for V {
    fn from_angle(angle: T) -> V {
        V::new(angle.cos(), angle.sin())
    }

    fn to_angle(self) -> T {
        self.y().atan2(self.x())
    }
}

#[library]
impl<T: Float, V: Vector3<Part = T>> Float3Methods for V {
    /// The method of Duff and others, "Building an Orthonormal Basis, Revisited".
    fn any_orthonormal_pair(self) -> (V, V) {
        let (x, y, sign) = (self.x(), self.y(), self.z().signum());
        let scale = T::of(-1.0) / (sign + self.z());
        let mixed = x * y * scale;
        (
            V::new(T::of(1.0) + sign * x * x * scale, sign * mixed, -sign * x),
            V::new(mixed, sign + y * y * scale, -y),
        )
    }

    fn any_orthonormal_vector(self) -> V {
        self.any_orthonormal_pair().1
    }
}
