//! The built-in reductions, on numbers and element by element on arrays of them.

use bytemuck::Pod;

use super::ir::Op;
use super::kernel::Combine;
use super::number::Arithmetic;
use super::ops;
use super::status::Status;
use super::trace::{FunctionId, Tracer, Val};
use crate::error::Cause;

/// An operation on two numbers of any one type.
pub trait Merge: 'static {
    const NAME: &'static str;
    const OP: Op;

    fn apply<T: Arithmetic>(cx: &Status, left: T, right: T) -> T;
}

/// A number, or an array of such.
pub trait Elementwise: Pod {
    fn __merge<M: Merge>(self, right: Self) -> Self;
    fn __trace<M: Merge>(cx: &Tracer, left: Val<Self>, right: Val<Self>) -> Val<Self>;
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        impl Elementwise for $number {
            #[inline(always)]
            fn __merge<M: Merge>(self, right: Self) -> Self {
                M::apply(&Status::exact(), self, right)
            }

            fn __trace<M: Merge>(cx: &Tracer, left: Val<Self>, right: Val<Self>) -> Val<Self> {
                cx.apply2(M::OP, M::apply, left, right)
            }
        }
    )*};
}

numbers!(u8, u16, u32, u64, usize, i8, i16, i32, i64, isize, f32, f64);

impl<T: Elementwise, const N: usize> Elementwise for [T; N] {
    #[inline(always)]
    fn __merge<M: Merge>(self, right: Self) -> Self {
        std::array::from_fn(|at| self[at].__merge::<M>(right[at]))
    }

    fn __trace<M: Merge>(cx: &Tracer, left: Val<Self>, right: Val<Self>) -> Val<Self> {
        let (merged, right) = (cx.bind("merged", true, left), cx.bind("", false, right));
        let at = cx.begin_for(0, "at", cx.constant(0), cx.constant(N), false);
        let element = |array| cx.element(cx.place(array), cx.place(at), Some(N));
        cx.store(T::__trace::<M>(cx, cx.load(element(merged)), cx.load(element(right))), element(merged));
        cx.end();
        cx.load(cx.place(merged))
    }
}

fn define<M: Merge, T: Elementwise>(cx: &Tracer) -> FunctionId {
    cx.own_function::<T>(M::NAME, |cx| {
        let [left, right] = ["left", "right"].map(|name| cx.value_parameter::<T>(name, false));
        cx.give(T::__trace::<M>(cx, cx.place(left), cx.place(right)));
    })
}

macro_rules! reductions {
    ($($marker:ident $op:ident $function:ident;)*) => {$(
        #[doc = concat!("The reduction that merges with `", stringify!($function), "`.")]
        #[derive(Debug)]
        pub struct $marker;

        impl Merge for $marker {
            const NAME: &'static str = stringify!($function);
            const OP: Op = Op::$op;

            #[inline(always)]
            fn apply<T: Arithmetic>(cx: &Status, left: T, right: T) -> T {
                ops::$function(cx, left, right)
            }
        }

        impl<T: Elementwise> Combine<T> for $marker {
            #[inline(always)]
            fn combine(left: T, right: T) -> Result<T, Cause> {
                Ok(left.__merge::<Self>(right))
            }

            fn define(cx: &Tracer) -> FunctionId {
                define::<Self, T>(cx)
            }
        }
    )*};
}

reductions! {
    Sum Add add;
    Min Min min;
    Max Max max;
}
