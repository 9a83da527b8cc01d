//! The contract between the code that `#[kernel]` writes and the code that runs it.

use std::ops::Range;

use bytemuck::Pod;

use crate::error::Cause;
use crate::lang::{FunctionId, Profile, Tracer};

/// A function marked `#[kernel]`. The macro implements this; do not implement it by hand.
///
/// # Safety
///
/// [`run`](Self::run) and the kernel's C source touch only what its parameters' kinds allow.
pub unsafe trait Kernel: 'static {
    /// What one item returns: `()` if nothing.
    type Output: Pod;
    /// The element type of the first `Window` parameter: `()` if there is none.
    type Cell: Pod;

    /// The function's name.
    const NAME: &'static str;
    /// A hash of the function's tokens, so that an edited kernel does not inherit learned costs.
    #[doc(hidden)]
    const HASH: u64;
    #[doc(hidden)]
    const PROFILE: Profile;

    /// Builds the IR of one item.
    #[doc(hidden)]
    fn define(tracer: &Tracer) -> FunctionId;

    /// Runs `items` on this thread, and writes the result of item `i` to `out[i - items.start]`.
    /// On a failure it returns the lowest failing item.
    ///
    /// # Safety
    ///
    /// `frame` has one argument per parameter, of that parameter's kind and element type, and each
    /// holds the footprint of `items`. Nothing else writes that memory, or reads what is written,
    /// during the call. `out` is aligned, has room for `items.len()` values and overlaps no argument.
    #[doc(hidden)]
    unsafe fn run(frame: &Frame<'_>, items: Range<usize>, out: *mut Self::Output) -> Result<(), Fault>;
}

/// A function that merges two values of a reduction: any `#[kernel_fn]` of the shape `(T, T) -> T`.
/// The macro implements this; do not implement it by hand.
pub trait Combine<T: Pod>: 'static {
    /// Merges the value of some items with the value of those that follow them.
    #[doc(hidden)]
    fn combine(left: T, right: T) -> Result<T, Cause>;

    /// Builds the IR of `combine`.
    #[doc(hidden)]
    fn define(tracer: &Tracer) -> FunctionId;
}

/// The arguments of one call, in host memory.
#[derive(Debug, Clone, Copy)]
pub struct Frame<'a> {
    /// Width, height and depth. Axes that the job lacks are 1.
    pub domain: [usize; 3],
    /// One per parameter, in order. That of an `Index` is unused.
    pub args: &'a [HostArg],
}

/// One argument in host memory. It may hold only a part of its array.
#[derive(Debug, Clone, Copy)]
pub struct HostArg {
    /// An array: its element `first`, aligned. A value: its bytes, perhaps unaligned.
    /// `Bins`: a table private to this thread.
    pub ptr: *mut u8,
    /// Element `i` is at `ptr[i - first]`, or at `ptr[i + len - first]` if `i < first`. Only a
    /// wrapping window meets the second case, and an item's unwrapped neighbours lie at plain
    /// offsets from it either way. Always 0 for `&[T]` and `Bins`.
    pub first: usize,
    /// The length of the whole array.
    pub len: usize,
    /// The length of each row, when `offsets` is null.
    pub row: usize,
    /// For ragged rows, item `i` has the elements `offsets[k]..offsets[k + 1]`, where
    /// `k = i - first_offset`. They never decrease, and never pass `len`.
    pub offsets: *const usize,
    /// The item that `offsets[0]` belongs to.
    pub first_offset: usize,
    /// What a window reads beyond the domain.
    pub edges: EdgeRule,
    /// The value for [`EdgeRule::Constant`], perhaps unaligned. Null under the other rules.
    pub outside: *const u8,
}

/// [`Edges`](crate::Edges) without its value. Each axis is treated alone.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum EdgeRule {
    /// -1 reads 0.
    Clamp = 0,
    /// -1 reads `n - 1`.
    Wrap = 1,
    /// -1 reads 1, with period `2 * (n - 1)`; an axis of length 1 reads 0.
    Mirror = 2,
    /// -1 reads a given value.
    Constant = 3,
}

/// A failed item.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Fault {
    /// Its flat index.
    pub item: usize,
    /// The first thing that went wrong in it.
    pub cause: Cause,
}

/// The two kinds of C that devices compile.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Dialect {
    /// CUDA C, for NVRTC.
    Cuda,
    /// OpenCL C 1.2.
    OpenCl,
}

/// One item's work in C. It is placed after `device/prelude.h` and before the entry points.
#[derive(Debug, Clone, Default)]
pub struct ItemSource {
    /// Types, helpers, the item function and the combine function. Names that start with `tdm_` are
    /// the prelude's and the entry points'.
    pub text: String,
    /// The name of `TDM_FN R item(tdm_fault* fault, ...)`, whose other parameters are, in order:
    ///
    /// | Rust | C |
    /// |---|---|
    /// | `T`, `&T` | `T` |
    /// | `&mut T` | `T*`, in private memory |
    /// | `&[T]`, `Row<T>` | `TDM_GLOBAL const T*, u64 len` |
    /// | `RowMut<T>` | `TDM_GLOBAL T*, u64 len` |
    /// | `Bins<T>` | `TDM_BINS T*, u64 len`, added to with `tdm_add32` or `tdm_add64` |
    /// | `Index` | `tdm_index` |
    /// | `Window<T, R>` | `TDM_GLOBAL const T*, tdm_window, T outside`, read with `TDM_WINDOW_GET` |
    ///
    /// An item that fails calls `tdm_fail`, and then ends without touching memory out of range.
    pub item: String,
    /// The C name of each parameter's `T`, with Rust's size and alignment. Empty for an `Index`.
    /// Arrays and structs are C structs, so that they can be assigned.
    pub params: Vec<String>,
    /// The C name of `R`, or `None` for `void`.
    pub output: Option<String>,
    /// The name of `TDM_FN R combine(tdm_fault* fault, R left, R right)`, for a reduction.
    pub combine: Option<String>,
    /// Whether the item can call `tdm_fail`.
    pub can_fail: bool,
    /// Whether the combine function can call `tdm_fail`.
    pub combine_can_fail: bool,
    /// Whether an item is long: it has a loop, or some hundreds of operations. Short items are run
    /// several to a thread.
    pub costly: bool,
    /// The least and the most bytes of variables that are alive while a thread runs an item or merges two results.
    pub private_bytes: [usize; 2],
    /// The size of each parameter that is passed by value, or of a window's element.
    pub parameter_bytes: Vec<usize>,
    /// The C type and the bytes of each big constant. The item and the combine function take them last, as a `&[T]`.
    pub tables: Vec<(String, Vec<u8>)>,
    /// Why no device can run it, if so.
    pub problem: Option<String>,
    /// Whether it uses `f64`.
    pub needs_f64: bool,
    /// Whether it is `#[kernel(fast)]`.
    pub fast: bool,
}
