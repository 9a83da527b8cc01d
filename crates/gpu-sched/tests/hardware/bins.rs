//! Bins of floats against exact arithmetic, bins that keep the lowest or the highest, and large tables.

use gpu_sched::{Binned, Bins, Max, Min, each, kernel, kernel_fn};
use num_bigint::BigInt;
use testkit::{Need, On, Result, Suite};

use crate::jobs::noise;
use crate::setups::{self, Setup, assert_equal, assert_same};
use crate::{beside_cpu, builder};

pub fn register(suite: &mut Suite) {
    setups::register(suite, "bins::exact_sums", exact_sums);
    setups::register(suite, "bins::special_values", special_values);
    setups::register(suite, "bins::extremes", extremes);
    suite.each(On::Accelerators, "bins::a_large_table_travels_once", large_tables).needs(Need::Unchecked);
}

#[kernel]
fn deposit<T: Binned>(cell: &u32, charge: &T, grid: Bins<T>) {
    grid.add(*cell as usize % grid.len(), *charge);
}

#[kernel]
fn drain(cell: &u32, charge: &mut f32, grid: Bins<f32>) {
    grid.add(*cell as usize % grid.len(), *charge);
    *charge = 0.0;
}

#[kernel]
fn mean(cell: &u32, charge: f32, grid: Bins<f32>, counts: Bins<u32>) {
    grid.add(*cell as usize % grid.len(), charge);
    counts.add(*cell as usize % counts.len(), 1);
}

/// In units of the smallest `f64`.
fn exactly(x: f64) -> BigInt {
    let (exponent, fraction) = (x.to_bits() >> 52 & 0x7ff, x.to_bits() as i64 & ((1 << 52) - 1));
    BigInt::from((fraction | i64::from(exponent > 0) << 52) * x.signum() as i64) << (exponent.max(1) - 1)
}

macro_rules! check_sums {
    ($setup:ident, $ty:ty, $cells:expr, $values:expr, $old:expr) => {{
        let (cells, values, old): (&[u32], &[$ty], &[$ty]) = ($cells, $values, $old);
        let mut exact = Vec::from_iter(old.iter().map(|&x| exactly(x.into())));
        cells
            .iter()
            .zip(values)
            .for_each(|(&cell, &x)| exact[cell as usize % old.len()] += exactly(x.into()));
        let (mut plain, mut grid) = (old.to_vec(), $setup.array(old)?);
        $setup.sched.run(deposit(cells, values, &mut plain))?;
        $setup.sched.run(deposit(&$setup.array(cells)?, &$setup.array(values)?, &mut grid))?;
        assert_equal(&grid.host()?, &plain);
        for (sum, exact) in plain.iter().zip(exact) {
            let [down, own, up] =
                [sum.next_down(), *sum, sum.next_up()].map(|it| (exactly(it.into()) - &exact).into_parts().1);
            let nearest_other = down.min(up);
            assert!(
                own < nearest_other || own == nearest_other && sum.to_bits() % 2 == 0,
                "{sum:e} is not the nearest"
            );
        }
        plain
    }};
}

fn exact_sums(setup: &Setup) -> Result {
    let (len, mut random) =
        (if testkit::checked() { 1500 } else { 20_000 }, setup.random.borrow_mut().fork());
    let cells = noise(len, 1);
    // Under a checker one size has a table in work-group memory, and one has not.
    for &bins in if testkit::checked() { &[1, 400][..] } else { &[1, 200, 2000] } {
        // Exponents from a narrow range make for ties and for cancellation.
        for (low, range) in [(0, 3), (0, 230), (100, 30), (126, 2)] {
            let mut single = |_| {
                f32::from_bits(
                    random.u32(..) & 0x807f_ffff & !0 << random.u32(..24) | (low + random.u32(..range)) << 23,
                )
            };
            let (mut values, old) =
                (Vec::from_iter((0..len).map(&mut single)), Vec::from_iter((0..bins).map(single)));
            let (sums, mut grid) = (check_sums!(setup, f32, &cells, &values, &old), old.clone());
            setup.sched.run(drain(&cells, &mut values, &mut grid))?;
            assert_same(&grid, &sums);
        }
        for (low, range) in [(0, 60), (900, 200), (2000, 25)] {
            let mut double = |_| {
                f64::from_bits(
                    random.u64(..) & !(0x7ff << 52) & !0 << random.u32(..53)
                        | (low + random.u64(..range)) << 52,
                )
            };
            let (values, old) =
                (Vec::from_iter((0..len).map(&mut double)), Vec::from_iter((0..bins / 8 + 1).map(double)));
            check_sums!(setup, f64, &cells, &values, &old);
        }
    }
    // Enough of one sign to overflow the cells in work-group memory.
    check_sums!(setup, f32, &cells, &vec![0.999; len], &[0.0; 2]);
    check_sums!(setup, f32, &cells, &vec![-1234.567; len], &[0.0; 2]);
    Ok(())
}

fn special_values(setup: &Setup) -> Result {
    const INFINITY: f32 = f32::INFINITY;
    let cases: [(f32, &[f32], f32); 14] = [
        (-0.0, &[], -0.0),
        (-0.0, &[-0.0, -0.0], -0.0),
        (-0.0, &[-0.0, 0.0], 0.0),
        (-0.0, &[1.5, -1.5], 0.0),
        (-1.5, &[1.5], 0.0),
        (1.0, &[INFINITY, -5.0], INFINITY),
        (-INFINITY, &[5.0], -INFINITY),
        (-INFINITY, &[INFINITY], f32::NAN),
        (0.0, &[f32::NAN], f32::NAN),
        (f32::NAN, &[1.0], f32::NAN),
        (f32::MAX, &[f32::MAX, -f32::MAX], f32::MAX),
        (f32::MIN, &[f32::MIN], -INFINITY),
        (1e-45, &[1e30, 1e-45, -1e30], 3e-45),
        (16_777_216.0, &[1.0, 1e-30], 16_777_218.0),
    ];
    let (cells, values): (Vec<u32>, Vec<f32>) =
        (0..).zip(&cases).flat_map(|(at, it)| it.1.iter().map(move |&x| (at, x))).unzip();
    // The larger table is surveyed first.
    for bins in [14, 3000] {
        let mut grid = Vec::from_iter((0..bins).map(|at| cases.get(at).map_or(0.0, |case| case.0)));
        setup.sched.run(deposit(&cells, &values, &mut grid))?;
        assert_same(&grid[..14], &cases.map(|case| case.2));
        grid.fill(-0.0);
        setup.sched.run(deposit(&[1, 2], &[0.0, -0.0], &mut grid))?;
        assert_same(&grid[..3], &[-0.0, 0.0, -0.0]);
    }
    Ok(())
}

#[kernel_fn]
fn lower<T: Binned>(bins: Bins<T, Min>, cell: u32, value: T) {
    bins.add(cell as usize % bins.len(), value);
}

#[kernel]
fn bound<T: Binned>(cell: &u32, value: &T, lowest: Bins<T, Min>, highest: Bins<T, Max>) {
    lower(lowest, *cell, *value);
    highest.add(*cell as usize % highest.len(), *value);
}

fn extremes(setup: &Setup) -> Result {
    let len = if testkit::checked() { 1500 } else { 9000 };
    let (cells, words) = (noise(len, 1), noise(len + 5000, 2));
    macro_rules! check {
        ($convert:expr, $lesser:expr, $greater:expr, $same:expr) => {
            for bins in [300, 5000] {
                let all = Vec::from_iter(words.iter().copied().map($convert));
                let (values, mut right) = (&all[..len], [(); 2].map(|()| all[len..][..bins].to_vec()));
                let (mut lowest, mut highest) = (right[0].clone(), setup.array(&right[1])?);
                setup.sched.run(bound(&cells, values, &mut lowest, &mut highest))?;
                for (bin, &value) in cells.iter().map(|&cell| cell as usize % bins).zip(values) {
                    (right[0][bin], right[1][bin]) =
                        ($lesser(right[0][bin], value), $greater(right[1][bin], value));
                }
                $same(&lowest, &right[0]);
                $same(&highest.host()?, &right[1]);
            }
        };
    }
    check!(|x| x, u32::min, u32::max, assert_equal);
    check!(|x| i64::from(x as i32) << (x % 33), i64::min, i64::max, assert_equal);
    let special = [f32::NAN, -f32::NAN, 0.0, -0.0, f32::INFINITY, -1e-42, 3.5, -2.0];
    let pick = |wanted| {
        move |a: f32, b: f32| if a.is_nan() || !b.is_nan() && b.total_cmp(&a) == wanted { b } else { a }
    };
    check!(
        |x| special[x as usize % 8],
        pick(std::cmp::Ordering::Less),
        pick(std::cmp::Ordering::Greater),
        assert_same
    );
    Ok(())
}

fn large_tables(device: &testkit::Device) -> Result {
    let (cells, bins) = (noise(400_000, 1), 3_000_000);
    let (ones, mut right) = (vec![1u32; cells.len()], vec![7; bins]);
    cells.iter().for_each(|&cell| right[cell as usize % bins] += 1);
    for settings in [builder().devices(&device.name), beside_cpu(device, [1.0, 1.0])] {
        let (sched, mut counts) = (settings.build()?, vec![7; bins]);
        let report = sched.run(deposit(&cells, &ones, &mut counts))?.report;
        assert_equal(&counts, &right);
        // Its own table comes back, and it may help to merge that.
        assert!(report.devices().iter().all(|it| it.downloaded() <= 2 * 4 * bins as u64), "{report}");
    }
    // All planes of these would take over a gigabyte.
    let sched = builder().devices(&device.name).memory_limit(400 << 20).build()?;
    let mut grid = sched.zeros(4 * bins)?;
    let (cells, mut counts) = (sched.collect(each(&cells))?, sched.zeros(16)?);
    let report = sched.run(mean(&cells, 0.5, &mut grid, &mut counts))?.report;
    assert!(report.devices()[0].downloaded() < 1 << 16, "{report}");
    assert_eq!(sched.run(each(&grid).sum())?.value, 200_000.0);
    assert_eq!(counts.to_vec()?.iter().sum::<u32>(), 400_000);
    Ok(())
}
