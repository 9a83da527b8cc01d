//! Scans, filters, sums of segments, sorts and bins of floats with no scheduler. gpu-sched tests them in depth.

use gpu_kernel::{Bins, Min, each, kernel, sort_by_key};
use testkit::{On, Suite};

use crate::pieces::launcher;

#[kernel]
pub fn if_odd(x: &u32) -> Option<u32> {
    (*x % 2 == 1).then_some(*x)
}

#[kernel]
pub fn deposit(x: &u32, sums: Bins<f32>, least: Bins<u32, Min>) {
    sums.add(*x as usize % 2, *x as f32);
    least.add(*x as usize % 2, *x);
}

pub fn register(suite: &mut Suite) {
    suite.each(On::All, "algorithms::on_slices_and_buffers", |device| {
        let (launcher, plain) = (launcher(device)?, Vec::from_iter((0..9001u32).map(|at| at * 7919 % 1013)));
        let (words, mut out) = (launcher.device().upload(&plain)?, launcher.device().zeros(9001)?);
        let total = |end: usize| plain[..end].iter().sum::<u32>();
        assert_eq!(launcher.run(each(&words).prefix_sum(&mut out))?, total(9001));
        assert_eq!(
            out.to_vec()?.into_iter().step_by(1000).collect::<Vec<_>>(),
            Vec::from_iter((1..=9001).step_by(1000).map(total))
        );

        let (odd, mut kept) = (Vec::from_iter(plain.iter().copied().filter(|x| x % 2 == 1)), vec![0; 9001]);
        assert_eq!(launcher.run(if_odd(&words).filter(&mut kept))?, odd.len());
        assert_eq!(kept[..odd.len()], odd);

        let mut sums = [1; 3];
        launcher.run(each(&plain).sum_segments(&[0u32, 5, 5, 9001], &mut sums))?;
        assert_eq!(sums, [total(5), 0, total(9001) - total(5)]);

        let (mut sums, mut least) = ([0.5; 2], [7; 2]);
        launcher.run(deposit(&words, &mut sums, &mut least))?;
        assert_eq!((sums[1], least), (odd.iter().sum::<u32>() as f32 + 0.5, [0, 1]));

        let (mut keys, mut positions) = (words, Vec::from_iter(0..9001));
        let mut right = positions.clone();
        right.sort_by_key(|&at| plain[at]);
        launcher.run(sort_by_key(&mut keys, &mut positions))?;
        assert!(keys.to_vec()?.is_sorted() && positions == right);
        Ok(())
    });
}
