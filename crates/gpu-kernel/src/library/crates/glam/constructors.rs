//! The helpers that stand in for `vec3` and its kin. The macros have a list of their names.

#![allow(missing_docs)]

use glam::*;
use gpu_kernel_macros::library;

macro_rules! constructors {
    ($new:ident $args:tt: $($name:ident $ty:ident $number:ident),*) => {
        $(constructors!($name $ty $number $new $args);)*
    };
    ($name:ident $ty:ident $number:ident $new:ident($($arg:ident)*)) => {
        #[library]
        pub fn $name($($arg: $number),*) -> $ty {
            $ty::$new($($arg),*)
        }
    };
}

constructors!(new(x y): vec2 Vec2 f32, dvec2 DVec2 f64, ivec2 IVec2 i32, uvec2 UVec2 u32, i64vec2 I64Vec2 i64, u64vec2 U64Vec2 u64);
constructors!(new(x y z): vec3 Vec3 f32, dvec3 DVec3 f64, ivec3 IVec3 i32, uvec3 UVec3 u32, i64vec3 I64Vec3 i64, u64vec3 U64Vec3 u64);
constructors!(new(x y z): vec3a Vec3A f32);
constructors!(new(x y z w): vec4 Vec4 f32, dvec4 DVec4 f64, ivec4 IVec4 i32, uvec4 UVec4 u32, i64vec4 I64Vec4 i64, u64vec4 U64Vec4 u64);
constructors!(from_xyzw(x y z w): quat Quat f32, dquat DQuat f64);
