//! A failing item gives the same error everywhere.

use gpu_kernel::{Bins, Cause, Error, Index, Window, kernel, kernel_fn};
use testkit::{Need, On, Suite};

use crate::pieces::{launcher, sizes};

#[kernel]
pub fn gather(index: &u64, divisor: &i32, table: &[i32]) -> i32 {
    table[*index as usize] / *divisor
}

#[kernel]
pub fn reach(by: &i32, w: Window<u8, 1>, seen: Bins<u32>) {
    seen.add(w.get(*by, 0) as usize, 1);
}

#[kernel_fn]
pub fn ratio(a: i32, b: i32) -> i32 {
    a / b
}

#[kernel]
fn fail_from(at: Index, first: usize, table: &[u8]) -> u8 {
    table[if at.flat() >= first && at.flat() % 1_000_003 == first % 1_000_003 { !at.flat() } else { 0 }]
}

#[track_caller]
fn failure<T: std::fmt::Debug>(result: Result<T, Error>) -> (String, usize, Cause) {
    match result {
        Err(Error::Item { kernel, item, cause, .. }) => (kernel, item, cause),
        other => panic!("expected a failed item, got {other:?}"),
    }
}

pub fn register(suite: &mut Suite) {
    // A device reports each run of 2^24 items apart.
    let far_in = |device: &testkit::Device| {
        let first = (1 << 24) + 5_000_000;
        let failed = failure(launcher(device)?.run(fail_from(first, &[0]).over(36_000_000).max()));
        assert_eq!(failed, ("fail_from".into(), first, Cause::Index { index: !first, len: 1 }));
        Ok(())
    };
    suite
        .each(On::Accelerators, "failures::far_into_a_launch", far_in)
        .needs(Need::Unchecked)
        .needs(Need::NoTwin);
    suite.each(On::All, "failures::the_lowest_item_is_named", |device| {
        let launcher = launcher(device)?;
        let len = sizes(&[4000, 400_000]).last().unwrap_or_default();
        let (mut index, mut divisor, mut out) = (vec![1u64; len], vec![1; len], vec![0; len]);
        (len / 2..len).for_each(|i| index[i] = (1 << 40) + (len - i) as u64);
        let expected = ("gather".into(), len / 2, Cause::Index { index: (1 << 40) + len / 2, len: 3 });
        assert_eq!(failure(launcher.run(gather(&index, &divisor, &[4, 5, 6]).write(&mut out))), expected);
        assert_eq!(failure(launcher.run(gather(&index, &divisor, &[4, 5, 6]).sum())), expected);

        divisor[1234] = 0;
        let expected = ("gather".into(), 1234, Cause::DivisionByZero);
        assert_eq!(failure(launcher.run(gather(&index, &divisor, &[4, 5, 6]).write(&mut out))), expected);
        let expected = ("gather".into(), 0, Cause::Index { index: 1, len: 0 });
        assert_eq!(failure(launcher.run(gather(&index, &divisor, &[0; 0]).write(&mut out))), expected);

        assert_eq!(launcher.run(gather(&index[..100], &divisor[..100], &[4, 5, 6]).sum())?, 500);
        Ok(())
    });
    suite.each(On::All, "failures::offsets_and_bins", |device| {
        let launcher = launcher(device)?;
        let (mut by, mut grid, mut seen) = (vec![0; 500], vec![3u8; 500], [0; 16]);
        by[77] = -2;
        let expected = ("reach".into(), 77, Cause::Offset { offset: -2, radius: 1 });
        assert_eq!(failure(launcher.run(reach(&by, &grid, &mut seen).over(500))), expected);
        grid[9] = 16;
        let expected = ("reach".into(), 9, Cause::Index { index: 16, len: 16 });
        assert_eq!(failure(launcher.run(reach(&by, &grid, &mut seen).over(500))), expected);
        Ok(())
    });
    suite.each(On::All, "failures::in_the_combine_function", |device| {
        let (launcher, mut index, divisor) = (launcher(device)?, vec![0u64; 4500], vec![1; 4500]);
        index[1] = 1;
        let result = launcher.run(gather(&index, &divisor, &[1, 0]).reduce::<ratio>(1));
        assert!(matches!(result, Err(Error::Reduction { cause: Cause::DivisionByZero, .. })), "{result:?}");
        index[4400] = 2;
        assert_eq!(failure(launcher.run(gather(&index, &divisor, &[1, 0]).reduce::<ratio>(1))).1, 4400);
        Ok(())
    });
}
