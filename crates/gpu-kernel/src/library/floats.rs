//! The methods of floats.

use crate::lang::Float;

methods! {
    impl[T: Float] FloatMethods for T;
    sqrt() -> T = sqrt;
    recip() -> T = recip;
    floor() -> T = floor;
    ceil() -> T = ceil;
    trunc() -> T = trunc;
    round() -> T = round;
    round_ties_even() -> T = round_ties_even;
    fract() -> T = fract;
    exp() -> T = exp;
    exp2() -> T = exp2;
    exp_m1() -> T = exp_m1;
    ln() -> T = ln;
    log2() -> T = log2;
    log10() -> T = log10;
    ln_1p() -> T = ln_1p;
    cbrt() -> T = cbrt;
    sin() -> T = sin;
    cos() -> T = cos;
    tan() -> T = tan;
    asin() -> T = asin;
    acos() -> T = acos;
    atan() -> T = atan;
    sinh() -> T = sinh;
    cosh() -> T = cosh;
    tanh() -> T = tanh;
    asinh() -> T = asinh;
    acosh() -> T = acosh;
    atanh() -> T = atanh;
    erf() -> T = erf;
    is_nan() -> bool = is_nan;
    is_finite() -> bool = is_finite;
    is_infinite() -> bool = is_infinite;
    is_sign_negative() -> bool = is_sign_negative;
    is_sign_positive() -> bool = is_sign_positive;
    copysign(sign: T) -> T = copysign;
    mul_add(factor: T, term: T) -> T = mul_add;
    powf(exponent: T) -> T = powf;
    powi(exponent: i32) -> T = powi;
    atan2(x: T) -> T = atan2;
    hypot(other: T) -> T = hypot;
    to_bits() -> T::Bits = to_bits;
    {
        #[direct]
        fn from_bits(bits: T::Bits) -> T {
            operation!(from_bits(bits))
        }

        #[direct]
        fn of(value: f64) -> T {
            operation!(of(value))
        }

        #[inline]
        fn sin_cos(self) -> (T, T) {
            (self.sin(), self.cos())
        }

        fn log(self, base: T) -> T {
            self.ln() / base.ln()
        }

        #[direct]
        fn to_radians(self) -> T {
            self * (T::PI / T::of(180.0))
        }

        #[direct]
        fn to_degrees(self) -> T {
            self * T::of(180.0 / std::f64::consts::PI)
        }

        fn div_euclid(self, other: T) -> T {
            let quotient = (self / other).trunc();
            if self % other < T::of(0.0) { quotient - T::of(1.0).copysign(other) } else { quotient }
        }

        fn midpoint(self, other: T) -> T {
            let (half, most) = (T::of(0.5), T::MAX * T::of(0.5));
            if self.abs() <= most && other.abs() <= most { (self + other) * half } else { self * half + other * half }
        }

        fn is_normal(self) -> bool {
            self.is_finite() & (self.abs() >= T::MIN_POSITIVE)
        }

        fn is_subnormal(self) -> bool {
            (self != T::of(0.0)) & (self.abs() < T::MIN_POSITIVE)
        }

        fn next_up(self) -> T {
            let (bits, one) = ((self + T::of(0.0)).to_bits(), 1 as T::Bits);
            if self < T::INFINITY { T::from_bits(if self < T::of(0.0) { bits - one } else { bits + one }) } else { self }
        }

        fn next_down(self) -> T {
            -(-self).next_up()
        }
    }
}
