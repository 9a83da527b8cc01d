//! Rows in each of the CPU's instruction sets.

use gpu_sched::__private::lang::CpuLoop;
use gpu_sched::{Error, KernelError, Row, RowMut, kernel, kernel_fn, math, sum_over};
use testkit::{Result, Suite};

use crate::builder;
use crate::rows::{check_softmax, softmax, sum};
use crate::setups::assert_same;

pub fn register(suite: &mut Suite) {
    suite.once("rows::plain_loops_give_the_same_in_vectors", plain_loops);
    suite.once("rows::every_instruction_set_gives_the_same", instruction_sets);
}

/// The calling thread is the only one.
fn instruction_sets() -> Result {
    let sched = builder().devices("cpu").threads(1).build()?;
    for (way, len) in CpuLoop::available().flat_map(|way| [5, 100, 7000].map(|len| (way, len))) {
        let values = Vec::from_iter(crate::jobs::noise(2 * len, 1).into_iter().map(|it| (it >> 12) as f32));
        let (mut out, mut sums) = (vec![0.0; values.len()], [0.0; 2]);
        way.during(|| sched.run(softmax(&values, &mut out).write(&mut sums)))?;
        check_softmax(values.chunks(len), &out, &sums);
        assert_same(&[sum_over(0..len, |j| values[j])], &sums[..1]);
    }
    Ok(())
}

#[kernel_fn]
fn distance(point: Row<f32>, centre: &[f32]) -> f32 {
    let mut square = 0.0;
    for j in 0..point.len() {
        square += (point[j] - centre[j]) * (point[j] - centre[j]);
    }
    square
}

#[kernel]
fn nearest(point: Row<f32>, centres: &[f32]) -> f32 {
    let renamed = point;
    let mut least = f32::INFINITY;
    for centre in 0..centres.len() / point.len() {
        least = least.min(distance(point, &centres[centre * renamed.len()..]));
    }
    least
}

#[kernel]
fn sines(x: Row<f32>, mut out: RowMut<f32>) {
    for j in 0..x.len() {
        out[j] = x[j].sin();
    }
}

#[kernel]
fn picked(x: Row<f32>) -> [f32; 3] {
    [x[0], x[1] * 2.0, x[if x[0] == 7.5 { 9 } else { 2 }]]
}

fn plain_loops() -> Result {
    let (sched, items, len) = (builder().devices("cpu").threads(1).build()?, 1100, 5);
    let mut values =
        Vec::from_iter(crate::jobs::noise(items * len, 1).into_iter().map(|it| (it >> (it % 32)) as f32));
    for way in CpuLoop::available() {
        let (mut least, mut out, centres) = (vec![0.0; items], vec![0.0; items * len], &values[..3 * len]);
        way.during(|| sched.run(nearest(&values, centres).write(&mut least)))?;
        let square = |a: &[f32], b: &[f32]| a.iter().zip(b).fold(0.0, |sum, (a, b)| sum + (a - b) * (a - b));
        let right = values
            .chunks(len)
            .map(|it| centres.chunks(len).map(|centre| square(it, centre)).fold(f32::INFINITY, f32::min));
        assert_same(&least, &Vec::from_iter(right));
        way.during(|| sched.run(sines(&values, &mut out).over(items)))?;
        assert_same(&out, &Vec::from_iter(values.iter().map(|&it| math::single::sin(it))));
        let short = way.during(|| sched.run(sines(&values, &mut out[..items * 3]).over(items)));
        assert!(short.unwrap_err().to_string().contains("index 3"));
        let sums = way.during(|| sched.run(picked(&values).over(items).sum()))?.value;
        let column = |at: usize| values.iter().copied().skip(at).step_by(len);
        assert_same(&sums, &[sum(column(0)), sum(column(1).map(|it| it * 2.0)), sum(column(2))]);
    }
    values[777 * len] = 7.5;
    for way in CpuLoop::available() {
        let failed = way.during(|| sched.run(picked(&values).over(items).sum()));
        assert!(matches!(failed, Err(Error::Kernel(KernelError::Item { item: 777, .. }))), "{failed:?}");
    }
    Ok(())
}
