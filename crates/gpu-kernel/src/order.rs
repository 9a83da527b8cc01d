//! Numbers as unsigned keys that are in the same order, for sorts and for bins that keep the lowest or the highest.

/// How the bits of one type of number are ordered. Floats are as `total_cmp` has them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Order {
    /// The bits that are flipped in every number: the sign, if it has one.
    pub(crate) sign: u64,
    /// Those that are also flipped if that is set: all others, in a float.
    pub(crate) magnitude: u64,
    /// The largest magnitude that is not a NaN.
    pub(crate) infinity: u64,
}

impl Order {
    pub(crate) const UNSIGNED: Self = Self { sign: 0, magnitude: 0, infinity: 0 };
    pub(crate) const F32: Self = Self::float(32, f32::INFINITY.to_bits() as u64);
    pub(crate) const F64: Self = Self::float(64, f64::INFINITY.to_bits());

    pub(crate) const fn signed(bits: u32) -> Self {
        Self { sign: 1 << (bits - 1), ..Self::UNSIGNED }
    }

    const fn float(bits: u32, infinity: u64) -> Self {
        Self { sign: 1 << (bits - 1), magnitude: (1 << (bits - 1)) - 1, infinity }
    }

    #[inline(always)]
    pub(crate) fn key(self, bits: u64) -> u64 {
        bits ^ self.sign ^ if bits & self.sign == 0 { 0 } else { self.magnitude }
    }

    #[inline(always)]
    pub(crate) fn bits(self, key: u64) -> u64 {
        key ^ self.sign ^ if key & self.sign == 0 { self.magnitude } else { 0 }
    }

    /// A key of `size` bytes that is higher for a higher number, or else for a lower one. A NaN has 0 either way.
    #[inline(always)]
    pub(crate) fn merit(self, bits: u64, size: usize, highest: bool) -> u64 {
        let key = if highest { self.key(bits) } else { self.key(bits) ^ ones(size) };
        if bits & self.magnitude > self.infinity { 0 } else { key }
    }
}

pub(crate) const fn ones(size: usize) -> u64 {
    u64::MAX >> (64 - 8 * size)
}

/// An integer of up to 64 bits, or a float: what can be sorted, and what `argmin` and `argmax` compare. The trait is
/// sealed.
#[diagnostic::on_unimplemented(
    message = "a `{Self}` is not a number, so it has no order here",
    note = "use one integer or float, such as a key, a distance or a score"
)]
pub trait Ranked: bytemuck::Pod {
    // No other crate can name this type, which is the seal.
    #[doc(hidden)]
    const __ORDER: Order;
    #[doc(hidden)]
    type __Bits: Bits;
}

/// An unsigned integer of up to 64 bits.
pub trait Bits: bytemuck::Pod + Ord + Into<u64> {
    fn truncated(wide: u64) -> Self;
}

#[inline(always)]
pub(crate) fn bits_of<T: Ranked>(number: T) -> u64 {
    bytemuck::cast::<_, T::__Bits>(number).into()
}

macro_rules! ranked {
    ($($bits:ty: $($ty:ty = $order:expr),*;)*) => {$(
        impl Bits for $bits {
            #[inline(always)]
            fn truncated(wide: u64) -> Self {
                wide as Self
            }
        }

        $(
            #[diagnostic::do_not_recommend]
            impl Ranked for $ty {
                const __ORDER: Order = $order;
                type __Bits = $bits;
            }
        )*
    )*};
}

ranked! {
    u8: u8 = Order::UNSIGNED, i8 = Order::signed(8);
    u16: u16 = Order::UNSIGNED, i16 = Order::signed(16);
    u32: u32 = Order::UNSIGNED, i32 = Order::signed(32), f32 = Order::F32;
    u64: u64 = Order::UNSIGNED, i64 = Order::signed(64), f64 = Order::F64, usize = Order::UNSIGNED, isize = Order::signed(64);
}
