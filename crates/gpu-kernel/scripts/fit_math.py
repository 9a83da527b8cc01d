"""Derives the constants and polynomials of the kernel math: `python3 fit_math.py` (needs mpmath).

Each polynomial is a near-minimax fit (Lawson's reweighted least squares) of the lowest degree that
meets its tolerance. Coefficients are rounded one at a time, the later ones making up for the earlier.
"""

from collections import namedtuple
from pathlib import Path

from mpmath import asin, atan, cbrt, cos, cosh, erf, erfc, expm1, findroot, fsum, log, log1p
from mpmath import mp, mpf, pi, sin, sinh, sqrt, tanh

mp.dps = 120
MATH = Path(__file__).resolve().parent.parent / "src" / "math"

# `weight` turns an error of the polynomial into a relative error of the function that it serves.
# `tolerance` bounds that error, in units of 2^-precision.
Fit = namedtuple("Fit", "name doc low high target weight tolerance")


def rounded(value, precision):
    with mp.workprec(precision):
        return +value


def in_square(function):
    return lambda z: function(sqrt(z))


def saturation(precision):
    """Where erf comes within a quarter of an ulp of 1."""
    return rounded(findroot(lambda x: log(erfc(x)) + (precision + 2) * log(2), 4) + mpf(1) / 32, 8)


def fits(precision):
    half_ln2, quarter_pi = mpf("0.3467"), mpf("0.795")
    return [
        Fit("exp_tail", "`(exp(x) - 1 - x) / x²` for `|x| ≤ ln(2) / 2`", -half_ln2, half_ln2,
            lambda x: (expm1(x) - x) / x**2, lambda x: x**2 / abs(expm1(x)), 0.3),
        Fit("exp2_tail", "`(2^x - 1) / x` for `|x| ≤ 1/2`", -0.5, 0.5,
            lambda x: (2**x - 1) / x, lambda x: abs(x) / 2**x, 0.3),
        Fit("ln_tail", "`(ln(1 + x) - x) / x²` for `√½ ≤ 1 + x ≤ √2`", sqrt(0.5) - 1, sqrt(2) - 1,
            lambda x: (log1p(x) - x) / x**2, lambda x: x**2 / abs(log1p(x)), 0.55),
        Fit("atanh_tail", "`(2 atanh(s) - 2s - 2s³/3) / s⁵` for `x = s²`, `|s| ≤ 3 - 2√2`", 0, mpf("0.02944"),
            in_square(lambda s: (log((1 + s) / (1 - s)) - 2 * s - 2 * s**3 / 3) / s**5),
            lambda z: z**2 / 2, 0.0002),
        Fit("sin_tail", "`(sin(r) - r) / r³` for `x = r²`, `|r| ≤ π/4`", 0, quarter_pi**2,
            in_square(lambda r: (sin(r) - r) / r**3), in_square(lambda r: r**3 / sin(r)), 0.2),
        Fit("cos_tail", "`(cos(r) - 1) / r²` for `x = r²`, `|r| ≤ π/4`", 0, quarter_pi**2,
            in_square(lambda r: (cos(r) - 1) / r**2), in_square(lambda r: r**2 / cos(r)), 0.2),
        Fit("atan_tail", "`(atan(q) - q) / q³` for `x = q²`, `|q| ≤ 1`", 0, 1,
            in_square(lambda q: (atan(q) - q) / q**3), in_square(lambda q: q**3 / atan(q)), 0.1),
        Fit("tanh_tail", "`(tanh(t) - t) / t³` for `x = t²`, `|t| ≤ 3/4`", 0, 0.5625,
            in_square(lambda t: (tanh(t) - t) / t**3), in_square(lambda t: t**3 / tanh(t)), 0.2),
        Fit("erf_tail", "`-ln(erfc(x)) / x - 1` for `0 ≤ x ≤ ERF_SATURATES`", 0, saturation(precision),
            lambda x: -log(erfc(x)) / x - 1, lambda x: x * erfc(x) / erf(x), 0.3),
        Fit("asin_tail", "`(asin(s) - s) / s³` for `x = s²`, `|s| ≤ 1/2`", 0, 0.25,
            in_square(lambda s: (asin(s) - s) / s**3), in_square(lambda s: s**3 / asin(s)), 0.2),
        Fit("sinh_tail", "`(sinh(r) - r) / r³` for `x = r²`, `|r| ≤ ln(2) / 2`", 0, half_ln2**2,
            in_square(lambda r: (sinh(r) - r) / r**3), in_square(lambda r: r**3 / sinh(r)), 0.2),
        Fit("cosh_tail", "`(cosh(r) - 1) / r²` for `x = r²`, `|r| ≤ ln(2) / 2`", 0, half_ln2**2,
            in_square(lambda r: (cosh(r) - 1) / r**2), in_square(lambda r: r**2 / cosh(r)), 0.1),
        # A step of Newton's method follows, which squares the error.
        Fit("cbrt_seed", "`(1 + x)^(-2/3)` to half the precision, for `√½ ≤ 1 + x ≤ √2`", sqrt(0.5) - 1, sqrt(2) - 1,
            lambda x: cbrt(1 + x) ** -2, lambda x: cbrt(1 + x) ** 2, 2 ** (precision / 2 - 2.5)),
    ]


def solve(nodes, values, weights, terms, keep):
    """Weighted least squares. `keep` rounds each coefficient, lowest first, before the next is found."""
    moments, right, powers = [], [], list(weights)
    for _ in range(2 * terms - 1):
        moments.append(fsum(powers))
        right.append(mp.fdot(powers, values))
        powers = [power * x for power, x in zip(powers, nodes)]
    rows = [moments[i : i + terms] + [right[i]] for i in range(terms)]
    for pivot in reversed(range(terms)):
        for i in range(pivot):
            factor = rows[i][pivot] / rows[pivot][pivot]
            rows[i] = [a - factor * b for a, b in zip(rows[i], rows[pivot])]
    found = []
    for i, row in enumerate(rows):
        found.append(keep((row[-1] - mp.fdot(row[:i], found)) / row[i]))
    return found


def polynomial(fit, precision, count=200):
    low, high = mpf(fit.low), mpf(fit.high)
    nodes = [low + (high - low) * (1 - cos(pi * (i + 0.5) / count)) / 2 for i in range(count)]
    values, scales = [fit.target(x) for x in nodes], [fit.weight(x) * 2**precision for x in nodes]

    def errors(found):
        return [abs(mp.polyval(found[::-1], x) - y) * s for x, y, s in zip(nodes, values, scales)]

    for terms in range(2, 40):
        weights = [s**2 for s in scales]
        for _ in range(12):
            misses = errors(solve(nodes, values, weights, terms, lambda c: c))
            if max(misses) > 4 * fit.tolerance:
                break
            weights = [w * miss for w, miss in zip(weights, misses)]
        found = solve(nodes, values, weights, terms, lambda c: rounded(c, precision))
        if max(errors(found)) <= fit.tolerance:
            return found
    raise ValueError(f"{fit.name} cannot meet its tolerance with {precision}-bit coefficients")


def literal(value, precision):
    """The shortest decimal that reads back as the same float."""
    candidates = (mp.nstr(value, digits, min_fixed=-3) for digits in range(1, 18))
    text = next(text for text in candidates if rounded(mpf(text), precision) == rounded(value, precision))
    return text.replace("e+", "e")


def function(fit, real, precision):
    """Horner's rule; long polynomials run their small terms as two chains, to halve the latency."""
    terms = [literal(c, precision) for c in polynomial(fit, precision)]

    def chain(name, variable, terms):
        first = f"let {name} = {variable}.mul_add({terms[-1]}, {terms[-2]});"
        return [first] + [f"let {name} = {name}.mul_add({variable}, {c});" for c in terms[-3::-1]]

    if len(terms) <= 12:
        lines = chain("sum", "x", terms)
    else:
        lines = ["let square = x * x;"] + chain("even", "square", terms[4::2]) + chain("odd", "square", terms[5::2])
        lines += ["let sum = odd.mul_add(x, even);"] + [f"let sum = sum.mul_add(x, {c});" for c in terms[3::-1]]
    lines[-1] = lines[-1].removeprefix("let sum = ").removesuffix(";")
    body = "".join(f"    {line}\n" for line in lines)
    return f"\n/// {fit.doc}.\n#[crate::kernel_fn]\npub(super) fn {fit.name}(x: {real}) -> {real} {{\n{body}}}\n"


def constants(real, precision, exponent_bits):
    def parts(name, value, *precisions):
        for suffix, bits in zip(("HIGH", "LOW", "LOWEST"), precisions):
            part = rounded(value, bits)
            yield f"{name}_{suffix}", part
            value -= part

    values = [
        *parts("LN_2", log(2), precision, precision),
        # These two are short enough that their products with any exponent are exact.
        *parts("SHORT_LN_2", log(2), precision - exponent_bits, precision),
        *parts("SHORT_LOG10_2", log(2, 10), precision - exponent_bits, precision),
        *parts("LOG2_E", 1 / log(2), precision, precision),
        *parts("LOG10_E", 1 / log(10), precision, precision),
        *parts("HALF_PI", pi / 2, precision, precision, precision),
        *parts("TWO_THIRDS", mpf(2) / 3, precision, precision),
        ("CBRT_4", cbrt(4)),
        ("ERF_SATURATES", saturation(precision)),
    ]
    return "".join(f"pub(super) const {name}: {real} = {literal(v, precision)};\n" for name, v in values)


def header(job):
    return f"//! {job} Written by `scripts/fit_math.py`.\n\n"


for folder, real, precision, exponent_bits in ("single", "f32", 24, 8), ("double", "f64", 53, 11):
    text = header(f"Constants and polynomials for `{real}`.")
    text += '#![allow(clippy::approx_constant, reason = "parts and coefficients resemble the constants of std")]\n\n'
    text += constants(real, precision, exponent_bits)
    text += "".join(function(fit, real, precision) for fit in fits(precision))
    (MATH / folder / "fitted.rs").write_text(text)

with mp.workprec(1400):
    words = [int(2 ** (64 * i) / (2 * pi)) % 2**64 for i in range(20)]
rows = "".join(f"    0x{word:019_x},\n" for word in words)
(MATH / "turn_digits.rs").write_text(
    header("The binary digits of 1/2π.")
    + f"/// Word 0 is the integer part.\npub(super) const TURN_DIGITS: [u64; {len(words)}] = [\n{rows}];\n"
)
