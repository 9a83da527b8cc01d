//! Seeded arguments that reach every range of the math functions, for either width.

use fastrand::Rng;

/// What the tests need to know of a float type. Arguments travel as `f64` and are rounded to the type.
#[derive(Clone, Copy)]
pub struct Width {
    pub precision: i32,
    pub max_exponent: i32,
    pub round: fn(f64) -> f64,
    any: fn(&mut Rng) -> f64,
}

pub const SINGLE: Width = Width {
    precision: 24,
    max_exponent: 128,
    round: |x| x as f32 as f64,
    any: |rng| f32::from_bits(rng.u32(..)).into(),
};
pub const DOUBLE: Width =
    Width { precision: 53, max_exponent: 1024, round: |x| x, any: |rng| f64::from_bits(rng.u64(..)) };

fn signed_unit(rng: &mut Rng) -> f64 {
    rng.f64() * 2.0 - 1.0
}

impl Width {
    /// The base 2 logarithm of a value from below the least denormal to beyond overflow.
    fn any_exponent(self, rng: &mut Rng) -> f64 {
        signed_unit(rng) * f64::from(self.max_exponent + self.precision)
    }

    fn near_one(self, rng: &mut Rng) -> f64 {
        1.0 + signed_unit(rng) * 0.5f64.powi(rng.i32(0..self.precision))
    }

    /// Any bit pattern, or a value from where some function is hardest.
    pub fn one(self, rng: &mut Rng) -> f64 {
        (self.round)(match rng.u8(0..8) {
            // The C library treats a signalling NaN differently from the quiet one that Rust documents.
            0 | 1 => Some((self.any)(rng)).filter(|x| !x.is_nan()).unwrap_or(f64::NAN),
            2 => self.any_exponent(rng),
            3 => self.near_one(rng),
            4 => (rng.u64(..) >> rng.u32(12..64)) as f64 * std::f64::consts::FRAC_PI_2,
            5 => signed_unit(rng) * 2f64.powi(rng.i32(-20..45)),
            6 => signed_unit(rng) * 7.0,
            _ => signed_unit(rng) * 1.5,
        })
    }

    /// As `one`, or a value from where a sum with 1 loses digits, a method changes, or a result overflows.
    pub fn near_a_seam(self, rng: &mut Rng) -> f64 {
        let half_ln_2 = std::f64::consts::LN_2 / 2.0;
        let magnitude = match rng.u8(0..10) {
            0 => rng.f64() * 0.5f64.powi(rng.i32(0..self.precision + 4)),
            1 => self.near_one(rng) * 2f64.powi(rng.i32(-self.precision - 4..self.precision + 4)),
            2 => self.near_one(rng) * [std::f64::consts::SQRT_2 - 1.0, 0.5, 0.625, 1.0, 2.0][rng.usize(..5)],
            3 => self.near_one(rng) * half_ln_2 * f64::from(rng.i32(1..2 * self.precision + 6)),
            4 => self.near_one(rng) * half_ln_2 * f64::from(2 * self.max_exponent + rng.i32(0..=2)),
            _ => return self.one(rng),
        };
        (self.round)(if rng.bool() { magnitude } else { -magnitude })
    }

    /// A point at any angle and any distance.
    pub fn point(self, rng: &mut Rng) -> (f64, f64) {
        let x = self.one(rng);
        let y = if rng.bool() { self.one(rng) } else { x * signed_unit(rng) * 3.0 };
        ((self.round)(y), x)
    }

    /// A base and an exponent, mostly with a finite power.
    pub fn power(self, rng: &mut Rng) -> (f64, f64) {
        let x = self.one(rng);
        let y = if rng.u8(0..4) == 0 { self.one(rng) } else { self.any_exponent(rng) / x.abs().log2() };
        (x, (self.round)(if x < 0.0 && rng.u8(0..8) != 0 { y.round() } else { y }))
    }

    /// A base and an exponent that is an `i32`.
    pub fn integer_power(self, rng: &mut Rng) -> (f64, f64) {
        let (x, y) = self.power(rng);
        let n = if rng.bool() { rng.i32(-6..=6) } else { (y as i32) ^ rng.i32(0..4) };
        (x, n.into())
    }

    /// Zeros, infinities, NaN, the ends of the range and small integers, with both signs.
    pub fn special(self) -> Vec<f64> {
        let least_normal = 2f64.powi(2 - self.max_exponent);
        let epsilon = 2f64.powi(1 - self.precision);
        let greatest = 2f64.powi(self.max_exponent - 1) * (2.0 - epsilon);
        let ends = [least_normal * epsilon, least_normal, greatest, 1.0 / epsilon + 1.0, 2.0 / epsilon];
        let plain = [0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 5.0, 6.0, f64::INFINITY, f64::NAN];
        ends.into_iter().chain(plain).flat_map(|x| [x, -x]).collect()
    }
}
