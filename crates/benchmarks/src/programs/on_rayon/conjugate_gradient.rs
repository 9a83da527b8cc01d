//! Conjugate gradients on rayon. The grids have a border of zeros, so that the stencil needs no tests.

use rayon::prelude::*;

pub(crate) fn run(sources: &[f64], side: usize, iterations: u32) -> Vec<f64> {
    let width = side + 2;
    let mut residual = vec![0.0; width * width];
    for (row, given) in residual.chunks_mut(width).skip(1).zip(sources.chunks(side)) {
        row[1..=side].copy_from_slice(given);
    }
    let (mut x, mut applied, mut direction) =
        (vec![0.0; width * width], vec![0.0; width * width], residual.clone());
    let mut norm: f64 = residual.par_iter().map(|it| it * it).sum();
    for _ in 0..iterations {
        let rows = applied.par_chunks_mut(width).enumerate().skip(1).take(side);
        let products = rows.map(|(y, out)| {
            let [above, own, below] = [y - 1, y, y + 1].map(|y| &direction[y * width..][..width]);
            let mut sum = 0.0;
            for at in 1..width - 1 {
                out[at] = 4.0 * own[at] - own[at - 1] - own[at + 1] - above[at] - below[at];
                sum += own[at] * out[at];
            }
            sum
        });
        let length = norm / products.sum::<f64>();
        let squares = (&mut x, &mut residual, &direction, &applied).into_par_iter().map(
            |(x, residual, along, applied)| {
                *x += length * along;
                *residual -= length * applied;
                *residual * *residual
            },
        );
        let smaller: f64 = squares.sum();
        let keep = smaller / norm;
        (&mut direction, &residual)
            .into_par_iter()
            .for_each(|(along, residual)| *along = residual + keep * *along);
        norm = smaller;
    }
    x.par_chunks(width).skip(1).take(side).flat_map_iter(|row| &row[1..=side]).copied().collect()
}
