//! A chain is one kernel, and gives the bits and the failures of its links run one after another.

use gpu_kernel::__runtime::Task;
use gpu_kernel::{
    Bins, Call, Cause, Edges, Error, Index, Input, IntoJob, Kernel, Launcher, Ragged, Row, Window, each,
    kernel,
};
use gpu_mem::faults::{self, Faults};
use testkit::{Device, Need, On, Result, Suite};

use crate::arguments::refused;
use crate::pieces::{bits, floats, launcher, run, sizes};

#[kernel]
pub fn lerp(a: &f32, b: &f32, t: f32) -> f32 {
    *a + (*b - *a) * t
}

#[kernel]
pub fn square(x: &f32) -> f32 {
    *x * *x
}

#[kernel]
pub fn add(a: &f32, b: &f32) -> f32 {
    *a + *b
}

#[kernel(fast)]
fn negate(x: &f32) -> f32 {
    -*x
}

#[kernel]
fn wave(x: &f32) -> f32 {
    x.sin() * 3.0 / 7.0 + *x
}

#[kernel]
pub fn slope(w: Window<f32, 1>) -> f32 {
    w.get(1, 0) - w.get(0, -1)
}

#[kernel]
pub fn ramp(at: Index, table: &[f32]) -> f32 {
    table[at.x() % 3] * at.y() as f32
}

#[kernel]
fn total(row: Row<f32>) -> f32 {
    let mut sum = 0.0;
    for j in 0..row.len() {
        sum += row[j];
    }
    sum
}

#[kernel]
fn shifted(x: &f32, w: Window<f32, 2>) -> f32 {
    *x * w.get(-2, 2)
}

#[kernel]
pub fn tally(x: &f32, largest: &mut f32, signs: Bins<u32>) {
    *largest = largest.max(*x);
    signs.add((*x > 0.0) as usize, 1);
}

#[kernel]
fn spread<const N: usize>(x: &f32) -> [f32; N] {
    let mut all = [0.0; N];
    all[N - 1] = *x;
    all
}

#[kernel]
fn last<const N: usize>(all: &[f32; N]) -> f32 {
    all[N - 1] + all[0]
}

fn mapped(len: usize, item: impl Fn(usize) -> f32) -> Vec<f32> {
    (0..len).map(item).collect()
}

fn light_links(device: &Device) -> Result {
    let launcher = launcher(device)?;
    for (seed, len) in sizes(&[0, 1, 511, 513, 4099, 70_001]).enumerate() {
        let (x, y, mut out) = (floats(1, len), floats(2, len), vec![0.0; len]);
        let expected = mapped(len, |i| {
            let mixed = x[i] + (y[i] - x[i]) * 0.3;
            mixed * mixed + y[i] * y[i]
        });
        run(&launcher, seed as u64, add(&square(&lerp(&x, &y, 0.3)), &square(&y)).write(&mut out))?;
        assert_eq!(bits(&out), bits(&expected));
        let sum = run(&launcher, seed as u64, add(&square(&lerp(&x, &y, 0.3)), &square(&y)).sum())?;
        assert_eq!(sum.to_bits(), launcher.run(each(&expected).sum())?.to_bits());
    }
    Ok(())
}

/// So many results are streamed past the cache.
fn a_large_destination() -> Result {
    let (x, mut out) = (mapped(6_300_001, |i| (i % 1000) as f32), vec![0.0; 6_300_002]);
    Launcher::new(&gpu_mem::Device::open("cpu")?).run(add(&square(&x), &x).write(&mut out[1..]))?;
    assert!(out[1..].iter().zip(&x).all(|(out, x)| *out == x * x + x));
    Ok(())
}

fn every_kind_of_parameter(device: &Device) -> Result {
    let (launcher, [height, width], table) = (launcher(device)?, [37, 53], [1.5, -2.0, 0.25]);
    let len = height * width;
    let (image, rows, offsets) =
        (floats(3, len), floats(4, 2 * len), Vec::from_iter((0..=len).map(|i| i + i / 3)));
    let at = |i: usize, dx: isize, dy: isize| ((i % width) as isize + dx, (i / width) as isize + dy);
    let wrapped = |(x, y): (isize, isize)| {
        image[y.rem_euclid(height as isize) as usize * width + x.rem_euclid(width as isize) as usize]
    };
    let is_inside =
        |(x, y): (isize, isize)| (0..width as isize).contains(&x) && (0..height as isize).contains(&y);
    let padded = |at, outside| if is_inside(at) { wrapped(at) } else { outside };
    let sum = |row: &[f32]| row.iter().fold(0.0, |sum, value| sum + value);
    let expected = mapped(len, |i| {
        let slopes = (wrapped(at(i, 1, 0)) - wrapped(at(i, 0, -1)))
            + (padded(at(i, 1, 0), 9.0) - padded(at(i, 0, -1), 9.0));
        let sums = sum(&rows[2 * i..][..2]) + sum(&rows[offsets[i]..offsets[i + 1]]);
        (slopes + (table[i % width % 3] * (i / width) as f32 + sums)) * padded(at(i, -2, 2), -1.0)
    });
    let ragged = Ragged::new(&rows, &offsets)?;
    for seed in 0..3 {
        let (round, flat) = (slope(&image).edges(Edges::Wrap), slope(&image).edges(Edges::Constant(9.0)));
        let (placed, equal, uneven) = (ramp(&table).over([height, width]), total(&rows), total(&ragged));
        let mut out = vec![0.0; len];
        run(
            &launcher,
            seed,
            shifted(&add(&add(&round, &flat), &add(&placed, &add(&equal, &uneven))), &image)
                .edges(Edges::Constant(-1.0))
                .write(&mut out),
        )?;
        assert_eq!(bits(&out), bits(&expected));
    }
    Ok(())
}

fn the_last_link_may_write(device: &Device) -> Result {
    let (x, y, mut largest, mut signs) = (floats(5, 3000), floats(6, 3000), vec![1.0; 3000], [10, 20]);
    run(&launcher(device)?, 2, tally(&add(&x, &y), &mut largest, &mut signs))?;
    assert_eq!(largest, mapped(3000, |i| (x[i] + y[i]).max(1.0)));
    let positive = (0..3000).filter(|&i| x[i] + y[i] > 0.0).count() as u32;
    assert_eq!(signs, [3010 - positive, 20 + positive]);
    Ok(())
}

fn fast_links_leave_the_others_exact(device: &Device) -> Result {
    let (launcher, x, mut out) = (launcher(device)?, floats(7, 2000), vec![0.0; 2000]);
    launcher.run(negate(&wave(&negate(&x))).write(&mut out))?;
    assert_eq!(bits(&out), bits(&mapped(2000, |i| -wave::item(&-x[i]))));
    Ok(())
}

/// The values of the first fit a short block on the CPU's stack, and those of the second do not.
fn large_values(device: &Device) -> Result {
    let (launcher, x, mut out) = (launcher(device)?, floats(8, 70), vec![0.0; 70]);
    launcher.run(last(&spread::<100>(&x)).write(&mut out))?;
    assert_eq!(out, x);
    launcher.run(last(&spread::<4200>(&negate(&x))).write(&mut out))?;
    assert_eq!(out, mapped(70, |i| -x[i]));
    Ok(())
}

#[kernel]
pub fn fetch(at: &u32, table: &[u32]) -> u32 {
    table[*at as usize]
}

#[kernel]
pub fn share(by: &u32) -> u32 {
    100 / *by
}

#[kernel]
pub fn pick(a: &u32, b: &u32) -> u32 {
    [1, 2, 3][(*a ^ *b) as usize % 128]
}

/// It never ends for 0, which is what a link that failed gives.
#[kernel]
fn doublings(n: &u32) -> u32 {
    let (mut n, mut count) = (*n, 0);
    while n < 1000 {
        (n, count) = (2 * n, count + 1);
    }
    count
}

fn failures(device: &Device) -> Result {
    let (launcher, table) = (launcher(device)?, [100, 96]);
    let (mut at, mut by, mut out) = (vec![0; 3000], vec![1; 3000], vec![0; 3000]);
    let mut fails = |at: &[u32], by: &[u32], link: &str, lowest: usize, why: Cause| {
        let (fetched, shared) = (fetch(at, &table), share(by));
        let written = launcher.run(pick(&fetched, &shared).write(&mut out));
        for result in [written, launcher.run(doublings(&pick(&fetched, &shared)).max()).map(drop)] {
            let Err(Error::Item { kernel, item, cause, .. }) = result else { panic!("{result:?}") };
            assert_eq!((&*kernel, item, cause), (link, lowest, why));
        }
    };
    by[1500] = 0;
    fails(&at, &by, "share", 1500, Cause::DivisionByZero);
    at[1501] = 7;
    fails(&at, &by, "share", 1500, Cause::DivisionByZero);
    at[1500] = 5;
    fails(&at, &by, "fetch", 1500, Cause::Index { index: 5, len: 2 });
    at[1499] = 1;
    fails(&at, &by, "pick", 1499, Cause::Index { index: 4, len: 3 });
    Ok(())
}

fn one_program_and_one_launch(device: &Device) -> Result {
    let faults = Faults::new();
    let launcher = Launcher::new(&gpu_mem::Device::builder().faults(&faults).open(&device.name)?);
    let (x, y, mut out) = ([1.0, 2.0], [3.0, 6.0], [0.0; 2]);
    launcher.run(square(&lerp(&x, &y, 0.5)).write(&mut out))?;
    assert_eq!(out, [4.0, 16.0]);
    launcher.run(square(&lerp(&y, &y, 0.25)).write(&mut out))?;
    assert_eq!(out, [9.0, 36.0]);
    assert_eq!([faults::Call::Compile, faults::Call::Submit].map(|call| faults.calls(call)), [1, 2]);

    // The same kernels in another order are another program.
    launcher.run(lerp(&square(&x), &y, 0.25).write(&mut out))?;
    assert_eq!(out, [1.5, 4.5]);
    launcher.run(lerp(&y, &square(&x), 0.25).write(&mut out))?;
    assert_eq!(out, [2.5, 5.5]);
    Ok(())
}

/// Each level uses the one below twice, so a link for each use would be 2^40 of them.
fn doubled<K: Kernel<Output = f32>>(launcher: &Launcher, call: &Call<'_, K>, levels: u32) -> Result<f32> {
    let twice = add(call, call);
    if levels == 1 { Ok(launcher.run(twice.sum())?) } else { doubled::<add>(launcher, &twice, levels - 1) }
}

fn a_call_passed_twice_runs_once(device: &Device) -> Result {
    assert_eq!(doubled(&launcher(device)?, &square(&[1.0, 2.0]), 40)?, 5.0 * 2f32.powi(40));
    Ok(())
}

fn task<'a>(job: impl IntoJob<'a>) -> Task<'a> {
    job.into_job().into_task().expect("the arguments fit")
}

fn sum_of_squares(x: &(impl Input<Item = f32> + ?Sized)) -> Result<f32> {
    Ok(Launcher::new(&gpu_mem::Device::open("cpu")?).run(square(x).sum())?)
}

fn arguments() -> Result {
    let (x, y, seven) = (vec![1.0f32; 6], [2.0f32; 6], [0.0f32; 7]);
    let buffer = gpu_mem::Device::open("cpu")?.upload(&y)?;
    let operands = |task: Task<'_>| task.operands().len();
    assert_eq!(operands(task(add(&add(&x, &y), &add(&x[..], &y)).sum())), 2);
    assert_eq!(operands(task(add(&square(&buffer), &buffer.as_slice()).sum())), 1);
    let ragged = Ragged::new(&x, &[0, 2, 6])?;
    assert_eq!(operands(task(add(&total(&ragged), &total(&ragged)).sum())), 2);
    let edged = |outside| slope(&x).over(6).edges(Edges::Constant(outside));
    assert_eq!(operands(task(add(&edged(1.0), &add(&edged(1.0), &edged(2.0))).sum())), 2);

    let key = |task: Task<'_>| task.key();
    assert_eq!(key(task(add(&square(&x), &y).sum())), key(task(add(&square(&y), &x).sum())));
    assert_ne!(key(task(add(&square(&x), &y).sum())), key(task(add(&x, &square(&y)).sum())));
    assert_ne!(key(task(add(&add(&x, &y), &x).sum())), key(task(add(&add(&x, &y), &y).sum())));
    assert!(task(square(&square(&x)).sum()).is_exact() && !task(square(&negate(&x)).sum()).is_exact());

    refused(add(&x, &square(&seven)).sum(), "`x` of `square` has 7 elements, but `a` gives 6 items");
    refused(square(&slope(&x)).sum(), "the window `w` of `slope` needs a shape");
    refused(
        square(&slope(&x).over([2, 3])).over([3, 2]).sum(),
        "`slope` runs over [2, 3], but `.over` gives [3, 2]",
    );
    refused(square(&slope(&x).over(6)).over([3, 2]).sum(), "`slope` runs over [6]");
    refused(square(&slope(&x)).over(6).edges(Edges::Wrap).sum(), "it has no window");
    refused(square(&square(&x).edges(Edges::Wrap)).sum(), "in `square`, edges were given");
    assert_eq!(task(square(&square(&x).over(6)).over([3, 2]).sum()).items(), 6);
    assert_eq!(sum_of_squares(&y[..])?, 24.0);
    Ok(())
}

mod their_own {
    use gpu_kernel::*;

    #[kernel_fn]
    fn each(x: u32) -> u32 {
        x + 1
    }

    #[kernel_fn]
    fn sum_over(x: u32) -> u32 {
        x + 3
    }

    #[kernel_fn]
    fn transpose(x: u32) -> u32 {
        x - 3
    }

    #[kernel]
    pub fn next(x: &u32) -> u32 {
        transpose(sum_over(each(*x)))
    }
}

pub fn register(suite: &mut Suite) {
    suite.each(On::All, "chains::light_links", light_links);
    suite.once("chains::a_large_destination", a_large_destination).needs(Need::Unchecked);
    suite.each(On::All, "chains::every_kind_of_parameter", every_kind_of_parameter);
    suite.each(On::All, "chains::the_last_link_may_write", the_last_link_may_write);
    suite.each(On::All, "chains::fast_links_leave_the_others_exact", fast_links_leave_the_others_exact);
    suite.each(On::All, "chains::large_values", large_values).needs(Need::Unchecked);
    suite.each(On::All, "chains::failures", failures);
    suite.each(On::Accelerators, "chains::one_program_and_one_launch", one_program_and_one_launch);
    suite.each(On::All, "chains::a_call_passed_twice_runs_once", a_call_passed_twice_runs_once);
    suite.once("chains::arguments", arguments);
    suite.once("chains::a_users_each_is_theirs", || {
        assert_eq!(their_own::next::item(&1), 2);
        Ok(())
    });
}
