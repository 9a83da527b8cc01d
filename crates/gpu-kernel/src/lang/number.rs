//! The kinds of value in kernel code, and the arithmetic of each on the CPU.
//!
//! A user's `T: Float` brings the methods of every supertrait into scope. They start with `__` so that they cannot
//! clash with those of the user's other bounds.

use std::fmt::Debug;
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Sub};

use bytemuck::{NoUninit, Pod, Zeroable};

use super::marks::KernelFn;
use super::status::Status;
use crate::error::Cause;
use crate::math;

/// `f32` or `f64`, for kernels and helpers that serve both.
///
/// In kernel code a `T: Float` has every operator and method that `f32` has there. Outside kernel code it has
/// the items and operators on this page. The trait is sealed.
///
/// ```
/// use gpu_kernel::{Float, kernel};
///
/// #[kernel]
/// fn gaussian<T: Float>(x: &T) -> T {
///     (T::of(-0.5) * *x * *x).exp() / (T::of(2.0) * T::PI).sqrt()
/// }
///
/// assert!((gaussian::item(&0.0f64) - 0.3989422804014327).abs() < 1e-15);
/// assert!((gaussian::item(&0.0f32) - 0.3989423).abs() < 1e-6);
/// ```
pub trait Float:
    Real
    + PartialOrd
    + Pod
    + Debug
    + Default
    + Send
    + Sync
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    /// The distance from 1 to the next larger value.
    const EPSILON: Self;
    /// Positive infinity.
    const INFINITY: Self;
    /// Negative infinity.
    const NEG_INFINITY: Self;
    /// Not a number.
    const NAN: Self;
    /// The largest finite value.
    const MAX: Self;
    /// The most negative finite value.
    const MIN: Self;
    /// The smallest positive normal value.
    const MIN_POSITIVE: Self;
    /// π.
    const PI: Self;

    /// The value nearest to `value`. Of a constant, it needs no `f64` on the device.
    fn of(value: f64) -> Self;
}

/// The counter in one copy of an unrolled loop.
#[inline(always)]
pub fn nth<T: Integer>(first: T, trip: usize) -> T {
    first.__plus(trip.__convert())
}

/// A number or a `bool`.
#[diagnostic::on_unimplemented(
    message = "kernel code can only order numbers and `bool`, not `{Self}`",
    note = "work on its fields or elements, perhaps in a `#[kernel_fn]` helper"
)]
pub trait Primitive: NoUninit + Zeroable + PartialOrd {
    /// `self as U`.
    fn __convert<U: Arithmetic>(self) -> U;
}

/// An integer or a `bool`.
#[diagnostic::on_unimplemented(message = "`{Self}` is not an integer or a `bool`")]
pub trait Logical:
    Primitive + BitAnd<Output = Self> + BitOr<Output = Self> + BitXor<Output = Self> + Not<Output = Self>
{
}

/// A number with a sign.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a signed number")]
pub trait Signed: Arithmetic {
    fn __magnitude(self) -> Self;
    fn __sign(self) -> Self;
}

/// A number.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a number")]
pub trait Arithmetic: Primitive {
    fn __plus(self, other: Self) -> Self;
    fn __minus(self, other: Self) -> Self;
    fn __times(self, other: Self) -> Self;
    fn __negated(self) -> Self;
    fn __quotient(self, other: Self, cx: &Status) -> Self;
    fn __remainder(self, other: Self, cx: &Status) -> Self;
    fn __modulo(self, other: Self, cx: &Status) -> Self;
    fn __lesser(self, other: Self) -> Self;
    fn __greater(self, other: Self) -> Self;
    fn __from_i32(value: i32) -> Self;
    fn __from_u32(value: u32) -> Self;
    fn __from_i64(value: i64) -> Self;
    fn __from_u64(value: u64) -> Self;
    fn __from_f32(value: f32) -> Self;
    fn __from_f64(value: f64) -> Self;
}

/// Declares or defines methods that only call the inherent method of the second name.
macro_rules! forward {
    (declare $($hidden:ident $name:ident($($arg:ident: $ty:ty),*) -> $result:ty;)*) => {
        $(fn $hidden(self, $($arg: $ty),*) -> $result;)*
    };
    (define $($hidden:ident $name:ident($($arg:ident: $ty:ty),*) -> $result:ty;)*) => {$(
        #[inline(always)]
        fn $hidden(self, $($arg: $ty),*) -> $result {
            Self::$name(self, $($arg),*)
        }
    )*};
}

macro_rules! integer_methods {
    ($mode:ident) => {
        forward! { $mode
            __wrapping_shl wrapping_shl(by: u32) -> Self;
            __wrapping_shr wrapping_shr(by: u32) -> Self;
            __rotate_left rotate_left(by: u32) -> Self;
            __rotate_right rotate_right(by: u32) -> Self;
            __wrapping_pow wrapping_pow(exponent: u32) -> Self;
            __wrapping_div_euclid wrapping_div_euclid(other: Self) -> Self;
            __saturating_add saturating_add(other: Self) -> Self;
            __saturating_sub saturating_sub(other: Self) -> Self;
            __abs_diff abs_diff(other: Self) -> Self::Unsigned;
            __count_ones count_ones() -> u32;
            __count_zeros count_zeros() -> u32;
            __leading_zeros leading_zeros() -> u32;
            __trailing_zeros trailing_zeros() -> u32;
            __swap_bytes swap_bytes() -> Self;
            __reverse_bits reverse_bits() -> Self;
        }
    };
}

/// An integer of up to 64 bits.
#[diagnostic::on_unimplemented(message = "`{Self}` is not an integer of up to 64 bits")]
pub trait Integer: Arithmetic + Logical {
    type Unsigned: Integer;
    const __BITS: u32 = 8 * size_of::<Self>() as u32;
    const __MIN: Self;
    const __MAX: Self;

    integer_methods!(declare);

    /// `self`, or 1 after failing if it is 0.
    #[inline(always)]
    fn __divisor(self, cx: &Status) -> Self {
        if self == Self::zeroed() {
            cx.fail(Cause::DivisionByZero);
            return Self::__from_i32(1);
        }
        self
    }
}

macro_rules! real_methods {
    ($mode:ident) => {
        forward! { $mode
            __sqrt sqrt() -> Self;
            __recip recip() -> Self;
            __floor floor() -> Self;
            __ceil ceil() -> Self;
            __trunc trunc() -> Self;
            __round round() -> Self;
            __round_ties_even round_ties_even() -> Self;
            __fract fract() -> Self;
            __copysign copysign(sign: Self) -> Self;
            __mul_add mul_add(factor: Self, term: Self) -> Self;
            __to_bits to_bits() -> Self::Bits;
            __is_nan is_nan() -> bool;
            __is_finite is_finite() -> bool;
            __is_infinite is_infinite() -> bool;
            __is_sign_negative is_sign_negative() -> bool;
            __is_sign_positive is_sign_positive() -> bool;
        }
    };
}

/// Hands `$apply` the functions of [`math`]: each one's name, operation and further arguments.
macro_rules! math_functions {
    ($apply:ident $($first:tt)*) => {
        $apply! { $($first)*;
            exp Exp(); exp2 Exp2(); ln Ln(); log2 Log2(); sin Sin(); cos Cos(); tan Tan(); tanh Tanh(); erf Erf();
            asin Asin(); acos Acos(); atan Atan(); sinh Sinh(); cosh Cosh(); asinh Asinh(); acosh Acosh(); atanh Atanh();
            cbrt Cbrt(); log10 Log10(); ln_1p Ln1p(); exp_m1 ExpM1(); hypot Hypot(other: T);
            powf Powf(exponent: T); powi Powi(exponent: i32); atan2 Atan2(x: T);
        }
    };
}
pub(super) use math_functions;

macro_rules! declare_math {
    (; $($name:ident $op:ident($($arg:ident: $ty:ty),*);)*) => {
        /// The functions of [`math`] for the type `T`.
        pub trait Math<T> {
            $(fn $name(cx: &Status, value: T, $($arg: $ty),*) -> T;)*
        }
    };
}
math_functions!(declare_math);

macro_rules! define_math {
    ($float:ident $width:ident; $($name:ident $op:ident($($arg:ident: $ty:ty),*);)*) => {
        const _: () = {
            type T = $float;

            impl Math<T> for T {$(
                #[inline(always)]
                fn $name(cx: &Status, value: T, $($arg: $ty),*) -> T {
                    <math::$width::$name as KernelFn>::BODY.item(cx, &value, $(&$arg),*)
                }
            )*}
        };
    };
}

/// The inner side of [`Float`], which also seals it.
#[diagnostic::on_unimplemented(message = "`{Self}` is not `f32`, `f64` or a `T: Float`")]
pub trait Real: Signed {
    type Bits: Integer;
    type Math: Math<Self>;

    fn __from_bits(bits: Self::Bits) -> Self;
    real_methods!(declare);
}

macro_rules! primitives {
    ($($wide:ident $from:ident: $($ty:ident)*;)*) => {$($(
        impl Primitive for $ty {
            #[inline(always)]
            fn __convert<U: Arithmetic>(self) -> U {
                U::$from(self as $wide)
            }
        }
    )*)*};
}

primitives! {
    i32 __from_i32: bool u8 u16 i8 i16 i32;
    u32 __from_u32: u32;
    i64 __from_i64: i64 isize;
    u64 __from_u64: u64 usize;
    f32 __from_f32: f32;
    f64 __from_f64: f64;
}

impl Logical for bool {}

/// Defines methods from their parameters and their result.
macro_rules! methods {
    ($($name:ident($($params:tt)*) => $body:expr;)*) => {$(
        #[inline(always)]
        fn $name($($params)*) -> Self {
            $body
        }
    )*};
}

macro_rules! from_integers {
    () => {
        methods! {
            __from_i32(value: i32) => value as Self;
            __from_u32(value: u32) => value as Self;
            __from_i64(value: i64) => value as Self;
            __from_u64(value: u64) => value as Self;
        }
    };
}

/// `$value as Self`, in a form that vectorises, which the compiler's own saturating cast does not.
macro_rules! saturate {
    ($value:ident: $float:ident) => {{
        let (low, high) = (Self::MIN as $float, (Self::MAX / 2 + 1) as $float * 2.0);
        let inside = if $value > low && $value < high { $value } else { 0.0 };
        // SAFETY: `low` is `MIN` and `high` is `MAX + 1`, both exactly, so `inside` truncates into range.
        let truncated = unsafe { inside.to_int_unchecked() };
        let bounded = if $value <= low { Self::MIN } else { truncated };
        if $value >= high { Self::MAX } else { bounded }
    }};
}

macro_rules! integers {
    ($($ty:ident $unsigned:ident),*) => {$(
        impl Logical for $ty {}

        impl Arithmetic for $ty {
            from_integers!();
            methods! {
                __plus(self, other: Self) => self.wrapping_add(other);
                __minus(self, other: Self) => self.wrapping_sub(other);
                __times(self, other: Self) => self.wrapping_mul(other);
                __negated(self) => self.wrapping_neg();
                __quotient(self, other: Self, cx: &Status) => self.wrapping_div(other.__divisor(cx));
                __remainder(self, other: Self, cx: &Status) => self.wrapping_rem(other.__divisor(cx));
                __modulo(self, other: Self, cx: &Status) => self.wrapping_rem_euclid(other.__divisor(cx));
                __lesser(self, other: Self) => self.min(other);
                __greater(self, other: Self) => self.max(other);
                __from_f32(value: f32) => saturate!(value: f32);
                __from_f64(value: f64) => saturate!(value: f64);
            }
        }

        impl Integer for $ty {
            type Unsigned = $unsigned;
            const __MIN: Self = Self::MIN;
            const __MAX: Self = Self::MAX;

            integer_methods!(define);
        }
    )*};
}

integers!(u8 u8, u16 u16, u32 u32, u64 u64, usize usize, i8 u8, i16 u16, i32 u32, i64 u64, isize usize);

macro_rules! signed {
    ($abs:ident: $($ty:ident)*) => {$(
        impl Signed for $ty {
            methods! {
                __magnitude(self) => self.$abs();
                __sign(self) => self.signum();
            }
        }
    )*};
}

signed!(wrapping_abs: i8 i16 i32 i64 isize);
signed!(abs: f32 f64);

/// Of two floats, the one that `$order` puts first. A NaN loses, and `$tie` merges the signs of zeros.
macro_rules! first {
    ($a:ident $order:tt $b:ident, $tie:tt) => {{
        let ordered = if $a $order $b || $b.is_nan() { $a } else { $b };
        if $a == $b { Self::from_bits($a.to_bits() $tie $b.to_bits()) } else { ordered }
    }};
}

macro_rules! floats {
    ($($ty:ident $bits:ident $width:ident),*) => {$(
        impl Arithmetic for $ty {
            from_integers!();
            methods! {
                __plus(self, other: Self) => self + other;
                __minus(self, other: Self) => self - other;
                __times(self, other: Self) => self * other;
                __negated(self) => -self;
                __quotient(self, other: Self, _: &Status) => self / other;
                __remainder(self, other: Self, _: &Status) => self % other;
                __modulo(self, other: Self, _: &Status) => self.rem_euclid(other);
                __lesser(self, other: Self) => first!(self < other, |);
                __greater(self, other: Self) => first!(self > other, &);
                __from_f32(value: f32) => value as Self;
                __from_f64(value: f64) => value as Self;
            }
        }

        impl Real for $ty {
            type Bits = $bits;
            type Math = Self;

            methods!(__from_bits(bits: $bits) => Self::from_bits(bits););
            real_methods!(define);
        }

        math_functions!(define_math $ty $width);

        impl Float for $ty {
            const EPSILON: Self = Self::EPSILON;
            const INFINITY: Self = Self::INFINITY;
            const NEG_INFINITY: Self = Self::NEG_INFINITY;
            const NAN: Self = Self::NAN;
            const MAX: Self = Self::MAX;
            const MIN: Self = Self::MIN;
            const MIN_POSITIVE: Self = Self::MIN_POSITIVE;
            const PI: Self = std::$ty::consts::PI;

            methods!(of(value: f64) => value as Self;);
        }
    )*};
}

floats!(f32 u32 single, f64 u64 double);
