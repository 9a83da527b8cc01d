//! `sum_over`, `min_over`, `max_over` and `fill_with`: loops within an item whose passes are independent.
//!
//! Each is written out here as `#[kernel_fn]` would write a helper: a function for the host, and a type of the same name.

use std::ops::Range;

use bytemuck::Pod;

use super::cpu::passes;
use super::ir::{Op, Outcome};
use super::marks::{Called, KernelFn};
use super::ops;
use super::params::RowMut;
use super::profile::{Loops, Summary};
use super::reduce::{Merge, Number, define_merge};
use super::rules::{Max, Min, Sum};
use super::status::Status;
use super::trace::{Passed, Tracer, Val};

/// What stands before the two bounds of a range that is passed to a function.
#[derive(Debug, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct RangeOf {}

/// Declares the type that stands for a helper. `hash` tells it from the others.
macro_rules! helper {
    ($name:ident, $hash:expr) => {
        #[doc(hidden)]
        #[derive(Debug)]
        #[allow(non_camel_case_types)]
        pub struct $name {}

        #[diagnostic::do_not_recommend]
        impl KernelFn for $name {
            type Body = Self;
            const BODY: Self = Self {};
        }

        impl Called<false> for $name {
            type Version = Self;
        }

        impl $name {
            pub const HELPERS_MUST_NOT_CALL_EACH_OTHER_IN_A_CIRCLE: Summary =
                Summary::new(Loops::No, $hash, 0, 0);
        }
    };
}

macro_rules! merges {
    ($($(#[$doc:meta])* $name:ident: $merge:ident;)*) => {$(
        $(#[$doc])*
        pub fn $name<T: Number>(range: Range<usize>, term: impl Fn(usize) -> T) -> T {
            passes::merge::<$merge, T>(&Status::exact(), range, |_, at| term(at))
        }

        helper!($name, $merge::OP as u64);

        impl $name {
            #[cfg_attr(not(debug_assertions), inline(always))]
            pub fn item<T: Number>(
                self,
                cx: &Status,
                _: &RangeOf,
                start: &usize,
                end: &usize,
                term: impl FnMut(&Status, usize) -> T,
            ) -> T {
                passes::merge::<$merge, T>(cx, *start..*end, term)
            }

            pub fn trace<T: Number>(
                self,
                cx: &Tracer,
                range: &Passed<RangeOf>,
                start: &Passed<usize>,
                end: &Passed<usize>,
                term: &dyn Fn(Val<usize>) -> Val<T>,
            ) -> Val<T> {
                cx.discard(range.again());
                trace_merge::<$merge, T>(cx, [start.again(), end.again()], term)
            }
        }
    )*};
}

merges! {
    /// The sum of `term(j)` for each `j` of a range, with the bits that `.sum()` gives for those values.
    ///
    /// In a kernel, the library spreads the terms over threads or vector lanes. They may be numbers, or arrays or glam's
    /// vectors of them.
    ///
    /// ```
    /// use gpu_kernel::{Row, kernel, sum_over};
    ///
    /// #[kernel]
    /// fn dot(values: Row<f32>, weights: &[f32]) -> f32 {
    ///     sum_over(0..values.len(), |j| values[j] * weights[j])
    /// }
    ///
    /// assert_eq!(dot::item(Row::new(&[1.0, 2.0]), &[10.0, 100.0]), 210.0);
    /// ```
    sum_over: Sum;
    /// As [`sum_over()`], for what `.min()` gives: NaN only if all terms are, and the type's highest value if there are none.
    min_over: Min;
    /// As [`sum_over()`], for what `.max()` gives: NaN only if all terms are, and the type's lowest value if there are none.
    max_over: Max;
}

fn trace_merge<M: Merge, T: Number>(
    cx: &Tracer,
    bounds: [Val<usize>; 2],
    term: &dyn Fn(Val<usize>) -> Val<T>,
) -> Val<T> {
    let bounds = bounds.map(|bound| cx.bind("", false, bound));
    let bounds = || bounds.map(|bound| cx.load(cx.place(bound)));
    let total = cx.bind(M::NAME, true, cx.load(cx.constant(M::neutral::<T>())));
    let outcome = if M::ROUNDS && T::__HAS_FLOATS { Outcome::MergesInPairs } else { Outcome::Merges };
    cx.share::<T>(bounds(), outcome, &|at| {
        let operands =
            [total, cx.bind("", false, term(at))].map(|it| cx.load(cx.place(it)).passed().handle());
        cx.store(cx.call(define_merge::<M, T>(cx), &operands), cx.place(total));
    });
    let [start, end] = bounds();
    cx.begin_if(cx.apply2(Op::Ge, ops::ge, start, end));
    cx.store(cx.load(cx.constant(M::of_nothing::<T>())), cx.place(total));
    cx.begin_else();
    cx.end();
    cx.load(cx.place(total))
}

helper!(fill_row, 0);

impl fill_row {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn item<T: Pod>(self, cx: &Status, row: &RowMut<'_, T>, element: impl FnMut(&Status, usize) -> T) {
        passes::fill(cx, row.cells, element);
    }

    pub fn trace<T: Pod>(
        self,
        cx: &Tracer,
        row: &Passed<RowMut<'_, T>>,
        element: &dyn Fn(Val<usize>) -> Val<T>,
    ) -> Val<()> {
        let row = cx.bind("", false, row.again());
        cx.share::<T>([cx.constant(0), cx.length(cx.place(row), None)], Outcome::Fills, &|at| {
            let at = cx.bind("", false, at);
            let value = element(cx.load(cx.place(at)));
            cx.store(value, cx.element(cx.place(row), cx.load(cx.place(at)), None));
        });
        cx.zeroed()
    }
}
