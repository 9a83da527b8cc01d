//! The product on the CPU. A *block* of the result stays in registers while a stretch of the depth is added to it.
//!
//! Both factors are first copied in the order in which a block reads them: some rows of the first, which stay in the
//! second-level cache, and a *panel* of the second, which stays in the first.

use gpu_mem::__private::streaming::prefetch;

use crate::lang::{CpuLoop, Float, apart};
use crate::tuning::{PRODUCT_DEPTH, PRODUCT_SIDE};

/// The rows of the tallest block.
pub(super) const MOST_ROWS: usize = 8;

/// `c += a b`, term by term from the first.
pub(super) fn add_product<T: Float>(a: &[T], b: &[T], c: &mut [T], [depth, columns]: [usize; 2]) {
    if depth == 0 || columns == 0 {
        return;
    }
    // A block is two vectors wide, and as tall as the registers allow.
    let add = match (CpuLoop::current(), size_of::<T>()) {
        (CpuLoop::Avx512, 4) => in_blocks::<T, MOST_ROWS, 32>,
        (CpuLoop::Avx512, _) => in_blocks::<T, MOST_ROWS, 16>,
        (CpuLoop::Avx2, 4) => in_blocks::<T, 6, 16>,
        (CpuLoop::Avx2, _) => in_blocks::<T, 6, 8>,
        (_, 4) => in_blocks::<T, MOST_ROWS, 8>,
        (_, _) => in_blocks::<T, MOST_ROWS, 4>,
    };
    let rows = 2 * PRODUCT_SIDE;
    a.chunks(rows * depth)
        .zip(c.chunks_mut(rows * columns))
        .for_each(|(a, c)| add(a, b, c, [depth, columns]));
}

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Panel<T, const WIDTH: usize>([[T; WIDTH]; PRODUCT_DEPTH]);

fn in_blocks<T: Float, const ROWS: usize, const WIDTH: usize>(
    a: &[T],
    b: &[T],
    c: &mut [T],
    [depth, columns]: [usize; 2],
) {
    let blocks = (a.len() / depth).div_ceil(ROWS);
    let mut lefts = vec![[T::zeroed(); ROWS]; blocks * PRODUCT_DEPTH.min(depth)];
    let mut panel = Box::new(Panel([[T::zeroed(); WIDTH]; PRODUCT_DEPTH]));
    for (first, b) in (0..).step_by(PRODUCT_DEPTH).zip(b.chunks(PRODUCT_DEPTH * columns)) {
        let stretch = b.len() / columns;
        for (a, left) in a.chunks(ROWS * depth).zip(lefts.chunks_mut(stretch)) {
            for (row, a) in a.chunks(depth).enumerate() {
                left.iter_mut().zip(&a[first..]).for_each(|(left, &value)| left[row] = value);
            }
        }
        for start in (0..columns).step_by(WIDTH) {
            apart(
                #[inline(always)]
                || {
                    panel
                        .0
                        .iter_mut()
                        .zip(b.chunks(columns))
                        .for_each(|(to, row)| copy_part(&row[start..], to));
                    // Each block asks for its share of the next panel.
                    let mut next = b.chunks(columns).map(|row| row.as_ptr().wrapping_add(start + WIDTH));
                    for (c, left) in c.chunks_mut(ROWS * columns).zip(lefts.chunks(stretch)) {
                        let below =
                            (ROWS..2 * ROWS).map(|row| c.as_ptr().wrapping_add(row * columns + start));
                        for wanted in next.by_ref().take(stretch.div_ceil(blocks)).chain(below) {
                            prefetch(wanted.cast(), size_of::<[T; WIDTH]>());
                        }
                        let mut sums = [[T::zeroed(); WIDTH]; ROWS];
                        sums.iter_mut()
                            .zip(c.chunks(columns))
                            .for_each(|(to, row)| copy_part(&row[start..], to));
                        add_block(left, &panel.0, &mut sums);
                        sums.iter()
                            .zip(c.chunks_mut(columns))
                            .for_each(|(from, row)| copy_part_back(from, &mut row[start..]));
                    }
                },
            );
        }
    }
}

#[inline(always)]
fn add_block<T: Float, const ROWS: usize, const WIDTH: usize>(
    left: &[[T; ROWS]],
    right: &[[T; WIDTH]],
    block: &mut [[T; WIDTH]; ROWS],
) {
    let mut sums = *block;
    for (left, right) in left.iter().zip(right) {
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
        rows!(0 1 2 3 4 5 6 7);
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
