//! The types that a variable can have: those of which zero bytes are a value.

use std::marker::PhantomData;

use bytemuck::Zeroable;

/// What a variable can hold. A failed item goes on with zeros, and a struct's fields are found in a zeroed one.
///
/// bytemuck stops at tuples of eight. `How` only keeps the implementations for longer ones apart from its own.
///
/// # Safety
///
/// Zero bytes are a value of the type.
#[diagnostic::on_unimplemented(
    message = "kernel code cannot hold a `{Self}`",
    note = "it works on numbers, `bool`, arrays, tuples of up to 16 and structs that derive `bytemuck::Pod`"
)]
pub unsafe trait Value<How = ()>: Copy + 'static {}

// SAFETY: that is what `Zeroable` promises.
#[diagnostic::do_not_recommend]
unsafe impl<T: Zeroable + Copy + 'static> Value for T {}

// SAFETY: every part of a `Long` is a `Value`.
#[diagnostic::do_not_recommend]
unsafe impl<T: Long<How>, How> Value<[How; 1]> for T {}

/// A tuple of more than eight values, or an array or a tuple of values that holds one.
pub trait Long<How>: Copy + 'static {}

impl<T: Long<How>, How, const N: usize> Long<[How; 1]> for [T; N] {}

/// Implements `Long` for the tuples of all these and fewer, down to nine.
macro_rules! long {
    ($($ty:ident $how:ident)*; $($more:ident $more_how:ident)*) => {
        impl<$($ty: Value<$how>, $how),*> Long<($($how,)*)> for ($($ty,)*) {}
        long!(@next $($ty $how)*; $($more $more_how)*);
    };
    (@next $($ty:ident $how:ident)*; $next:ident $next_how:ident $($more:tt)*) => {
        long!($($ty $how)* $next $next_how; $($more)*);
    };
    (@next $($all:ident)*;) => {};
}

long!(A Ha B Hb C Hc D Hd E He F Hf G Hg H Hh I Hi; J Hj K Hk L Hl M Hm N Hn O Ho P Hp);

/// Implements `Long` for a short tuple, once for each place in which its first `Long` can be.
macro_rules! holding {
    ($($before:ident)*; $first:ident $first_how:ident $($ty:ident $how:ident)*) => {
        impl<$($before: Value,)* $first: Long<$first_how>, $first_how, $($ty: Value<$how>, $how),*>
            Long<(PhantomData<($first_how, $($how,)*)>,)> for ($($before,)* $first, $($ty,)*)
        {
        }
        holding!($($before)* $first; $($ty $how)*);
    };
    ($($before:ident)*;) => {};
    ($first:ident $first_how:ident, $($ty:ident $how:ident,)*) => {
        holding!(; $first $first_how $($ty $how)*);
        holding!($($ty $how,)*);
    };
    () => {};
}

holding!(A Ha, B Hb, C Hc, D Hd, E He, F Hf, G Hg, H Hh,);

/// A stand-in for the result of an item that has failed.
#[inline(always)]
pub fn zeroed<T: Value<How>, How>() -> T {
    // SAFETY: zero bytes are a `T`.
    unsafe { std::mem::zeroed() }
}

/// Compiles only if a variable can hold a `T`.
pub fn admit<T: Value<How>, How>() {}

/// Fixes the type of an expression.
#[inline(always)]
pub fn typed<T>(value: T) -> T {
    value
}

/// The type of an expression that is never evaluated.
pub fn type_of<T>(_: T) -> PhantomData<T> {
    PhantomData
}
