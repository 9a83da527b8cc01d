//! The product on the CPU. A *block* of the result stays in registers while a stretch of the depth is added to it.
//!
//! Both factors are first copied in the order in which a block reads them: some rows of the first, and a band of the
//! second as *panels* of a block's width. Both copies stay in the second-level cache.

use gpu_mem::__private::streaming::prefetch;

use crate::entry::launches;
use crate::lang::{CpuLoop, Float, apart};
use crate::tuning::{PRODUCT_BAND_BYTES, PRODUCT_DEPTH, PRODUCT_ROWS_AHEAD, PRODUCT_SIDE};

/// `c += a b`, term by term from the first.
pub(super) fn add_product<T: Float>(a: &[T], b: &[T], c: &mut [T], [depth, columns]: [usize; 2]) {
    if depth == 0 || columns == 0 {
        return;
    }
    // A block is two vectors wide, and as tall as the registers allow.
    let add = match (CpuLoop::current(), size_of::<T>()) {
        (CpuLoop::Avx512, 4) => in_blocks::<T, 12, 32>,
        (CpuLoop::Avx512, _) => in_blocks::<T, 12, 16>,
        (CpuLoop::Avx2, 4) => in_blocks::<T, 6, 16>,
        (CpuLoop::Avx2, _) => in_blocks::<T, 6, 8>,
        (_, 4) => in_blocks::<T, 8, 8>,
        (_, _) => in_blocks::<T, 8, 4>,
    };
    let rows = 2 * PRODUCT_SIDE;
    a.chunks(rows * depth)
        .zip(c.chunks_mut(rows * columns))
        .for_each(|(a, c)| add(a, b, c, [depth, columns]));
}

/// One row of a panel.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Lanes<T, const WIDTH: usize>([T; WIDTH]);

fn in_blocks<T: Float, const ROWS: usize, const WIDTH: usize>(
    a: &[T],
    b: &[T],
    c: &mut [T],
    [depth, columns]: [usize; 2],
) {
    let (deepest, widest) = (PRODUCT_DEPTH.min(depth), PRODUCT_BAND_BYTES / size_of::<T>());
    let mut lefts = vec![[T::zeroed(); ROWS]; (a.len() / depth).div_ceil(ROWS) * deepest];
    let mut panels = vec![Lanes([T::zeroed(); WIDTH]); widest.min(columns).div_ceil(WIDTH) * (deepest + 1)];
    for (first, b) in (0..).step_by(PRODUCT_DEPTH).zip(b.chunks(PRODUCT_DEPTH * columns)) {
        let stretch = b.len() / columns;
        for (a, left) in a.chunks(ROWS * depth).zip(lefts.chunks_mut(stretch)) {
            for (row, a) in a.chunks(depth).enumerate() {
                left.iter_mut().zip(&a[first..]).for_each(|(left, &value)| left[row] = value);
            }
        }
        for band in launches(0..columns, widest) {
            let starts = band.clone().step_by(WIDTH);
            apart(
                #[inline(always)]
                || {
                    // A spare row keeps the panels apart in the cache.
                    for (at, row) in b.chunks(columns).enumerate() {
                        for (start, to) in starts.clone().zip(panels[at..].iter_mut().step_by(stretch + 1)) {
                            prefetch_row::<T, WIDTH>(row, PRODUCT_ROWS_AHEAD * columns + start);
                            copy_part(&row[start..], &mut to.0);
                        }
                    }
                    for (c, left) in c.chunks_mut(ROWS * columns).zip(lefts.chunks(stretch)) {
                        for (start, panel) in starts.clone().zip(panels.chunks(stretch + 1)) {
                            let next = if start + WIDTH < band.end {
                                start + WIDTH
                            } else {
                                ROWS * columns + band.start
                            };
                            let mut sums = [[T::zeroed(); WIDTH]; ROWS];
                            for (to, row) in sums.iter_mut().zip(c.chunks(columns)) {
                                prefetch_row::<T, WIDTH>(row, next);
                                copy_part(&row[start..], to);
                            }
                            add_block(left, panel, &mut sums);
                            sums.iter()
                                .zip(c.chunks_mut(columns))
                                .for_each(|(from, row)| copy_part_back(from, &mut row[start..]));
                        }
                    }
                },
            );
        }
    }
}

#[inline(always)]
fn prefetch_row<T, const WIDTH: usize>(matrix: &[T], at: usize) {
    prefetch(matrix.as_ptr().wrapping_add(at).cast(), size_of::<[T; WIDTH]>());
}

#[inline(always)]
fn add_block<T: Float, const ROWS: usize, const WIDTH: usize>(
    left: &[[T; ROWS]],
    right: &[Lanes<T, WIDTH>],
    block: &mut [[T; WIDTH]; ROWS],
) {
    let mut sums = *block;
    for (left, Lanes(right)) in left.iter().zip(right) {
        // Spelled out, so that every sum has a register of its own.
        macro_rules! rows {
            ($($row:literal)*) => {$(
                if $row < ROWS {
                    for column in 0..WIDTH {
                        sums[$row][column] = left[$row].__mul_add(right[column], sums[$row][column]);
                    }
                }
            )*};
        }
        rows!(0 1 2 3 4 5 6 7 8 9 10 11);
    }
    *block = sums;
}

/// As many as both have.
#[inline(always)]
fn copy_part<T: Copy, const WIDTH: usize>(from: &[T], to: &mut [T; WIDTH]) {
    match from.first_chunk() {
        Some(whole) => *to = *whole,
        None => to[..from.len()].copy_from_slice(from),
    }
}

#[inline(always)]
fn copy_part_back<T: Copy, const WIDTH: usize>(from: &[T; WIDTH], to: &mut [T]) {
    match to.first_chunk_mut() {
        Some(whole) => *whole = *from,
        None => to.copy_from_slice(&from[..to.len()]),
    }
}
