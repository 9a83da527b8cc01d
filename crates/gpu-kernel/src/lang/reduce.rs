//! The built-in reductions, on numbers and part by part on arrays, vectors and tuples of them.

use super::ir::Op;
use super::number::Arithmetic;
use super::ops;
use super::rules::{Max, Min, Sum};
use super::status::Status;
use super::trace::{FunctionId, Tracer, Val};

/// An operation on two numbers of any one type.
pub trait Merge: 'static {
    const NAME: &'static str;
    const OP: Op;
    /// Whether the order of floats changes its result.
    const ROUNDS: bool;

    fn apply<T: Arithmetic>(cx: &Status, left: T, right: T) -> T;

    /// What a reduction of no items gives.
    fn of_nothing<T: Elementwise>() -> T {
        match Self::OP {
            Op::Min => T::__HIGHEST,
            Op::Max => T::__LOWEST,
            // SAFETY: any bytes are a `T`.
            _ => unsafe { std::mem::zeroed() },
        }
    }

    /// What changes no bit of what it is merged with, for a `T` whose parts are all of one type.
    #[inline(always)]
    fn neutral<T: Elementwise>() -> T {
        match Self::OP {
            Op::Min | Op::Max if T::__HAS_FLOATS => {
                let mut nan = std::mem::MaybeUninit::<T>::uninit();
                // SAFETY: any bytes are a `T`.
                unsafe {
                    nan.as_mut_ptr().write_bytes(0xff, 1);
                    nan.assume_init()
                }
            }
            Op::Min | Op::Max => Self::of_nothing(),
            _ => T::__NEUTRAL,
        }
    }
}

/// A number, or a fixed group of such.
///
/// # Safety
///
/// Any bytes are a value of it.
pub unsafe trait Elementwise: Copy + 'static {
    const __LOWEST: Self;
    const __HIGHEST: Self;
    /// What changes no bit of a sum: for a float, `-0.0`.
    const __NEUTRAL: Self;
    const __HAS_FLOATS: bool;

    fn __merge<M: Merge>(self, right: Self) -> Self;
    fn __trace<M: Merge>(cx: &Tracer, left: Val<Self>, right: Val<Self>) -> Val<Self>;

    /// Copies it to the start of `bytes`, and leaves those of any padding alone.
    fn __write(&self, bytes: &mut [u8]);
}

macro_rules! numbers {
    ($lowest:ident, $highest:ident, $has_floats:literal: $($number:ty),*) => {$(
        // SAFETY: it is `Pod`.
        unsafe impl Elementwise for $number {
            const __LOWEST: Self = <$number>::$lowest;
            const __HIGHEST: Self = <$number>::$highest;
            const __NEUTRAL: Self = -0.0 as $number;
            const __HAS_FLOATS: bool = $has_floats;

            #[inline(always)]
            fn __merge<M: Merge>(self, right: Self) -> Self {
                M::apply(&Status::exact(), self, right)
            }

            fn __trace<M: Merge>(cx: &Tracer, left: Val<Self>, right: Val<Self>) -> Val<Self> {
                cx.apply2(M::OP, M::apply, left, right)
            }

            #[inline]
            fn __write(&self, bytes: &mut [u8]) {
                bytes[..size_of::<Self>()].copy_from_slice(&self.to_ne_bytes());
            }
        }
    )*};
}

numbers!(MIN, MAX, false: u8, u16, u32, u64, usize, i8, i16, i32, i64, isize);
numbers!(NEG_INFINITY, INFINITY, true: f32, f64);

// SAFETY: it is nothing but its elements.
unsafe impl<T: Elementwise, const N: usize> Elementwise for [T; N] {
    const __LOWEST: Self = [T::__LOWEST; N];
    const __HIGHEST: Self = [T::__HIGHEST; N];
    const __NEUTRAL: Self = [T::__NEUTRAL; N];
    const __HAS_FLOATS: bool = T::__HAS_FLOATS;

    #[inline(always)]
    fn __merge<M: Merge>(mut self, right: Self) -> Self {
        for at in 0..N {
            self[at] = self[at].__merge::<M>(right[at]);
        }
        self
    }

    fn __trace<M: Merge>(cx: &Tracer, left: Val<Self>, right: Val<Self>) -> Val<Self> {
        let (merged, right) = (cx.bind("merged", true, left), cx.bind("", false, right));
        let at = cx.begin_for(0, "at", cx.constant(0), cx.constant(N), false);
        let element = |array| cx.element(cx.place(array), cx.place(at), Some(N));
        cx.store(T::__trace::<M>(cx, cx.load(element(merged)), cx.load(element(right))), element(merged));
        cx.end();
        cx.load(cx.place(merged))
    }

    #[inline]
    fn __write(&self, bytes: &mut [u8]) {
        self.iter().enumerate().for_each(|(at, element)| element.__write(&mut bytes[at * size_of::<T>()..]));
    }
}

/// Traces the merging of two values field by field. Each field is given as its type, its name and its offset.
macro_rules! trace_fields {
    ($cx:ident, $left:ident, $right:ident: $(($ty:ty, $name:expr, $offset:expr))*) => {{
        let (merged, right) = ($cx.bind("merged", true, $left), $cx.bind("", false, $right));
        $(
            let field = |whole| $cx.field_by_offset::<Self, $ty>(whole, $name, $offset);
            $cx.store(<$ty>::__trace::<M>($cx, $cx.load(field(merged)), $cx.load(field(right))), field(merged));
        )*
        $cx.load($cx.place(merged))
    }};
}

/// What `.sum()`, `.min()` and `.max()` reduce part by part, though no array can hold it.
pub trait Tuple: Elementwise {}

macro_rules! tuples {
    ($($ty:ident $at:tt)*;) => {};
    ($($ty:ident $at:tt)*; $next:ident $next_at:tt $($more:tt)*) => {
        tuples!(@one $($ty $at)* $next $next_at);
        tuples!($($ty $at)* $next $next_at; $($more)*);
    };
    (@one $($ty:ident $at:tt)*) => {
        #[diagnostic::do_not_recommend]
        impl<$($ty: Elementwise),*> Tuple for ($($ty,)*) {}

        // SAFETY: it is nothing but its parts, and padding.
        unsafe impl<$($ty: Elementwise),*> Elementwise for ($($ty,)*) {
            const __LOWEST: Self = ($($ty::__LOWEST,)*);
            const __HIGHEST: Self = ($($ty::__HIGHEST,)*);
            const __NEUTRAL: Self = ($($ty::__NEUTRAL,)*);
            const __HAS_FLOATS: bool = $($ty::__HAS_FLOATS)||*;

            #[inline(always)]
            fn __merge<M: Merge>(self, right: Self) -> Self {
                ($(self.$at.__merge::<M>(right.$at),)*)
            }

            fn __trace<M: Merge>(cx: &Tracer, left: Val<Self>, right: Val<Self>) -> Val<Self> {
                trace_fields!(cx, left, right: $(($ty, stringify!($at), std::mem::offset_of!(Self, $at)))*)
            }

            #[inline]
            fn __write(&self, bytes: &mut [u8]) {
                $(self.$at.__write(&mut bytes[std::mem::offset_of!(Self, $at)..]);)*
            }
        }
    };
}

tuples!(; A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11);

/// What `.sum()`, `.min()` and `.max()` reduce: an integer, a float, or an array or one of glam's vectors of them, which
/// is reduced element by element. They also reduce tuples of these.
#[diagnostic::on_unimplemented(
    message = "a `{Self}` cannot be summed or compared by the built-in reductions",
    note = "they take numbers, and arrays, glam's vectors and tuples of them",
    note = "for a struct write a `#[kernel_fn] fn merge(a: T, b: T) -> T`, and `.reduce::<merge>(empty)`"
)]
pub trait Number: Elementwise + bytemuck::Pod {}

macro_rules! are_numbers {
    ($($number:ty)*) => {$(
        #[diagnostic::do_not_recommend]
        impl Number for $number {}
    )*};
}

are_numbers!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize f32 f64);

#[diagnostic::do_not_recommend]
impl<T: Number, const N: usize> Number for [T; N] {}

#[cfg(feature = "glam")]
macro_rules! vectors {
    ($number:ident: $two:ident $three:ident $four:ident) => {
        vectors!($two: [$number; 2] x 0 y 1);
        vectors!($three: [$number; 3] x 0 y 1 z 2);
        vectors!($four: [$number; 4] x 0 y 1 z 2 w 3);
    };
    ($ty:ident: [$number:ident; $len:literal] $($field:ident $at:literal)*) => {
        are_numbers!(glam::$ty);

        // SAFETY: it is `Pod`.
        unsafe impl Elementwise for glam::$ty {
            const __LOWEST: Self = Self::splat($number::__LOWEST);
            const __HIGHEST: Self = Self::splat($number::__HIGHEST);
            const __NEUTRAL: Self = Self::splat($number::__NEUTRAL);
            const __HAS_FLOATS: bool = $number::__HAS_FLOATS;

            #[inline(always)]
            fn __merge<M: Merge>(self, right: Self) -> Self {
                bytemuck::cast(bytemuck::cast::<_, [$number; $len]>(self).__merge::<M>(bytemuck::cast(right)))
            }

            fn __trace<M: Merge>(cx: &Tracer, left: Val<Self>, right: Val<Self>) -> Val<Self> {
                trace_fields!(cx, left, right: $(($number, stringify!($field), $at * size_of::<$number>()))*)
            }

            #[inline]
            fn __write(&self, bytes: &mut [u8]) {
                bytes[..size_of::<Self>()].copy_from_slice(bytemuck::bytes_of(self));
            }
        }
    };
}

#[cfg(feature = "glam")]
#[allow(clippy::erasing_op, clippy::identity_op, reason = "every field's offset is its number times a size")]
const _: () = {
    vectors!(f32: Vec2 Vec3 Vec4);
    vectors!(f64: DVec2 DVec3 DVec4);
    vectors!(i32: IVec2 IVec3 IVec4);
    vectors!(u32: UVec2 UVec3 UVec4);
    vectors!(i64: I64Vec2 I64Vec3 I64Vec4);
    vectors!(u64: U64Vec2 U64Vec3 U64Vec4);
    vectors!(Vec3A: [f32; 4] x 0 y 1 z 2 padding 3);
};

/// Traces the function that merges two values.
pub(crate) fn define_merge<M: Merge, T: Elementwise>(cx: &Tracer) -> FunctionId {
    cx.own_function::<T>(M::NAME, |cx| {
        let [left, right] = ["left", "right"].map(|name| cx.value_parameter::<T>(name, false));
        cx.give(T::__trace::<M>(cx, cx.place(left), cx.place(right)));
    })
}

macro_rules! reductions {
    ($($marker:ident $op:ident $function:ident $rounds:literal;)*) => {$(
        impl Merge for $marker {
            const NAME: &'static str = stringify!($function);
            const OP: Op = Op::$op;
            const ROUNDS: bool = $rounds;

            #[inline(always)]
            fn apply<T: Arithmetic>(cx: &Status, left: T, right: T) -> T {
                ops::$function(cx, left, right)
            }
        }
    )*};
}

reductions! {
    Sum Add add true;
    Min Min min false;
    Max Max max false;
}
