//! Constants and polynomials for `f32`. Written by `scripts/fit_math.py`.

#![allow(clippy::approx_constant, reason = "parts and coefficients resemble the constants of std")]

pub(super) const LN_2_HIGH: f32 = 0.6931472;
pub(super) const LN_2_LOW: f32 = -1.9046542e-9;
pub(super) const SHORT_LN_2_HIGH: f32 = 0.69314575;
pub(super) const SHORT_LN_2_LOW: f32 = 1.4286068e-6;
pub(super) const SHORT_LOG10_2_HIGH: f32 = 0.30103302;
pub(super) const SHORT_LOG10_2_LOW: f32 = -3.0243555e-6;
pub(super) const LOG2_E_HIGH: f32 = 1.442695;
pub(super) const LOG2_E_LOW: f32 = 1.925963e-8;
pub(super) const LOG10_E_HIGH: f32 = 0.4342945;
pub(super) const LOG10_E_LOW: f32 = -1.010305e-8;
pub(super) const HALF_PI_HIGH: f32 = 1.5707964;
pub(super) const HALF_PI_LOW: f32 = -4.371139e-8;
pub(super) const HALF_PI_LOWEST: f32 = -1.7151245e-15;
pub(super) const TWO_THIRDS_HIGH: f32 = 0.6666667;
pub(super) const TWO_THIRDS_LOW: f32 = -1.9868216e-8;
pub(super) const CBRT_4: f32 = 1.587401;
pub(super) const ERF_SATURATES: f32 = 4.03125;

/// `(exp(x) - 1 - x) / x²` for `|x| ≤ ln(2) / 2`.
#[crate::kernel_fn]
pub(super) fn exp_tail(x: f32) -> f32 {
    let sum = x.mul_add(1.3864209e-3, 8.366539e-3);
    let sum = sum.mul_add(x, 0.041667506);
    let sum = sum.mul_add(x, 0.16666543);
    sum.mul_add(x, 0.49999997)
}

/// `(2^x - 1) / x` for `|x| ≤ 1/2`.
#[crate::kernel_fn]
pub(super) fn exp2_tail(x: f32) -> f32 {
    let sum = x.mul_add(1.5197098e-4, 1.3391305e-3);
    let sum = sum.mul_add(x, 9.619001e-3);
    let sum = sum.mul_add(x, 0.05550359);
    let sum = sum.mul_add(x, 0.24022643);
    sum.mul_add(x, 0.6931472)
}

/// `(ln(1 + x) - x) / x²` for `√½ ≤ 1 + x ≤ √2`.
#[crate::kernel_fn]
pub(super) fn ln_tail(x: f32) -> f32 {
    let sum = x.mul_add(0.08739754, -0.14310895);
    let sum = sum.mul_add(x, 0.14917536);
    let sum = sum.mul_add(x, -0.16569914);
    let sum = sum.mul_add(x, 0.19962062);
    let sum = sum.mul_add(x, -0.25001788);
    let sum = sum.mul_add(x, 0.3333395);
    sum.mul_add(x, -0.4999999)
}

/// `(2 atanh(s) - 2s - 2s³/3) / s⁵` for `x = s²`, `|s| ≤ 3 - 2√2`.
#[crate::kernel_fn]
pub(super) fn atanh_tail(x: f32) -> f32 {
    let sum = x.mul_add(0.2341939, 0.28547096);
    sum.mul_add(x, 0.40000153)
}

/// `(sin(r) - r) / r³` for `x = r²`, `|r| ≤ π/4`.
#[crate::kernel_fn]
pub(super) fn sin_tail(x: f32) -> f32 {
    let sum = x.mul_add(-1.9507635e-4, 8.332105e-3);
    sum.mul_add(x, -0.16666654)
}

/// `(cos(r) - 1) / r²` for `x = r²`, `|r| ≤ π/4`.
#[crate::kernel_fn]
pub(super) fn cos_tail(x: f32) -> f32 {
    let sum = x.mul_add(2.4415585e-5, -1.3887149e-3);
    let sum = sum.mul_add(x, 0.04166664);
    sum.mul_add(x, -0.5)
}

/// `(atan(q) - q) / q³` for `x = q²`, `|q| ≤ 1`.
#[crate::kernel_fn]
pub(super) fn atan_tail(x: f32) -> f32 {
    let sum = x.mul_add(-1.7903509e-3, 0.010899502);
    let sum = sum.mul_add(x, -0.031148667);
    let sum = sum.mul_add(x, 0.057927046);
    let sum = sum.mul_add(x, -0.08401576);
    let sum = sum.mul_add(x, 0.109515056);
    let sum = sum.mul_add(x, -0.14264102);
    let sum = sum.mul_add(x, 0.19998534);
    sum.mul_add(x, -0.333333)
}

/// `(tanh(t) - t) / t³` for `x = t²`, `|t| ≤ 3/4`.
#[crate::kernel_fn]
pub(super) fn tanh_tail(x: f32) -> f32 {
    let sum = x.mul_add(1.7425505e-3, -7.667074e-3);
    let sum = sum.mul_add(x, 0.021458516);
    let sum = sum.mul_add(x, -0.05389471);
    let sum = sum.mul_add(x, 0.13332722);
    sum.mul_add(x, -0.33333316)
}

/// `-ln(erfc(x)) / x - 1` for `0 ≤ x ≤ ERF_SATURATES`.
#[crate::kernel_fn]
pub(super) fn erf_tail(x: f32) -> f32 {
    let sum = x.mul_add(-9.318605e-6, 1.1822631e-4);
    let sum = sum.mul_add(x, -6.3504453e-4);
    let sum = sum.mul_add(x, 1.6713435e-3);
    let sum = sum.mul_add(x, -1.6509033e-4);
    let sum = sum.mul_add(x, -0.01915023);
    let sum = sum.mul_add(x, 0.10277694);
    let sum = sum.mul_add(x, 0.6366195);
    sum.mul_add(x, 0.12837917)
}

/// `(asin(s) - s) / s³` for `x = s²`, `|s| ≤ 1/2`.
#[crate::kernel_fn]
pub(super) fn asin_tail(x: f32) -> f32 {
    let sum = x.mul_add(0.042157013, 0.024185503);
    let sum = sum.mul_add(x, 0.04546902);
    let sum = sum.mul_add(x, 0.0749531);
    sum.mul_add(x, 0.16666752)
}

/// `(sinh(r) - r) / r³` for `x = r²`, `|r| ≤ ln(2) / 2`.
#[crate::kernel_fn]
pub(super) fn sinh_tail(x: f32) -> f32 {
    let sum = x.mul_add(1.995932e-4, 8.333191e-3);
    sum.mul_add(x, 0.16666667)
}

/// `(cosh(r) - 1) / r²` for `x = r²`, `|r| ≤ ln(2) / 2`.
#[crate::kernel_fn]
pub(super) fn cosh_tail(x: f32) -> f32 {
    let sum = x.mul_add(1.3935763e-3, 0.041666456);
    sum.mul_add(x, 0.5)
}

/// `(1 + x)^(-2/3)` to half the precision, for `√½ ≤ 1 + x ≤ √2`.
#[crate::kernel_fn]
pub(super) fn cbrt_seed(x: f32) -> f32 {
    let sum = x.mul_add(-0.35948265, 0.510088);
    let sum = sum.mul_add(x, -0.50510055);
    let sum = sum.mul_add(x, 0.55348986);
    let sum = sum.mul_add(x, -0.6663897);
    sum.mul_add(x, 1.0000122)
}
