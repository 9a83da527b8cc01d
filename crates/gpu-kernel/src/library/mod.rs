//! What kernel code can use of `std` and of other crates, written once, in kernel code.
//!
//! Iterators are not here: the macro spells each chain of them out as one loop.

/// Gives a type some methods: first those that are an operation of the IR, and then those in braces.
macro_rules! methods {
    (
        impl[$($generics:tt)*] $name:ident for $ty:ty;
        $($method:ident $([$($own:tt)*])? ($($arg:ident: $arg_ty:ty),*) -> $result:ty $([$($bound:tt)*])? = $op:ident;)*
        { $($more:tt)* }
    ) => {
        #[gpu_kernel_macros::library]
        impl<$($generics)*> $name for $ty {
            $(
                #[direct]
                fn $method$(<$($own)*>)?(self, $($arg: $arg_ty),*) -> $result $(where $($bound)*)? {
                    operation!($op(self, $($arg),*))
                }
            )*
            $($more)*
        }
    };
}

#[cfg(any(feature = "glam", feature = "half", feature = "num-complex"))]
mod crates;
mod equality;
mod floats;
pub mod functions;
mod integers;
mod missing;
mod option;
mod sequences;
mod views;

/// The traits through which expansions find these methods.
pub mod methods {
    #[cfg(any(feature = "glam", feature = "half", feature = "num-complex"))]
    pub use super::crates::methods::*;
    pub use super::floats::FloatMethods as _;
    pub use super::integers::{IntegerMethods as _, NumberMethods as _, SignedMethods as _};
    pub use super::missing::KernelMethods as _;
    pub use super::option::{
        BoolMethods as _, NestedOptionMethods as _, OptionMethods as _, ResultMethods as _,
    };
    pub use super::sequences::{ArrayMethods as _, CountedMethods as _, SequenceMethods as _};
    pub use super::views::{BinsMethods as _, IndexMethods as _, RowMethods as _, WindowMethods as _};
}
