//! The kernels that work a table into staged bins. `digits` describes the table of a sum.

use gpu_kernel_macros::{kernel, kernel_fn};

use crate::digits::Format;
use crate::lang::Index;

const DIGIT: usize = crate::digits::DIGIT as usize;
const MASK: i64 = crate::digits::DIGIT_MASK;

/// One bin's cell in a plane, or 0 if the table has no such plane. It cannot fail, so a device loads several at once.
#[kernel_fn]
fn cell(cells: &[i64], bin: usize, [stride, low, count]: [usize; 3], plane: usize) -> i64 {
    if plane.wrapping_sub(low) < count {
        cells.get((plane - low) * stride + bin).copied().unwrap_or(0)
    } else {
        0
    }
}

/// Digit `number` of `magnitude << shift`.
#[kernel_fn]
fn digit(magnitude: u64, shift: usize, number: usize) -> i64 {
    let shifted = match number {
        0 => magnitude << shift,
        1..=3 => magnitude >> (DIGIT - shift) >> (DIGIT * (number - 1)),
        _ => 0,
    };
    shifted as i64 & MASK
}

/// The float that is nearest to `old` and all that a bin's cells hold, as bits. Ties go to even.
#[kernel_fn]
fn rounded(
    old: u64,
    cells: &[i64],
    bin: usize,
    planes: [usize; 3],
    [fraction, exponent, infinities]: [usize; 3],
) -> u64 {
    let (sign, infinity) = (1u64 << (fraction + exponent), ((1u64 << exponent) - 1) << fraction);
    if old & !sign > infinity {
        return old;
    }
    let rises = old == infinity || cell(cells, bin, planes, infinities) != 0;
    let falls = old == sign | infinity || cell(cells, bin, planes, infinities + 1) != 0;
    if rises || falls {
        return infinity | if rises && falls { 1 << (fraction - 1) } else { u64::from(falls) * sign };
    }
    let (mut first, mut last) = (usize::MAX, 0);
    let end = infinities.min(planes[1] + planes[2]);
    for group in 0..(end - planes[1]).div_ceil(4) {
        for next in 0..4 {
            let plane = planes[1] + 4 * group + next;
            if (cell(cells, bin, planes, plane) != 0) & (plane < end) {
                (first, last) = (first.min(plane), plane);
            }
        }
    }
    if first == usize::MAX {
        return old;
    }

    let place = (((old & !sign) >> fraction) as usize).max(1) - 1;
    let (magnitude, own_sign) =
        ((old & !sign) - ((place as u64) << fraction), if old & sign == 0 { 1 } else { -1 });
    if magnitude != 0 {
        first = first.min(place / DIGIT);
        last = last.max(place / DIGIT + 3);
    }
    let sum = |plane: usize| {
        cell(cells, bin, planes, plane)
            + own_sign * digit(magnitude, place % DIGIT, plane.wrapping_sub(place / DIGIT))
    };
    // A cell's carries reach two planes further.
    let mut carry = 0i64;
    for plane in first..last + 3 {
        carry = (carry + sum(plane)) >> DIGIT;
    }
    let is_negative = carry < 0;

    // The four highest digits of the sum's magnitude in two halves, whether any below them is set, and the highest's plane.
    let (mut high, mut low, mut inexact) = (0u64, 0u64, false);
    let mut top = (0u64, 0u64, false, 0usize);
    carry = 0;
    for plane in first..last + 3 {
        carry += if is_negative { -sum(plane) } else { sum(plane) };
        inexact |= low as i64 & MASK != 0;
        low = low >> DIGIT | (high & MASK as u64) << DIGIT;
        high = high >> DIGIT | ((carry & MASK) as u64) << DIGIT;
        if carry & MASK != 0 {
            top = (high, low, inexact, plane);
        }
        carry >>= DIGIT;
    }
    let (high, low, inexact, plane) = top;
    if high == 0 {
        return 0;
    }
    let zeros = high.leading_zeros() as usize;
    let (leading, inexact) =
        (high << zeros | low >> (2 * DIGIT - zeros), inexact || low << (64 - 2 * DIGIT + zeros) != 0);
    let highest_bit = plane * DIGIT + 63 - DIGIT - zeros;
    let dropped = 63 - highest_bit.min(fraction);
    let (kept, rest) = (leading >> dropped, leading << (64 - dropped));
    let rounds_up = rest > 1 << 63 || rest == 1 << 63 && (inexact || kept % 2 == 1);
    let scale = (highest_bit.saturating_sub(fraction) as u64).min(infinity >> fraction);
    ((scale << fraction) + kept + u64::from(rounds_up)).min(infinity) | (u64::from(is_negative) * sign)
}

/// The bits of whichever has more merit, as [`Order`](crate::order::Order) measures it. Merits are keys with the `flipped`
/// bits flipped.
#[kernel_fn]
fn best(old: u64, merit: u64, [sign, magnitude, infinity, flipped]: [u64; 4]) -> u64 {
    let own = old ^ sign ^ flipped ^ if old & sign == 0 { 0 } else { magnitude };
    let key = merit ^ flipped;
    let offered = key ^ sign ^ if key & sign == 0 { magnitude } else { 0 };
    if merit > if old & magnitude > infinity { 0 } else { own } { offered } else { old }
}

const fn facts(size: usize) -> [usize; 3] {
    let format = Format::of(size);
    [format.fraction as usize, format.exponent as usize, format.infinities() as usize]
}

const SINGLE: [usize; 3] = facts(4);
const DOUBLE: [usize; 3] = facts(8);

#[kernel]
pub(super) fn round32(bin: &mut u32, at: Index, cells: &[i64], planes: [usize; 3]) {
    *bin = rounded(u64::from(*bin), cells, at.flat(), planes, SINGLE) as u32;
}

#[kernel]
pub(super) fn round64(bin: &mut u64, at: Index, cells: &[i64], planes: [usize; 3]) {
    *bin = rounded(*bin, cells, at.flat(), planes, DOUBLE);
}

#[kernel]
pub(super) fn keep_best32(bin: &mut u32, merit: &u32, order: [u64; 4]) {
    *bin = best(u64::from(*bin), u64::from(*merit), order) as u32;
}

#[kernel]
pub(super) fn keep_best64(bin: &mut u64, merit: &u64, order: [u64; 4]) {
    *bin = best(*bin, *merit, order);
}
