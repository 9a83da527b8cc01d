//! The types that a variable can have, and the stand-ins with which a failed item goes on.

use std::marker::PhantomData;

/// An enum, or a struct that is not `Pod`, for use in kernel code: in variables, constants, and the arguments and
/// results of helpers. Derive it, with `Clone` and `Copy`. Arrays of a job still hold only `Pod`.
///
/// A struct may hold slices. If the type is `PartialEq`, kernel code compares it field by field, as the derived `==`
/// does. To have your own `==`, mark that `impl` with `#[kernel_fn]` and the type with `#[kernel_type(own_eq)]`.
///
/// ```
/// use gpu_kernel::{KernelType, kernel};
///
/// #[derive(Clone, Copy, KernelType)]
/// enum Roots {
///     Complex,
///     Real(f32, f32),
/// }
///
/// #[kernel]
/// fn greater_root(p: &f32, q: &f32) -> f32 {
///     let square = p * p / 4.0 - q;
///     let roots = if square < 0.0 { Roots::Complex } else { Roots::Real(-p / 2.0, square.sqrt()) };
///     match roots {
///         Roots::Real(middle, spread) => middle + spread,
///         Roots::Complex => f32::NAN,
///     }
/// }
///
/// assert_eq!(greater_root::item(&-5.0, &6.0), 3.0);
/// ```
pub trait KernelType: Copy {
    /// Any value of the type.
    #[doc(hidden)]
    fn __stand_in() -> Self;
}

impl<T> KernelType for &[T] {
    #[inline(always)]
    fn __stand_in() -> Self {
        &[]
    }
}

impl<T: Copy> KernelType for Option<T> {
    #[inline(always)]
    fn __stand_in() -> Self {
        None
    }
}

/// An enum, whose variants devices tell apart by their numbers.
pub trait Enum: Copy {
    /// The number of the one variant that passes the test.
    fn find(test: fn(Self) -> bool) -> u32;

    /// The number of this value's variant, unless that has fields.
    fn plain_variant(self) -> Option<u32>;
}

impl<T: Copy> Enum for Option<T> {
    fn find(test: fn(Self) -> bool) -> u32 {
        u32::from(!test(None))
    }

    fn plain_variant(self) -> Option<u32> {
        self.is_none().then_some(0)
    }
}

impl<T: Copy, E: Copy> Enum for Result<T, E> {
    fn find(test: fn(Self) -> bool) -> u32 {
        u32::from(test(Err(zeroed())))
    }

    fn plain_variant(self) -> Option<u32> {
        None
    }
}

/// Zero bytes, as a stand-in that only kernel code sees. It does not compile unless they are a `T`.
#[inline(always)]
pub fn zeroed<T: Copy>() -> T {
    if false {
        // SAFETY: rustc checks the value of a constant.
        let _ = const { unsafe { std::mem::zeroed::<T>() } };
    }
    // SAFETY: the constant above shows that zero bytes are a `T`. Kernel code is safe, and runs no code of the host on
    // a value that is not `Zeroable`.
    unsafe { std::mem::zeroed() }
}

/// Gives a [`KernelType`]'s own stand-in, or else [zeros](AnyStandIn).
#[derive(Debug)]
pub struct StandIn<T>(pub PhantomData<T>);

impl<T: KernelType> StandIn<T> {
    /// The stand-in.
    #[inline(always)]
    pub fn stand_in(self) -> T {
        T::__stand_in()
    }
}

/// For the types that are not a [`KernelType`].
pub trait AnyStandIn<T> {
    /// The stand-in.
    fn stand_in(self) -> T;
}

impl<T: Copy> AnyStandIn<T> for StandIn<T> {
    #[inline(always)]
    fn stand_in(self) -> T {
        zeroed()
    }
}

/// What a variable can hold.
#[diagnostic::on_unimplemented(
    message = "kernel code cannot hold a `{Self}`",
    note = "give a struct or an enum `#[derive(Clone, Copy, KernelType)]`, and a type parameter the bound `Copy`"
)]
pub trait Value {}

#[diagnostic::do_not_recommend]
impl<T: Copy> Value for T {}

/// What an array of a job can hold.
#[diagnostic::on_unimplemented(
    message = "the arrays and results of a job cannot hold `{Self}`",
    note = "give a struct of numbers `#[repr(C)]` and `#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]`",
    note = "`KernelType` is not enough here: keep an enum or a `bool` as a number, such as a `u32`, and convert it in the kernel"
)]
pub trait Element {}

#[diagnostic::do_not_recommend]
impl<T: bytemuck::Pod> Element for T {}

/// Compiles only if an array can hold a `T`.
pub const fn admit_element<T: Element>() {}

/// Compiles only if a variable can hold a `T`.
pub const fn admit<T: Value>() {}

/// Fixes the type of an expression.
#[inline(always)]
pub fn typed<T>(value: T) -> T {
    value
}

/// The type of an expression that is never evaluated.
pub fn type_of<T>(_: T) -> PhantomData<T> {
    PhantomData
}

/// Calls a closure.
#[inline(always)]
pub fn once<T>(function: impl FnOnce() -> T) -> T {
    function()
}

/// `None`, with every byte written. Bytes that a lane left alone would come from the lane before it, and a loop with
/// such a link is not vectorised.
#[inline(always)]
pub fn none<T>() -> Option<T> {
    let mut room = std::mem::MaybeUninit::<Option<T>>::zeroed();
    // SAFETY: the room is ours, and is given a value before it is read.
    unsafe {
        room.as_mut_ptr().write(None);
        room.assume_init()
    }
}
