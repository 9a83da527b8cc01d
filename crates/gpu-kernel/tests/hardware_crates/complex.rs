//! num-complex's `Complex`.

use gpu_kernel::num_complex::{Complex, Complex32, Complex64};

crate::compare::like_the_host! {
    fn exact<f64>([a, b, c]: [Complex64; 3]) -> Complex64, within 0.0 {
        let (t, exponent) = (c.re, (c.im.to_bits() % 13) as i32 - 6);
        let mut changed = a;
        changed += b;
        changed *= c;
        changed -= t;
        changed /= b;
        changed.im *= 2.0;
    } [
        a + b, a - b, a * b, a / b, -a, a + t, a - t, a * t, a / 3.0, t + a, 1.0 - a, 2.0 * a, t / a, changed,
        a.conj(), a.inv(), a.scale(t), a.unscale(t), a.powi(exponent), a.powu(5), Complex64::i() * a + Complex64::from(t),
        Complex::new(a.norm_sqr(), a.l1_norm()), Complex { re: (a == b) as u8 as f64, im: a.is_nan() as u8 as f64 },
        [a, b, c].into_iter().sum::<Complex64>(), [a, b, c].into_iter().product::<Complex64>(),
        Complex::new(if t.is_nan() { 4.0 } else { t }, 0f64.copysign(a.im)).sqrt(),
    ]

    fn rounded<f32>([a, b]: [Complex32; 2]) -> Complex32, within 0.000_02 {
        let (radius, angle) = a.to_polar();
        let (far, flat) = (f32::INFINITY.copysign(a.re), 0.0 * a.im);
    } [
        a.exp(), a.ln(), a.sqrt(), a.powf(b.re), a.powc(b), a.sin(), a.cos(), Complex::new(radius, angle),
        Complex::from_polar(b.re, b.im), Complex::cis(b.im), Complex::new(far, flat).exp(), Complex::new(far, far).exp(),
        Complex::new(a.re, far).sqrt(), (a * 0.0).powf(flat), (a * 0.0).powc(b * 0.0),
    ]
}
