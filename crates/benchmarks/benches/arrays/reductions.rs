//! Each kind of reduction on the CPU, against rayon item by item and in chunks.

use std::fmt::Debug;
use std::time::Duration;

use benchmarks::{size, time_filling};
use bytemuck::{Pod, Zeroable};
use gpu_sched::glam::Vec3;
use gpu_sched::{Row, Scheduler, each, kernel, kernel_fn};
use rayon::prelude::*;
use testkit::{Group, Result};

const TANDEM: &str = "Tandem";
const RAYON: [&str; 2] = ["rayon, par_iter", "rayon, chunks"];
const CHUNK: usize = 1 << 14;
const TURN: Duration = Duration::from_millis(20);
const COLUMNS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
struct Statistics {
    least: f32,
    most: f32,
    sum: f32,
    squares: f32,
}

const NO_STATISTICS: Statistics =
    Statistics { least: f32::INFINITY, most: f32::NEG_INFINITY, sum: 0.0, squares: 0.0 };

#[kernel]
fn statistics(x: &f32) -> Statistics {
    Statistics { least: *x, most: *x, sum: *x, squares: *x * *x }
}

#[kernel_fn]
fn merge(a: Statistics, b: Statistics) -> Statistics {
    let (sum, squares) = (a.sum + b.sum, a.squares + b.squares);
    Statistics { least: a.least.min(b.least), most: a.most.max(b.most), sum, squares }
}

#[kernel]
fn columns(row: Row<f32>) -> [f32; COLUMNS] {
    std::array::from_fn(|at| row[at])
}

#[kernel]
fn is_positive(x: &f32) -> bool {
    *x > 0.0
}

#[kernel]
fn weigh(body: &[f32; 4]) -> (f32, [f32; 3]) {
    (body[3], [body[0] * body[3], body[1] * body[3], body[2] * body[3]])
}

/// Small integers that sum to little, so that every order of adding gives the same.
fn numbers(len: usize) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut values = Vec::from_iter((0..len).map(|_| f32::from(random.i8(-1..=1))));
    (values[len / 3], values[len / 5]) = (-9.0, 9.0);
    values
}

pub fn race(group: &mut Group) -> Result {
    let (sched, items) = (Scheduler::builder().devices("cpu").build()?, size(22));
    let (x, wide) = (numbers(items), numbers(items * COLUMNS));
    // All contestants read the same memory, so that none finds more of it in the cache.
    let table = sched.array_from([items, COLUMNS], &wide)?;
    let wide = table.host()?;
    let rows = wide.as_chunks::<COLUMNS>().0;
    let (bodies, vectors) =
        (&wide.as_chunks::<4>().0[..items], bytemuck::cast_slice::<_, Vec3>(&wide[..3 * items]));
    macro_rules! versus {
        ($what:literal, $job:expr, $data:expr, $empty:expr, $leaf:expr, $merge:expr) => {
            versus(group, $what, || Ok(sched.run($job)?.value), $data, $empty, $leaf, $merge)?
        };
    }
    let plain_merge = |a: Statistics, b: Statistics| Statistics {
        least: a.least.min(b.least),
        most: a.most.max(b.most),
        sum: a.sum + b.sum,
        squares: a.squares + b.squares,
    };
    let lower = |a: (usize, f32), b: (usize, f32)| if b.1 < a.1 { b } else { a };
    let higher = |a: (usize, f32), b: (usize, f32)| if b.1 > a.1 { b } else { a };

    versus!("`sum`", each(&x).sum(), &x, 0.0, |_, x| x, |a, b| a + b);
    versus!("`min`", each(&x).min(), &x, f32::INFINITY, |_, x| x, f32::min);
    let lowest = || Ok(sched.run(each(&x).argmin())?.value.unwrap_or_default());
    versus(group, "`argmin`", lowest, &x, (0, f32::INFINITY), |at, x| (at, x), lower)?;
    let highest = || Ok(sched.run(each(&x).argmax())?.value.unwrap_or_default());
    versus(group, "`argmax`", highest, &x, (0, f32::NEG_INFINITY), |at, x| (at, x), higher)?;
    versus!("`count`", is_positive(&x).count(), &x, 0, |_, x| usize::from(x > 0.0), |a, b| a + b);
    let leaf = |_, x| Statistics { least: x, most: x, sum: x, squares: x * x };
    versus!(
        "Four statistics",
        statistics(&x).reduce::<merge>(NO_STATISTICS),
        &x,
        NO_STATISTICS,
        leaf,
        plain_merge
    );
    versus!("Sums of 16 columns, as arrays", each(rows).sum(), rows, [0.0; COLUMNS], |_, row| row, add);
    versus!("Sums of 16 columns, as rows", columns(&table).sum(), rows, [0.0; COLUMNS], |_, row| row, add);
    let leaf = |_, [x, y, z, mass]: [f32; 4]| (mass, [x * mass, y * mass, z * mass]);
    versus!("A tuple's `sum`", weigh(bodies).sum(), bodies, (0.0, [0.0; 3]), leaf, |a, b| (
        a.0 + b.0,
        add(a.1, b.1)
    ));
    versus!("`sum` of `Vec3`", each(vectors).sum(), vectors, Vec3::ZERO, |_, it| it, |a, b| a + b);
    Ok(())
}

fn add<const N: usize>(a: [f32; N], b: [f32; N]) -> [f32; N] {
    std::array::from_fn(|at| a[at] + b[at])
}

fn versus<T: Copy + Sync, V: Copy + Send + Sync + PartialEq + Debug>(
    group: &mut Group,
    what: &str,
    ours: impl Fn() -> Result<V>,
    data: &[T],
    empty: V,
    leaf: impl Fn(usize, T) -> V + Sync,
    merge: impl Fn(V, V) -> V + Sync,
) -> Result {
    let in_turn = |first: usize, part: &[T]| {
        part.iter().enumerate().fold(empty, |so_far, (at, &it)| merge(so_far, leaf(first + at, it)))
    };
    let expected = in_turn(0, data);
    let timed = |work: &dyn Fn() -> Result<V>| {
        time_filling(TURN, || match work()? {
            value if value == expected => Ok(()),
            value => Err(format!("{value:?} is not {expected:?}").into()),
        })
    };
    let by_items = || Ok(data.par_iter().enumerate().map(|(at, &it)| leaf(at, it)).reduce(|| empty, &merge));
    let by_chunks = || {
        Ok(data
            .par_chunks(CHUNK)
            .enumerate()
            .map(|(at, part)| in_turn(at * CHUNK, part))
            .reduce(|| empty, &merge))
    };
    let title = format!("{what}, 2^{} items, CPU only", data.len().ilog2());
    let times = group
        .race(&title, &mut ())
        .enter_timed(TANDEM, |()| timed(&ours))
        .enter_timed(RAYON[0], |()| timed(&by_items))
        .enter_timed(RAYON[1], |()| timed(&by_chunks))
        .run();
    group.at_least(&format!("{title}: over rayon"), times.speedup_over_best(TANDEM, &RAYON), 1.0);
    Ok(())
}
