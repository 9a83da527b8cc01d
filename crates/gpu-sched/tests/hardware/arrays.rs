//! Resident arrays: the bytes that move, eviction, and batches.

use gpu_sched::gpu_mem::Device;
use gpu_sched::gpu_mem::faults::Call;
use gpu_sched::{Array, Error, KernelError, Report};
use testkit::{Need, On, Result, Suite};

use crate::faults::faulty;
use crate::jobs::{advance, advanced, blur, blurred, look_up, noise, scramble, scrambled, total};
use crate::{beside_cpu, builder};

pub fn register(suite: &mut Suite) {
    suite
        .each(On::Accelerators, "arrays::a_travelling_array_is_pinned", a_travelling_array_is_pinned)
        .needs(Need::Unchecked);
    suite.each(
        On::Accelerators,
        "arrays::a_steady_stencil_moves_only_halos",
        a_steady_stencil_moves_only_halos,
    );
    suite.each(On::Accelerators, "arrays::only_what_is_lacking_moves", only_what_is_lacking_moves);
    suite
        .each(On::Accelerators, "arrays::scattered_edits_move_alone", scattered_edits_move_alone)
        .needs(Need::Unchecked);
    suite.each(On::Accelerators, "arrays::eviction_writes_back", eviction_writes_back);
    suite.each(
        On::Accelerators,
        "arrays::half_of_an_oversized_array_stays",
        half_of_an_oversized_array_stays,
    );
    suite.each(On::Accelerators, "arrays::copies_to_and_from_buffers", copies_to_and_from_buffers);
    suite.each(On::Accelerators, "arrays::a_batch_does_not_wait", a_batch_does_not_wait);
    suite.each(
        On::Accelerators,
        "arrays::a_batch_reports_a_queued_failure",
        a_batch_reports_a_queued_failure,
    );
    suite
        .each(On::Accelerators, "arrays::a_loop_moves_to_the_gpu", a_loop_moves_to_the_gpu)
        .needs(Need::Gpu)
        .needs(Need::Unchecked);
}

/// The bytes up and down of the last device.
fn moved(report: &Report) -> (u64, u64) {
    report.devices().last().map_or((0, 0), |device| (device.uploaded(), device.downloaded()))
}

fn a_steady_stencil_moves_only_halos(device: &testkit::Device) -> Result {
    let (sched, [height, width]) = (beside_cpu(device, [1.0, 3.0]).build()?, [32, 64]);
    let mut model = noise(height * width, 1);
    let (mut now, mut next) = (sched.array_from([height, width], &model)?, sched.zeros([height, width])?);
    for step in 0..6 {
        let report = sched.run(blur(&now).write(&mut next))?.report;
        let row = 4 * width as u64;
        assert_eq!(moved(&report), if step == 0 { (25 * row, 0) } else { (row, row) }, "step {step}");
        std::mem::swap(&mut now, &mut next);
        model = blurred(&model, width, false);
    }
    assert_eq!(now.to_vec()?, model);
    Ok(())
}

fn only_what_is_lacking_moves(device: &testkit::Device) -> Result {
    let sched = builder().devices(&device.name).build()?;
    let (mut input, mut output) =
        (sched.array_from(1000, &noise(1000, 2))?, sched.array_from(1000, &noise(1000, 3))?);
    assert_eq!(moved(&sched.run(scramble(&input, 1).write(&mut output))?.report), (4000, 0));
    assert_eq!(moved(&sched.run(scramble(&input, 2).write(&mut output))?.report), (0, 0));
    assert_eq!(output.host_range(10..12)?[1], scrambled(noise(1000, 2)[11], 2));
    assert_eq!(moved(&sched.run(advance(&mut output, &input))?.report), (0, 0));
    input.host_range_mut(100..110)?.fill(7);
    assert_eq!(moved(&sched.run(scramble(&input, 3).write(&mut output))?.report), (40, 0));
    drop(sched);
    assert_eq!(output.host()?[109], scrambled(7, 3), "an array outlives its scheduler");
    Ok(())
}

/// Edits that each looked at all the earlier ones would pass the test's time limit.
fn scattered_edits_move_alone(device: &testkit::Device) -> Result {
    let (sched, mut model) = (builder().devices(&device.name).build()?, noise(400_000, 2));
    let mut array = sched.array_from(model.len(), &model)?;
    sched.run(scramble(&array, 0).sum())?;
    // Every other element in a scattered order, and then those between them.
    for at in (0..200_000).map(|turn| turn * 7919 % 100_000 * 2 + turn / 100_000) {
        (array.host_range_mut(at..=at)?[0], model[at]) = (7, 7);
    }
    let done = sched.run(scramble(&array, 0).sum())?;
    assert_eq!(
        (done.value, moved(&done.report)),
        (total(model.iter().map(|&x| scrambled(x, 0))), (800_000, 0))
    );
    Ok(())
}

fn eviction_writes_back(device: &testkit::Device) -> Result {
    let sched = builder().devices(&device.name).memory_limit(14_000).build()?;
    let (by, mut models) = (noise(1000, 4), (0..5).map(|seed| noise(1000, seed)).collect::<Vec<_>>());
    let by_array = sched.array_from(1000, &by)?;
    let mut arrays =
        models.iter().map(|model| sched.array_from(1000, model)).collect::<Result<Vec<_>, _>>()?;
    for (round, at) in [0, 1, 2, 3, 4, 0, 1].into_iter().enumerate() {
        let report = sched.run(advance(&mut arrays[at], &by_array))?.report;
        assert_eq!(moved(&report), [(8000, 0), (4000, 0), (4000, 4000)][round.min(2)], "round {round}");
        models[at].iter_mut().zip(&by).for_each(|(x, &by)| *x = advanced(*x, by));
    }
    assert_eq!(arrays.iter().map(|array| array.to_vec()).collect::<Result<Vec<_>, _>>()?, models);
    Ok(())
}

fn half_of_an_oversized_array_stays(device: &testkit::Device) -> Result {
    let sched = beside_cpu(device, [3.0, 1.0]).memory_limit(16_000).build()?;
    let model = noise(4096, 5);
    let (input, mut output) = (sched.array_from(4096, &model)?, sched.zeros::<u32>(4096)?);
    assert_eq!(moved(&sched.run(scramble(&input, 1).write(&mut output))?.report), (4096, 0));
    assert_eq!(moved(&sched.run(scramble(&input, 2).write(&mut output))?.report), (0, 0));
    assert!(output.host()?.iter().zip(&model).all(|(&ours, &x)| ours == scrambled(x, 2)));
    Ok(())
}

fn a_travelling_array_is_pinned(device: &testkit::Device) -> Result {
    let (sched, by) = (builder().devices(&device.name).memory_limit(3 << 20).build()?, noise(1 << 20, 9));
    let mut array = sched.array_from(by.len(), &by)?;
    let is_pinned = |array: &Array<u32>| -> Result<bool> {
        Ok(Device::open(&device.name)?.is_pinned(array.host()?.as_ptr().cast(), 4 << 20))
    };
    sched.run(advance(&mut array, &by))?;
    assert!(!is_pinned(&array)?);
    (0..4).try_for_each(|_| sched.run(advance(&mut array, &by)).map(drop))?;
    // OpenCL has no call that pins memory in place.
    assert!(is_pinned(&array)? || device.api == testkit::Api::OpenCl);
    assert!(
        array.host()?.iter().zip(&by).all(|(&ours, &by)| ours == (0..5).fold(by, |x, _| advanced(x, by)))
    );
    Ok(())
}

fn copies_to_and_from_buffers(device: &testkit::Device) -> Result {
    let (sched, opened, values) =
        (builder().devices(&device.name).build()?, Device::open(&device.name)?, noise(99, 6));
    let (mut buffer, mut array) = (opened.upload(&values)?, sched.zeros([9, 11])?);
    array.write(&buffer)?;
    sched.run(advance(&mut array, &values))?;
    assert!(matches!(array.write(&buffer.slice(1..)?), Err(Error::Array { .. })));
    array.read(&mut buffer)?;
    assert!(buffer.to_vec()?.iter().zip(&values).all(|(&ours, &x)| ours == advanced(x, x)));
    Ok(())
}

fn a_batch_does_not_wait(device: &testkit::Device) -> Result {
    let (faults, opened) = faulty(device)?;
    let sched = builder().device(&opened).build()?;
    let mut model = noise(256, 7);
    let (mut now, mut next) = (sched.array_from([16, 16], &model)?, sched.zeros([16, 16])?);
    let (mut waits, mut sum) = (0, 0);
    sched.batch(|batch| {
        for step in 0..104 {
            batch.run(blur(&now).write(&mut next))?;
            std::mem::swap(&mut now, &mut next);
            model = blurred(&model, 16, false);
            match step {
                3 => waits = faults.calls(Call::Wait),
                100 => waits = faults.calls(Call::Wait) - waits,
                101 => assert_eq!(*now.host()?, model, "reading waits for the queued jobs"),
                _ => {}
            }
        }
        sum = batch.run(scramble(&now, 1).sum())?;
        Ok(())
    })?;
    assert!(testkit::checked() || waits < 50, "{waits} waits in 97 jobs");
    assert_eq!((sum, now.to_vec()?), (total(model.iter().map(|&x| scrambled(x, 1))), model));
    Ok(())
}

fn a_batch_reports_a_queued_failure(device: &testkit::Device) -> Result {
    let sched = builder().devices(&device.name).build()?;
    let table = sched.array_from(4, &[1u32, 2, 3, 4])?;
    let (mut now, mut next) = (sched.array_from(3, &[0u32, 0, 0])?, sched.zeros::<u32>(3)?);
    let outcome = sched.batch(|batch| {
        for _ in 0..5 {
            batch.run(look_up(&now, &table).write(&mut next))?;
            std::mem::swap(&mut now, &mut next);
        }
        Ok(())
    });
    assert!(matches!(outcome, Err(Error::Kernel(KernelError::Item { item: 0, .. }))), "{outcome:?}");
    Ok(())
}

fn a_loop_moves_to_the_gpu(device: &testkit::Device) -> Result {
    let (sched, side) = (builder().devices(&format!("cpu,{}", device.name)).build()?, 4096);
    let (mut now, mut next) =
        (sched.array_from([side, side], &noise(side * side, 8))?, sched.zeros([side, side])?);
    let mut reports = Vec::new();
    while reports.len() < 20_000 && !reports.ends_with(&[(side * side, (0, 0)); 10]) {
        let report = sched.run(blur(&now).write(&mut next))?.report;
        reports.push((report.devices()[1].items(), moved(&report)));
        std::mem::swap(&mut now, &mut next);
    }
    // The GPU joins as soon as it has compiled, which may be before the first job ends.
    assert!(reports[0].0 < side * side, "the first job does not wait for the compiler");
    assert!(reports.len() < 20_000, "it never settled on the GPU: {:?}", &reports[19_990..]);
    assert!(now.to_vec()? == blurred(&next.to_vec()?, side, false));
    Ok(())
}
