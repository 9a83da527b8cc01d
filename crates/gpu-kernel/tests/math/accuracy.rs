//! Measures each function's error against `pxfm`, whose `f64` results are correctly rounded.
//! `exp` and the powers are measured against `std`, because `pxfm` gets some of their denormal results wrong.
//!
//! `MATH_SAMPLES` sets the number of arguments for each function; `--nocapture` prints the worst case.
//! With `MATH_EVERY_F32` set, the functions of one `f32` are given every argument that there is.

use fastrand::Rng;
use gpu_kernel::math::{double, single};

use crate::arguments::{DOUBLE, SINGLE, Width};

/// The distance from `exact` in units of the last place there. An infinity counts as the next power of two.
pub fn ulps(width: Width, got: f64, exact: f64) -> f64 {
    if got.is_nan() || exact.is_nan() {
        return if got.is_nan() == exact.is_nan() { 0.0 } else { f64::INFINITY };
    }
    if got == (width.round)(exact) && got.is_infinite() {
        return 0.0;
    }
    let exponent = ((exact.abs().to_bits() >> 52) as i32 - 1023).max(2 - width.max_exponent);
    let power_of_two = |exponent: i32| f64::from_bits(((exponent + 1023) as u64) << 52);
    (got - exact).abs() / power_of_two(exponent.min(1023)) * power_of_two(width.precision - 1)
}

fn sampled(width: Width, draw: impl Fn(Width, &mut Rng) -> (f64, f64)) -> impl Iterator<Item = (f64, f64)> {
    let samples = std::env::var("MATH_SAMPLES").map_or(20_000, |text| text.parse().expect("a count"));
    let mut rng = Rng::with_seed(1);
    std::iter::repeat_with(move || draw(width, &mut rng)).take(samples)
}

fn unary_arguments(width: Width, draw: fn(Width, &mut Rng) -> f64) -> Box<dyn Iterator<Item = (f64, f64)>> {
    if width.precision == SINGLE.precision && std::env::var_os("MATH_EVERY_F32").is_some() {
        return Box::new((0..=u32::MAX).map(|bits| (f32::from_bits(bits).into(), 0.0)));
    }
    Box::new(sampled(width, move |width, rng| (draw(width, rng), 0.0)))
}

fn measure<Arguments: Iterator<Item = (f64, f64)>>(
    name: &str,
    width: Width,
    bound: f64,
    arguments: impl Fn(Width) -> Arguments,
    ours: impl Fn(f64, f64) -> f64,
    reference: impl Fn(f64, f64) -> f64,
) {
    let (mut worst, mut at) = (0.0, (0.0, 0.0));
    for (a, b) in arguments(width) {
        let error = ulps(width, ours(a, b), reference(a, b));
        if error > worst || error.is_nan() {
            (worst, at) = (error.min(f64::INFINITY), (a, b));
        }
    }
    let report = format!("{name} with {} bits: {worst:.3} ulp at {at:?}", width.precision);
    println!("{report}");
    // An f64 reference is itself up to half an ulp from the truth.
    let slack = if width.precision == DOUBLE.precision { 0.5 } else { 0.0 };
    assert!(worst + slack <= bound, "{report}");
}

macro_rules! unary {
    ($draw:path: $($name:ident within $bound:literal of $reference:path;)*) => {$(
        #[test]
        fn $name() {
            let (name, one) = (stringify!($name), |width| unary_arguments(width, $draw));
            measure(name, SINGLE, $bound, one, |x, _| single::$name(x as f32).into(), |x, _| $reference(x));
            measure(name, DOUBLE, $bound, one, |x, _| double::$name(x), |x, _| $reference(x));
        }
    )*};
}

unary! {
    Width::one:
    exp within 2.0 of f64::exp;
    exp2 within 2.0 of pxfm::f_exp2;
    ln within 2.0 of pxfm::f_log;
    log2 within 2.0 of pxfm::f_log2;
    sin within 2.0 of pxfm::f_sin;
    cos within 2.0 of pxfm::f_cos;
    tan within 4.0 of pxfm::f_tan;
    tanh within 2.0 of pxfm::f_tanh;
    erf within 2.0 of pxfm::f_erf;
}

unary! {
    Width::near_a_seam:
    exp_m1 within 2.0 of pxfm::f_expm1;
    ln_1p within 2.0 of pxfm::f_log1p;
    log10 within 2.0 of pxfm::f_log10;
    asin within 2.0 of pxfm::f_asin;
    acos within 2.0 of pxfm::f_acos;
    atan within 2.0 of pxfm::f_atan;
    sinh within 2.0 of pxfm::f_sinh;
    cosh within 2.0 of pxfm::f_cosh;
    asinh within 2.0 of pxfm::f_asinh;
    acosh within 2.0 of pxfm::f_acosh;
    atanh within 2.0 of pxfm::f_atanh;
    cbrt within 2.0 of pxfm::f_cbrt;
}

#[test]
fn sin_cos_has_the_bits_of_sin_and_cos() {
    let bits = |pair: (f64, f64)| [pair.0, pair.1].map(|x| (!x.is_nan()).then(|| x.to_bits()));
    let arguments = |width: Width| sampled(width, Width::point).map(|(_, x)| x).chain(width.special());
    for x in arguments(SINGLE).map(|x| x as f32) {
        let (sine, cosine) = single::sin_cos(x);
        assert_eq!(
            bits((sine.into(), cosine.into())),
            bits((single::sin(x).into(), single::cos(x).into())),
            "{x:e}"
        );
    }
    for x in arguments(DOUBLE) {
        assert_eq!(bits(double::sin_cos(x)), bits((double::sin(x), double::cos(x))), "{x:e}");
    }
}

#[test]
fn hypot() {
    let points = |width| sampled(width, Width::point);
    measure("hypot", SINGLE, 2.0, points, |x, y| single::hypot(x as f32, y as f32).into(), pxfm::f_hypot);
    measure("hypot", DOUBLE, 2.0, points, double::hypot, pxfm::f_hypot);
}

#[test]
fn atan2() {
    let points = |width| sampled(width, Width::point);
    measure("atan2", SINGLE, 2.0, points, |y, x| single::atan2(y as f32, x as f32).into(), pxfm::f_atan2);
    // The quotient adds up to 1 ulp to the 0.6 of the rest, which a reference in whole ulps can only show as 2.
    measure("atan2", DOUBLE, 2.5, points, double::atan2, pxfm::f_atan2);
}

#[test]
fn powf() {
    let powers = |width| sampled(width, Width::power);
    measure("powf", SINGLE, 4.0, powers, |x, y| single::powf(x as f32, y as f32).into(), f64::powf);
    measure("powf", DOUBLE, 4.0, powers, double::powf, f64::powf);
}

#[test]
fn powi() {
    let arguments = |width| sampled(width, Width::integer_power);
    measure("powi", SINGLE, 2.0, arguments, |x, n| single::powi(x as f32, n as i32).into(), f64::powf);
    // Two squarings err by up to √2 + ½ ulp, which a reference in whole ulps can only show as 2.
    measure("powi", DOUBLE, 2.5, arguments, |x, n| double::powi(x, n as i32), f64::powf);
}

#[test]
fn the_angles_nearest_to_a_multiple_of_a_quarter_turn_keep_their_digits() {
    let x = 6381956970095103.0 * 2f64.powi(797);
    assert!(ulps(DOUBLE, double::cos(x), pxfm::f_cos(x)) <= 1.0);
    let x = 16367173.0 * 2f32.powi(72);
    assert!(ulps(SINGLE, single::cos(x).into(), pxfm::f_cos(x.into())) <= 2.0);
}
