//! The types that name how numbers are merged: in a reduction, or in a bin.

use crate::access::Rule;

/// [`Min`], [`Max`] or a sum.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is no rule for bins",
    note = "write `Bins<T>`, `Bins<T, Min>` or `Bins<T, Max>`"
)]
pub trait Ruled: Copy + 'static {
    #[doc(hidden)]
    const __RULE: Rule;
}

macro_rules! rules {
    ($($(#[$doc:meta])* $name:ident)*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, Copy)]
        pub enum $name {}

        impl Ruled for $name {
            const __RULE: Rule = Rule::$name;
        }
    )*};
}

rules! {
    /// Makes [`Bins`](crate::Bins) add up what they are given, as they do unless told otherwise.
    Sum
    /// Makes [`Bins`](crate::Bins) keep the lowest value.
    Min
    /// Makes [`Bins`](crate::Bins) keep the highest value.
    Max
}
