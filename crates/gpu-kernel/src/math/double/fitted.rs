//! Constants and polynomials for `f64`. Written by `scripts/fit_math.py`.

#![allow(clippy::approx_constant, reason = "parts and coefficients resemble the constants of std")]

pub(super) const LN_2_HIGH: f64 = 0.6931471805599453;
pub(super) const LN_2_LOW: f64 = 2.3190468138462996e-17;
pub(super) const SHORT_LN_2_HIGH: f64 = 0.6931471805598903;
pub(super) const SHORT_LN_2_LOW: f64 = 5.497923018708371e-14;
pub(super) const SHORT_LOG10_2_HIGH: f64 = 0.30102999566395283;
pub(super) const SHORT_LOG10_2_LOW: f64 = 2.8363394551044964e-14;
pub(super) const LOG2_E_HIGH: f64 = 1.4426950408889634;
pub(super) const LOG2_E_LOW: f64 = 2.0355273740931033e-17;
pub(super) const LOG10_E_HIGH: f64 = 0.4342944819032518;
pub(super) const LOG10_E_LOW: f64 = 1.098319650216765e-17;
pub(super) const HALF_PI_HIGH: f64 = 1.5707963267948966;
pub(super) const HALF_PI_LOW: f64 = 6.123233995736766e-17;
pub(super) const HALF_PI_LOWEST: f64 = -1.4973849048591698e-33;
pub(super) const TWO_THIRDS_HIGH: f64 = 0.6666666666666666;
pub(super) const TWO_THIRDS_LOW: f64 = 3.700743415417188e-17;
pub(super) const CBRT_4: f64 = 1.5874010519681995;
pub(super) const ERF_SATURATES: f64 = 6.0;

/// `(exp(x) - 1 - x) / x²` for `|x| ≤ ln(2) / 2`.
#[crate::kernel_fn]
pub(super) fn exp_tail(x: f64) -> f64 {
    let sum = x.mul_add(2.506099588196604e-8, 2.762630305197602e-7);
    let sum = sum.mul_add(x, 2.7557385359617206e-6);
    let sum = sum.mul_add(x, 2.4801504511428333e-5);
    let sum = sum.mul_add(x, 1.9841269742968225e-4);
    let sum = sum.mul_add(x, 1.3888888932322766e-3);
    let sum = sum.mul_add(x, 8.333333333379003e-3);
    let sum = sum.mul_add(x, 0.041666666666573766);
    let sum = sum.mul_add(x, 0.16666666666666605);
    sum.mul_add(x, 0.5000000000000006)
}

/// `(2^x - 1) / x` for `|x| ≤ 1/2`.
#[crate::kernel_fn]
pub(super) fn exp2_tail(x: f64) -> f64 {
    let sum = x.mul_add(4.450468431069368e-10, 7.073762855626082e-9);
    let sum = sum.mul_add(x, 1.0178083193384284e-7);
    let sum = sum.mul_add(x, 1.3215435412374088e-6);
    let sum = sum.mul_add(x, 1.5252733814483447e-5);
    let sum = sum.mul_add(x, 1.5403530456821124e-4);
    let sum = sum.mul_add(x, 1.33335581463712e-3);
    let sum = sum.mul_add(x, 9.618129107594384e-3);
    let sum = sum.mul_add(x, 0.0555041086648223);
    let sum = sum.mul_add(x, 0.2402265069591013);
    sum.mul_add(x, 0.6931471805599453)
}

/// `(ln(1 + x) - x) / x²` for `√½ ≤ 1 + x ≤ √2`.
#[crate::kernel_fn]
pub(super) fn ln_tail(x: f64) -> f64 {
    let square = x * x;
    let even = square.mul_add(-0.028288357934401837, -0.06787079109609742);
    let even = even.mul_add(square, -0.060412190076648165);
    let even = even.mul_add(square, -0.0716023929965168);
    let even = even.mul_add(square, -0.08332554135451849);
    let even = even.mul_add(square, -0.100000180752087);
    let even = even.mul_add(square, -0.1249999983318683);
    let even = even.mul_add(square, -0.16666666666210703);
    let odd = square.mul_add(0.06323775625381245, 0.05974019289772442);
    let odd = odd.mul_add(square, 0.06621535020668474);
    let odd = odd.mul_add(square, 0.07697716371854389);
    let odd = odd.mul_add(square, 0.09090583038894795);
    let odd = odd.mul_add(square, 0.11111122024759293);
    let odd = odd.mul_add(square, 0.1428571408707017);
    let sum = odd.mul_add(x, even);
    let sum = sum.mul_add(x, 0.20000000001742574);
    let sum = sum.mul_add(x, -0.250000000000128);
    let sum = sum.mul_add(x, 0.3333333333332809);
    sum.mul_add(x, -0.4999999999999997)
}

/// `(2 atanh(s) - 2s - 2s³/3) / s⁵` for `x = s²`, `|s| ≤ 3 - 2√2`.
#[crate::kernel_fn]
pub(super) fn atanh_tail(x: f64) -> f64 {
    let sum = x.mul_add(0.13196328922652048, 0.1325681774318598);
    let sum = sum.mul_add(x, 0.15386757330377102);
    let sum = sum.mul_add(x, 0.18181784367172682);
    let sum = sum.mul_add(x, 0.222222225199217);
    let sum = sum.mul_add(x, 0.2857142857009959);
    sum.mul_add(x, 0.40000000000002256)
}

/// `(sin(r) - r) / r³` for `x = r²`, `|r| ≤ π/4`.
#[crate::kernel_fn]
pub(super) fn sin_tail(x: f64) -> f64 {
    let sum = x.mul_add(1.5892022226116327e-10, -2.505067583179337e-8);
    let sum = sum.mul_add(x, 2.755731316596741e-6);
    let sum = sum.mul_add(x, -1.98412698282858e-4);
    let sum = sum.mul_add(x, 8.333333333320493e-3);
    sum.mul_add(x, -0.16666666666666624)
}

/// `(cos(r) - 1) / r²` for `x = r²`, `|r| ≤ π/4`.
#[crate::kernel_fn]
pub(super) fn cos_tail(x: f64) -> f64 {
    let sum = x.mul_add(-1.1355042515932997e-11, 2.0875632257757647e-9);
    let sum = sum.mul_add(x, -2.7557313663870474e-7);
    let sum = sum.mul_add(x, 2.480158728701525e-5);
    let sum = sum.mul_add(x, -1.3888888888869994e-3);
    let sum = sum.mul_add(x, 0.041666666666666574);
    sum.mul_add(x, -0.5)
}

/// `(atan(q) - q) / q³` for `x = q²`, `|q| ≤ 1`.
#[crate::kernel_fn]
pub(super) fn atan_tail(x: f64) -> f64 {
    let square = x * x;
    let even = square.mul_add(-1.520569505170221e-4, -2.883518318433526e-3);
    let even = even.mul_add(square, -0.013896572171826452);
    let even = even.mul_add(square, -0.02990024501803284);
    let even = even.mul_add(square, -0.04219060023255321);
    let even = even.mul_add(square, -0.052535040707937415);
    let even = even.mul_add(square, -0.06666403447415112);
    let even = even.mul_add(square, -0.09090906995507753);
    let odd = square.mul_add(1.3214803777093243e-5, 8.308351648394053e-4);
    let odd = odd.mul_add(square, 7.193734816612774e-3);
    let odd = odd.mul_add(square, 0.0219805241739892);
    let odd = odd.mul_add(square, 0.03663956562620849);
    let odd = odd.mul_add(square, 0.04722275120384149);
    let odd = odd.mul_add(square, 0.05880524393929392);
    let odd = odd.mul_add(square, 0.0769227975912463);
    let sum = odd.mul_add(x, even);
    let sum = sum.mul_add(x, 0.11111111006555649);
    let sum = sum.mul_add(x, -0.14285714282556788);
    let sum = sum.mul_add(x, 0.1999999999995108);
    sum.mul_add(x, -0.33333333333333065)
}

/// `(tanh(t) - t) / t³` for `x = t²`, `|t| ≤ 3/4`.
#[crate::kernel_fn]
pub(super) fn tanh_tail(x: f64) -> f64 {
    let square = x * x;
    let even = square.mul_add(-1.486223397300638e-6, -3.36202572732421e-5);
    let even = even.mul_add(square, -2.3762191353546684e-4);
    let even = even.mul_add(square, -1.455731432141184e-3);
    let even = even.mul_add(square, -8.863233868337837e-3);
    let odd = square.mul_add(9.494413081287986e-6, 9.344596119125765e-5);
    let odd = odd.mul_add(square, 5.89560223768125e-4);
    let odd = odd.mul_add(square, 3.5921121612695704e-3);
    let sum = odd.mul_add(x, even);
    let sum = sum.mul_add(x, 0.021869488424043796);
    let sum = sum.mul_add(x, -0.05396825396378347);
    let sum = sum.mul_add(x, 0.13333333333324351);
    sum.mul_add(x, -0.3333333333333327)
}

/// `-ln(erfc(x)) / x - 1` for `0 ≤ x ≤ ERF_SATURATES`.
#[crate::kernel_fn]
pub(super) fn erf_tail(x: f64) -> f64 {
    let square = x * x;
    let even = square.mul_add(1.621358814813577e-13, 4.3179495559491834e-11);
    let even = even.mul_add(square, 2.369201676184183e-9);
    let even = even.mul_add(square, 3.473875410250199e-8);
    let even = even.mul_add(square, -1.065801159547754e-8);
    let even = even.mul_add(square, -2.034274595760696e-6);
    let even = even.mul_add(square, 3.1729353201097297e-6);
    let even = even.mul_add(square, 6.442185982642836e-5);
    let even = even.mul_add(square, -5.901322330650515e-4);
    let even = even.mul_add(square, -2.09194846601791e-4);
    let odd = square.mul_add(-3.607171207043027e-15, -3.3773924721299824e-12);
    let odd = odd.mul_add(square, -3.774547525684145e-10);
    let odd = odd.mul_add(square, -1.081481415918323e-8);
    let odd = odd.mul_add(square, -6.618421506249032e-8);
    let odd = odd.mul_add(square, 5.686764347335379e-7);
    let odd = odd.mul_add(square, 3.1294994258441723e-6);
    let odd = odd.mul_add(square, -2.957808439644495e-5);
    let odd = odd.mul_add(square, 2.5903892928772527e-5);
    let odd = odd.mul_add(square, 1.6962076239272973e-3);
    let sum = odd.mul_add(x, even);
    let sum = sum.mul_add(x, -0.019128446993837353);
    let sum = sum.mul_add(x, 0.10277260330135826);
    let sum = sum.mul_add(x, 0.6366197723675898);
    sum.mul_add(x, 0.12837916709551256)
}

/// `(asin(s) - s) / s³` for `x = s²`, `|s| ≤ 1/2`.
#[crate::kernel_fn]
pub(super) fn asin_tail(x: f64) -> f64 {
    let sum = x.mul_add(0.031911573809851414, -0.01622325831550492);
    let sum = sum.mul_add(x, 0.019527650668140276);
    let sum = sum.mul_add(x, 6.528189930464334e-3);
    let sum = sum.mul_add(x, 0.012169165189560646);
    let sum = sum.mul_add(x, 0.013885241872331333);
    let sum = sum.mul_add(x, 0.017359704208251125);
    let sum = sum.mul_add(x, 0.022371758078501693);
    let sum = sum.mul_add(x, 0.030381959136329136);
    let sum = sum.mul_add(x, 0.044642856828323974);
    let sum = sum.mul_add(x, 0.07500000000337059);
    sum.mul_add(x, 0.16666666666665408)
}

/// `(sinh(r) - r) / r³` for `x = r²`, `|r| ≤ ln(2) / 2`.
#[crate::kernel_fn]
pub(super) fn sinh_tail(x: f64) -> f64 {
    let sum = x.mul_add(2.510915374023947e-8, 2.755724384857666e-6);
    let sum = sum.mul_add(x, 1.98412698865204e-4);
    let sum = sum.mul_add(x, 8.333333333321454e-3);
    sum.mul_add(x, 0.16666666666666677)
}

/// `(cosh(r) - 1) / r²` for `x = r²`, `|r| ≤ ln(2) / 2`.
#[crate::kernel_fn]
pub(super) fn cosh_tail(x: f64) -> f64 {
    let sum = x.mul_add(2.7630999052319704e-7, 2.4801490800133572e-5);
    let sum = sum.mul_add(x, 1.38888889461055e-3);
    let sum = sum.mul_add(x, 0.04166666666651929);
    sum.mul_add(x, 0.5000000000000012)
}

/// `(1 + x)^(-2/3)` to half the precision, for `√½ ≤ 1 + x ≤ √2`.
#[crate::kernel_fn]
pub(super) fn cbrt_seed(x: f64) -> f64 {
    let sum = x.mul_add(-0.2339913444521769, 0.4073746337737446);
    let sum = sum.mul_add(x, -0.38715157416351836);
    let sum = sum.mul_add(x, 0.36055623531161946);
    let sum = sum.mul_add(x, -0.3763227908465542);
    let sum = sum.mul_add(x, 0.39900219765327943);
    let sum = sum.mul_add(x, -0.42265372861148665);
    let sum = sum.mul_add(x, 0.4526801652741282);
    let sum = sum.mul_add(x, -0.49382443444043156);
    let sum = sum.mul_add(x, 0.5555554724672435);
    let sum = sum.mul_add(x, -0.6666666801260457);
    sum.mul_add(x, 1.0000000001611546)
}
