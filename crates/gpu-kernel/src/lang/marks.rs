//! The traits by which expansions find each other, and by which one mistake gives one error.
//!
//! A constant that fails to compile makes every type that depends on it an error, about which rustc
//! says nothing more. Each `OK` here is such a constant, and is `true` if it compiles.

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
}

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
