//! Prefix sums, scans and filters, against plain Rust.

use gpu_sched::{
    Cancel, Cause, Control, Error, Index, KernelError, Scheduler, Window, each, kernel, kernel_fn,
};
use testkit::{Need, On, Result, Suite};

use crate::builder;
use crate::jobs::{noise, scramble, scrambled};
use crate::setups::{self, Setup, assert_equal, assert_same};

pub fn register(suite: &mut Suite) {
    setups::register(suite, "scans::sums", sums);
    setups::register(suite, "scans::by_a_function", by_a_function);
    setups::register(suite, "scans::filters", filters);
    setups::register(suite, "scans::failures", failures);
    suite.each(On::Accelerators, "scans::of_many_tiles", many_tiles).needs(Need::Unchecked);
    suite.each(On::Accelerators, "scans::long_items_can_be_cancelled", long_items).needs(Need::Unchecked);
    suite
        .each(On::Accelerators, "scans::a_slow_one_into_pinned_memory_is_shared", slow_and_pinned)
        .needs(Need::Unchecked);
    suite.once("scans::threads_share_a_single_pass", single_pass);
    suite.once("scans::a_single_pass_can_fail_or_be_cancelled", single_pass_stopped);
    suite.once("scans::progress_rises_and_a_cancellation_stops_it", progress);
}

/// The order that the manual gives: the nodes that make up each prefix, merged from the left.
fn prefixes<T: Copy>(values: &[T], merge: impl Fn(T, T) -> T) -> Vec<T> {
    let mut levels = vec![values.to_vec()];
    while let Some(last @ [_, _, ..]) = levels.last().map(Vec::as_slice) {
        levels.push(last.chunks_exact(2).map(|pair| merge(pair[0], pair[1])).collect());
    }
    let mut all: Vec<T> = Vec::new();
    for count in 1..=values.len() {
        let (level, before) = (count.trailing_zeros(), count & (count - 1));
        let node = levels[level as usize][before >> level];
        all.push(if before == 0 { node } else { merge(all[before - 1], node) });
    }
    all
}

fn running(values: impl Iterator<Item = u32>) -> Vec<u32> {
    Vec::from_iter(values.scan(0u32, |sum, x| {
        *sum = sum.wrapping_add(x);
        Some(*sum)
    }))
}

#[kernel]
fn take(x: &mut u32) -> u32 {
    let old = *x;
    *x = old / 2;
    old
}

#[kernel]
fn rise(w: Window<u32, 1>) -> u32 {
    w.get(0, 0) - w.get(-1, 0)
}

fn sums(setup: &Setup) -> Result {
    let sched = &setup.sched;
    for len in setup.lengths() {
        let mut floats = setup.floats(len);
        floats.iter_mut().zip([-0.0, -0.0, 1e-42, -3e-42]).for_each(|(x, special)| *x = special);
        floats
            .iter_mut()
            .rev()
            .zip([f32::NEG_INFINITY, 1.0, f32::INFINITY])
            .take(len / 9)
            .for_each(|(x, it)| *x = it);
        let (right, mut out) = (prefixes(&floats, |a, b| a + b), vec![9.0; len]);
        let total = sched.run(each(&floats).prefix_sum(&mut out))?.value;
        assert_same(&out, &right);
        assert_same(&[total], &[right.last().copied().unwrap_or(0.0)]);
        let (resident, mut out) = (setup.array(&floats)?, sched.zeros(len)?);
        setup.check_traffic(&sched.run(each(&resident).prefix_sum(&mut out))?.report);
        assert_same(&out.host()?, &right);
        for extra in [0, 1] {
            let mut out = setup.array(&vec![9.0; len + extra])?;
            assert_same(&[sched.run(each(&resident).prefix_sum_exclusive(&mut out))?.value], &[total]);
            assert_same(&out.host()?, &[&[0.0], &right[..]].concat()[..len + extra]);
        }

        let (mut words, mut out) = (noise(len, 1), vec![9; len + 1]);
        let right = running(words.iter().map(|&x| scrambled(x, 3)));
        sched.run(each(&scramble(&words, 3)).prefix_sum_exclusive(&mut out))?;
        assert_equal(&out, &[&[0], &right[..]].concat());
        sched.run(rise(&right).over(len).prefix_sum(&mut out[..len]))?;
        assert_equal(&out[..len], &Vec::from_iter(right.iter().map(|x| x.wrapping_sub(right[0]))));
        let (right, halves) = (running(words.iter().copied()), Vec::from_iter(words.iter().map(|x| x / 2)));
        sched.run(take(&mut words).prefix_sum(&mut out[..len]))?;
        assert_eq!((&out[..len], words), (&right[..], halves), "a kernel that writes must run once");
    }
    let (mut grid, words) = (sched.zeros([900, 7])?, noise(900 * 5, 2));
    sched.run(each(&words).prefix_sum(&mut grid.view_mut([0..900, 1..6])?))?;
    assert_equal(&grid.view([0..900, 1..6])?.host()?, &running(words.into_iter()));
    Ok(())
}

/// It neither commutes nor associates, so any other order gives another value.
#[kernel_fn]
fn tangle<const N: usize>(left: [u32; N], mut right: [u32; N]) -> [u32; N] {
    right[0] = left[0] * 3 + right[N - 1];
    right[N - 1] = left[N - 1] * 5 + (right[0] ^ 9);
    right
}

fn tangled<const N: usize>(setup: &Setup) -> Result {
    for len in setup.lengths().into_iter().map(|len| len / N.div_ceil(4)) {
        let values = noise(N * len, 4).as_chunks::<N>().0.to_vec();
        let right = prefixes(&values, tangle);
        let (mut plain, mut out) = (vec![[0; N]; len], setup.sched.zeros(len)?);
        setup.sched.run(each(&values).scan::<tangle>(&mut plain))?;
        setup.sched.run(each(&setup.array(&values)?).scan::<tangle>(&mut out))?;
        assert_equal(&plain, &right);
        assert_equal(&out.host()?, &right);
    }
    Ok(())
}

fn by_a_function(setup: &Setup) -> Result {
    tangled::<2>(setup)?;
    tangled::<3>(setup)?;
    tangled::<64>(setup)
}

#[kernel]
fn below(x: &u32, limit: u32) -> Option<[u16; 3]> {
    (*x < limit).then_some([*x as u16, (*x >> 16) as u16, 7])
}

#[kernel]
fn emit(x: &mut u32) -> Option<u8> {
    *x += 1;
    (*x % 4 == 0).then_some((*x >> 8) as u8)
}

fn filters(setup: &Setup) -> Result {
    let sched = &setup.sched;
    for len in setup.lengths() {
        let mut words = noise(len, 5);
        let resident = setup.array(&words)?;
        for limit in [0, 1 << 20, 1 << 31, u32::MAX] {
            let mut right = Vec::from_iter(
                words.iter().filter(|&&x| x < limit).map(|&x| [x as u16, (x >> 16) as u16, 7]),
            );
            let kept = right.len();
            right.resize(kept + 3, [9; 3]);
            let (mut plain, mut out) = (vec![[9; 3]; kept + 3], setup.array(&vec![[9; 3]; kept + 3])?);
            assert_eq!(sched.run(below(&words, limit).filter(&mut plain))?.value, kept);
            let done = sched.run(below(&resident, limit).filter(&mut out))?;
            setup.check_traffic(&done.report);
            assert_eq!(done.value, kept);
            assert_equal(&plain, &right);
            assert_equal(&out.host()?, &right);
            if let Some(short) = kept.checked_sub(1) {
                let error = sched
                    .run(below(&resident, limit).filter(&mut out.view_mut(..short)?))
                    .unwrap_err()
                    .to_string();
                assert!(
                    error.contains(&format!("keeps {kept} items, but the destination has {short}")),
                    "{error}"
                );
                assert_equal(&out.host_range(short..)?, &right[short..]);
            }
        }
        let (after, mut out) = (Vec::from_iter(words.iter().map(|x| x.wrapping_add(1))), vec![0; len]);
        let kept = sched.run(emit(&mut words).filter(&mut out))?.value;
        assert_equal(
            &out[..kept],
            &Vec::from_iter(after.iter().filter(|&x| x % 4 == 0).map(|x| (x >> 8) as u8)),
        );
        assert_equal(&words, &after);
    }
    Ok(())
}

#[kernel]
fn inverse(x: &u32) -> u32 {
    1000 / *x
}

#[kernel_fn]
fn bounded(left: u32, right: u32) -> u32 {
    assert!(left + right <= 9000, "too much");
    left + right
}

fn failures(setup: &Setup) -> Result {
    let (sched, mut ones) = (&setup.sched, vec![1000; 9001]);
    let mut out = sched.zeros(9001)?;
    // No merge may be made that the scan does not need.
    sched.run(inverse(&setup.array(&ones[..9000])?).scan::<bounded>(&mut out.view_mut(..9000)?))?;
    let error = sched.run(inverse(&setup.array(&ones)?).scan::<bounded>(&mut out)).unwrap_err();
    assert!(
        matches!(error, Error::Kernel(KernelError::Reduction { cause: Cause::Panic { .. }, .. })),
        "{error}"
    );
    (ones[0], ones[8500], ones[8999]) = (1, 0, 0);
    let error = sched.run(inverse(&setup.array(&ones)?).scan::<bounded>(&mut out)).unwrap_err();
    assert!(matches!(error, Error::Kernel(KernelError::Item { item: 8500, .. })), "{error}");
    let error = sched.run(each(&ones[1..]).prefix_sum(&mut out)).unwrap_err().to_string();
    assert!(error.contains("has 9001 elements, but there are 9000 items"), "{error}");
    Ok(())
}

#[kernel]
fn wave(at: Index) -> f32 {
    (at.flat() % 1021) as f32 * 0.37 - 150.0
}

/// Enough for three levels of looking back.
fn many_tiles(device: &testkit::Device) -> Result {
    let (sched, len) = (builder().devices(&device.name).build()?, 4096 * 16 * 18 + 5);
    let (values, mut out) = (sched.collect(wave().over(len))?, sched.zeros(len)?);
    sched.run(each(&values).prefix_sum(&mut out))?;
    assert_same(&out.host()?, &prefixes(&values.host()?, |a, b| a + b));
    Ok(())
}

#[kernel]
fn unless_odd<T: bytemuck::Pod>(x: &u32, value: &T) -> Option<T> {
    (*x & 1 << 9 == 0).then_some(*value)
}

fn kept_on_threads<const N: usize>(sched: &Scheduler, words: &[u32]) -> Result {
    let values =
        Vec::from_iter(words.iter().map(|&x| -> [u16; N] { std::array::from_fn(|at| (x >> at) as u16) }));
    let mut right = Vec::from_iter(words.iter().zip(&values).filter(|it| it.0 & 1 << 9 == 0).map(|it| *it.1));
    let (kept, mut out) = (right.len(), vec![[9; N]; words.len()]);
    right.resize(words.len(), [9; N]);
    assert_eq!(sched.run(unless_odd(words, &values).filter(&mut out))?.value, kept);
    assert_equal(&out, &right);
    Ok(())
}

/// The CPU's tiles have up to 65,536 items.
fn single_pass() -> Result {
    let sched = builder().devices("cpu").threads(5).build()?;
    for len in [4 << 16, (11 << 16) + 77] {
        let (words, mut sums) = (noise(len, 6), vec![9; len + 1]);
        let done = sched.run(each(&words).prefix_sum_exclusive(&mut sums))?;
        assert_equal(&sums, &[&[0], &running(words.iter().copied())[..]].concat());
        assert_eq!((done.value, done.report.devices()[0].items()), (sums[len], len));
        let (pairs, mut out) = (words.as_chunks::<2>().0, sched.zeros(len / 2)?);
        sched.run(each(pairs).scan::<tangle>(&mut out))?;
        assert_equal(&out.host()?, &prefixes(pairs, tangle));
        kept_on_threads::<2>(&sched, &words)?;
        kept_on_threads::<3>(&sched, &words)?;
        kept_on_threads::<4>(&sched, &words)?;
    }
    Ok(())
}

#[kernel]
fn ripple(at: Index) -> u32 {
    at.flat() as u32
}

fn single_pass_stopped() -> Result {
    let (sched, mut ones) = (builder().devices("cpu").threads(5).build()?, vec![1000; 9 << 16]);
    let mut out = vec![0; ones.len()];
    let error = sched.run(inverse(&ones).scan::<bounded>(&mut out)).unwrap_err();
    assert!(matches!(error, Error::Kernel(KernelError::Reduction { .. })), "{error}");
    (ones[200_000], ones[270_000]) = (0, 0);
    for error in [
        sched.run(inverse(&ones).scan::<bounded>(&mut out)).err(),
        sched.run(inverse(&ones).prefix_sum(&mut out)).err(),
    ] {
        assert!(matches!(error, Some(Error::Kernel(KernelError::Item { item: 200_000, .. }))), "{error:?}");
    }
    let cancel = Cancel::new();
    let control = Control::new().cancel(&cancel).progress(|_| cancel.cancel());
    let stopped = sched
        .run_with(unless_odd(&ripple().over(1 << 30), &wave().over(1 << 30)).filter(&mut [0.0; 0]), control);
    assert!(matches!(stopped, Err(Error::Cancelled { .. })), "{stopped:?}");
    Ok(())
}

/// With fixed shares there are two passes.
fn progress() -> Result {
    let (sched, mut out, mut seen) =
        (builder().devices("cpu").shares(&[1.0]).build()?, vec![0.0; 100_000], Vec::new());
    sched.run_with(
        wave().over(100_000).prefix_sum(&mut out),
        Control::new().progress(|now| seen.push(now.done)),
    )?;
    assert!(seen.is_sorted() && seen.contains(&50_000) && seen.ends_with(&[100_000]), "{seen:?}");
    let cancel = Cancel::new();
    let stopped = sched.run_with(
        wave().over(100_000).prefix_sum(&mut out),
        Control::new().cancel(&cancel).progress(|_| cancel.cancel()),
    );
    assert!(matches!(stopped, Err(Error::Cancelled { .. })), "{stopped:?}");
    Ok(())
}

#[kernel]
fn stirred(x: &u32) -> u32 {
    const STEPS: usize = 300;
    let mut x = *x;
    for _ in 0..STEPS {
        x = (x ^ x >> 7) * 3;
    }
    x
}

/// Short items would be one pass of one piece.
fn long_items(device: &testkit::Device) -> Result {
    let (sched, cancel) = (builder().devices(&device.name).build()?, Cancel::new());
    let (words, mut sums) = (sched.collect(scramble(&noise(50_000, 1), 1))?, sched.zeros(50_000)?);
    let control = Control::new().cancel(&cancel).progress(|now| _ = (now.done > 0).then(|| cancel.cancel()));
    let stopped = sched.run_with(stirred(&words).prefix_sum(&mut sums), control);
    assert!(matches!(stopped, Err(Error::Cancelled { .. })), "{stopped:?}");
    Ok(())
}

fn slow_and_pinned(device: &testkit::Device) -> Result {
    let sched = builder().devices(&format!("cpu,{}", device.name)).threads(2).build()?;
    let (words, mut sums) = (noise(1 << 19, 2), sched.pinned(1 << 19)?);
    let right = running(words.iter().map(|word| stirred::item(word)));
    sched.warm(stirred(&words).prefix_sum(&mut sums))?;
    for is_first in [true, false] {
        sums.fill(0);
        let report = sched.run(stirred(&words).prefix_sum(&mut sums))?.report;
        assert_equal(&sums, &right);
        assert_eq!(report.to_string().contains("would have taken a second pass"), is_first, "{report}");
    }
    Ok(())
}
