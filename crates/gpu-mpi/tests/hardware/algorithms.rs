//! Scans, filters, sums of segments, sorts and bins of floats give one process's bits, and plain Rust's answers.

use gpu_mpi::{Bins, Max, RaggedArray, Row, Window, each, kernel, matmul, sort, sort_by_key, transpose};
use testkit::Result;

use crate::jobs::{numbered, tangle};
use crate::twins::{Both, float, same};

/// Fewer items than ranks, less than a tile, and several tiles and runs for each rank.
const LENGTHS: [usize; 4] = [0, 3, 1000, 70_001];

#[kernel]
fn if_rising(w: Window<f32, 1>) -> Option<f32> {
    (w.get(0, 0) < w.get(1, 0)).then_some(w.get(0, 0))
}

#[kernel]
fn deposit(x: &f32, sums: Bins<f32>, peaks: Bins<f32, Max>) {
    let bin = x.to_bits() as usize % 7;
    sums.add(bin, *x);
    peaks.add(bin, *x);
}

pub fn scans(both: &Both) -> Result {
    for len in LENGTHS {
        let (x, mut out, mut offsets) =
            (both.twin(len, float)?, both.twin(len, float)?, both.twin(len + 1, |_| 9u32)?);
        same!(both, [x], [out], each(x).prefix_sum(out));
        let (counts, mut tangled) = (both.twin(len, |i| i as u32 % 3)?, both.twin(len, |_| [0; 2])?);
        same!(both, [counts], [offsets], each(counts).prefix_sum_exclusive(offsets));
        assert!(offsets.one.host()?.iter().zip(0..).all(|(&sum, i)| sum == i / 3 * 3 + i % 3 / 2));
        same!(both, [], [tangled], numbered().over(len).scan::<tangle>(tangled));

        same!(both, [x], [out], if_rising(x).filter(out));
        let kept = Vec::from_iter((1..len).filter(|&i| float(i - 1) < float(i)).map(|i| float(i - 1)));
        assert_eq!(out.one.host()?[..kept.len()], kept);
    }
    let (x, mut short) = (both.twin(1000, float)?, both.cluster.zeros(5)?);
    let error = both.cluster.run(if_rising(&x.many).filter(&mut short)).unwrap_err().to_string();
    assert!(error.contains(" 5"), "{error}");
    Ok(())
}

pub fn segments(both: &Both) -> Result {
    for len in LENGTHS {
        let bound = |at: usize| at.pow(4) * len / 20usize.pow(4);
        let (x, bounds, mut sums) = (both.twin(len, float)?, both.twin(21, bound)?, both.twin(20, float)?);
        same!(both, [x, bounds], [sums], each(x).sum_segments(bounds, sums));
        let plain = bounds.one.to_vec()?;
        same!(both, [x], [sums], each(x).sum_segments(&plain, sums));
        let last = both.sched.run(each(&x.one.host()?[bound(19)..]).sum())?.value;
        assert_eq!(sums.one.get(19)?, last);
    }
    Ok(())
}

#[kernel]
fn ends(row: Row<f32>) -> f32 {
    row[0] - row[row.len() - 1]
}

/// On some ranks the offsets are left on a device, and on others they are not.
pub fn offsets(both: &Both) -> Result {
    let (sched, x, mut out) = (both.cluster.scheduler(), both.twin(9000, float)?, both.twin(3000, float)?);
    let mut offsets = sched.zeros::<u32>(3001)?;
    sched.run(each(&[3; 3000]).prefix_sum_exclusive(&mut offsets))?;
    both.cluster.run(ends(&RaggedArray::new(&x.many, &offsets)?).write(&mut out.many))?;
    both.sched.run(ends(&x.one).write(&mut out.one))?;
    out.check("ends")
}

pub fn sorts(both: &Both) -> Result {
    for len in LENGTHS {
        let key = |i: usize| float(i) as i16;
        let (mut x, mut keys, mut values) =
            (both.twin(len, float)?, both.twin(len, key)?, both.twin(len, |i| i)?);
        let share = x.many.part();
        same!(both, [], [x], sort(x));
        assert!(x.one.host()?.is_sorted() && x.many.part() == share);
        same!(both, [], [keys, values], sort_by_key(keys, values));
        let mut right = Vec::from_iter(0..len);
        right.sort_by_cached_key(|&i| key(i));
        assert_eq!(values.one.to_vec()?, right);
    }
    Ok(())
}

pub fn float_bins(both: &Both) -> Result {
    for len in LENGTHS {
        let (x, mut sums, mut peaks) = (both.twin(len, float)?, both.twin(7, float)?, both.twin(7, float)?);
        same!(both, [x], [sums, peaks], deposit(x, sums, peaks));
        let (mut plain_sums, mut plain_peaks) =
            (Vec::from_iter((0..7).map(float)), Vec::from_iter((0..7).map(float)));
        both.cluster.run(deposit(&x.many, &mut plain_sums, &mut plain_peaks))?;
        assert_eq!((plain_sums, plain_peaks), (sums.one.to_vec()?, peaks.one.to_vec()?));
    }
    Ok(())
}

pub fn matrices(both: &Both) -> Result {
    for [rows, depth, columns] in [[2, 7, 3], [150, 70, 9], [0, 2, 2]] {
        let (a, b) = (both.twin([rows, depth], float)?, both.twin([depth, columns], float)?);
        let (mut c, mut turned) = (both.twin([rows, columns], float)?, both.twin([depth, rows], float)?);
        same!(both, [a, b], [c], matmul(a, b).write(c));
        same!(both, [a], [turned], transpose(a).write(turned));
    }
    Ok(())
}
