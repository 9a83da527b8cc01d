//! Sorts against std's stable sort, and what is left of the elements when one fails.

use gpu_sched::gpu_mem::faults::{Call, Fault};
use gpu_sched::{Cancel, Control, Error, Pod, Ranked, bytemuck, sort_by_key};
use testkit::{Need, On, Result, Suite};

use crate::builder;
use crate::faults::{faulty, recover};
use crate::jobs::{noise, scramble, scrambled};
use crate::setups::{self, Setup, assert_equal};

pub fn register(suite: &mut Suite) {
    setups::register(suite, "sorts::of_pairs", pairs);
    setups::register(suite, "sorts::of_every_type", every_type).needs(Need::Unchecked);
    suite
        .each(On::Accelerators, "sorts::a_fault_loses_no_element", faults)
        .needs(Need::Unchecked)
        .timeout(600);
    suite.once("sorts::a_cancellation_loses_no_element", cancellation);
}

fn check<K: Ranked, V: Pod>(
    setup: &Setup,
    keys: &[K],
    value: fn(usize) -> V,
    order: fn(&K, &K) -> std::cmp::Ordering,
) -> Result {
    let mut positions = Vec::from_iter(0..keys.len());
    positions.sort_by(|&a, &b| order(&keys[a], &keys[b]));
    let right = (
        Vec::from_iter(positions.iter().map(|&at| keys[at])),
        Vec::from_iter(positions.into_iter().map(value)),
    );
    let compare = |keys: &[K], values: &[V]| {
        assert_equal::<u8>(bytemuck::cast_slice(keys), bytemuck::cast_slice(&right.0));
        assert_equal::<u8>(bytemuck::cast_slice(values), bytemuck::cast_slice(&right.1));
    };
    let (mut plain, mut values) = (keys.to_vec(), Vec::from_iter((0..keys.len()).map(value)));
    let (mut resident, mut resident_values) = (setup.array(keys)?, setup.array(&values)?);
    if !testkit::checked() {
        setup.sched.sort_by_key(&mut plain, &mut values)?;
        compare(&plain, &values);
    }
    setup.check_traffic(&setup.sched.sort_by_key(&mut resident, &mut resident_values)?.report);
    compare(&resident.host()?, &resident_values.host()?);
    Ok(())
}

fn pairs(setup: &Setup) -> Result {
    // Each pass takes a checker some seconds.
    if testkit::checked() {
        return check(
            setup,
            &Vec::from_iter(noise(4200, 1).into_iter().map(|x| x as i16)),
            |at| [at as u32; 2],
            Ord::cmp,
        );
    }
    for len in setup.lengths() {
        let words = noise(len, len as u64);
        let shapes: [fn(u32, u32) -> u32; 4] = [|_, x| x, |_, x| x % 3, |at, _| !at, |_, x| x >> (x % 32)];
        for shape in shapes {
            check(
                setup,
                &Vec::from_iter((0..).zip(&words).map(|(at, &x)| shape(at, x))),
                |at| at as u32,
                Ord::cmp,
            )?;
        }
        let (mut keys, mut right) = (setup.sched.array_from(len, &words)?, words);
        right.sort();
        setup.sched.sort(&mut keys)?;
        assert_equal(&keys.host()?, &right);
    }
    // In the first tile on CUDA, every digit wants the widest gap, and there is no room for that.
    check(setup, &Vec::from_iter((0..8192 + 7 * 256).map(|at| at as u8)), |at| at as u32, Ord::cmp)?;
    let error = setup.sched.sort_by_key(&mut [1, 2], &mut [1]).unwrap_err().to_string();
    assert!(error.contains("2 keys, but 1 values"), "{error}");
    let mut grid = setup.sched.array_from([2, 3], &[9u32, 8, 7, 3, 2, 1])?;
    setup.sched.sort_by_key(&mut grid.view_mut([0..2, 0..2])?, &mut [(); 4])?;
    assert_eq!(grid.to_vec()?, [2, 3, 7, 8, 9, 1]);
    Ok(())
}

fn every_type(setup: &Setup) -> Result {
    let mut words = noise(2 * 70_001, 9);
    let special =
        [0.0, -0.0, f32::NAN, -f32::NAN, f32::INFINITY, f32::NEG_INFINITY, 1e-44, -1e-44].map(f32::to_bits);
    words.iter_mut().step_by(7).zip(special.iter().cycle()).for_each(|(word, &bits)| *word = bits);
    let (half, wide) = (&words[..words.len() / 2], bytemuck::pod_collect_to_vec::<_, u64>(&words));
    check::<f32, _>(setup, bytemuck::cast_slice(half), |at| at as u64, f32::total_cmp)?;
    check::<f64, _>(setup, bytemuck::cast_slice(&wide), |at| [at as f32; 3], f64::total_cmp)?;
    check(setup, &Vec::from_iter(wide.iter().map(|&x| x as i64 >> (x % 64))), |at| at, Ord::cmp)?;
    check(
        setup,
        &Vec::from_iter(half.iter().map(|&x| x as i8)),
        |at| [at as u8, (at >> 8) as u8, 1],
        Ord::cmp,
    )?;
    check(setup, &Vec::from_iter(half.iter().map(|&x| x as u16)), |at| at as u16, Ord::cmp)
}

/// Panics unless each value is the position that its key had, and there is one of each.
fn assert_all_there(before: &[u32], keys: &[u32], values: &[u32]) {
    let mut pairs = Vec::from_iter(values.iter().copied().zip(keys.iter().copied()));
    pairs.sort_unstable();
    assert_equal(&pairs, &Vec::from_iter((0..).zip(before.iter().copied())));
}

fn faults(device: &testkit::Device) -> Result {
    let ((faults, opened), words) = (faulty(device)?, noise(6000, 1));
    let (before, positions) =
        (Vec::from_iter(words.iter().map(|&x| scrambled(x, 1))), Vec::from_iter(0..6000));
    let mut failed = 0;
    // The arrays are on the host too, or only on the device, or are sorted in runs.
    for (is_backed_up, budget) in [(true, u64::MAX), (false, u64::MAX), (true, 80_000)] {
        let sched = builder().device(&opened).memory_limit(budget).build()?;
        let calls = [Call::Allocate, Call::Upload, Call::Submit, Call::Download, Call::Wait];
        for (call, fault) in calls.into_iter().flat_map(|call| [(call, Fault::Fail), (call, Fault::Lose)]) {
            for nth in (0..).map(|step| step + step * step / 4) {
                let (mut keys, mut values) = (sched.zeros(6000)?, sched.zeros(6000)?);
                recover(&faults, || {
                    let made = sched
                        .run(scramble(&words, 1).write(&mut keys))
                        .and_then(|_| values.copy_from(&positions));
                    Ok(made.is_ok() && sched.warm(sort_by_key(&mut keys, &mut values)).is_ok())
                })?;
                if is_backed_up {
                    keys.host().and(values.host())?;
                }
                let fired = faults.fired();
                faults.inject(call, nth, fault);
                let sorted = sched.sort_by_key(&mut keys, &mut values);
                faults.heal();
                match keys.to_vec().and_then(|keys| Ok((keys, values.to_vec()?))) {
                    Ok((keys, values)) => {
                        assert_all_there(&before, &keys, &values);
                        assert!(sorted.is_err() || keys.is_sorted(), "{call:?} {nth} {fault:?}");
                    }
                    Err(error) => {
                        assert!(fault == Fault::Lose && !is_backed_up, "{call:?} {nth} {fault:?}: {error}")
                    }
                }
                failed += usize::from(sorted.is_err());
                if faults.fired() == fired {
                    break;
                }
            }
        }
    }
    assert!(failed > 20, "only {failed} sorts failed");
    Ok(())
}

fn cancellation() -> Result {
    let (sched, before) = (builder().devices("cpu").build()?, noise(200_000, 2));
    for after in [0, 100_000] {
        let (mut keys, mut values, cancel) = (before.clone(), Vec::from_iter(0..200_000), Cancel::new());
        let stop = |done| (done >= after).then(|| cancel.cancel());
        stop(0);
        let control = Control::new().cancel(&cancel).progress(|now| _ = stop(now.done));
        let stopped = sched.run_with(sort_by_key(&mut keys, &mut values), control);
        assert!(matches!(stopped, Err(Error::Cancelled { .. })), "{stopped:?}");
        assert_all_there(&before, &keys, &values);

        // A box is sorted in a copy, and its values where they are.
        let (mut grid, mut values) = (sched.zeros([500, 401])?, Vec::from_iter(0..200_000));
        let (mut keys, cancel) = (grid.view_mut([0..500, 0..400])?, Cancel::new());
        keys.copy_from(&before)?;
        let control =
            Control::new().cancel(&cancel).progress(|now| _ = (now.done >= after).then(|| cancel.cancel()));
        assert!(sched.run_with(sort_by_key(&mut keys, &mut values), control).is_err());
        assert_all_there(&before, &keys.to_vec()?, &values);
    }
    Ok(())
}
