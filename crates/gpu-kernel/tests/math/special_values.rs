//! Compares zeros, infinities, NaN and exact cases with `std`.

use gpu_kernel::math::{double, single};

use crate::accuracy::ulps;
use crate::arguments::{DOUBLE, SINGLE, Width};

/// Zeros, ones and infinities must match in every bit, and other values closely.
fn compare(call: String, width: Width, got: f64, std: f64) {
    let std = (width.round)(std);
    if std == 0.0 || std.abs() == 1.0 || std.is_infinite() {
        assert_eq!(got.to_bits(), std.to_bits(), "{call} gave {got:e}, and std {std:e}");
    }
    assert!(ulps(width, got, std) <= 4.0, "{call} gave {got:e}, and std {std:e}");
}

macro_rules! as_in_std {
    ($test:ident, $module:ident, $real:ty, $width:ident) => {
        #[test]
        fn $test() {
            for x in $width.special() {
                let a = x as $real;
                as_in_std!($module, $width, a, x: exp exp2 ln log2 sin cos tan tanh);
                as_in_std!($module, $width, a, x: exp_m1 ln_1p log10 asin acos atan sinh cosh atanh cbrt);
                // Those of `std` overflow for the greatest arguments.
                compare(format!("asinh({x:e})"), $width, $module::asinh(a).into(), pxfm::f_asinh(x));
                compare(format!("acosh({x:e})"), $width, $module::acosh(a).into(), pxfm::f_acosh(x));
                compare(format!("erf({x:e})"), $width, $module::erf(a).into(), pxfm::f_erf(x));
                for y in $width.special() {
                    let b = y as $real;
                    compare(format!("powf({x:e}, {y:e})"), $width, $module::powf(a, b).into(), x.powf(y));
                    compare(format!("atan2({x:e}, {y:e})"), $width, $module::atan2(a, b).into(), x.atan2(y));
                    compare(format!("hypot({x:e}, {y:e})"), $width, $module::hypot(a, b).into(), x.hypot(y));
                }
                for n in (-7..=7).chain([i32::MIN, i32::MIN + 1, i32::MAX - 1, i32::MAX]) {
                    compare(format!("powi({x:e}, {n})"), $width, $module::powi(a, n).into(), x.powf(n.into()));
                }
            }
        }
    };
    ($module:ident, $width:ident, $a:ident, $x:ident: $($name:ident)*) => {
        $(compare(format!("{}({:e})", stringify!($name), $x), $width, $module::$name($a).into(), $x.$name());)*
    };
}

as_in_std!(singles_are_as_in_std, single, f32, SINGLE);
as_in_std!(doubles_are_as_in_std, double, f64, DOUBLE);

#[test]
fn powers_of_two_are_exact_down_to_the_least_denormal() {
    let mut power = f64::from_bits(1);
    for exponent in -1074..1024 {
        assert_eq!((double::exp2(exponent.into()), double::log2(power)), (power, exponent.into()));
        if (-149..128).contains(&exponent) {
            let (exponent, power) = (exponent as f32, power as f32);
            assert_eq!((single::exp2(exponent), single::log2(power)), (power, exponent));
        }
        power *= 2.0;
    }
}

#[test]
fn the_float_nearest_to_a_power_of_ten_has_a_whole_logarithm() {
    for exponent in f64::MIN_10_EXP..=f64::MAX_10_EXP {
        let text = format!("1e{exponent}");
        assert_eq!(double::log10(text.parse().unwrap()), f64::from(exponent));
        if (f32::MIN_10_EXP..=f32::MAX_10_EXP).contains(&exponent) {
            assert_eq!(single::log10(text.parse().unwrap()), exponent as f32);
        }
    }
}

#[test]
fn cubes_have_exact_roots_down_to_the_denormals() {
    // The greatest whole numbers whose cubes fit the two precisions.
    for whole in 1..=256u16 {
        for exponent in -49..34 {
            let root = f32::from(whole) * single::exp2(exponent as f32);
            assert_eq!(single::cbrt(-root * root * root), -root);
        }
    }
    for whole in 1..=208_063 {
        let root = f64::from(whole) * double::exp2(f64::from(whole % 680 - 358));
        assert_eq!(double::cbrt(root * root * root), root);
    }
}

#[test]
fn small_pythagorean_triples_are_exact_at_any_scale() {
    for (m, n) in (2..45).flat_map(|m| (1..m).map(move |n| (m, n))) {
        let sides = [m * m - n * n, 2 * m * n, m * m + n * n];
        for unit in [f32::from_bits(1), 1.0, single::exp2(115.0)] {
            let [a, b, c] = sides.map(|side| side as f32 * unit);
            assert_eq!(single::hypot(a, -b), c);
        }
        for unit in [f64::from_bits(1), 1.0, double::exp2(1011.0)] {
            let [a, b, c] = sides.map(|side| f64::from(side) * unit);
            assert_eq!(double::hypot(-a, b), c);
        }
    }
}

macro_rules! at_the_edges {
    ($test:ident, $module:ident, $real:ty, $width:ident) => {
        #[test]
        fn $test() {
            let overflow = <$real>::MAX.ln();
            for edge in [1.0, overflow, overflow + <$real>::ln(2.0)] {
                for bits in edge.to_bits() - 8..=edge.to_bits() + 8 {
                    for a in [<$real>::from_bits(bits), -<$real>::from_bits(bits)] {
                        let x = f64::from(a);
                        as_in_std!($module, $width, a, x: exp_m1 ln_1p asin acos sinh cosh);
                        // Those of `std` lose digits here.
                        compare(format!("acosh({x:e})"), $width, $module::acosh(a).into(), pxfm::f_acosh(x));
                        compare(format!("atanh({x:e})"), $width, $module::atanh(a).into(), pxfm::f_atanh(x));
                    }
                }
            }
        }
    };
}

at_the_edges!(singles_leave_their_domains_and_overflow_where_they_should, single, f32, SINGLE);
at_the_edges!(doubles_leave_their_domains_and_overflow_where_they_should, double, f64, DOUBLE);
