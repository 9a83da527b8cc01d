//! Powers with real and integer exponents.

use super::Real;
use super::exponential::{EXP_LIMIT, exp_of_sum};
use super::logarithm::long_ln;

/// `|x|` to the power `y + y_low`, with the sign of `x` if the exponent is `odd`.
#[crate::kernel_fn]
fn power(x: Real, y: Real, y_low: Real, odd: bool) -> Real {
    let base = x.abs();
    let (log, log_low) = long_ln(base);
    let product = y * log;
    let product_low = y_low.mul_add(log, y.mul_add(log_low, y.mul_add(log, -product)));
    let magnitude = exp_of_sum(product, if product.abs() < EXP_LIMIT { product_low } else { 0.0 });
    let magnitude = if (y == 0.0) | (base == 1.0) { 1.0 } else { magnitude };
    if odd { magnitude.copysign(x) } else { magnitude }
}

/// `x` to the power `y`.
#[crate::kernel_fn]
#[must_use]
pub fn powf(x: Real, y: Real) -> Real {
    let integer = y.trunc() == y;
    let half = 0.5 * y;
    let result = power(x, y, 0.0, integer & (half.trunc() != half));
    let undefined = (x < 0.0) & (x > Real::NEG_INFINITY) & !integer;
    if undefined { Real::NAN } else { result }
}

/// `x` to the integer power `n`. Powers from -1 to 4 cost one or two operations, others as much as [`powf`].
#[crate::kernel_fn]
#[must_use]
pub fn powi(x: Real, n: i32) -> Real {
    // Longer chains of products would stray beyond 2 ulp.
    let square = x * x;
    match n {
        -1 => 1.0 / x,
        0 => 1.0,
        1 => x,
        2 => square,
        3 => square * x,
        4 => square * square,
        _ => {
            // Each part is exact even in an f32, which `n` itself need not be.
            let (coarse, fine) = ((n & !0xff) as Real, (n & 0xff) as Real);
            let y = coarse + fine;
            power(x, y, (coarse - y) + fine, n & 1 == 1)
        }
    }
}
