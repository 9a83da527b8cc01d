//! The scheduler with no driver: settings, arrays, errors and threads.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Barrier, Mutex};

use gpu_sched::custom::{Custom, Piece, Source, Use};
use gpu_sched::{
    Bins, Cancel, Control, Error, Index, KernelError, Reason, Scheduler, SchedulerBuilder, kernel,
};
use rayon::prelude::*;

#[kernel]
fn position(at: Index) -> u64 {
    at.flat() as u64
}

#[kernel]
fn quotient(a: &u32, b: &u32) -> u32 {
    *a / *b
}

#[kernel]
fn count(at: Index, bins: Bins<i64>) {
    bins.add(at.flat() % 37, -1);
}

fn on_cpu() -> SchedulerBuilder {
    Scheduler::builder().devices("cpu").cost_cache(None)
}

fn check_sum(sched: &Scheduler, items: usize) {
    assert_eq!(sched.run(position().over(items).sum()).unwrap().value, (0..items as u64).sum::<u64>());
}

/// A kernel that writes `x`, and has only a CPU version.
fn closure(run: impl Fn(&Piece<'_>) + Send + Sync + 'static) -> Custom {
    let declared = Custom::declare("closure", Source::new())
        .array::<u32>("x", Use::Update)
        .work_group(1)
        .cpu(move |piece| {
            run(piece);
            Ok(())
        });
    // SAFETY: there is no device code.
    unsafe { declared.build() }.unwrap()
}

#[test]
fn bad_settings_say_what_is_wrong() {
    let cases = [
        (on_cpu().devices("cpu,gpu"), "`gpu`"),
        (on_cpu().devices(""), "`cuda:N`"),
        (on_cpu().devices("cpu:0"), "`cpu:0`"),
        (on_cpu().devices("cuda:x"), "`cuda:x`"),
        (on_cpu().devices("cpu, cpu"), "twice"),
        (on_cpu().shares(&[1.0, 2.0]), "2 shares for 1"),
        (on_cpu().shares(&[0.0]), "all zero"),
        (on_cpu().shares(&[f64::NAN]), "NaN"),
        (on_cpu().threads(0), "1 thread"),
        (on_cpu().trace("/dev/null/trace.json"), "trace.json"),
    ];
    for (builder, expected) in cases {
        let error = builder.build().unwrap_err();
        assert!(matches!(error, Error::Settings { .. }) && error.to_string().contains(expected), "{error}");
    }
}

#[test]
fn sums_and_bins_are_right_at_any_size_and_thread_count() {
    for threads in [1, 3] {
        let sched = on_cpu().threads(threads).build().unwrap();
        for items in [0, 1, 2, 97, 65_537, 300_007, 300_007] {
            check_sum(&sched, items);
            let mut bins = sched.array_from(37, &[5i64; 37]).unwrap();
            sched.run(count(&mut bins).over(items)).unwrap();
            assert!(
                bins.host()
                    .unwrap()
                    .iter()
                    .zip(0..)
                    .all(|(&ours, bin)| ours == 5 - (items + 36 - bin) as i64 / 37)
            );
        }
    }
}

#[test]
fn an_error_names_the_lowest_failing_item() {
    let (sched, ones) = (on_cpu().threads(4).build().unwrap(), vec![1u32; 200_000]);
    for lowest in [0, 99_999, 199_998] {
        let mut divisors = ones.clone();
        divisors[lowest..].iter_mut().step_by(101).for_each(|divisor| *divisor = 0);
        let error = sched.run(quotient(&ones, &divisors).sum()).unwrap_err();
        assert!(matches!(error, Error::Kernel(KernelError::Item { item, .. }) if item == lowest), "{error}");
    }
}

#[test]
fn bad_arrays_are_refused_and_left_intact() {
    let (sched, other) = (on_cpu().build().unwrap(), on_cpu().build().unwrap());
    let message = |error: Error| error.to_string();
    assert!(message(sched.zeros::<u32>([usize::MAX, 2]).unwrap_err()).contains("too large"));
    assert!(message(sched.zeros::<u64>(1 << 61).unwrap_err()).contains("too large"));
    assert!(message(sched.zeros::<u8>(1 << 62).unwrap_err()).contains("cannot allocate"));
    assert!(message(sched.array_from([2, 3], &[0u8; 5]).unwrap_err()).contains("6 elements, not 5"));

    let mut array = sched.array_from([2, 2], &[4u32, 3, 2, 1]).unwrap();
    assert!(message(array.host_range(2..=4).unwrap_err()).contains("2..5"));
    assert!(array.host_range_mut(..=usize::MAX).is_err());
    assert!(
        message(other.run(quotient(&[1; 4], &[1; 4]).write(&mut array)).unwrap_err())
            .contains("another scheduler")
    );
    assert!(sched.run(quotient(&[1; 3], &[1; 3]).write(&mut array)).is_err());
    assert_eq!(array.to_vec().unwrap(), [4, 3, 2, 1]);
}

#[test]
fn guards_are_arrays_of_a_job() {
    let sched = on_cpu().build().unwrap();
    let (from, mut to) = (sched.array_from(4, &[8u32, 6, 4, 2]).unwrap(), sched.zeros::<u32>(3).unwrap());
    sched
        .run(quotient(&from.host_range(..2).unwrap(), &[2, 2]).write(&mut to.host_range_mut(1..).unwrap()))
        .unwrap();
    assert_eq!(to.to_vec().unwrap(), [0, 4, 3]);
}

#[test]
fn elements_may_have_no_size() {
    let array = on_cpu().build().unwrap().array_from(3, &[[0u8; 0]; 3]).unwrap();
    array.read(&mut [[]; 3]).unwrap();
    assert_eq!(array.to_vec().unwrap().len(), 3);
}

#[test]
fn the_main_types_cross_threads() {
    fn crosses<T: Send + Sync + 'static>(value: T) -> T {
        std::thread::spawn(move || value).join().unwrap()
    }
    let sched = crosses(crosses(on_cpu()).build().unwrap());
    let array = crosses(sched.array_from(1, &[6u32]).unwrap());
    assert_eq!(crosses(sched.run(quotient(&array, &[2]).sum())).unwrap().value, 3);
    assert!(!crosses(Cancel::new()).is_cancelled());
    fn shared<T: Send + Sync>() {}
    shared::<(gpu_sched::ReadGuard<'_, f32>, gpu_sched::WriteGuard<'_, f32>)>();
    shared::<(gpu_sched::View<'_, f32>, gpu_sched::ViewMut<'_, f32>)>();
    fn is_sync<T: Sync>() {}
    is_sync::<gpu_sched::Batch<'_>>();

    // These jobs' types have no names, so no tool would notice if they lost a trait.
    fn is_shared(_: impl Send + Sync) {}
    let (x, mut out) = (sched.zeros::<f32>([1, 1]).unwrap(), sched.zeros::<f32>([1, 1]).unwrap());
    is_shared(gpu_sched::sort(&mut out));
    is_shared(gpu_sched::sort_by_key(&mut out, &mut [0u32]));
    is_shared(gpu_sched::matmul(&x, &x).write(&mut out));
    is_shared(gpu_sched::transpose(&x).write(&mut out));
    is_shared(gpu_sched::each(&x).argmin());
    is_shared(gpu_sched::each(&x).prefix_sum(&mut out));
    is_shared(gpu_sched::each(&x).sum().store(&mut out));
    is_shared(gpu_sched::each(&x).sum_segments(&[0u32, 1], &mut out));
}

#[test]
fn a_job_whose_cost_is_all_at_its_end_is_shared_next_time() {
    let sched = on_cpu().threads(2).build().unwrap();
    let skewed = closure(|piece| {
        if piece.range().contains(&7) {
            std::thread::sleep(std::time::Duration::from_millis(2));
        }
    });
    let reason = || sched.run(skewed.call().write(&mut [0u32; 8])).unwrap().report.reason();
    assert_ne!([reason(), reason()][1], Reason::Small);
}

/// A short job that has run before takes another path, which has to hand over to the planner.
#[test]
fn a_familiar_short_job_can_still_fail_overrun_or_be_cancelled() {
    let sched = on_cpu().threads(3).shares(&[1.0]).build().unwrap();
    let ones = [1u32; 20_000];
    for lowest in [0, 6_000, 19_999] {
        (0..3).for_each(|_| assert_eq!(sched.run(quotient(&ones, &ones).sum()).unwrap().value, 20_000));
        let mut divisors = ones;
        divisors[lowest..].fill(0);
        let error = sched.run(quotient(&ones, &divisors).sum()).unwrap_err();
        assert!(matches!(error, Error::Kernel(KernelError::Item { item, .. }) if item == lowest), "{error}");
    }

    const SLOW: usize = 1;
    const CANCELLING: usize = 2;
    let (mood, cancel, visits) = (Arc::new(AtomicUsize::new(0)), Cancel::new(), Arc::new(Mutex::new(vec![])));
    let moody = closure({
        let (mood, cancel, visits) = (mood.clone(), cancel.clone(), visits.clone());
        move |piece| {
            visits.lock().unwrap().extend(piece.range());
            match mood.load(Ordering::SeqCst) {
                SLOW => std::thread::sleep(std::time::Duration::from_millis(12)),
                CANCELLING => cancel.cancel(),
                _ => {}
            }
        }
    });
    let run = |next_mood| {
        mood.store(next_mood, Ordering::SeqCst);
        let outcome = sched.run_with(moody.call().write(&mut [0u32; 40_000]), Control::new().cancel(&cancel));
        let mut visits = std::mem::take(&mut *visits.lock().unwrap());
        visits.sort_unstable();
        (outcome.map(|done| done.report.devices()[0].ranges().to_vec()), visits)
    };
    for mood in [0, 0, 0, SLOW, 0, 0] {
        let (ranges, visits) = run(mood);
        assert!(ranges.unwrap().into_iter().flatten().eq(0..40_000) && visits.into_iter().eq(0..40_000));
    }
    let (outcome, visits) = run(CANCELLING);
    assert!(
        matches!(outcome, Err(Error::Cancelled { done, items, .. }) if done == visits.len() && done < items)
    );
}

#[test]
fn a_full_pool_does_not_deadlock_its_callers() {
    let pool = Arc::new(rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap());
    let sched = on_cpu().pool(pool.clone()).build().unwrap();
    pool.install(|| (0..16).into_par_iter().for_each(|_| check_sum(&sched, 50_000)));

    let blocked = Arc::new(Barrier::new(3));
    let waiting = blocked.clone();
    pool.spawn_broadcast(move |_| (0..2).for_each(|_| _ = waiting.wait()));
    blocked.wait();
    check_sum(&sched, 200_000);
    blocked.wait();
}

#[test]
fn a_job_uses_no_more_threads_than_it_was_given() {
    let (inside, most) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicUsize::new(0)));
    let peak = most.clone();
    let nap = closure(move |piece| {
        peak.fetch_max(inside.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
        std::thread::sleep(std::time::Duration::from_millis(piece.range().len() as u64));
        inside.fetch_sub(1, Ordering::SeqCst);
    });
    on_cpu().threads(3).build().unwrap().run(nap.call().write(&mut [0u32; 300])).unwrap();
    assert_eq!(most.load(Ordering::SeqCst), 3);
}

#[test]
fn other_jobs_pass_an_endless_one_which_can_be_cancelled() {
    let (sched, cancel, seen) = (on_cpu().threads(2).build().unwrap(), Cancel::new(), Mutex::new(Vec::new()));
    let progress = |now: gpu_sched::Progress| {
        std::thread::scope(|scope| _ = scope.spawn(|| check_sum(&sched, 100_000)));
        let mut seen = seen.lock().unwrap();
        seen.push(now.done);
        if seen.len() == 3 {
            cancel.cancel();
        }
    };
    let outcome =
        sched.run_with(position().over(1 << 60).sum(), Control::new().cancel(&cancel).progress(progress));
    let seen = seen.into_inner().unwrap();
    assert!(
        seen.is_sorted()
            && matches!(outcome, Err(Error::Cancelled { done, items, .. }) if done >= seen[2] && items == 1 << 60)
    );
}

#[test]
fn panics_harm_nobody_else() {
    let sched = on_cpu().threads(3).shares(&[1.0]).build().unwrap();
    let fragile = closure(|piece| assert!(!piece.range().contains(&700), "item 700"));
    let error = sched.run(fragile.call().write(&mut [0u32; 1000])).unwrap_err();
    assert!(matches!(&error, Error::Panicked { message, .. } if message == "item 700"), "{error}");

    let endless = || {
        sched.run_with(position().over(1 << 60).sum(), Control::new().progress(|_| panic!("in the callback")))
    };
    assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(endless)).is_err());
    check_sum(&sched, 100_000);
}

#[test]
fn a_small_job_starts_no_driver() {
    let report =
        Scheduler::builder().cost_cache(None).build().unwrap().run(position().over(1).sum()).unwrap().report;
    assert_eq!((report.reason(), report.devices().len()), (Reason::Small, 1));
    assert!(report.to_string().contains("no driver was started"), "{report}");
}

#[cfg(feature = "serde")]
#[test]
fn a_report_serialises() {
    let report = on_cpu().build().unwrap().run(position().over(1).sum()).unwrap().report;
    let json = serde_json::to_value(report).unwrap();
    assert_eq!((&json["reason"], &json["devices"][0]["items"]), (&"Small".into(), &1.into()));
    // Users' programs read these names, which are those of the accessors.
    let has = |object: &serde_json::Value, keys: &str| keys.split(' ').all(|key| object.get(key).is_some());
    assert!(has(&json, "kernel items elapsed reason devices notes"), "{json}");
    assert!(
        has(&json["devices"][0], "name model items ranges busy uploaded downloaded sat_out failure"),
        "{json}"
    );
}

#[cfg(feature = "ndarray")]
#[test]
fn guards_give_ndarray_views() {
    let mut array = on_cpu().build().unwrap().zeros::<u8>([2, 3]).unwrap();
    array.host_mut().unwrap().view_mut().unwrap()[[1, 0]] = 9;
    assert_eq!((array.host().unwrap()[3], array.host().unwrap().view().unwrap().shape()), (9, &[2, 3][..]));
}

#[kernel]
fn third(x: &f32) -> f32 {
    *x / 3.0
}

/// The pool's threads are started under the odd mode too, and so inherit it.
#[cfg(target_arch = "x86_64")]
#[test]
fn the_callers_floating_point_mode_changes_no_bit_and_is_given_back() {
    let set_mode = |mode: u32| {
        let mut old = 0u32;
        // SAFETY: nothing on this thread computes with floats under the odd mode, but for the library.
        unsafe {
            std::arch::asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &raw mut old, in(reg) &raw const mode)
        };
        old
    };
    // Denormals, and quotients that round up.
    let values: Vec<f32> = (0..1 << 16).map(|at| f32::from_bits(at << 8 | 0x55)).collect();
    let thirds: Vec<f32> = values.iter().map(|x| x / 3.0).collect();
    let mut level = thirds.clone();
    while level.len() > 1 {
        level = level.chunks(2).map(|pair| pair[0] + pair[1]).collect();
    }
    // Flush-to-zero with denormals-are-zero, rounding towards zero, and rounding up.
    for mode in [0x9fc0, 0x7f80, 0x5f80] {
        let mut out = vec![0.0; values.len()];
        set_mode(mode);
        let sched = on_cpu().threads(3).build().unwrap();
        let sums = [(); 4].map(|()| sched.run(third(&values).sum()).unwrap().value.to_bits());
        sched.run(third(&values).write(&mut out)).unwrap();
        assert_eq!(set_mode(0x1f80) & !0x3f, mode);
        assert!(sums == [level[0].to_bits(); 4] && out == thirds, "under {mode:#x}");
    }
}

#[kernel]
fn left(w: gpu_sched::Window<u32, 1>) -> u32 {
    w.get(-1, 0)
}

#[test]
fn a_link_keeps_the_shape_of_its_own_arrays() {
    let sched = on_cpu().build().unwrap();
    let (line, grid) =
        (sched.array_from(4, &[1u32, 2, 3, 4]).unwrap(), sched.array_from([2, 2], &[1u32; 4]).unwrap());
    let error = sched.run(quotient(&left(&line), &grid).sum()).unwrap_err().to_string();
    assert!(error.contains("`left` runs over [4], but `b` gives [2, 2]"), "{error}");
    assert_eq!(sched.run(quotient(&left(&line).over([2, 2]), &grid).sum()).unwrap().value, 1 + 1 + 3 + 3);
    assert_eq!(sched.run(quotient(&gpu_sched::each(&line), &grid).sum()).unwrap().value, 10);
}

#[kernel]
fn blend(x: &f32, divisor: &u32) -> f32 {
    x.exp() + x.ln() + x.sin() + (1 / *divisor) as f32
}

/// From 2^22 items such a kernel runs in short blocks, and asks for the inputs of later ones.
#[test]
fn a_large_job_with_much_math_has_the_results_and_failures_of_its_items() {
    let (sched, len) = (on_cpu().threads(2).build().unwrap(), (1 << 22) + 77);
    let inputs = Vec::from_iter((1..=251).map(|it| it as f32 / 64.0));
    let right = Vec::from_iter(inputs.iter().map(|x| blend::item(x, &1)));
    let (x, mut divisors) = (Vec::from_iter(inputs.iter().copied().cycle().take(len)), vec![1; len]);
    let mut out = vec![0.0; len];
    sched.run(blend(&x, &divisors).write(&mut out)).unwrap();
    assert!(out.iter().eq(right.iter().cycle().take(len)));
    (divisors[1300], divisors[1500]) = (0, 0);
    let error = sched.run(blend(&x, &divisors).write(&mut out)).unwrap_err();
    assert!(matches!(error, Error::Kernel(KernelError::Item { item: 1300, .. })), "{error}");
}
