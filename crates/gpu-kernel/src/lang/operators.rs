//! The traits behind operators and conversions, which `#[kernel_fn]` implements beside those of `std`.
//!
//! Each has the name of std's, and the two hidden functions that a marked trait has for a method. Numbers have one
//! implementation for all of their types, so that rustc infers the type of a literal from the other operand.

#![allow(missing_docs)]

use super::access::{Copied, Indexed};
use super::ir::Op;
use super::number::{Arithmetic, Integer, Logical, Primitive, Signed};
use super::ops;
use super::status::Status;
use super::trace::{Passed, Tracer, Val};

/// Declares a trait, and the two functions that expansions call.
macro_rules! operator {
    (
        $message:literal: $name:ident $(<$other:ident>)? $function:ident($item:ident, $trace:ident)
        for [$($generics:tt)*] $($right:ty)? = $apply:ident $op:ident $primitive:ident
    ) => {
        #[diagnostic::on_unimplemented(
            message = $message,
            note = "numbers must have one type; for a type of your own, put `#[kernel_fn]` on the operator's `impl`"
        )]
        pub trait $name$(<$other = Self>)?: Copy {
            type Out: Copy;

            fn $item(cx: &Status, a: &Self, $(b: &$other)?) -> Self::Out;
            fn $trace(cx: &Tracer, a: &Passed<Self>, $(b: &Passed<$other>)?) -> Val<Self::Out>;
        }

        operator!(@rest $message $name $function($item, $trace) [$($generics)*] $apply $op $primitive $(b: $other = $right)?);
    };
    (
        @rest $message:literal $name:ident $function:ident($item:ident, $trace:ident) [$($generics:tt)*]
        $apply:ident $op:ident $primitive:ident $($b:ident: $other:ident = $right:ty)?
    ) => {
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> $name$(<$right>)? for T {
            type Out = T;

            #[inline(always)]
            fn $item(cx: &Status, a: &T, $($b: &$right)?) -> T {
                ops::$primitive(cx, *a, $(*$b)?)
            }

            fn $trace(cx: &Tracer, a: &Passed<T>, $($b: &Passed<$right>)?) -> Val<T> {
                cx.$apply(Op::$op, ops::$primitive, a.again(), $($b.again())?)
            }
        }

        functions! {
            #[diagnostic::on_unimplemented(
                message = $message,
                note = "numbers must have one type; for a type of your own, put `#[kernel_fn]` on the operator's `impl`"
            )]
            $function<$($other,)? O> where [A: $name<$($other,)? Out = O>]
            (a: Self $(, $b: $other)?) -> O = A::$item, A::$trace
        }
    };
}

/// The two functions that expansions call, with operands by value. As they are a trait's and have no bounds of their
/// own, rustc quotes none of this file when an `impl` is missing, and gives that trait's advice. With an
/// associated type as their result, it would report the mistake twice.
macro_rules! functions {
    (
        $(#[$advice:meta])*
        $function:ident<$($param:ident),*> where [$($bounds:tt)*]
        ($($arg:ident: $ty:ty),*) -> $result:ty = $item:path, $trace:path
    ) => {
        $(#[$advice])*
        #[allow(non_camel_case_types)]
        pub trait $function<$($param),*>: Sized {
            fn item(cx: &Status, $($arg: $ty),*) -> $result;
            fn trace(cx: &Tracer, $($arg: Val<$ty>),*) -> Val<$result>;
        }

        impl<A, $($param),*> $function<$($param),*> for A where $($bounds)* {
            // In a debug build the call is the line's only instruction, without which gdb cannot stop there.
            #[cfg_attr(debug_assertions, inline)]
            #[cfg_attr(not(debug_assertions), inline(always))]
            fn item(cx: &Status, $($arg: $ty),*) -> $result {
                $item(cx, $(&$arg),*)
            }

            #[inline(never)]
            fn trace(cx: &Tracer, $($arg: Val<$ty>),*) -> Val<$result> {
                $trace(cx, $($arg.passed()),*)
            }
        }
    };
}

macro_rules! assigning {
    (
        $message:literal: $name:ident $function:ident($item:ident, $trace:ident)
        for [$($generics:tt)*] $right:ty = $op:ident $primitive:ident
    ) => {
        #[diagnostic::on_unimplemented(
            message = $message,
            note = "numbers must have one type; for a type of your own, put `#[kernel_fn]` on the operator's `impl`"
        )]
        pub trait $name<B = Self>: Copy {
            fn $item(cx: &Status, a: &mut Self, b: &B);
            fn $trace(cx: &Tracer, a: &Passed<Self>, b: &Passed<B>) -> Val<()>;
        }

        #[diagnostic::do_not_recommend]
        impl<$($generics)*> $name<$right> for T {
            #[inline(always)]
            fn $item(cx: &Status, a: &mut T, b: &$right) {
                *a = ops::$primitive(cx, *a, *b);
            }

            fn $trace(cx: &Tracer, a: &Passed<T>, b: &Passed<$right>) -> Val<()> {
                cx.update(Op::$op, b.again(), a.again())
            }
        }

        #[diagnostic::on_unimplemented(
            message = $message,
            note = "numbers must have one type; for a type of your own, put `#[kernel_fn]` on the operator's `impl`"
        )]
        #[allow(non_camel_case_types)]
        pub trait $function<B>: Sized {
            /// Gives the new value.
            fn item(cx: &Status, a: Self, b: B) -> Self;
            fn trace(cx: &Tracer, value: Val<B>, place: Val<Self>);
        }

        impl<A: $name<B>, B> $function<B> for A {
            #[cfg_attr(debug_assertions, inline)]
            #[cfg_attr(not(debug_assertions), inline(always))]
            fn item(cx: &Status, mut a: A, b: B) -> A {
                A::$item(cx, &mut a, &b);
                a
            }

            #[inline(never)]
            fn trace(cx: &Tracer, value: Val<B>, place: Val<A>) {
                cx.discard(A::$trace(cx, place.passed(), value.passed()));
            }
        }
    };
}

/// For an operand of the wrong type rustc quotes the outermost call of a macro, which thus has no hidden name.
macro_rules! operators {
    () => {
        operator!("kernel code has no `{Self} + {B}`": Add<B> add(__item_add, __trace_add) for [T: Arithmetic] T = apply2 Add add);
        operator!("kernel code has no `{Self} - {B}`": Sub<B> sub(__item_sub, __trace_sub) for [T: Arithmetic] T = apply2 Sub sub);
        operator!("kernel code has no `{Self} * {B}`": Mul<B> mul(__item_mul, __trace_mul) for [T: Arithmetic] T = apply2 Mul mul);
        operator!("kernel code has no `{Self} / {B}`": Div<B> div(__item_div, __trace_div) for [T: Arithmetic] T = apply2 Div div);
        operator!("kernel code has no `{Self} % {B}`": Rem<B> rem(__item_rem, __trace_rem) for [T: Arithmetic] T = apply2 Rem rem);
        operator!("kernel code has no `{Self} & {B}`": BitAnd<B> bitand(__item_bitand, __trace_bitand) for [T: Logical] T = apply2 And and);
        operator!("kernel code has no `{Self} | {B}`": BitOr<B> bitor(__item_bitor, __trace_bitor) for [T: Logical] T = apply2 Or or);
        operator!("kernel code has no `{Self} ^ {B}`": BitXor<B> bitxor(__item_bitxor, __trace_bitxor) for [T: Logical] T = apply2 Xor xor);
        operator!("kernel code has no `{Self} << {B}`": Shl<B> shl(__item_shl, __trace_shl) for [T: Integer, S: Integer] S = apply2 Shl shl);
        operator!("kernel code has no `{Self} >> {B}`": Shr<B> shr(__item_shr, __trace_shr) for [T: Integer, S: Integer] S = apply2 Shr shr);
        operator!("kernel code cannot negate a `{Self}`": Neg neg(__item_neg, __trace_neg) for [T: Signed] = apply1 Neg neg);
        operator!("kernel code has no `!` for a `{Self}`": Not not(__item_not, __trace_not) for [T: Logical] = apply1 Not not);

        assigning!("kernel code has no `{Self} += {B}`": AddAssign add_assign(__item_add_assign, __trace_add_assign) for [T: Arithmetic] T = Add add);
        assigning!("kernel code has no `{Self} -= {B}`": SubAssign sub_assign(__item_sub_assign, __trace_sub_assign) for [T: Arithmetic] T = Sub sub);
        assigning!("kernel code has no `{Self} *= {B}`": MulAssign mul_assign(__item_mul_assign, __trace_mul_assign) for [T: Arithmetic] T = Mul mul);
        assigning!("kernel code has no `{Self} /= {B}`": DivAssign div_assign(__item_div_assign, __trace_div_assign) for [T: Arithmetic] T = Div div);
        assigning!("kernel code has no `{Self} %= {B}`": RemAssign rem_assign(__item_rem_assign, __trace_rem_assign) for [T: Arithmetic] T = Rem rem);
        assigning!("kernel code has no `{Self} &= {B}`": BitAndAssign bitand_assign(__item_bitand_assign, __trace_bitand_assign) for [T: Logical] T = And and);
        assigning!("kernel code has no `{Self} |= {B}`": BitOrAssign bitor_assign(__item_bitor_assign, __trace_bitor_assign) for [T: Logical] T = Or or);
        assigning!("kernel code has no `{Self} ^= {B}`": BitXorAssign bitxor_assign(__item_bitxor_assign, __trace_bitxor_assign) for [T: Logical] T = Xor xor);
        assigning!("kernel code has no `{Self} <<= {B}`": ShlAssign shl_assign(__item_shl_assign, __trace_shl_assign) for [T: Integer, S: Integer] S = Shl shl);
        assigning!("kernel code has no `{Self} >>= {B}`": ShrAssign shr_assign(__item_shr_assign, __trace_shr_assign) for [T: Integer, S: Integer] S = Shr shr);

        functions! {
            #[diagnostic::on_unimplemented(
                message = "kernel code cannot compare a `{Self}`",
                note = "derive `KernelType` beside `PartialEq`, for the types of its fields too, or put `#[kernel_fn]` on its `impl PartialEq`"
            )]
            eq<> where [A: PartialEq] (a: Self, b: Self) -> bool = A::__item_eq, A::__trace_eq
        }

        functions! {
            #[diagnostic::on_unimplemented(
                message = "kernel code cannot convert a `{T}` into a `{Self}`",
                note = "use `as` for numbers, or put `#[kernel_fn]` on the `impl From`"
            )]
            from<T> where [A: From<T>] (value: T) -> Self = A::__item_from, A::__trace_from
        }

        functions! {
            #[diagnostic::on_unimplemented(
                message = "kernel code cannot cast a `{Self}`",
                note = "it casts numbers, `bool`, and enums with no fields that derive `KernelType`"
            )]
            cast<U> where [A: Cast, U: Arithmetic] (value: Self) -> U = cast_item, cast_trace
        }

        functions! {
            #[diagnostic::on_unimplemented(message = "`{Self}` is not an `Option` or a `Result`")]
            branch<O> where [A: Try<Out = O>] (value: Self) -> O = A::__item_branch, A::__trace_branch
        }

        functions! {
            #[diagnostic::on_unimplemented(
                message = "this `?` cannot be used where a `{Self}` is returned",
                note = "it passes a `None` on as an `Option`, and an `Err` as a `Result`"
            )]
            from_rest<T> where [A: FromRest<T>] (rest: T) -> Self = A::__item_from_rest, A::__trace_from_rest
        }
    };
}

operators!();

#[diagnostic::on_unimplemented(
    message = "kernel code cannot compare a `{Self}`",
    note = "derive `KernelType` beside `PartialEq`, for the types of its fields too, or put `#[kernel_fn]` on its `impl PartialEq`"
)]
pub trait PartialEq: Copy {
    fn __item_eq(cx: &Status, a: &Self, b: &Self) -> bool;
    fn __trace_eq(cx: &Tracer, a: &Passed<Self>, b: &Passed<Self>) -> Val<bool>;
}

#[diagnostic::do_not_recommend]
impl<T: Primitive> PartialEq for T {
    #[inline(always)]
    fn __item_eq(cx: &Status, a: &T, b: &T) -> bool {
        ops::eq(cx, *a, *b)
    }

    fn __trace_eq(cx: &Tracer, a: &Passed<T>, b: &Passed<T>) -> Val<bool> {
        cx.apply2(Op::Eq, ops::eq, a.again(), b.again())
    }
}

#[diagnostic::on_unimplemented(
    message = "kernel code cannot convert a `{T}` into a `{Self}`",
    note = "use `as` for numbers, or put `#[kernel_fn]` on the `impl From`"
)]
pub trait From<T>: Copy {
    fn __item_from(cx: &Status, value: &T) -> Self;
    fn __trace_from(cx: &Tracer, value: &Passed<T>) -> Val<Self>;
}

#[diagnostic::do_not_recommend]
impl<T: Primitive, U: Arithmetic + std::convert::From<T>> From<T> for U {
    #[inline(always)]
    fn __item_from(cx: &Status, value: &T) -> U {
        ops::from(cx, *value)
    }

    fn __trace_from(cx: &Tracer, value: &Passed<T>) -> Val<U> {
        cx.apply1(Op::From, ops::from, value.again())
    }
}

/// What `as` takes: a number, a `bool`, or an enum with no fields.
pub trait Cast: Copy {
    type Out: Primitive;

    fn __item_number(cx: &Status, value: &Self) -> Self::Out;
    fn __trace_number(cx: &Tracer, value: &Passed<Self>) -> Val<Self::Out>;
}

#[diagnostic::do_not_recommend]
impl<T: Primitive> Cast for T {
    type Out = T;

    #[inline(always)]
    fn __item_number(_: &Status, value: &T) -> T {
        *value
    }

    fn __trace_number(_: &Tracer, value: &Passed<T>) -> Val<T> {
        value.again()
    }
}

#[inline(always)]
fn cast_item<T: Cast, U: Arithmetic>(cx: &Status, value: &T) -> U {
    ops::cast(cx, T::__item_number(cx, value))
}

fn cast_trace<T: Cast, U: Arithmetic>(cx: &Tracer, value: &Passed<T>) -> Val<U> {
    cx.apply1(Op::Cast, ops::cast, T::__trace_number(cx, value))
}

/// What `?` and `unwrap` take apart: into its value, or the rest.
pub trait Try: Copy {
    type Out: Copy;

    fn __item_branch(cx: &Status, value: &Self) -> Self::Out;
    fn __trace_branch(cx: &Tracer, value: &Passed<Self>) -> Val<Self::Out>;
}

/// What a function returns when `?` meets this rest.
pub trait FromRest<T>: Copy {
    fn __item_from_rest(cx: &Status, rest: &T) -> Self;
    fn __trace_from_rest(cx: &Tracer, rest: &Passed<T>) -> Val<Self>;
}

pub trait Index<I>: Copy {
    type Out: Copy;

    fn __item_index(cx: &Status, whole: &Self, index: &I) -> Self::Out;
    fn __trace_index(cx: &Tracer, whole: &Passed<Self>, index: &Passed<I>) -> Val<Self::Out>;
}

#[diagnostic::do_not_recommend]
impl<T: Index<I>, I> Indexed<I> for T {
    type Item = T::Out;
    type Element<'a>
        = Copied<T::Out>
    where
        Self: 'a;

    #[inline(always)]
    fn element(&self, cx: &Status, index: I) -> Copied<T::Out> {
        Copied(T::__item_index(cx, self, &index))
    }

    fn trace(cx: &Tracer, whole: Val<T>, index: Val<I>) -> Val<T::Out> {
        T::__trace_index(cx, whole.passed(), index.passed())
    }
}

/// Where `sum` and `product` start.
#[diagnostic::on_unimplemented(
    message = "kernel code has no `sum` or `product` of `{Self}`",
    note = "use `fold`, with the value to start from"
)]
pub trait Identities: Copy {
    fn zero() -> Self;
    fn one() -> Self;
}

#[diagnostic::do_not_recommend]
impl<T: Arithmetic> Identities for T {
    /// As in std, a float's is `-0.0`, which leaves every value as it is.
    #[inline(always)]
    fn zero() -> T {
        T::__from_i32(0).__negated()
    }

    #[inline(always)]
    fn one() -> T {
        T::__from_i32(1)
    }
}
