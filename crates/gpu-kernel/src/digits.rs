//! Exact sums of floats, as integers.
//!
//! A float is a whole number of its type's smallest denormal, and is cut into digits of 24 bits. Each bin has one 64-bit
//! cell for each place that a digit can have, and the cells of one place make a *plane*. Adding integers commutes, so the
//! cells do not depend on any order, and they have room for 2^39 additions.
//!
//! The lowest digit of a value is taken from 1 to 2^24, and the others make up for that. So a bin whose values cancel
//! has a cell that is not zero, unlike one that was given only `-0.0` or nothing: the first is `0.0`, and the second stays.
//! Two more planes count the infinities of each sign, and a NaN counts as one of each.

use crate::tuning::SURVEY_CELLS;

pub(crate) const DIGIT: u32 = 24;
pub(crate) const DIGIT_MASK: i64 = (1 << DIGIT) - 1;

/// The bits of a float's parts.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Format {
    pub fraction: u32,
    pub exponent: u32,
}

impl Format {
    /// That of the float of `size` bytes.
    pub const fn of(size: usize) -> Self {
        if size == 4 { Self { fraction: 23, exponent: 8 } } else { Self { fraction: 52, exponent: 11 } }
    }

    /// How many digits one value has.
    pub const fn span(self) -> u32 {
        (self.fraction + DIGIT).div_ceil(DIGIT)
    }

    /// The plane of positive infinities. That of negative ones follows, and is the last.
    pub const fn infinities(self) -> u32 {
        ((1 << self.exponent) - 3) / DIGIT + self.span()
    }

    pub const fn planes(self) -> u32 {
        self.infinities() + 2
    }
}

/// The planes that a table has. The cell of a plane and a bin is at `(plane - low) * stride + (bin & mask)`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Planes {
    pub(crate) bins: u64,
    pub(crate) stride: u64,
    /// All ones, but in a survey. There bins share a few cells, which only count their digits.
    pub(crate) mask: u64,
    pub(crate) low: u32,
    pub(crate) count: u32,
}

impl Planes {
    pub(crate) fn all(format: Format, bins: usize) -> Self {
        Self { bins: bins as u64, stride: bins as u64, mask: u64::MAX, low: 0, count: format.planes() }
    }

    /// The table that finds out which of these planes are needed.
    pub(crate) fn survey(self) -> Self {
        Self { stride: SURVEY_CELLS as u64, mask: SURVEY_CELLS as u64 - 1, ..self }
    }

    /// Those of all planes that their survey found in use, and at least the span of one value.
    pub(crate) fn narrowed(self, format: Format, survey: &[usize]) -> Self {
        let is_used = |plane: &[usize]| plane.iter().any(|&cell| cell != 0);
        let low = survey.chunks(SURVEY_CELLS).position(is_used).unwrap_or(0) as u32;
        let high = survey.chunks(SURVEY_CELLS).rposition(is_used).unwrap_or(0) as u32;
        let low = low.min(format.infinities() - format.span());
        Self { low, count: (high + 1 - low).max(format.span()), ..self }
    }

    pub(crate) fn cells(self) -> usize {
        (self.stride as usize).saturating_mul(self.count as usize)
    }

    /// Calls `add` with each cell to which the float that has these bits adds, and with what it adds.
    #[inline(always)]
    pub(crate) fn deposit(self, format: Format, bin: usize, bits: u64, add: impl Fn(usize, i64)) {
        let (is_survey, highest) = (self.mask != u64::MAX, (1 << format.exponent) - 1);
        let put = |plane: u32, digit: i64| {
            let at = plane.wrapping_sub(self.low);
            if at < self.count && (digit != 0 || is_survey) {
                add(
                    (u64::from(at) * self.stride + (bin as u64 & self.mask)) as usize,
                    if is_survey { 1 } else { digit },
                );
            }
        };
        let (exponent, fraction) =
            ((bits >> format.fraction) as u32 & highest, bits % (1 << format.fraction));
        let is_negative = bits >> (format.fraction + format.exponent) != 0;
        if exponent == highest {
            put(format.infinities(), i64::from(fraction != 0 || !is_negative));
            return put(format.infinities() + 1, i64::from(fraction != 0 || is_negative));
        }
        let (magnitude, place) =
            ((fraction | u64::from(exponent != 0) << format.fraction) as i64, exponent.max(1) - 1);
        if magnitude == 0 && (is_negative || is_survey) {
            return;
        }
        let (value, shift) = (if is_negative { -magnitude } else { magnitude }, place % DIGIT);
        let plane = if magnitude == 0 { self.low } else { place / DIGIT };
        put(plane, ((value << shift).wrapping_sub(1) & DIGIT_MASK) + 1);
        let mut rest = (value - 1) >> (DIGIT - shift);
        for next in 1..format.span() - 1 {
            put(plane + next, rest & DIGIT_MASK);
            rest >>= DIGIT;
        }
        put(plane + format.span() - 1, rest);
    }
}
