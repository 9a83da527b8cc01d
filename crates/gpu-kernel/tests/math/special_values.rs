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
                compare(format!("erf({x:e})"), $width, $module::erf(a).into(), pxfm::f_erf(x));
                for y in $width.special() {
                    let b = y as $real;
                    compare(format!("powf({x:e}, {y:e})"), $width, $module::powf(a, b).into(), x.powf(y));
                    compare(format!("atan2({x:e}, {y:e})"), $width, $module::atan2(a, b).into(), x.atan2(y));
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
