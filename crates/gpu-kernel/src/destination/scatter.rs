//! `.scatter(..)`, as two stages that can each be split anywhere.
//!
//! In the first, each item keeps its value in an array of its own, and *claims* the element that it names: a table holds,
//! for each element, one more than the highest item that has. In the second, each element that was claimed fetches
//! its value. Claims have 32 bits if that is enough, as not every device has wider atomics.

use std::any::TypeId;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use bytemuck::Pod;
use gpu_kernel_macros::{kernel, kernel_fn};

use crate::abi::{Fault, Frame};
use crate::args::Code;
use crate::error::Cause;
use crate::lang::private::{FunctionId, Op, Tracer, Val, ops};
use crate::lang::{Bins, Counter, Index, Kernel, Max};

type Claims<C> = Bins<'static, C, Max>;

/// `u32` or `u64`.
#[kernel_fn]
pub(crate) trait Claim: Counter {
    /// The item that made it. No claim wraps round to beyond any array.
    fn claimant(self) -> usize;
}

#[kernel_fn]
impl Claim for u32 {
    fn claimant(self) -> usize {
        (self as usize).wrapping_sub(1)
    }
}

#[kernel_fn]
impl Claim for u64 {
    fn claimant(self) -> usize {
        (self as usize).wrapping_sub(1)
    }
}

/// What a kernel returns to be scattered: `(usize, T)` or `Option<(usize, T)>`.
#[diagnostic::on_unimplemented(
    message = "a `{Self}` cannot be scattered",
    note = "return the place and the value, as a `(usize, T)` or an `Option<(usize, T)>`"
)]
pub trait Placed: Copy + 'static {
    /// The `T`.
    type Value: Pod;

    #[doc(hidden)]
    fn __entry(self) -> Option<(usize, Self::Value)>;

    /// Traces `then` for the place and the value, if it has them.
    #[doc(hidden)]
    fn __trace(cx: &Tracer, this: Val<Self>, then: impl FnOnce(Val<(usize, Self::Value)>));
}

#[diagnostic::do_not_recommend]
impl<T: Pod> Placed for (usize, T) {
    type Value = T;

    #[inline(always)]
    fn __entry(self) -> Option<Self> {
        Some(self)
    }

    fn __trace(_: &Tracer, this: Val<Self>, then: impl FnOnce(Val<Self>)) {
        then(this);
    }
}

#[diagnostic::do_not_recommend]
impl<T: Pod> Placed for Option<(usize, T)> {
    type Value = T;

    #[inline(always)]
    fn __entry(self) -> Self {
        self
    }

    fn __trace(cx: &Tracer, this: Val<Self>, then: impl FnOnce(Val<(usize, T)>)) {
        let this = cx.bind("", false, this);
        cx.begin_if(cx.place(this).parts(|it| it.is_some()).is(cx));
        then(cx.load(cx.variant_field(cx.place(this), 1, "0")));
        cx.begin_else();
        cx.end();
    }
}

/// The link that follows `K` in the first stage. It takes what `K` returned, its position and the table of claims, and
/// returns the value. It has the name of `K`, since a bad place is that kernel's failure.
pub(crate) fn claim<K: Kernel, R: Placed, C: Claim>() -> &'static Code {
    const {
        &Code {
            name: K::NAME,
            id: TypeId::of::<(K, Claims<C>)>(),
            path: std::any::type_name::<(K, Claims<C>)>,
            hash: 0,
            fast: K::PROFILE.fast,
            is_costly: false,
            is_straight: true,
            has_much_math: false,
            passes: || crate::lang::Passes::None,
            output_size: size_of::<R::Value>(),
            output_align: align_of::<R::Value>(),
            run: run::<R, C>,
            define: define::<R, C>,
        }
    }
}

/// # Safety
///
/// As for [`Kernel::run`], and other threads may be making claims in the same table.
unsafe fn run<R: Placed, C>(frame: &Frame<'_>, items: Range<usize>, out: *mut u8) -> Result<(), Fault> {
    let (entries, claims) = (frame.args[0], frame.args[2]);
    for (at, item) in items.enumerate() {
        // SAFETY: the link before has returned an `R` for each item.
        let entry = unsafe { entries.ptr.cast::<R>().add(item - entries.first).read() }.__entry();
        if let Some((index, _)) = entry {
            if index >= claims.len {
                return Err(Fault { item, cause: Cause::Index { index, len: claims.len } });
            }
            // SAFETY: the table is whole and aligned, and while it is shared every use of it is atomic.
            unsafe {
                let claim = claims.ptr.cast::<C>().add(index);
                if size_of::<C>() == size_of::<u32>() {
                    AtomicU32::from_ptr(claim.cast()).fetch_max(item as u32 + 1, Ordering::Relaxed);
                } else {
                    AtomicU64::from_ptr(claim.cast()).fetch_max(item as u64 + 1, Ordering::Relaxed);
                }
            }
        }
        // SAFETY: there is aligned room for the value of each item.
        unsafe {
            out.cast::<R::Value>().add(at).write(entry.map_or(bytemuck::Zeroable::zeroed(), |it| it.1))
        };
    }
    Ok(())
}

fn define<R: Placed, C: Claim>(cx: &Tracer) -> FunctionId {
    cx.own_function::<R::Value>("claim", |cx| {
        let (entry, at) = (cx.value_parameter::<R>("entry", false), cx.view_parameter::<Index>("at"));
        let (claims, value) = (cx.view_parameter::<Claims<C>>("claims"), cx.declare::<R::Value>("value"));
        R::__trace(cx, cx.place(entry), |pair| {
            let pair = cx.bind("pair", false, pair);
            let index = cx.load(cx.field_by_offset(pair, "0", std::mem::offset_of!((usize, R::Value), 0)));
            let next =
                cx.apply2(Op::Add, ops::add, cx.apply1(Op::Flat, ops::flat, cx.place(at)), cx.constant(1));
            let mark = cx.apply1(Op::Cast, ops::cast, next);
            cx.discard(cx.apply3(
                Op::AddToBin,
                |_, _: Claims<C>, _: usize, _: C| (),
                cx.place(claims),
                index,
                mark,
            ));
            let given = cx.field_by_offset(pair, "1", std::mem::offset_of!((usize, R::Value), 1));
            cx.store(cx.load(given), cx.place(value));
        });
        cx.give(cx.load(cx.place(value)));
    })
}

/// The second stage.
#[kernel]
pub(crate) fn finish_scatter<C: Claim, T: Pod>(claim: &C, values: &[T], array: &mut T) {
    let item = claim.claimant();
    if item < values.len() {
        *array = values[item];
    }
}
