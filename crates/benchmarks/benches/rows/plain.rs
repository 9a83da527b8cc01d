//! Kernels over rows that are written with plain loops, on the CPU beside the same loops under rayon.

use benchmarks::size;
use gpu_sched::{Row, RowMut, Scheduler, kernel};
use rayon::prelude::*;
use testkit::{Group, Result};

use crate::data::{TANDEM, ensure, key, value};

const CENTRES: usize = 16;

/// One text for a kernel and for ordinary Rust.
macro_rules! both {
    ($(fn $name:ident, $plain:ident($x:ident, $table:ident) $body:block)*) => {$(
        #[kernel]
        fn $name($x: Row<f32>, $table: &[f32]) -> f32 $body

        #[inline(always)]
        #[allow(clippy::needless_range_loop)]
        fn $plain($x: &[f32], $table: &[f32]) -> f32 $body
    )*};
}

both! {
    fn grey, plain_grey(pixel, weights) {
        (weights[0] * pixel[0] + weights[1] * pixel[1] + weights[2] * pixel[2]).exp()
    }

    fn nearest, plain_nearest(point, centres) {
        let mut least = f32::INFINITY;
        for centre in 0..CENTRES {
            let mut square = 0.0;
            for j in 0..point.len() {
                let gap = point[j] - centres[centre * point.len() + j];
                square += gap * gap;
            }
            least = least.min(square);
        }
        least
    }

    fn dot, plain_dot(row, weights) {
        let mut sum = 0.0;
        for j in 0..row.len() {
            sum += row[j] * weights[j];
        }
        sum
    }

    fn log_sum, plain_log_sum(row, weights) {
        let mut sum = 0.0;
        for j in 0..row.len() {
            sum += (row[j] * weights[j]).exp();
        }
        sum.ln()
    }
}

#[kernel]
fn powers(row: Row<f32>, mut out: RowMut<f32>) {
    for j in 0..row.len() {
        out[j] = row[j].exp();
    }
}

pub fn race(group: &mut Group) -> Result {
    let (sched, items) = (Scheduler::builder().devices("cpu").build()?, size(24) / 3072 * 3072);
    let x = sched.collect(value(&key().over(items)))?.to_vec()?;
    let table = &x[..1024];
    macro_rules! versus {
        ($what:literal, $len:literal, $kernel:ident, $plain:ident) => {
            let ours = |out: &mut Vec<f32>| Ok(sched.run($kernel(&x, table).write(out)).map(drop)?);
            let peer = |out: &mut Vec<f32>| {
                out.par_iter_mut().zip(x.par_chunks($len)).for_each(|(out, row)| *out = $plain(row, table))
            };
            versus(group, concat!($what, ", rows of ", $len), items / $len, ours, peer)?;
        };
    }
    versus!("A pixel's grey", 3, grey, plain_grey);
    versus!("The nearest of 16 centres", 8, nearest, plain_nearest);
    versus!("A dot product", 16, dot, plain_dot);
    versus!("A sum of exponentials", 16, log_sum, plain_log_sum);
    let ours = |out: &mut Vec<f32>| Ok(sched.run(powers(&x, out).over(items / 1024)).map(drop)?);
    let peer = |out: &mut Vec<f32>| {
        let rows = out.par_chunks_mut(1024).zip(x.par_chunks(1024));
        rows.for_each(|(out, row)| out.iter_mut().zip(row).for_each(|(out, x)| *out = x.exp()));
    };
    versus(group, "Each exponential, rows of 1024", items, ours, peer)
}

fn versus(
    group: &mut Group,
    what: &str,
    len: usize,
    ours: impl Fn(&mut Vec<f32>) -> Result,
    peer: impl Fn(&mut Vec<f32>),
) -> Result {
    let (title, mut right) = (format!("{what}, CPU only"), vec![0.0; len]);
    peer(&mut right);
    let times = group
        .race(&title, &mut vec![0.0; len])
        .before(|out| {
            out.fill(f32::NAN);
            Ok(())
        })
        .check(|out| ensure(out.iter().zip(&right).all(|(a, b)| (a - b).abs() < 1e-4), what))
        .enter(TANDEM, ours)
        .enter("rayon", |out| {
            peer(out);
            Ok(())
        })
        .run();
    group.note(&format!("{title}: over rayon"), times.speedup(TANDEM, "rayon"), "×");
    Ok(())
}
