//! Items that fail: the lowest is named with its first cause, from any loop, and none runs for ever.

use gpu_kernel::{Bins, Cause, Error, IntoJob, RowMut, Window, kernel, kernel_fn};
use testkit::{Result, Suite};

use crate::target::{self, Target};

const ITEMS: usize = 200;

#[track_caller]
fn expect(result: Result<(), Error>, item: usize, cause: Cause) {
    match result {
        Err(Error::Item { item: failed, cause: why, .. }) => assert_eq!((failed, why), (item, cause)),
        other => panic!("expected item {item} to fail with {cause:?}, but got {other:?}"),
    }
}

fn counting() -> (Vec<u32>, Vec<u32>) {
    ((0..ITEMS as u32).collect(), vec![0; ITEMS])
}

/// Items from 150 up divide by zero, then index out of range; the zero from that would loop for ever.
#[kernel]
fn first_cause(n: &u32) -> u32 {
    let (table, mut at) = ([1u32, 2], 0);
    let quotient = 1000 / 150u32.saturating_sub(*n);
    while at < 2 || quotient == 1000 && *n != 149 {
        at += table[if *n >= 150 { 9 } else { 0 }];
    }
    at
}

/// A search in which nothing is found, and item 70 alone reads past the table.
#[kernel]
fn fails_in_a_search(n: &u32, table: &[u32]) -> u32 {
    let mut found = 0;
    for at in 0..table.len() {
        if table[at + usize::from(*n == 70)] > 5 {
            found += (*n as f32).sqrt() as u32;
        }
    }
    found
}

/// The last loop is just short enough to unroll, until lanes make more of each `return`. Item 70 reads past the table.
macro_rules! near_the_limit {
    ($($never:literal)*) => {
        #[kernel]
        fn fails_near_the_limit(n: &u32, table: &[u32]) -> u32 {
            let mut sum = 0;
            for _ in 0..table.len() {
                sum += 1;
            }
            for at in 0..16 {
                $(if *n == $never { return 0; })*
                sum += table[at + (*n == 70) as usize * 100];
            }
            sum
        }
    };
}
near_the_limit!(901 902 903 904 905 906 907 908 909 910 911 912 913 914);

#[kernel_fn]
fn search(table: &[u32], mut at: usize) -> u32 {
    while table[at] != 77 {
        at += 1;
    }
    at as u32
}

#[kernel]
fn runs_off_the_end(n: &u32, table: &[u32]) -> u32 {
    search(table, *n as usize)
}

/// The bad read is the same for all items, but only some reach it.
#[kernel]
fn shared_read(n: &u32, table: &[u32], from: u32) -> u32 {
    let mut sum = 0;
    for k in 0..table.len() + 1 {
        if k < table.len() || *n >= from {
            sum += table[k];
        }
    }
    sum
}

/// Running an item twice would hide the failure, or move it.
#[kernel]
fn in_place(n: &mut u32, passes: u32) {
    for _ in 0..passes {
        *n += 1;
    }
    *n = 1000 / (*n ^ 131);
}

#[kernel]
fn in_place_straight(n: &mut u32) {
    *n += 1;
    *n = 1000 / (*n ^ 131);
}

#[kernel]
fn zero_step(n: &u32) -> u32 {
    let mut sum = 0;
    for k in (0..5).step_by(*n as usize ^ 99) {
        sum += k;
    }
    sum
}

#[kernel]
fn beyond(cells: Window<u32, 2>) -> u32 {
    let mut sum = 0;
    for dx in 0..cells.get(0, 0) as i32 / 30 {
        sum += cells.get(-dx, 0);
    }
    sum
}

#[kernel]
fn stores(n: &u32, row: RowMut<u32>, bins: Bins<u32>) {
    row[*n as usize / 70] = 1;
    bins.add(*n as usize, 1);
}

fn causes(target: &Target) -> Result {
    let state = &mut counting();
    expect(target.check(state, |(n, out)| first_cause(n).write(out)), 150, Cause::DivisionByZero);
    expect(target.check(state, |(n, out)| zero_step(n).write(out)), 99, Cause::ZeroStep);
    let cause = Cause::Offset { offset: -3, radius: 2 };
    expect(target.check(state, |(n, out)| beyond(n).over(ITEMS).write(out)), 120, cause);
    let cause = Cause::Index { index: ITEMS, len: ITEMS };
    expect(target.check(state, |(n, out)| runs_off_the_end(n, n).write(out)), 78, cause);
    Ok(())
}

fn unreached_reads(target: &Target) -> Result {
    let state = &mut counting();
    target.check(state, |(n, out)| shared_read(n, &[3, 4], 999).write(out))?;
    assert_eq!(state.1, [7; ITEMS]);
    expect(target.run(shared_read(&state.0, &[3, 4], 70).sum()), 70, Cause::Index { index: 2, len: 2 });
    expect(target.run(shared_read(&state.0, &[], 3).sum()), 3, Cause::Index { index: 0, len: 0 });
    Ok(())
}

fn writes(target: &Target) -> Result {
    expect(target.check(&mut counting().0, |n| in_place(n, 1).into_job()), 130, Cause::DivisionByZero);
    expect(target.check(&mut counting().0, |n| in_place_straight(n).into_job()), 130, Cause::DivisionByZero);
    let state = &mut (counting(), [0; 100]);
    expect(
        target.check(state, |((n, rows), bins)| stores(n, rows, bins).into_job()),
        70,
        Cause::Index { index: 1, len: 1 },
    );
    expect(target.run(stores(&state.0.0, &mut state.0.1, &mut [0; 9])), 9, Cause::Index { index: 9, len: 9 });
    Ok(())
}

pub fn register(suite: &mut Suite) {
    target::register(suite, "failures::causes", false, causes);
    target::register(suite, "failures::unreached_reads", false, unreached_reads);
    target::register(suite, "failures::writes", false, writes);
    target::register(suite, "failures::in_an_unrolled_loop", false, |target| {
        let (inputs, mut out) = counting();
        let result = target.run(fails_near_the_limit(&inputs, &[1; 16]).write(&mut out));
        expect(result, 70, Cause::Index { index: 100, len: 16 });
        Ok(())
    });
    target::register(suite, "failures::in_a_search", false, |target| {
        let (inputs, mut out) = counting();
        let result = target.run(fails_in_a_search(&inputs, &[1; 9]).write(&mut out));
        expect(result, 70, Cause::Index { index: 9, len: 9 });
        Ok(())
    });
}
