//! What stands in for a feature that a device lacks. Each test has its device pose as one that does.

use gpu_kernel::{Bins, Cause, Error, Index, Launcher, kernel};
use gpu_mem::faults::{Call, Faults};
use testkit::{Device, Need, On, Result, Suite};

use crate::operands::{bits_of, pair};
use crate::pieces::launcher;

pub fn register(suite: &mut Suite) {
    let tests = [
        ("division_and_roots_are_exact", "intel-xe", division as fn(&Device) -> Result),
        ("integer_kernels_run_anywhere", "apple", integers),
        ("only_exact_floats_need_denormals", "amd-polaris", denormals),
        ("a_watchdog_gets_short_launches", "amd-rdna", watchdog),
    ];
    for (name, model, test) in tests {
        suite
            .each(On::OpenCl, &format!("modelled::{name}"), test)
            .env("TANDEM_MODEL", model)
            .needs(Need::NoTwin);
    }
}

#[kernel]
fn rounded(at: Index) -> [u32; 3] {
    let [a, b] = pair(at.flat() as u64);
    [bits_of(a / b), bits_of(a.sqrt()), bits_of(b.recip())]
}

fn division(device: &Device) -> Result {
    let (launcher, mut out) =
        (launcher(device)?, vec![[0; 3]; if testkit::checked() { 500 } else { 1 << 20 }]);
    assert!(!launcher.device().info().correctly_rounded_divide);
    launcher.run(rounded().write(&mut out))?;
    for (ours, number) in out.into_iter().zip(0..) {
        let [a, b] = pair(number);
        assert_eq!(ours, [a / b, a.sqrt(), 1.0 / b].map(bits_of), "{a:e} and {b:e}");
    }
    Ok(())
}

#[kernel]
fn add_up(x: &i64, sums: Bins<i64>) -> (usize, i64) {
    sums.add(*x as usize % 3, *x);
    (*x as usize % 5, *x)
}

fn integers(device: &Device) -> Result {
    let (launcher, mut random) = (launcher(device)?, fastrand::Rng::with_seed(1));
    assert!(!launcher.device().info().has_extension("cl_khr_int64_base_atomics"));
    let values = Vec::from_iter((0..999).map(|_| random.i64(..) >> random.u32(..64)));
    // The first table is gathered in work-group memory.
    for len in [3, 5000] {
        let (mut sums, mut last, mut right) = (vec![0; len], [0; 5], ([0i64; 3], [0; 5]));
        // Not `?`, as the suite would take a refusal for a reason to skip.
        assert!(launcher.run(add_up(&values, &mut sums).scatter(&mut last)).is_ok());
        for &x in &values {
            (right.0[x as usize % 3], right.1[x as usize % 5]) = (right.0[x as usize % 3].wrapping_add(x), x);
        }
        assert_eq!((&sums[..3], last), (&right.0[..], right.1));
    }
    let failed = launcher.run(add_up(&[0, 2, 1], &mut [0; 1]).scatter(&mut [0; 5]));
    assert!(matches!(failed, Err(Error::Item { item: 1, cause: Cause::Index { index: 2, len: 1 }, .. })));
    Ok(())
}

#[kernel]
fn halve(x: &f32) -> f32 {
    *x * 0.5
}

#[kernel(fast)]
fn halve_fast(x: &f32) -> f32 {
    *x * 0.5
}

#[kernel]
fn look_up(at: &u32, table: &[f32]) -> f32 {
    table[*at as usize]
}

fn denormals(device: &Device) -> Result {
    let (launcher, mut out) = (launcher(device)?, [0.0]);
    assert!(launcher.run(halve_fast(&[3.0]).write(&mut out)).is_ok() && out == [1.5]);
    assert!(launcher.run(look_up(&[1], &[0.0, 1e-45]).write(&mut out)).is_ok() && out == [1e-45]);
    if !testkit::checked() {
        let refusal = launcher.run(halve(&[3.0]).write(&mut out)).map_err(|error| error.to_string());
        assert!(refusal.is_err_and(|text| text.contains("flushes denormals") && text.contains("`fast`")));
    }
    Ok(())
}

#[kernel]
fn digits(at: Index, forbidden: usize) -> u32 {
    assert!(at.flat() < forbidden);
    let (mut rest, mut count) = (at.flat(), 0);
    while rest > 0 {
        (rest, count) = (rest / 10, count + 1);
    }
    count
}

fn watchdog(device: &Device) -> Result {
    let faults = Faults::new();
    let launcher = Launcher::new(&gpu_mem::Device::builder().faults(&faults).open(&device.name)?);
    let first = launcher.device().info().compute_units as usize * 64;
    let launches = |items: usize| -> Result<u64> {
        let (before, mut out) = (faults.calls(Call::Submit), vec![0; items]);
        launcher.run(digits(items).write(&mut out))?;
        assert!(out.into_iter().eq((0..items).map(|at| at.checked_ilog10().map_or(0, |log| log + 1))));
        Ok(faults.calls(Call::Submit) - before)
    };
    assert!(launches(20 * first)? >= 2 + launches(first)?);
    let failed = launcher.run(digits(3 * first).over(20 * first).sum());
    assert!(matches!(failed, Err(Error::Item { item, .. }) if item == 3 * first), "{failed:?}");
    let mut out = vec![77; 20 * first];
    assert!(launcher.run(digits(3 * first).write(&mut out)).is_err());
    assert!(out.iter().all(|&it| it == 77), "the array moves once, after all launches");
    Ok(())
}
