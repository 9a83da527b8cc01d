//! The methods of integers, and those that all numbers have.

use crate::lang::private::{Arithmetic, Integer, Signed};

methods! {
    impl[T: Arithmetic] NumberMethods for T;
    min(other: T) -> T = min;
    max(other: T) -> T = max;
    clamp(low: T, high: T) -> T = clamp;
    rem_euclid(other: T) -> T = rem_euclid;
    {}
}

methods! {
    impl[T: Signed] SignedMethods for T;
    abs() -> T = abs;
    signum() -> T = signum;
    wrapping_abs() -> T = abs;
    {}
}

methods! {
    impl[T: Integer] IntegerMethods for T;
    wrapping_add(other: T) -> T = add;
    wrapping_sub(other: T) -> T = sub;
    wrapping_mul(other: T) -> T = mul;
    wrapping_div(other: T) -> T = div;
    wrapping_rem(other: T) -> T = rem;
    wrapping_shl[S: Integer](by: S) -> T = shl;
    wrapping_shr[S: Integer](by: S) -> T = shr;
    wrapping_neg() -> T = wrapping_neg;
    saturating_add(other: T) -> T = saturating_add;
    saturating_sub(other: T) -> T = saturating_sub;
    abs_diff(other: T) -> T::Unsigned = abs_diff;
    div_euclid(other: T) -> T = div_euclid;
    pow(exponent: u32) -> T = pow;
    count_ones() -> u32 = count_ones;
    count_zeros() -> u32 = count_zeros;
    leading_zeros() -> u32 = leading_zeros;
    trailing_zeros() -> u32 = trailing_zeros;
    rotate_left(by: u32) -> T = rotate_left;
    rotate_right(by: u32) -> T = rotate_right;
    swap_bytes() -> T = swap_bytes;
    reverse_bits() -> T = reverse_bits;
    unsigned_abs() -> T::Unsigned [T: Signed] = unsigned_abs;
    div_ceil(other: T) -> T [T: Integer<Unsigned = T>] = div_ceil;
    is_multiple_of(other: T) -> bool [T: Integer<Unsigned = T>] = is_multiple_of;
    is_power_of_two() -> bool [T: Integer<Unsigned = T>] = is_power_of_two;
    {
        fn overflowing_add(self, other: T) -> (T, bool) {
            let sum = self + other;
            (sum, (sum < self) != (other < 0 as T))
        }

        fn overflowing_sub(self, other: T) -> (T, bool) {
            let difference = self - other;
            (difference, (difference > self) != (other < 0 as T))
        }

        fn overflowing_mul(self, other: T) -> (T, bool) {
            let product = self * other;
            if T::__BITS <= 32 {
                return (product, self as i64 * other as i64 != product as i64);
            }
            let is_negative = (self < 0 as T) != (other < 0 as T);
            let most = T::__MAX as u64 + is_negative as u64;
            (product, self.abs_diff(0 as T) as u64 > most / (other.abs_diff(0 as T) as u64).max(1) && other != 0 as T)
        }

        fn overflowing_div(self, other: T) -> (T, bool) {
            (self / other, is_lowest_by_minus_one(self, other))
        }

        fn overflowing_rem(self, other: T) -> (T, bool) {
            (self % other, is_lowest_by_minus_one(self, other))
        }

        fn overflowing_neg(self) -> (T, bool) {
            (0 as T).overflowing_sub(self)
        }

        fn overflowing_abs(self) -> (T, bool) where T: Signed {
            (self.abs(), self == T::__MIN)
        }

        fn overflowing_shl(self, by: u32) -> (T, bool) {
            (self << by, by >= T::__BITS)
        }

        fn overflowing_shr(self, by: u32) -> (T, bool) {
            (self >> by, by >= T::__BITS)
        }

        fn overflowing_pow(self, mut exponent: u32) -> (T, bool) {
            let (mut base, mut power, mut overflows) = (self, 1 as T, false);
            while exponent > 0 {
                if exponent & 1 == 1 {
                    let product = power.overflowing_mul(base);
                    (power, overflows) = (product.0, overflows | product.1);
                }
                exponent >>= 1;
                let square = base.overflowing_mul(base);
                (base, overflows) = (square.0, overflows | (square.1 & (exponent > 0)));
            }
            (power, overflows)
        }

        fn checked_add(self, other: T) -> Option<T> { checked(self.overflowing_add(other)) }
        fn checked_sub(self, other: T) -> Option<T> { checked(self.overflowing_sub(other)) }
        fn checked_mul(self, other: T) -> Option<T> { checked(self.overflowing_mul(other)) }
        fn checked_neg(self) -> Option<T> { checked(self.overflowing_neg()) }
        fn checked_abs(self) -> Option<T> where T: Signed { checked(self.overflowing_abs()) }
        fn checked_shl(self, by: u32) -> Option<T> { checked(self.overflowing_shl(by)) }
        fn checked_shr(self, by: u32) -> Option<T> { checked(self.overflowing_shr(by)) }
        fn checked_pow(self, exponent: u32) -> Option<T> { checked(self.overflowing_pow(exponent)) }
        fn checked_div(self, other: T) -> Option<T> { divides(self, other).then(|| self / other) }
        fn checked_rem(self, other: T) -> Option<T> { divides(self, other).then(|| self % other) }
        fn checked_div_euclid(self, other: T) -> Option<T> { divides(self, other).then(|| self.div_euclid(other)) }
        fn checked_rem_euclid(self, other: T) -> Option<T> { divides(self, other).then(|| self.rem_euclid(other)) }

        fn saturating_mul(self, other: T) -> T {
            self.checked_mul(other).unwrap_or(if (self < 0 as T) == (other < 0 as T) { T::__MAX } else { T::__MIN })
        }
    }
}

#[crate::kernel_fn]
fn checked<T: Integer>((value, overflows): (T, bool)) -> Option<T> {
    if overflows { None } else { Some(value) }
}

#[crate::kernel_fn]
fn is_lowest_by_minus_one<T: Integer>(value: T, divisor: T) -> bool {
    (value == T::__MIN) & (divisor < 0 as T) & (divisor == !(0 as T))
}

#[crate::kernel_fn]
fn divides<T: Integer>(value: T, divisor: T) -> bool {
    (divisor != 0 as T) & !is_lowest_by_minus_one(value, divisor)
}
