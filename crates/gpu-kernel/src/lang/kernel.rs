//! The traits that the macros implement for a kernel, and for a function that can merge a reduction.

use std::ops::Range;

use bytemuck::Pod;

use super::ir::Program;
use super::lanes::{Lanes, Mask};
use super::params::At;
use super::profile::Profile;
use super::status::Status;
use super::trace::{Assumed, FunctionId, Tracer};
use crate::abi::Frame;
use crate::error::Cause;

/// A function marked `#[kernel]`. The macro implements this; do not implement it by hand.
///
/// # Safety
///
/// [`run`](Self::run) and the kernel's C source touch only what its parameters' kinds allow.
pub unsafe trait Kernel: 'static {
    /// What one item returns: `()` if that is nothing, or is a `bool`, a tuple or an `Option`, which no array can hold.
    type Output: Pod;
    /// What one item returns, whatever that is.
    #[doc(hidden)]
    type Returned: Copy + 'static;
    /// The element type of the first `Window` parameter: `()` if there is none.
    type Cell: Pod;

    /// The function's name.
    const NAME: &'static str;
    /// A hash of the function's tokens, so that an edited kernel does not inherit learned costs.
    #[doc(hidden)]
    const HASH: u64;
    #[doc(hidden)]
    const PROFILE: Profile;
    /// Whether an item changes any of its arguments.
    #[doc(hidden)]
    const WRITES: bool;

    /// Builds the IR of one item.
    #[doc(hidden)]
    fn define(tracer: &Tracer) -> FunctionId;

    /// Gives one of the CPU's loops the code of an item and of a group, for `items`.
    ///
    /// # Safety
    ///
    /// `frame` has one argument per parameter, of that parameter's kind and element type, and each
    /// holds the footprint of `items`. Nothing else writes that memory, or reads what is written,
    /// during the call. The loop has all that it asks for.
    #[doc(hidden)]
    unsafe fn run<L: ItemLoop<Self>>(frame: &Frame<'_>, items: Range<usize>, by: L) -> L::Outcome;
}

/// A loop over some items of `K` on this thread.
pub trait ItemLoop<K: Kernel + ?Sized> {
    /// What it gives.
    type Outcome;

    /// # Safety
    ///
    /// As for [`Kernel::run`], whose closures these are.
    unsafe fn over(
        self,
        frame: &Frame<'_>,
        items: Range<usize>,
        item: impl Fn(&Status, At) -> K::Returned + Copy,
        group: impl Fn(&Status, At, &Mask) -> Lanes<K::Returned> + Copy,
    ) -> Self::Outcome;
}

/// A function that merges two values of a reduction: any `#[kernel_fn]` of the shape `(T, T) -> T`.
/// The macro implements this; do not implement it by hand.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot merge values of `{T}`",
    note = "write a free function `#[kernel_fn] fn merge(a: T, b: T) -> T`, of a `Pod` type, and `.reduce::<merge>(empty)`"
)]
pub trait Combine<T: Pod>: 'static {
    /// Merges the value of some items with the value of those that follow them.
    #[doc(hidden)]
    fn combine(left: T, right: T) -> Result<T, Cause>;

    /// Builds the IR of `combine`.
    #[doc(hidden)]
    fn define(tracer: &Tracer) -> FunctionId;
}

/// The `define` of a [`Kernel`] or a [`Combine`].
pub(crate) type Define = fn(&Tracer) -> FunctionId;

/// Traces some functions into one program, and gives the place of each in it.
pub(crate) fn trace(assumed: Assumed, functions: impl IntoIterator<Item = Define>) -> (Program, Vec<usize>) {
    let tracer = Tracer::new(assumed);
    let places = functions.into_iter().map(|define| define(&tracer).0).collect();
    (tracer.into_program(), places)
}
