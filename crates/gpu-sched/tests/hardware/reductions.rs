//! `argmin`, `count`, tuples, vectors and stored reductions, against plain Rust.

use gpu_sched::gpu_mem::faults::Call;
use gpu_sched::{Index, Row, Scheduler, each, kernel};
use testkit::{On, Result, Suite};

use crate::faults::faulty;
use crate::jobs::noise;
use crate::{beside_cpu, builder};

pub fn register(suite: &mut Suite) {
    suite.once("reductions::on_the_cpu", || all(&builder().devices("cpu").build()?));
    let split = |device: &testkit::Device| {
        all(&builder().devices(&device.name).build()?)?;
        all(&beside_cpu(device, [1.0, 2.0]).verify(true).build()?)
    };
    suite.each(On::Accelerators, "reductions::split", split).timeout(300);
    suite.each(On::Accelerators, "reductions::a_batch_of_stored_ones_never_waits", stored_in_a_batch);
}

#[kernel]
fn is_odd(x: &u32) -> bool {
    *x % 2 == 1
}

#[kernel]
fn parts(x: &u32) -> (u8, [f32; 3], i64) {
    (*x as u8, [1.0, (*x % 16) as f32, -0.5], -(*x as i64))
}

#[kernel]
fn columns(row: Row<u32>) -> [u32; 2] {
    [row[0], row[1]]
}

#[cfg(feature = "glam")]
#[kernel]
fn vector(x: &u32) -> (gpu_sched::glam::Vec3, gpu_sched::glam::Vec4) {
    let number = (*x % 16) as f32;
    (gpu_sched::glam::Vec3::new(number, 1.0, -number), gpu_sched::glam::Vec4::splat(number))
}

/// The sum in pairs that the manual describes.
pub fn in_pairs(values: &[f32]) -> f32 {
    let left = values.len().next_power_of_two() / 2;
    if left == 0 {
        values.first().copied().unwrap_or(0.0)
    } else {
        in_pairs(&values[..left]) + in_pairs(&values[left..])
    }
}

fn all(sched: &Scheduler) -> Result {
    let lengths: &[usize] =
        if testkit::checked() { &[0, 33, 2500] } else { &[0, 1, 31, 33, 257, 2048, 2049, 600_001] };
    for &len in lengths {
        let words = noise(len, len as u64);
        macro_rules! ranks {
            ($($convert:expr),*) => {$(
                let values = Vec::from_iter(words.iter().copied().map($convert));
                let all = || values.iter().copied().enumerate();
                assert_eq!(sched.run(each(&values).argmin())?.value, all().min_by_key(|it| it.1), "{len}");
                assert_eq!(sched.run(each(&values).argmax())?.value, all().rev().max_by_key(|it| it.1), "{len}");
            )*};
        }
        ranks!(|x| x as i8, |x| u64::from(x % 1000) << 50);

        let special = [f32::NAN, -f32::NAN, 0.0, -0.0, f32::INFINITY, 1e-42, 3.5];
        for kinds in [2, 4, 7] {
            let floats = Vec::from_iter(words.iter().map(|&x| special[x as usize % kinds]));
            let numbers = || floats.iter().copied().enumerate().filter(|it| !it.1.is_nan());
            let bits =
                |found: Option<(usize, f32)>| found.map(|(at, x)| (at, (!x.is_nan()).then(|| x.to_bits())));
            let all_nan = (len > 0).then_some((0, f32::NAN));
            let lowest = numbers().min_by(|a, b| a.1.total_cmp(&b.1)).or(all_nan);
            assert_eq!(bits(sched.run(each(&floats).argmin())?.value), bits(lowest), "{len}");
            let highest = numbers().rev().max_by(|a, b| a.1.total_cmp(&b.1)).or(all_nan);
            assert_eq!(bits(sched.run(each(&floats).argmax())?.value), bits(highest), "{len}");
            let least = sched.run(each(&floats).min())?.value;
            assert_eq!(bits(lowest.map(|it| (it.0, least))), bits(lowest), "{len}");
        }

        assert_eq!(sched.run(is_odd(&words).count())?.value, words.iter().filter(|&x| x % 2 == 1).count());
        let small = words.iter().map(|x| x % 16).sum::<u32>() as f32;
        let sums = (
            words.iter().fold(0u8, |sum, &x| sum.wrapping_add(x as u8)),
            [len as f32, small, 0.0 - len as f32 / 2.0],
            -words.iter().map(|&x| i64::from(x)).sum::<i64>(),
        );
        assert_eq!(sched.run(parts(&words).sum())?.value, sums);
        let highest = sched.run(parts(&words).max())?.value;
        assert_eq!(highest.0, words.iter().map(|&x| x as u8).max().unwrap_or(0));
        assert_eq!(highest.2, words.iter().map(|&x| -i64::from(x)).max().unwrap_or(i64::MIN));
        #[cfg(feature = "glam")]
        {
            let (three, four) = sched.run(vector(&words).sum())?.value;
            assert_eq!((three.to_array(), four.to_array()), ([small, len as f32, -small], [small; 4]));
        }

        let table = sched.array_from([len / 2, 2], &words[..len / 2 * 2])?;
        let column =
            |first| words[..len / 2 * 2].iter().skip(first).step_by(2).copied().min().unwrap_or(u32::MAX);
        assert_eq!(sched.run(columns(&table).min())?.value, [column(0), column(1)]);

        let floats = Vec::from_iter(words.iter().map(|&x| x as f32 / 7.0));
        let (resident, mut totals, mut plain) =
            (sched.array_from(len, &floats)?, sched.array_from(3, &[5.0; 3])?, [5.0]);
        for _ in 0..3 {
            sched.run(each(&resident).sum().store(&mut totals.view_mut(1..2)?))?;
            sched.run(each(&floats).sum().store(&mut plain))?;
            assert_eq!(
                (totals.to_vec()?, plain),
                (vec![5.0, in_pairs(&floats), 5.0], [in_pairs(&floats)]),
                "{len}"
            );
        }
        let error = sched.run(each(&floats).sum().store(&mut totals)).unwrap_err().to_string();
        assert!(error.contains("one element, not of 3"), "{error}");
    }
    Ok(())
}

#[kernel]
fn add_total(x: &mut u32, total: &[u32], at: Index) {
    *x += total[0] + at.flat() as u32;
}

fn stored_in_a_batch(device: &testkit::Device) -> Result {
    let (faults, opened) = faulty(device)?;
    let (sched, mut model) = (builder().device(&opened).build()?, noise(3000, 1));
    let (mut x, mut total, mut waited) =
        (sched.array_from(3000, &model)?, sched.zeros::<u32>(1)?, Vec::new());
    // A plan is made again now and then, and the first runs measure the device.
    while waited.len() < if testkit::checked() { 2 } else { 40 } && !waited.contains(&0) {
        let waits = sched.batch(|batch| {
            let before = faults.calls(Call::Wait);
            for _ in 0..3 {
                batch.run(each(&x).sum().store(&mut total))?;
                batch.run(add_total(&mut x, &total))?;
                let sum = crate::jobs::total(model.iter().copied());
                model.iter_mut().zip(0..).for_each(|(x, at)| *x = x.wrapping_add(sum).wrapping_add(at));
            }
            Ok(faults.calls(Call::Wait) - before)
        })?;
        waited.push(waits);
    }
    assert!(testkit::checked() || waited.contains(&0), "every batch waited: {waited:?}");
    assert_eq!(x.to_vec()?, model);
    Ok(())
}
