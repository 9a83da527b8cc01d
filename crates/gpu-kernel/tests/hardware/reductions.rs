//! Reductions follow one tree, however the job is cut.

use bytemuck::{Pod, Zeroable};
use gpu_kernel::{Bins, Index, IntoJob, kernel, kernel_fn};
use testkit::{Need, On, Suite};

use crate::pieces::{floats, launcher, run, sizes};

#[kernel]
pub fn same(x: &f32) -> f32 {
    *x
}

/// The map `x -> scale * x + shift`. Composing such maps does not commute.
#[derive(Debug, Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Affine {
    scale: u64,
    shift: u64,
}

#[kernel]
pub fn affine(at: Index) -> Affine {
    Affine { scale: 2 * at.flat() as u64 + 3, shift: at.flat() as u64 }
}

#[kernel_fn]
pub fn compose(first: Affine, then: Affine) -> Affine {
    Affine { scale: first.scale * then.scale, shift: first.shift * then.scale + then.shift }
}

#[kernel]
pub fn spread(x: &u32, seen: Bins<u32>) -> [u32; 100] {
    let mut counts = [0; 100];
    counts[*x as usize % 100] = *x;
    seen.add(*x as usize % 16, 1);
    counts
}

#[kernel]
fn spread_little(x: &u32, seen: Bins<u32>) -> [u32; 8] {
    let mut counts = [0; 8];
    counts[*x as usize % 8] = *x;
    seen.add(*x as usize % 16, 1);
    counts
}

#[kernel]
pub fn place(at: Index) -> u64 {
    at.flat() as u64
}

/// The tree's definition: the left side takes the largest power of two below the length.
fn pairwise(values: &[f32]) -> f32 {
    match values.len() {
        0 => 0.0,
        1 => values[0],
        len => {
            let (left, right) = values.split_at(len.next_power_of_two() / 2);
            pairwise(left) + pairwise(right)
        }
    }
}

pub fn register(suite: &mut Suite) {
    suite.each(On::All, "reductions::sum", |device| {
        let launcher = launcher(device)?;
        for len in
            sizes(&[0, 1, 2, 3, 255, 2047, 2048, 2049, 4096, 4999, 100_003, (1 << 22) + (1 << 21) + 77])
        {
            let values = floats(len as u64, len);
            for seed in 0..3 {
                let sum = run(&launcher, seed, same(&values).sum())?;
                assert_eq!(sum.to_bits(), pairwise(&values).to_bits(), "{len} items, seed {seed}");
            }
        }
        Ok(())
    });
    suite.each(On::All, "reductions::min_and_max", |device| {
        let launcher = launcher(device)?;
        let mut many = floats(9, 3001);
        let (lowest, highest) =
            (many.iter().copied().fold(0.0, f32::min), many.iter().copied().fold(0.0, f32::max));
        many.insert(1500, f32::NAN);
        let cases: [(&[f32], f32, f32); 4] = [
            (&many, lowest, highest),
            (&[], f32::INFINITY, f32::NEG_INFINITY),
            (&[0.0, -0.0, 0.0], -0.0, 0.0),
            (&[f32::NAN, 2.0], 2.0, 2.0),
        ];
        for (values, min, max) in cases {
            assert_eq!(run(&launcher, 2, same(values).min())?.to_bits(), min.to_bits());
            assert_eq!(run(&launcher, 2, same(values).max())?.to_bits(), max.to_bits());
        }
        assert!(run(&launcher, 1, same(&[f32::NAN; 3]).min())?.is_nan());
        assert!(run(&launcher, 1, same(&many).sum())?.is_nan());
        Ok(())
    });
    suite.each(On::All, "reductions::keep_their_order", |device| {
        let (launcher, identity) = (launcher(device)?, Affine { scale: 1, shift: 0 });
        for (seed, len) in (0..).zip(sizes(&[0, 5, 1024, 4097, 2_200_001])) {
            let expected = (0..len as u64).fold(identity, |all, i| Affine {
                scale: all.scale.wrapping_mul(2 * i + 3),
                shift: all.shift.wrapping_mul(2 * i + 3).wrapping_add(i),
            });
            assert_eq!(run(&launcher, seed, affine().over(len).reduce::<compose>(identity))?, expected);
        }
        Ok(())
    });
    suite.each(On::All, "reductions::large_values_beside_bins", |device| {
        let values: Vec<u32> = (0..sizes(&[300, 70_001]).last().unwrap_or_default() as u32).collect();
        let (mut seen, mut expected) = ([0; 16], ([0; 100], [0; 16]));
        let sums = run(&launcher(device)?, 3, spread(&values, &mut seen).sum())?;
        for &x in &values {
            expected.0[x as usize % 100] += x;
            expected.1[x as usize % 16] += 1;
        }
        assert_eq!((sums, seen), expected);
        let sums = run(&launcher(device)?, 3, spread_little(&values, &mut seen).sum())?;
        let column = |at: usize| values.iter().skip(at).step_by(8).sum::<u32>();
        assert_eq!(sums, std::array::from_fn(column));
        Ok(())
    });
    suite
        .each(On::Accelerators, "reductions::more_than_2_to_the_32_items", |device| {
            let len = (1u64 << 32) + 4099;
            let sum = run(&launcher(device)?, 1, place().over(len as usize).sum())?;
            assert_eq!(u128::from(sum), u128::from(len) * u128::from(len - 1) / 2);
            Ok(())
        })
        .needs(Need::Gpu)
        .needs(Need::Unchecked);
    suite.once("reductions::a_missing_piece_is_an_error", || {
        let (launcher, values) = (gpu_kernel::Launcher::new(&gpu_mem::Device::open("cpu")?), [1.0; 8]);
        let task = same(&values).sum().into_job().into_task()?;
        for pieces in [vec![0..3, 4..8], vec![0..4, 3..8], vec![0..8, 0..8]] {
            let mut partial = Default::default();
            for piece in pieces {
                // SAFETY: the task only reads.
                unsafe { launcher.run_piece(&task, piece, &mut partial) }?;
            }
            assert!(task.finish::<f32>(partial).is_err());
        }
        Ok(())
    });
}
