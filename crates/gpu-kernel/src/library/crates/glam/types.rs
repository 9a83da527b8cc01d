//! Gives each of glam's types its kind and its operators.
//!
//! An operator for all vectors would overlap the one for all numbers, so each type has its own, which only forwards.

use glam::*;

use super::super::parts::{Compound, Parts, compound};
use super::each::convert;
use super::kinds::*;
use super::{matrices, operators as generic, quaternions};
use crate::lang::private::{Integer, KernelFn, Passed, Status, Tracer, Val, operators as twins};

/// The two functions of a twin trait, which call a helper.
macro_rules! forward {
    ($item:ident $trace:ident($($arg:ident: $ty:ty),*) -> $result:ty = $helper:ty) => {
        #[inline(always)]
        fn $item(cx: &Status, $($arg: &$ty),*) -> $result {
            <$helper>::BODY.item(cx, $($arg),*)
        }

        #[inline]
        fn $trace(cx: &Tracer, $($arg: &Passed<$ty>),*) -> Val<$result> {
            <$helper>::BODY.trace(cx, $($arg),*)
        }
    };
}

/// Declares a macro for each operator: `add!(A, B => Out)` works part by part unless it is given a helper, and
/// `add!(A)` gives an `A` the assigning form of each `+` that it has.
macro_rules! operator_macros {
    ($_:tt $($macro:ident $name:ident $item:ident $trace:ident $assign:ident $assign_item:ident $assign_trace:ident;)*) => {$(
        macro_rules! $macro {
            ($_(<$_ t:ident: $_ bound:ident>)? $_ a:ident, $_ b:ty => $_ out:ty) => {
                $macro!($_(<$_ t: $_ bound>)? $_ a, $_ b => $_ out, generic::$name::each);
            };
            ($_(<$_ t:ident: $_ bound:ident>)? $_ a:ident, $_ b:ty => $_ out:ty, $_ helper:ty) => {
                #[diagnostic::do_not_recommend]
                impl<$_($_ t: $_ bound)?> twins::$name<$_ b> for $_ a {
                    type Out = $_ out;
                    forward!($item $trace(a: Self, b: $_ b) -> $_ out = $_ helper);
                }
            };
            ($_ a:ty) => {
                // `Parts` leaves users free to add operators with types of their own.
                #[diagnostic::do_not_recommend]
                impl<B: Parts> twins::$assign<B> for $_ a where Self: twins::$name<B, Out = Self> {
                    #[inline(always)]
                    fn $assign_item(cx: &Status, a: &mut Self, b: &B) {
                        generic::$name::assign::BODY.item(cx, a, b);
                    }

                    fn $assign_trace(cx: &Tracer, a: &Passed<Self>, b: &Passed<B>) -> Val<()> {
                        generic::$name::assign::BODY.trace(cx, a, b)
                    }
                }
            };
        }
    )*};
}

operator_macros! { $
    add Add __item_add __trace_add AddAssign __item_add_assign __trace_add_assign;
    sub Sub __item_sub __trace_sub SubAssign __item_sub_assign __trace_sub_assign;
    mul Mul __item_mul __trace_mul MulAssign __item_mul_assign __trace_mul_assign;
    div Div __item_div __trace_div DivAssign __item_div_assign __trace_div_assign;
    rem Rem __item_rem __trace_rem RemAssign __item_rem_assign __trace_rem_assign;
    and BitAnd __item_bitand __trace_bitand BitAndAssign __item_bitand_assign __trace_bitand_assign;
    or BitOr __item_bitor __trace_bitor BitOrAssign __item_bitor_assign __trace_bitor_assign;
    xor BitXor __item_bitxor __trace_bitxor BitXorAssign __item_bitxor_assign __trace_bitxor_assign;
    shl Shl __item_shl __trace_shl ShlAssign __item_shl_assign __trace_shl_assign;
    shr Shr __item_shr __trace_shr ShrAssign __item_shr_assign __trace_shr_assign;
}

/// Gives a type a group of operators.
macro_rules! operators {
    (both_sides $ty:ident $number:ident: $($operator:ident)*) => {$(
        $operator!($ty, $ty => $ty);
        $operator!($ty, $number => $ty);
        $operator!($number, $ty => $ty);
        $operator!($ty);
    )*};
    (alike $ty:ident: $($operator:ident)*) => {$(
        $operator!($ty, $ty => $ty);
        $operator!($ty);
    )*};
    (scaled $ty:ident $number:ident: $($operator:ident)*) => {$(
        $operator!($ty, $number => $ty);
        $operator!($ty);
    )*};
    (bits $ty:ident $number:ident $signed:ident $unsigned:ident) => {
        operators!(scaled $ty $number: and or xor);
        operators!(shifts $ty $signed $unsigned: shl shr);
        operators!(not $ty);
        and!($ty, $ty => $ty);
        or!($ty, $ty => $ty);
        xor!($ty, $ty => $ty);
    };
    (shifts $ty:ident $signed:ident $unsigned:ident: $($operator:ident)*) => {$(
        $operator!(<S: Integer> $ty, S => $ty);
        $operator!($ty, $signed => $ty);
        $operator!($ty, $unsigned => $ty);
        $operator!($ty);
    )*};
    (neg $($ty:ident)*) => {$(
        #[diagnostic::do_not_recommend]
        impl twins::Neg for $ty {
            type Out = Self;
            forward!(__item_neg __trace_neg(a: Self) -> Self = generic::neg);
        }
    )*};
    (not $ty:ident) => {
        #[diagnostic::do_not_recommend]
        impl twins::Not for $ty {
            type Out = Self;
            forward!(__item_not __trace_not(a: Self) -> Self = generic::not);
        }
    };
    (eq $ty:ident) => {
        #[diagnostic::do_not_recommend]
        impl twins::PartialEq for $ty {
            forward!(__item_eq __trace_eq(a: Self, b: Self) -> bool = generic::eq);
        }
    };
    (sums $ty:ident $one:ident) => {
        #[diagnostic::do_not_recommend]
        impl twins::Identities for $ty {
            #[inline(always)]
            fn zero() -> Self {
                bytemuck::Zeroable::zeroed()
            }

            #[inline(always)]
            fn one() -> Self {
                Self::$one
            }
        }
    };
    (from $($from:ident => $ty:ident),*) => {$(
        #[diagnostic::do_not_recommend]
        impl twins::From<$from> for $ty {
            forward!(__item_from __trace_from(a: $from) -> Self = convert);
        }
    )*};
}

/// A type whose parts are these fields, and the arguments of `$new`.
macro_rules! fields {
    ($ty:ident: [$part:ty; $len:literal] $new:ident($($field:ident)*)) => {
        compound!($ty: [$part; $len] as [$(stringify!($field)),*], |it| [$(it.$field),*], |[$($field,)* ..]| Self::$new($($field),*));
        operators!(eq $ty);
    };
}

macro_rules! vector {
    ($ty:ident: $kind:ident $number:ident $mask:ident [$two:ident $three:ident $four:ident]) => {
        impl Vector for $ty {
            type Mask = $mask;
            type Two = $two;
            type Three = $three;
            type Four = $four;
        }

        impl $kind for $ty {}
        operators!(both_sides $ty $number: add sub mul div rem);
        operators!(sums $ty ONE);
    };
}

macro_rules! vectors {
    ($number:ident: $two:ident $three:ident $four:ident $mask:ident $($bits:ident)?) => {
        fields!($two: [$number; 2] new(x y));
        fields!($three: [$number; 3] new(x y z));
        fields!($four: [$number; 4] new(x y z w));
        vector!($two: Vector2 $number BVec2 [$two $three $four]);
        vector!($three: Vector3 $number BVec3 [$two $three $four]);
        vector!($four: Vector4 $number $mask [$two $three $four]);
        $(
            operators!($bits $two $number IVec2 UVec2);
            operators!($bits $three $number IVec3 UVec3);
            operators!($bits $four $number IVec4 UVec4);
        )?
    };
}

vectors!(f32: Vec2 Vec3 Vec4 BVec4A);
vectors!(f64: DVec2 DVec3 DVec4 BVec4);
vectors!(i32: IVec2 IVec3 IVec4 BVec4 bits);
vectors!(u32: UVec2 UVec3 UVec4 BVec4 bits);
vectors!(i64: I64Vec2 I64Vec3 I64Vec4 BVec4 bits);
vectors!(u64: U64Vec2 U64Vec3 U64Vec4 BVec4 bits);
operators!(neg Vec2 Vec3 Vec3A Vec4 DVec2 DVec3 DVec4 IVec2 IVec3 IVec4 I64Vec2 I64Vec3 I64Vec4);

// What `Vec3A::new` puts in the padding depends on the host.
compound!(Vec3A: [f32; 3] as ["x", "y", "z", "padding"], |it| [it.x, it.y, it.z], |[x, y, z, _]| bytemuck::cast([x, y, z, z]));
vector!(Vec3A: Vector3 f32 BVec3A [Vec2 Vec3A Vec4]);
operators!(eq Vec3A);
operators!(from Vec3 => Vec3A, Vec3A => Vec3, Quat => Vec4, DQuat => DVec4);

/// A mask is not `Pod`, so it never leaves a device, which can hold each as `bool`s.
macro_rules! masks {
    ($($ty:ident: $kind:ident $len:literal($($field:ident)*);)*) => {$(
        compound!($ty: [bool; $len] as [$(stringify!($field)),*], |it| <[bool; $len]>::from(*it), |[$($field,)* ..]| Self::new($($field),*));
        impl Mask for $ty {}
        impl $kind for $ty {}
        operators!(alike $ty: and or xor);
        operators!(not $ty);
        operators!(eq $ty);
    )*};
}

masks! {
    BVec2: Mask2 2(x y);
    BVec3: Mask3 3(x y z);
    BVec3A: Mask3 3(x y z);
    BVec4: Mask4 4(x y z w);
    BVec4A: Mask4 4(x y z w);
}

macro_rules! matrices {
    ($($ty:ident: $kind:ident [$column:ident; $len:literal] $fields:tt $number:ident $($quaternion:ident)?;)*) => {$(
        fields!($ty: [$column; $len] from_cols $fields);
        impl Matrix for $ty {}
        impl $kind for $ty {}
        $(impl Rotation for $ty {
            type Quaternion = $quaternion;
        })?
        operators!(alike $ty: add sub);
        operators!(scaled $ty $number: mul div);
        operators!(neg $ty);
        operators!(sums $ty IDENTITY);
        mul!($number, $ty => $ty);
        mul!($ty, $column => $column, matrices::transform);
        mul!($ty, $ty => $ty, matrices::product);
    )*};
}

matrices! {
    Mat2: Matrix2 [Vec2; 2] (x_axis y_axis) f32;
    Mat3: Matrix3 [Vec3; 3] (x_axis y_axis z_axis) f32 Quat;
    Mat4: Matrix4 [Vec4; 4] (x_axis y_axis z_axis w_axis) f32 Quat;
    DMat2: Matrix2 [DVec2; 2] (x_axis y_axis) f64;
    DMat3: Matrix3 [DVec3; 3] (x_axis y_axis z_axis) f64 DQuat;
    DMat4: Matrix4 [DVec4; 4] (x_axis y_axis z_axis w_axis) f64 DQuat;
}

macro_rules! quaternions {
    ($($ty:ident: $number:ident $three:ident $four:ident;)*) => {$(
        fields!($ty: [$number; 4] from_xyzw(x y z w));
        impl Quaternion for $ty {
            type Three = $three;
            type Four = $four;
        }
        operators!(alike $ty: add sub);
        operators!(scaled $ty $number: mul div);
        operators!(neg $ty);
        operators!(sums $ty IDENTITY);
        mul!($ty, $three => $three, quaternions::rotate);
        mul!($ty, $ty => $ty, quaternions::product);
    )*};
}

quaternions! {
    Quat: f32 Vec3 Vec4;
    DQuat: f64 DVec3 DVec4;
}

mul!(Quat, Vec3A => Vec3A, quaternions::rotate);
