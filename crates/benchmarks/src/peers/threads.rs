//! The rayon peers.

use rayon::prelude::*;

use crate::arrays::Slices;
use crate::work::{Grid, Work};

const CHUNK: usize = 4096;

/// A parallel iterator over the items, as rayon's documentation writes it.
pub fn par_iter(Slices { work, grid, inputs: [a, b, c], out }: Slices) {
    let out = out.par_iter_mut();
    match work {
        Work::Triad => {
            (out, a, b).into_par_iter().for_each(|(y, &a, &b)| *y = Work::Triad.plain([a, b, 0.0], 0, grid))
        }
        Work::Transcendental => {
            (out, a, b).into_par_iter().for_each(|(y, &a, &b)| *y = work.plain([a, b, 0.0], 0, grid))
        }
        Work::Mandelbrot => out.enumerate().for_each(|(i, y)| *y = Work::Mandelbrot.plain([0.0; 3], i, grid)),
        _ => (out, a, b, c).into_par_iter().for_each(|(y, &a, &b, &c)| *y = work.plain([a, b, c], 0, grid)),
    }
}

/// Plain loops over chunks, compiled for this processor's widest vectors as `target-cpu=native` would. The
/// choice is made at run time, because the benchmarks are built on another machine than they run on.
pub fn native(Slices { work, grid, inputs, out }: Slices) {
    out.par_chunks_mut(CHUNK).enumerate().for_each(|(chunk, out)| {
        let first = chunk * CHUNK;
        native_loop(work, grid, inputs.map(|input| input.get(first..).unwrap_or_default()), first, out);
    });
}

#[multiversion::multiversion(targets("x86_64+avx512f+avx512vl+avx512dq+avx512bw", "x86_64+avx2+fma"))]
fn native_loop(work: Work, grid: Grid, inputs: [&[f32]; 3], first: usize, out: &mut [f32]) {
    match work {
        Work::Triad => plain_loop(Work::Triad, grid, inputs, first, out),
        Work::Transcendental => plain_loop(Work::Transcendental, grid, inputs, first, out),
        Work::BlackScholes | Work::FastBlackScholes => {
            plain_loop(Work::BlackScholes, grid, inputs, first, out)
        }
        Work::Mandelbrot => plain_loop(Work::Mandelbrot, grid, inputs, first, out),
    }
}

/// Inlined with a constant `work`, this has no branch or bounds check left in its loop.
#[inline(always)]
fn plain_loop(work: Work, grid: Grid, [a, b, c]: [&[f32]; 3], first: usize, out: &mut [f32]) {
    match work.inputs() {
        0 => (first..).zip(out).for_each(|(i, y)| *y = work.plain([0.0; 3], i, grid)),
        2 => {
            for ((y, &a), &b) in out.iter_mut().zip(a).zip(b) {
                *y = work.plain([a, b, 0.0], 0, grid);
            }
        }
        _ => {
            for (((y, &a), &b), &c) in out.iter_mut().zip(a).zip(b).zip(c) {
                *y = work.plain([a, b, c], 0, grid);
            }
        }
    }
}
