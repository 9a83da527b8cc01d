//! The traits by which expansions find each other, and by which one mistake gives one error.
//!
//! A constant that fails to compile makes every type that depends on it an error, about which rustc
//! says nothing more. Each `OK` here is such a constant, and is `true` if it compiles.

use std::marker::PhantomData;

use super::ir::Scalar;

/// Ties the name of a `#[kernel_fn]` to the hidden type that has its expansions.
#[diagnostic::on_unimplemented(
    message = "kernel code can only call functions that are marked `#[kernel_fn]`",
    label = "this is an ordinary function",
    note = "put `#[kernel_fn]` on it, or call it on the host and pass the result in"
)]
pub trait KernelFn<const OK: bool = true> {
    /// What to give as `OK`.
    const MARKED: bool = true;

    /// The hidden type.
    type Body;

    /// Its one value.
    const BODY: Self::Body;
}

/// The hidden type of a method, which has its expansions. Expansions get it from a hidden method of the receiver, so
/// that rustc looks for it as it would for the method itself.
pub trait Method: Copy {
    /// Its one value.
    const THE: Self;
    /// Whether it takes `&mut self`.
    const CHANGES: bool;

    /// Whether it may have a loop that is not unrolled.
    fn may_loop() -> bool;
}

/// The method that `find` gives, when there is no receiver to call that with.
#[inline(always)]
pub fn found<T, M: Method>(_: PhantomData<T>, _find: impl FnOnce(&T) -> M) -> M {
    M::THE
}

/// A type that rustc infers in one place of a function, and that matters in another.
#[derive(Debug)]
pub struct Witness<T>(PhantomData<fn() -> T>);

impl<T> Clone for Witness<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Witness<T> {}

impl<T> Witness<T> {
    /// Of a type that is not known yet.
    pub const NEW: Self = Self(PhantomData);

    /// Makes it the type of `value`.
    #[inline(always)]
    pub fn tie(self, value: T) -> T {
        value
    }

    /// Whether it is a number or a `bool`.
    #[inline(always)]
    pub fn is_primitive(self) -> bool {
        Scalar::of::<T>().is_some()
    }
}

impl<M: Method> Witness<M> {
    /// [`Method::CHANGES`].
    #[inline(always)]
    pub fn changes(self) -> bool {
        M::CHANGES
    }

    /// [`Method::may_loop`].
    #[inline(always)]
    pub fn may_loop(self) -> bool {
        M::may_loop()
    }
}

/// Has one of two types by a constant, to leave out an implementation.
#[derive(Debug)]
pub struct Flag<const IS_SET: bool>;

/// For a [`Flag`] that is not set.
pub trait Unset {}

impl Unset for Flag<false> {}

/// Gives the type through which the CPU calls a helper: inlined, or as a function `APART`.
pub trait Called<const APART: bool> {
    /// The type with the functions `item` and `lanes`.
    type Version;
}

/// The type of the variable or label that the macro takes a name to mean.
#[derive(Debug, Clone, Copy)]
pub struct Meant;

/// The type of the others of that spelling. It shows in the error if rustc finds one of those.
#[derive(Debug, Clone, Copy)]
pub struct NameFromAnotherMacroRenameIt;

/// What the name of a function without `#[kernel_fn]` means as a type.
#[derive(Debug)]
pub struct PlainFunction;

/// Silences the code that uses a type, if `OK` does not compile.
pub trait Provided<const OK: bool> {
    /// `Self`.
    type Same;
}

impl<T> Provided<true> for T {
    type Same = T;
}

/// The method that no type has.
#[derive(Debug, Clone, Copy)]
pub struct NoMethod;

impl Method for NoMethod {
    const THE: Self = Self;
    const CHANGES: bool = false;

    fn may_loop() -> bool {
        false
    }
}
