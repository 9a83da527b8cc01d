//! Devices that fail: at every call in turn, for good, by falling silent, and by really trapping.

use std::time::Duration;

use gpu_sched::custom::Source;
use gpu_sched::gpu_mem::Device;
use gpu_sched::gpu_mem::faults::{Call, Fault, Faults};
use gpu_sched::{Error, Scheduler, SchedulerBuilder};
use testkit::{Need, On, Result, Suite};

use crate::jobs::{
    INCREMENT, Kind, advance, advanced, aim, blur, blurred, increment, noise, scramble, scrambled,
};
use crate::{beside_cpu, builder};

const SHAPE: [usize; 2] = [40, 20];
/// Small enough that a job of that shape takes several pieces.
const BUDGET: u64 = 18_000;

pub fn register(suite: &mut Suite) {
    for kind in Kind::ALL {
        let name = format!("faults::every_call_of_{kind:?}").to_lowercase();
        suite.each(On::Accelerators, &name, move |device| every_call(device, kind)).needs(Need::Unchecked);
    }
    suite
        .each(On::Accelerators, "faults::every_call_of_a_start", every_call_of_a_start)
        .needs(Need::Unchecked);
    suite
        .each(On::Accelerators, "faults::every_call_of_a_resident_loop", every_call_of_a_resident_loop)
        .needs(Need::Unchecked);
    suite.each(
        On::Accelerators,
        "faults::a_lost_array_is_mended_by_overwriting",
        a_lost_array_is_mended_by_overwriting,
    );
    suite.each(
        On::Accelerators,
        "faults::a_launch_that_never_began_loses_nothing",
        a_launch_that_never_began,
    );
    suite.each(
        On::Accelerators,
        "faults::a_refusal_deep_in_a_batch_loses_nothing",
        a_refusal_deep_in_a_batch,
    );
    suite.each(On::Accelerators, "faults::a_failed_piece_spares_the_gaps_of_a_box", spares_the_gaps);
    suite.each(On::Accelerators, "faults::a_job_that_retries_hides_no_earlier_loss", hides_no_earlier_loss);
    suite.each(On::Accelerators, "faults::lack_of_memory_shrinks_pieces", lack_of_memory_shrinks_pieces);
    suite
        .each(On::Accelerators, "faults::a_silent_device_is_left_behind", a_silent_device_is_left_behind)
        .needs(Need::Unchecked);
    suite
        .each(On::Accelerators, "faults::a_failed_compile_gives_the_log", a_failed_compile_gives_the_log)
        .needs(Need::Unchecked);
    suite
        .each(On::Cuda, "faults::a_real_trap_is_survived", a_real_trap_is_survived)
        .isolated()
        .needs(Need::Unchecked);
}

pub fn faulty(device: &testkit::Device) -> Result<(Faults, Device)> {
    let faults = Faults::new();
    Ok((faults.clone(), Device::builder().faults(&faults).open(&device.name)?))
}

fn with_cpu(opened: &Device) -> SchedulerBuilder {
    builder().devices("cpu").device(opened).shares(&[1.0, 3.0]).memory_limit(BUDGET)
}

/// Heals the device, and runs `job` until the device takes part again.
pub fn recover(faults: &Faults, mut job: impl FnMut() -> Result<bool, Error>) -> Result {
    faults.heal();
    for _ in 0..1000 {
        if job()? {
            return Ok(());
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    Err("the device was never tried again".into())
}

fn shape_of(kind: Kind) -> [usize; 2] {
    if kind.is_coarse() && kind != Kind::Sort { [128, 128] } else { SHAPE }
}

fn takes_part(sched: &Scheduler, kind: Kind) -> Result<bool, Error> {
    Ok(kind
        .run(sched, shape_of(kind))?
        .devices()
        .iter()
        .all(|device| device.items() > 0 && device.failure().is_none()))
}

/// Fails call `n` of `job` for each `n` until the job has no more calls, with each kind of fault.
fn each_call(faults: &Faults, kinds: &[Fault], mut job: impl FnMut(Fault) -> Result) -> Result {
    for &fault in kinds {
        for n in 0.. {
            let fired = faults.fired();
            faults.inject(Call::Any, n, fault);
            job(fault).map_err(|error| format!("with {fault:?} at call {n}: {error}"))?;
            if faults.fired() == fired {
                assert!(n > 3, "the job made only {n} calls");
                break;
            }
        }
    }
    Ok(())
}

fn every_call(device: &testkit::Device, kind: Kind) -> Result {
    let (faults, opened) = faulty(device)?;
    let budget = if shape_of(kind) == SHAPE { BUDGET } else { 16 * BUDGET };
    let (sched, mut reported) = (with_cpu(&opened).memory_limit(budget).build()?, 0);
    assert!(takes_part(&sched, kind)?);
    // A lost device is opened again and its kernel reloaded, which is too slow to do for all kinds.
    let kinds = [Fault::Fail, Fault::OutOfMemory, Fault::Lose];
    each_call(&faults, &kinds[..if kind == Kind::InPlace { 3 } else { 2 }], |_| {
        reported += usize::from(kind.run(&sched, shape_of(kind))?.devices()[1].failure().is_some());
        recover(&faults, || takes_part(&sched, kind))
    })?;
    assert!(reported > 3, "only {reported} reports told of a failure");
    drop((sched, opened));
    assert_eq!(faults.live_allocations(), 0);
    Ok(())
}

fn every_call_of_a_start(device: &testkit::Device) -> Result {
    let (faults, opened) = faulty(device)?;
    each_call(&faults, &[Fault::Fail], |_| {
        let alone = builder().device(&opened).memory_limit(BUDGET).build()?;
        match Kind::InPlace.run(&alone, [2, 2]) {
            Err(Error::NoDevice { items: 4, reasons, .. }) => {
                assert!(reasons.contains("injected"), "{reasons}")
            }
            outcome => drop(outcome?),
        }
        faults.heal();
        Ok(Kind::InPlace.run(&alone, [2, 2]).map(drop)?)
    })?;
    drop(opened);
    assert_eq!(faults.live_allocations(), 0);
    Ok(())
}

fn every_call_of_a_resident_loop(device: &testkit::Device) -> Result {
    let (faults, opened) = faulty(device)?;
    let start = noise(SHAPE[0] * SHAPE[1], 1);
    let expected = (0..3).fold(start.clone(), |now, _| {
        blurred(&now, SHAPE[1], false).iter().zip(&now).map(|(&x, &by)| advanced(x, by)).collect()
    });
    let (mut survived, mut lost) = (0, 0);
    for sched in [with_cpu(&opened).build()?, builder().device(&opened).build()?] {
        let iterate = || -> Result<(), Error> {
            let (mut now, mut next) = (sched.array_from(SHAPE, &start)?, sched.zeros(SHAPE)?);
            sched.batch(|batch| {
                for _ in 0..3 {
                    batch.run(blur(&now).write(&mut next))?;
                    batch.run(advance(&mut next, &now))?;
                    std::mem::swap(&mut now, &mut next);
                }
                Ok(())
            })?;
            (0..2).try_for_each(|_| sched.run(blur(&now).write(&mut next)).map(drop))?;
            assert!(next.to_vec()? == blurred(&expected, SHAPE[1], false));
            assert!(now.to_vec()? == expected, "wrong results after {} faults", faults.fired());
            Ok(())
        };
        iterate()?;
        each_call(&faults, &[Fault::Fail, Fault::OutOfMemory], |_| {
            match iterate() {
                Ok(()) => survived += 1,
                Err(Error::Lost { reason: why, .. } | Error::NoDevice { reasons: why, .. })
                    if why.contains("injected") =>
                {
                    lost += 1
                }
                Err(error) => return Err(error.into()),
            }
            recover(&faults, || takes_part(&sched, Kind::InPlace))
        })?;
    }
    assert!(survived > 3 && lost > 3, "{survived} runs survived, and {lost} lost their data");
    drop(opened);
    assert_eq!(faults.live_allocations(), 0);
    Ok(())
}

fn a_lost_array_is_mended_by_overwriting(device: &testkit::Device) -> Result {
    let (faults, opened) = faulty(device)?;
    let (sched, values) = (with_cpu(&opened).build()?, noise(400, 2));
    let (input, mut output) = (sched.array_from(400, &values)?, sched.zeros::<u32>(400)?);
    sched.run(scramble(&input, 1).write(&mut output))?;
    faults.inject(Call::Any, 0, Fault::Lose);
    assert!(matches!(output.host(), Err(Error::Lost { elements, len: 400, .. }) if elements == (100..400)));
    assert_eq!(output.host_range(..100)?[99], scrambled(values[99], 1));
    assert!(matches!(sched.run(scramble(&output, 1).sum()), Err(Error::Lost { .. })));
    sched.run(scramble(&input, 2).write(&mut output))?;
    assert!(output.host()?.iter().zip(&values).all(|(&ours, &x)| ours == scrambled(x, 2)));
    recover(&faults, || takes_part(&sched, Kind::Map))
}

fn lack_of_memory_shrinks_pieces(device: &testkit::Device) -> Result {
    let (faults, opened) = faulty(device)?;
    let sched = builder().device(&opened).build()?;
    Kind::InPlace.run(&sched, [1, 1])?;
    (0..2).for_each(|after| faults.inject(Call::Upload, after * 3, Fault::OutOfMemory));
    let report = Kind::InPlace.run(&sched, SHAPE)?;
    assert_eq!((faults.fired(), report.devices()[0].failure()), (2, None));
    Ok(())
}

fn a_launch_that_never_began(device: &testkit::Device) -> Result {
    let ((faults, opened), custom) = (faulty(device)?, &INCREMENT);
    let (sched, by) = (builder().device(&opened).build()?, noise(1000, 3));
    let mut array = sched.zeros::<u32>(1000)?;
    // After this the device has the only copy.
    sched.run(custom.call().write(&mut array))?;
    let refused_once = |job: &mut dyn FnMut() -> Result<(), Error>| {
        faults.inject(Call::Submit, 0, Fault::OutOfMemory);
        match job() {
            // The first piece was too small to be halved, so no item has run.
            Err(Error::NoDevice { items: 1000, .. }) => job(),
            outcome => outcome,
        }
    };
    refused_once(&mut || sched.run(custom.call().write(&mut array)).map(drop))?;
    refused_once(&mut || sched.run(advance(&mut array, &by)).map(drop))?;
    assert_eq!(faults.fired(), 2);
    assert!(array.to_vec()?.into_iter().eq(by.iter().map(|&by| advanced(2, by))));
    Ok(())
}

/// By then the launch is a kept one.
fn a_refusal_deep_in_a_batch(device: &testkit::Device) -> Result {
    let ((faults, opened), by) = (faulty(device)?, noise(100, 3));
    for (has_cpu, fault) in [(true, Fault::Fail), (false, Fault::Fail), (false, Fault::OutOfMemory)] {
        let settings = if has_cpu { builder().devices("cpu").shares(&[0.0, 1.0]) } else { builder() };
        let sched = settings.device(&opened).build()?;
        let (mut array, by_array) = (sched.zeros::<u32>(100)?, sched.array_from(100, &by)?);
        let outcome = sched.batch(|batch| {
            (0..20).try_for_each(|_| batch.run(advance(&mut array, &by_array)))?;
            faults.inject(Call::Submit, 0, fault);
            batch.run(advance(&mut array, &by_array))
        });
        let is_stranded = !has_cpu && fault == Fault::Fail;
        assert_eq!(matches!(outcome, Err(Error::NoDevice { items: 100, .. })), is_stranded, "{outcome:?}");
        let after = |by| (0..21 - usize::from(is_stranded)).fold(0, |x, _| advanced(x, by));
        assert!(array.to_vec()?.into_iter().eq(by.iter().copied().map(after)));
    }
    assert_eq!(faults.fired(), 3);
    Ok(())
}

fn a_silent_device_is_left_behind(device: &testkit::Device) -> Result {
    let (faults, opened) = faulty(device)?;
    // Some drivers compile at the first launch, which the deadline should not have to cover.
    Kind::InPlace.run(&with_cpu(&opened).build()?, SHAPE)?;
    let sched = with_cpu(&opened).deadline(Duration::from_millis(300)).build()?;
    faults.inject(Call::Wait, 0, Fault::Stall(Duration::from_secs(1000)));
    assert_eq!(
        Kind::InPlace.run(&sched, SHAPE)?.devices()[1].items(),
        0,
        "it fell silent while it was opened"
    );
    recover(&faults, || takes_part(&sched, Kind::InPlace))?;
    for call in [Call::Upload, Call::Submit, Call::Download] {
        faults.inject(call, 0, Fault::Stall(Duration::from_secs(1000)));
        let report = Kind::InPlace.run(&sched, [4, 4])?;
        assert!(
            report.devices()[1].failure().is_some_and(|why| why.contains("no answer within 300ms")),
            "{report}"
        );
        assert_eq!(Kind::InPlace.run(&sched, SHAPE)?.devices()[1].items(), 0);
        recover(&faults, || takes_part(&sched, Kind::InPlace))?;
    }
    drop((sched, opened));
    assert_eq!(faults.live_allocations(), 0);
    Ok(())
}

fn a_failed_compile_gives_the_log(device: &testkit::Device) -> Result {
    let source = || Source::new().cuda("no_such_type x;").opencl("no_such_type x;");
    let (sched, mut values) = (beside_cpu(device, [1.0, 1.0]).build()?, vec![1u32; 1000]);
    let report = sched.run(increment(source(), true)?.call().write(&mut values))?.report;
    assert_eq!(values, [2; 1000]);
    assert!(report.devices()[1].sat_out().is_some_and(|why| why.contains("no_such_type")), "{report}");
    let error = sched.run(increment(source(), false)?.call().write(&mut values)).unwrap_err().to_string();
    assert!(error.contains("no_such_type") && error.contains("no CPU version"), "{error}");
    Ok(())
}

fn a_real_trap_is_survived(device: &testkit::Device) -> Result {
    let source = r#"extern "C" __global__ void increment(int n, unsigned* x) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n && ++x[i] == 3000001) __trap();
    }"#;
    let (sched, trap) = (
        beside_cpu(device, [1.0, 3.0]).memory_limit(16 << 20).build()?,
        increment(Source::new().cuda(source), true)?,
    );
    let mut values: Vec<u32> = (0..1 << 23).collect();
    let report = sched.run(trap.call().write(&mut values))?.report;
    assert!(values.iter().copied().eq(1..=1 << 23), "{report}");
    assert!(report.devices()[1].failure().is_some() && report.devices()[1].items() > 0, "{report}");
    for kind in Kind::ALL {
        kind.run(&sched, SHAPE)?;
    }
    Ok(())
}

fn spares_the_gaps(device: &testkit::Device) -> Result {
    let (faults, opened) = faulty(device)?;
    let sched = builder().devices("cpu").device(&opened).shares(&[0.0, 1.0]).build()?;
    let (values, mut grid) = (noise(SHAPE[0] * SHAPE[1], 1), sched.zeros(SHAPE)?);
    grid.view_mut([0..SHAPE[0], 0..1])?.fill(3)?;
    sched.run(scramble(&values, 5).write(&mut grid))?;
    faults.inject(Call::Wait, 0, Fault::Fail);
    grid.view_mut([0..SHAPE[0], 0..1])?.fill(7)?;
    let expected =
        values.iter().enumerate().map(|(at, &x)| if at % SHAPE[1] == 0 { 7 } else { scrambled(x, 5) });
    assert_eq!((faults.fired(), grid.to_vec()?), (1, expected.collect()));
    Ok(())
}

fn hides_no_earlier_loss(device: &testkit::Device) -> Result {
    let (faults, opened) = faulty(device)?;
    let sched = builder().devices("cpu").device(&opened).shares(&[0.0, 1.0]).build()?;
    let (by, mut x) = (sched.array_from(800, &noise(800, 1))?, sched.zeros(800)?);
    (0..4).try_for_each(|_| sched.run(advance(&mut x, &by)).map(drop))?;
    let ended = sched.batch(|batch| {
        batch.run(advance(&mut x, &by))?;
        faults.inject(Call::Wait, 0, Fault::Fail);
        batch.run(aim(&[1, 2], 4).scatter(&mut [0; 4]))
    });
    // A busy machine may have made the job look too long to queue.
    assert_eq!(matches!(ended, Err(Error::Lost { .. })), x.host().is_err(), "{ended:?}");
    Ok(())
}
