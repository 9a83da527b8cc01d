//! Multigrid on rayon. The grids have a border of zeros, so that the stencils need no tests.

use rayon::prelude::*;

const WEIGHT: f64 = 6.0 / 7.0;

struct Grid {
    width: usize,
    points: Vec<f64>,
}

impl Grid {
    fn row(&self, z: usize, y: usize) -> &[f64] {
        &self.points[(z * self.width + y) * self.width..][..self.width]
    }

    fn for_each_inner_row(&mut self, work: impl Fn(usize, usize, &mut [f64]) + Sync) {
        let width = self.width;
        self.points.par_chunks_mut(width * width).enumerate().skip(1).take(width - 2).for_each(
            |(z, plane)| {
                plane
                    .chunks_mut(width)
                    .enumerate()
                    .skip(1)
                    .take(width - 2)
                    .for_each(|(y, row)| work(z, y, row));
            },
        );
    }
}

/// Sets `out` to `keep * u + weight * (f - A u)`.
fn relax(out: &mut Grid, u: &Grid, f: &Grid, keep: f64, weight: f64) {
    out.for_each_inner_row(|z, y, out| {
        let [own, a, b, c, d] =
            [(z, y), (z, y - 1), (z, y + 1), (z - 1, y), (z + 1, y)].map(|(z, y)| u.row(z, y));
        let f = f.row(z, y);
        for x in 1..u.width - 1 {
            let around = own[x - 1] + own[x + 1] + a[x] + b[x] + c[x] + d[x];
            out[x] = keep * own[x] + weight * (f[x] + around - 6.0 * own[x]);
        }
    });
}

fn smooth_twice([u, f, spare]: &mut [Grid; 3]) {
    relax(spare, u, f, 1.0, WEIGHT / 6.0);
    relax(u, spare, f, 1.0, WEIGHT / 6.0);
}

fn restrict(coarse: &mut Grid, fine: &Grid) {
    coarse.for_each_inner_row(|z, y, out| {
        out.fill(0.0);
        for (dz, dy) in (0..9).map(|at| (at / 3, at % 3)) {
            let row = fine.row(2 * z + dz - 1, 2 * y + dy - 1);
            let weight = ((1 + dz % 2) * (1 + dy % 2)) as f64 / 16.0;
            for x in 1..out.len() - 1 {
                out[x] += weight * (row[2 * x - 1] + 2.0 * row[2 * x] + row[2 * x + 1]);
            }
        }
    });
}

fn correct(fine: &mut Grid, coarse: &Grid) {
    fine.for_each_inner_row(|z, y, out| {
        let [a, b, c, d] =
            [(z, y), (z, y + 1), (z + 1, y), (z + 1, y + 1)].map(|(z, y)| coarse.row(z / 2, y / 2));
        let column = |x: usize| a[x] + b[x] + c[x] + d[x];
        for x in 1..out.len() - 1 {
            out[x] += (column(x / 2) + column(x.div_ceil(2))) / 8.0;
        }
    });
}

/// Each level has its solution, its right-hand side and a spare grid.
fn cycle(levels: &mut [[Grid; 3]]) {
    let [fine, coarser @ ..] = levels else { return };
    smooth_twice(fine);
    if let ([u, f, spare], [[coarse_u, coarse_f, _], ..]) = (&mut *fine, &mut *coarser) {
        relax(spare, u, f, 0.0, 1.0);
        restrict(coarse_f, spare);
        coarse_u.for_each_inner_row(|_, _, row| row.fill(0.0));
        cycle(coarser);
        correct(u, &coarser[0][0]);
    }
    smooth_twice(fine);
}

pub(crate) fn run(sources: &[f64], depth: u32, cycles: u32) -> Vec<f64> {
    let grid = |width: usize| Grid { width, points: vec![0.0; width.pow(3)] };
    let mut levels = Vec::from_iter((1..=depth).rev().map(|depth| [(1 << depth) + 1; 3].map(grid)));
    let side = (1 << depth) - 1;
    levels[0][1].for_each_inner_row(|z, y, row| {
        row[1..=side].copy_from_slice(&sources[((z - 1) * side + y - 1) * side..][..side]);
    });
    (0..cycles).for_each(|_| cycle(&mut levels));
    let mut solution = vec![0.0; sources.len()];
    let rows = solution.par_chunks_mut(side).enumerate();
    rows.for_each(|(at, row)| row.copy_from_slice(&levels[0][0].row(at / side + 1, at % side + 1)[1..=side]));
    solution
}
