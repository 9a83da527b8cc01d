//! Runs one check of an algorithm in each of the ways that take it down different paths.

use std::cell::RefCell;

use fastrand::Rng;
use gpu_sched::{Array, Pod, Report, Scheduler, kernel};
use testkit::{Need, On, Result, Suite, Test};

use crate::{beside_cpu, builder};

pub struct Setup {
    pub sched: Scheduler,
    pub random: RefCell<Rng>,
    /// Whether only a device runs anything, and has room for all arrays.
    pub is_resident: bool,
}

/// Room for a few tiles, and not for the longest arrays.
const BUDGET: u64 = 1 << 20;

/// Gives the test on devices.
pub fn register<'a>(suite: &'a mut Suite, name: &str, check: fn(&Setup) -> Result) -> &'a mut Test {
    let run = move |settings: gpu_sched::SchedulerBuilder, is_resident| {
        check(&Setup { sched: settings.build()?, random: Rng::with_seed(7).into(), is_resident })
    };
    suite.once(&format!("{name}::on_the_cpu"), move || run(builder().devices("cpu"), false)).timeout(300);
    let on_devices = move |device: &testkit::Device| {
        let mut random = Rng::with_seed(3);
        run(builder().devices(&device.name), true)?;
        // The other ways have the same device code, and checkers are slow.
        if testkit::checked() {
            return Ok(());
        }
        run(builder().devices(&device.name).memory_limit(BUDGET), false)?;
        run(beside_cpu(device, [random.f64(), random.f64()]), false)?;
        run(beside_cpu(device, [random.f64(), random.f64()]).verify(true), false)
    };
    suite.each(On::Accelerators, name, on_devices).needs(Need::NoTwin).timeout(600)
}

#[kernel]
fn rewrite<T: Pod>(x: &mut T) -> u8 {
    let old = *x;
    *x = old;
    0
}

impl Setup {
    /// Lengths around those of tiles, and one of many tiles.
    pub fn lengths(&self) -> Vec<usize> {
        if testkit::checked() {
            vec![0, 4200]
        } else {
            vec![0, 1, 2, 33, 2047, 4096, 4097, 8192, 70_001, 150_000]
        }
    }

    /// An array that is wherever a job last wrote it.
    pub fn array<T: Pod>(&self, values: &[T]) -> Result<Array<T>> {
        let mut array = self.sched.array_from(values.len(), values)?;
        self.sched.run(rewrite(&mut array).max())?;
        Ok(array)
    }

    /// Of many magnitudes and both signs, so that sums depend on their order.
    pub fn floats(&self, len: usize) -> Vec<f32> {
        let random = &mut self.random.borrow_mut();
        (0..len).map(|_| (random.f32() - 0.5) * (1 << random.u32(..20)) as f32).collect()
    }

    /// On one device, nothing but a few totals may travel. The CPU is no worker there, so it cannot have stood in.
    pub fn check_traffic(&self, report: &Report) {
        let moved: u64 = report.devices().iter().map(|it| it.uploaded() + it.downloaded()).sum();
        assert!(
            !self.is_resident || moved <= 64 + report.items() as u64 / 64,
            "{moved} bytes moved\n{report}"
        );
    }
}

/// Panics at the first element whose bits differ. All NaNs are alike.
#[track_caller]
pub fn assert_same(ours: &[f32], right: &[f32]) {
    let wrong =
        ours.iter().zip(right).position(|(a, b)| a.to_bits() != b.to_bits() && !(a.is_nan() && b.is_nan()));
    assert_eq!((wrong.map(|at| (at, ours[at], right[at])), ours.len()), (None, right.len()));
}

#[track_caller]
pub fn assert_equal<T: PartialEq + std::fmt::Debug>(ours: &[T], right: &[T]) {
    let wrong = ours.iter().zip(right).position(|(a, b)| a != b);
    assert_eq!((wrong.map(|at| (at, &ours[at], &right[at])), ours.len()), (None, right.len()));
}
