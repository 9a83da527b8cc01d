//! half's `f16` and `bf16`, which are computed with as `f32`.
//!
//! A conversion works out every case and then picks one, so that it runs in vectors.

use gpu_kernel_macros::library;
use half_floats::{bf16, f16};

use super::parts::{Compound, Parts, compound};

const SIGN: u16 = 0x8000;
/// The bit that makes an `f32`'s NaN quiet.
const QUIET: u32 = 1 << 22;
/// How much greater the bias of an `f32`'s exponent is than an `f16`'s, in an `f32`'s bits.
const REBIAS: u32 = (127 - 15) << 23;
/// The smallest `f16` above 0, and the smallest normal one.
const TINIEST: f32 = f16::MIN_POSITIVE_SUBNORMAL.to_f32_const();
const LEAST_NORMAL: f32 = f16::MIN_POSITIVE.to_f32_const();

pub trait Half: Compound<Part = u16> {
    /// Whether it is the upper half of an `f32`.
    const IS_BF16: bool;
    const INFINITY_BITS: u16;
}

/// `bits >> by`, rounded to the nearest, and to an even number from a tie.
#[library]
fn rounded(bits: u32, by: u32) -> u32 {
    (bits + ((1 << (by - 1)) - 1) + (bits >> by & 1)) >> by
}

#[library]
impl<H: Half> HalfMethods for H {
    fn from_bits(bits: u16) -> H {
        H::of(bits, bits, bits, bits)
    }

    #[direct]
    fn to_bits(self) -> u16 {
        self.x()
    }

    fn to_f32(self) -> f32 {
        let (bits, quiet) = (self.to_bits() as u32, if self.is_nan() { QUIET } else { 0 });
        if H::IS_BF16 {
            return f32::from_bits(bits << 16 | quiet);
        }
        let size = bits & 0x7fff;
        let normal = (size << 13) + if self.is_finite() { REBIAS } else { 2 * REBIAS };
        let subnormal = (size as i32 as f32 * TINIEST).to_bits();
        f32::from_bits((bits ^ size) << 16 | quiet | if size < 0x400 { subnormal } else { normal })
    }

    fn from_f32(value: f32) -> H {
        let bits = value.to_bits();
        if H::IS_BF16 {
            return H::from_bits(if value.is_nan() { (bits | QUIET) >> 16 } else { rounded(bits, 16) } as u16);
        }
        let size = value.abs();
        let normal = rounded(size.to_bits() - REBIAS, 13).min(H::INFINITY_BITS as u32);
        // From 0.5 on, the `f32`s are as far apart as the subnormal `f16`s.
        let subnormal = (size + 0.5).to_bits() - 0.5f32.to_bits();
        let number = if size < LEAST_NORMAL { subnormal } else { normal };
        let nan = (bits | QUIET) >> 13 & 0x7fff;
        H::from_bits((bits >> 16) as u16 & SIGN | if value.is_nan() { nan } else { number } as u16)
    }

    fn to_f64(self) -> f64 {
        self.to_f32() as f64
    }

    /// It goes through whichever of the two nearest `f32`s is odd, which is never a tie, so only one rounding counts.
    fn from_f64(value: f64) -> H {
        let near = value as f32;
        let towards_zero = near.to_bits() - ((near as f64).abs() > value.abs()) as u32;
        H::from_f32(f32::from_bits(towards_zero | (near as f64 != value) as u32))
    }

    fn is_nan(self) -> bool {
        self.to_bits() & !SIGN > H::INFINITY_BITS
    }

    fn is_infinite(self) -> bool {
        self.to_bits() & !SIGN == H::INFINITY_BITS
    }

    fn is_finite(self) -> bool {
        self.to_bits() & !SIGN < H::INFINITY_BITS
    }

    fn is_sign_negative(self) -> bool {
        self.to_bits() >= SIGN
    }

    fn is_sign_positive(self) -> bool {
        self.to_bits() < SIGN
    }

    fn min(self, other: H) -> H {
        if self.is_nan() | (other.to_f32() < self.to_f32()) { other } else { self }
    }

    fn max(self, other: H) -> H {
        if self.is_nan() | (other.to_f32() > self.to_f32()) { other } else { self }
    }
}

macro_rules! halves {
    ($($ty:ident $is_bf16:literal),*) => {$(
        compound!($ty: [u16; 1] as ["bits"], |it| [it.to_bits()], |[bits, ..]| Self::from_bits(bits));

        impl Half for $ty {
            const IS_BF16: bool = $is_bf16;
            const INFINITY_BITS: u16 = $ty::INFINITY.to_bits();
        }

        halves!(@operators $ty:
            Add add + AddAssign add_assign, Sub sub - SubAssign sub_assign, Mul mul * MulAssign mul_assign,
            Div div / DivAssign div_assign, Rem rem % RemAssign rem_assign
        );
        halves!(@from |it|
            $ty => f32 = it.to_f32(), $ty => f64 = it.to_f64(),
            u8 => $ty = $ty::from_f32(it as f32), i8 => $ty = $ty::from_f32(it as f32)
        );

        #[library]
        impl Neg for $ty {
            type Output = $ty;

            fn neg(self) -> $ty {
                $ty::from_bits(self.to_bits() ^ SIGN)
            }
        }

        #[library]
        impl PartialEq for $ty {
            fn eq(&self, other: &Self) -> bool {
                self.to_f32() == other.to_f32()
            }
        }
    )*};
    (@operators $ty:ident: $($name:ident $function:ident $sign:tt $assigning:ident $assign:ident),*) => {$(
        #[library]
        impl $name for $ty {
            type Output = $ty;

            fn $function(self, other: $ty) -> $ty {
                $ty::from_f32(self.to_f32() $sign other.to_f32())
            }
        }

        #[library]
        impl $assigning for $ty {
            #[inline]
            fn $assign(&mut self, other: $ty) {
                *self = *self $sign other;
            }
        }
    )*};
    (@from |$it:ident| $($from:ident => $ty:ident = $body:expr),*) => {$(
        #[library]
        impl From<$from> for $ty {
            #[direct]
            fn from($it: $from) -> $ty {
                $body
            }
        }
    )*};
}

halves!(f16 false, bf16 true);
