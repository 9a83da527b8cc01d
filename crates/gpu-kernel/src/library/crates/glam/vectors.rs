//! The methods of vectors of any length.

use gpu_kernel_macros::library;

use super::super::parts::Parts;
use super::each::{map, reduce, zip};
use super::kinds::Vector;
use crate::lang::Float;
use crate::lang::private::{Arithmetic, Integer, Signed};

/// Gives vectors some methods: first those that are the method of that name on each number, then those in braces.
macro_rules! vector_methods {
    ($name:ident for $number:ident: $($unary:ident)*; $($binary:ident)*; { $($more:tt)* }) => {
        #[library]
        impl<T: $number, V: Vector<Part = T>> $name for V {
            $(fn $unary(self) -> V { map(self, |a| a.$unary()) })*
            $(fn $binary(self, other: V) -> V { zip(self, other, |a, b| a.$binary(b)) })*
            $($more)*
        }
    };
}

#[library]
impl<T: Arithmetic, V: Vector<Part = T>> VectorMethods for V {
    fn splat(value: T) -> V {
        V::of(value, value, value, value)
    }

    fn map(self, mut each: impl FnMut(T) -> T) -> V {
        map(self, |a| each(a))
    }

    fn with_x(self, x: T) -> V {
        V::of(x, self.y(), self.z(), self.w())
    }

    fn with_y(self, y: T) -> V {
        V::of(self.x(), y, self.z(), self.w())
    }

    fn select(mask: V::Mask, yes: V, no: V) -> V {
        V::of(
            if mask.x() { yes.x() } else { no.x() },
            if mask.y() { yes.y() } else { no.y() },
            if mask.z() { yes.z() } else { no.z() },
            if mask.w() { yes.w() } else { no.w() },
        )
    }

    fn cmpeq(self, other: V) -> V::Mask {
        zip(self, other, |a, b| a == b)
    }

    fn cmpne(self, other: V) -> V::Mask {
        zip(self, other, |a, b| a != b)
    }

    fn cmplt(self, other: V) -> V::Mask {
        zip(self, other, |a, b| a < b)
    }

    fn cmple(self, other: V) -> V::Mask {
        zip(self, other, |a, b| a <= b)
    }

    fn cmpgt(self, other: V) -> V::Mask {
        other.cmplt(self)
    }

    fn cmpge(self, other: V) -> V::Mask {
        other.cmple(self)
    }

    fn min(self, other: V) -> V {
        zip(self, other, |a, b| lesser(a, b))
    }

    fn max(self, other: V) -> V {
        zip(self, other, |a, b| greater(a, b))
    }

    fn clamp(self, low: V, high: V) -> V {
        self.max(low).min(high)
    }

    fn min_element(self) -> T {
        let first = lesser(self.x(), self.y());
        if V::LEN > 2 { lesser(first, lesser(self.z(), self.w())) } else { first }
    }

    fn max_element(self) -> T {
        let first = greater(self.x(), self.y());
        if V::LEN > 2 { greater(first, greater(self.z(), self.w())) } else { first }
    }

    fn element_sum(self) -> T {
        reduce(self, |a, b| a + b)
    }

    fn element_product(self) -> T {
        reduce(self, |a, b| a * b)
    }

    fn dot(self, other: V) -> T {
        let products: V = zip(self, other, |a, b| a * b);
        products.element_sum()
    }

    fn length_squared(self) -> T {
        self.dot(self)
    }
}

/// Unlike `min`, it gives `b` if either is a NaN.
#[library]
fn lesser<T: Arithmetic>(a: T, b: T) -> T {
    if a < b { a } else { b }
}

#[library]
fn greater<T: Arithmetic>(a: T, b: T) -> T {
    if a > b { a } else { b }
}

vector_methods! {
    SignedVectorMethods for Signed: abs signum; rem_euclid;
    {
        fn distance_squared(self, other: V) -> T {
            (self - other).length_squared()
        }
    }
}

vector_methods! {
    IntegerVectorMethods for Integer: ; div_euclid wrapping_add wrapping_sub wrapping_mul saturating_add saturating_sub;
    {}
}

vector_methods! {
    FloatVectorMethods for Float: floor ceil round trunc fract recip sqrt exp exp2 ln log2 sin cos; copysign div_euclid;
    {
        fn powf(self, exponent: T) -> V {
            map(self, |a| a.powf(exponent))
        }

        fn fract_gl(self) -> V {
            self - self.floor()
        }

        fn saturate(self) -> V {
            self.clamp(V::splat(T::of(0.0)), V::splat(T::of(1.0)))
        }

        fn mul_add(self, a: V, b: V) -> V {
            let (x, y) = (self.x().mul_add(a.x(), b.x()), self.y().mul_add(a.y(), b.y()));
            V::of(x, y, self.z().mul_add(a.z(), b.z()), self.w().mul_add(a.w(), b.w()))
        }

        fn is_finite(self) -> bool {
            let finite: V::Mask = map(self, |a| a.is_finite());
            finite.all()
        }

        fn is_nan(self) -> bool {
            self.cmpne(self).any()
        }

        fn abs_diff_eq(self, other: V, most: T) -> bool {
            (self - other).abs().cmple(V::splat(most)).all()
        }

        fn length(self) -> T {
            self.dot(self).sqrt()
        }

        fn length_recip(self) -> T {
            self.length().recip()
        }

        fn distance(self, other: V) -> T {
            (self - other).length()
        }

        fn normalize(self) -> V {
            self * self.length_recip()
        }

        fn try_normalize(self) -> Option<V> {
            let factor = self.length_recip();
            (factor.is_finite() & (factor > T::of(0.0))).then_some(self * factor)
        }

        fn normalize_or(self, otherwise: V) -> V {
            let factor = self.length_recip();
            if factor.is_finite() & (factor > T::of(0.0)) { self * factor } else { otherwise }
        }

        fn normalize_or_zero(self) -> V {
            self.normalize_or(V::splat(T::of(0.0)))
        }

        fn is_normalized(self) -> bool {
            (self.length_squared() - T::of(1.0)).abs() <= T::of(2e-4)
        }

        fn clamp_length_max(self, most: T) -> V {
            let square = self.length_squared();
            if square > most * most { self / square.sqrt() * most } else { self }
        }

        fn lerp(self, other: V, share: T) -> V {
            self * (T::of(1.0) - share) + other * share
        }

        fn midpoint(self, other: V) -> V {
            (self + other) * T::of(0.5)
        }

        fn project_onto(self, other: V) -> V {
            other * (self.dot(other) / other.dot(other))
        }

        fn reject_from(self, other: V) -> V {
            self - self.project_onto(other)
        }

        fn reflect(self, normal: V) -> V {
            self - normal * (T::of(2.0) * self.dot(normal))
        }

        fn refract(self, normal: V, eta: T) -> V {
            let (zero, one, cosine) = (T::of(0.0), T::of(1.0), normal.dot(self));
            let square = one - eta * eta * (one - cosine * cosine);
            if square >= zero { self * eta - normal * (eta * cosine + square.sqrt()) } else { V::splat(zero) }
        }
    }
}
