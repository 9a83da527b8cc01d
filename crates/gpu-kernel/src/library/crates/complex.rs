//! num-complex's `Complex`. Its operators work in the crate's order, so that they give the same bits.

use gpu_kernel_macros::library;
use num_complex::Complex;

use crate::lang::Float;
use crate::lang::private::operators::Identities;

/// An operator with its assigning form: of two complex numbers, and with a real one on the right and on the left.
macro_rules! operators {
    ($(
        $name:ident $function:ident $sign:tt $assigning:ident $assign:ident |$a:ident, $b:ident|
        $both:expr, $right:expr, $left:expr;
    )*) => {$(
        operators!(@one $name $function($a: Complex<T>, $b: Complex<T>) $both);
        operators!(@one $name $function($a: Complex<T>, $b: T) $right);
        operators!(@one $name $function($a: T, $b: Complex<T>) $left);
        operators!(@assigning $assigning $assign $sign Complex<T>);
        operators!(@assigning $assigning $assign $sign T);
    )*};
    (@one $name:ident $function:ident($a:ident: $left:ty, $b:ident: $right:ty) $body:expr) => {
        #[library]
        impl<T: Float> $name<$right> for $left {
            type Output = Complex<T>;

            fn $function(self, $b: $right) -> Complex<T> {
                let $a = self;
                $body
            }
        }
    };
    (@assigning $name:ident $function:ident $sign:tt $right:ty) => {
        #[library]
        impl<T: Float> $name<$right> for Complex<T> {
            #[inline]
            fn $function(&mut self, other: $right) {
                *self = *self $sign other;
            }
        }
    };
}

operators! {
    Add add + AddAssign add_assign |a, b|
        Complex::new(a.re + b.re, a.im + b.im),
        Complex::new(a.re + b, a.im),
        Complex::new(a + b.re, b.im);
    Sub sub - SubAssign sub_assign |a, b|
        Complex::new(a.re - b.re, a.im - b.im),
        Complex::new(a.re - b, a.im),
        Complex::new(a - b.re, T::of(0.0) - b.im);
    Mul mul * MulAssign mul_assign |a, b|
        Complex::new(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re),
        a.scale(b),
        b.scale(a);
    Div div / DivAssign div_assign |a, b|
        Complex::new(a.re * b.re + a.im * b.im, a.im * b.re - a.re * b.im).unscale(b.norm_sqr()),
        a.unscale(b),
        Complex::new(a * b.re / b.norm_sqr(), T::of(0.0) - a * b.im / b.norm_sqr());
}

#[library]
impl<T: Float> Neg for Complex<T> {
    type Output = Complex<T>;

    fn neg(self) -> Complex<T> {
        Complex::new(-self.re, -self.im)
    }
}

#[library]
impl<T: Float> PartialEq for Complex<T> {
    fn eq(&self, other: &Self) -> bool {
        (self.re == other.re) & (self.im == other.im)
    }
}

#[library]
impl<T: Float> From<T> for Complex<T> {
    fn from(re: T) -> Complex<T> {
        Complex::new(re, T::of(0.0))
    }
}

#[diagnostic::do_not_recommend]
impl<T: Float> Identities for Complex<T> {
    #[inline(always)]
    fn zero() -> Self {
        Self::new(T::of(0.0), T::of(0.0))
    }

    #[inline(always)]
    fn one() -> Self {
        Self::new(T::of(1.0), T::of(0.0))
    }
}

#[library]
impl<T: Float> ComplexMethods for Complex<T> {
    fn new(re: T, im: T) -> Self {
        Complex { re, im }
    }

    fn i() -> Self {
        Self::new(T::of(0.0), T::of(1.0))
    }

    fn cis(phase: T) -> Self {
        Self::new(phase.cos(), phase.sin())
    }

    fn from_polar(radius: T, angle: T) -> Self {
        Self::new(radius * angle.cos(), radius * angle.sin())
    }

    fn to_polar(self) -> (T, T) {
        (self.norm(), self.arg())
    }

    fn conj(self) -> Self {
        Self::new(self.re, -self.im)
    }

    fn norm(self) -> T {
        self.re.hypot(self.im)
    }

    fn norm_sqr(self) -> T {
        self.re * self.re + self.im * self.im
    }

    fn l1_norm(self) -> T {
        self.re.abs() + self.im.abs()
    }

    fn arg(self) -> T {
        self.im.atan2(self.re)
    }

    fn scale(self, factor: T) -> Self {
        Self::new(self.re * factor, self.im * factor)
    }

    fn unscale(self, divisor: T) -> Self {
        Self::new(self.re / divisor, self.im / divisor)
    }

    fn inv(self) -> Self {
        self.conj().unscale(self.norm_sqr())
    }

    fn is_nan(self) -> bool {
        self.re.is_nan() | self.im.is_nan()
    }

    fn is_finite(self) -> bool {
        self.re.is_finite() & self.im.is_finite()
    }

    fn exp(self) -> Self {
        let (zero, radius) = (T::of(0.0), self.re.exp());
        let plain = Self::from_polar(radius, self.im);
        // A real number stays real, and a radius of 0 or infinity needs no angle.
        let has_no_angle = self.re.is_infinite() & !self.im.is_finite();
        let im = if has_no_angle & (radius == zero) { zero } else { plain.im };
        Self::new(if has_no_angle { radius } else { plain.re }, if self.im == zero { self.im } else { im })
    }

    fn ln(self) -> Self {
        Self::new(self.norm().ln(), self.arg())
    }

    /// The larger part comes from a sum with no cancellation, and the smaller from that.
    fn sqrt(self) -> Self {
        let (zero, half, height) = (T::of(0.0), T::of(0.5), self.im.abs());
        let square = if height == zero { self.re.abs() } else { self.re.abs() * half + self.norm() * half };
        let large = square.sqrt();
        let small = if (large == zero) | height.is_infinite() { large } else { height / large * half };
        let (re, im) = if self.re < zero { (small, large) } else { (large, small) };
        Self::new(re, im.copysign(self.im))
    }

    fn powu(self, mut exponent: u32) -> Self {
        let (mut base, mut power, mut is_one) = (self, Self::new(T::of(1.0), T::of(0.0)), true);
        while exponent > 0 {
            // Multiplying by one would spoil an infinity, and the sign of a zero.
            if exponent & 1 == 1 {
                (power, is_one) = (if is_one { base } else { power * base }, false);
            }
            (base, exponent) = (base * base, exponent >> 1);
        }
        power
    }

    fn powi(self, exponent: i32) -> Self {
        (if exponent < 0 { self.inv() } else { self }).powu(exponent.unsigned_abs())
    }

    fn powf(self, exponent: T) -> Self {
        let power = Self::from_polar(self.norm().powf(exponent), self.arg() * exponent);
        if exponent == T::of(0.0) { Self::new(T::of(1.0), T::of(0.0)) } else { power }
    }

    fn powc(self, exponent: Self) -> Self {
        let (zero, power) = (T::of(0.0), (exponent * self.ln()).exp());
        if exponent == Self::new(zero, zero) { Self::new(T::of(1.0), zero) } else { power }
    }

    fn sin(self) -> Self {
        Self::new(self.re.sin() * self.im.cosh(), self.re.cos() * self.im.sinh())
    }

    fn cos(self) -> Self {
        Self::new(self.re.cos() * self.im.cosh(), -self.re.sin() * self.im.sinh())
    }
}
