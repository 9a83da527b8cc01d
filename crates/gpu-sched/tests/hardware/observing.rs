//! Traces, logs, verify mode and warming.

use std::time::Duration;

use gpu_sched::gpu_mem::faults::{Call, Fault};
use gpu_sched::{Error, Reason, kernel};
use testkit::{On, Result, Suite};

use crate::faults::faulty;
use crate::jobs::{Kind, scramble};
use crate::{beside_cpu, builder};

pub fn register(suite: &mut Suite) {
    suite.each(On::Accelerators, "observing::a_trace_has_each_step_in_order", a_trace_has_each_step_in_order);
    suite.each(On::Accelerators, "observing::traced_steps_lie_within_their_job", steps_lie_within_their_job);
    suite.each(On::Accelerators, "observing::traced_schedulers_have_their_own_rows", each_has_its_own_rows);
    suite.each(On::Accelerators, "observing::a_failure_is_logged", a_failure_is_logged);
    suite.each(On::Accelerators, "observing::verify_passes_right_results", verify_passes_right_results);
    suite.each(On::Cuda, "observing::verify_names_a_wrong_item", verify_names_a_wrong_item);
    suite.each(
        On::Accelerators,
        "observing::only_warming_wakes_a_device_for_small_jobs",
        only_warming_wakes_a_device,
    );
}

fn a_trace_has_each_step_in_order(device: &testkit::Device) -> Result {
    let file = tempfile::NamedTempFile::new()?;
    let sched = beside_cpu(device, [1.0, 1.0]).trace(file.path()).build()?;
    Kind::InPlace.run(&sched, [8, 8])?;
    Kind::Map.run(&sched, [8, 8])?;
    let events: Vec<serde_json::Value> = serde_json::from_slice(&std::fs::read(file.path())?)?;
    let row = |name: &str| {
        events.iter().find(|event| event["args"]["name"].as_str().is_some_and(|row| row.starts_with(name)))
    };
    let on = |name: &str| {
        events
            .iter()
            .filter(|event| event["ph"] == "X" && event["tid"] == row(name).unwrap()["tid"])
            .collect::<Vec<_>>()
    };
    let steps = on(&device.name);
    assert!(
        steps
            .iter()
            .map(|event| &event["name"])
            .eq(&["upload", "advance", "download", "upload", "scramble", "download"]),
        "{steps:?}"
    );
    assert!(steps.is_sorted_by_key(|event| event["ts"].as_f64()), "{steps:?}");
    assert!(steps[1]["dur"].as_f64() > Some(0.0) && !on("cpu").is_empty());
    Ok(())
}

fn spans(file: &tempfile::NamedTempFile) -> Result<Vec<serde_json::Value>> {
    let events: Vec<serde_json::Value> = serde_json::from_slice(&std::fs::read(file)?)?;
    Ok(events.into_iter().filter(|event| event["ph"] == "X").collect())
}

fn steps_lie_within_their_job(device: &testkit::Device) -> Result {
    let ((faults, opened), file) = (faulty(device)?, tempfile::NamedTempFile::new()?);
    let sched = builder().device(&opened).trace(file.path()).build()?;
    Kind::Map.run(&sched, [2, 2])?;
    let earlier = spans(&file)?.len();
    // The host hears late of the event by which it sets the device's clock.
    faults.inject(Call::Wait, 0, Fault::Stall(Duration::from_millis(200)));
    Kind::Map.run(&sched, [2, 2])?;
    let spans = spans(&file)?;
    let (job, steps) = spans[earlier..].split_last().unwrap();
    let time = |span: &serde_json::Value| {
        let [start, length] = ["ts", "dur"].map(|key| span[key].as_f64().unwrap());
        start..start + length
    };
    assert!(faults.fired() == 1 && job["name"] == "job scramble" && !steps.is_empty(), "{spans:?}");
    for step in steps.iter().map(time) {
        assert!(time(job).start + 200e3 <= step.start && step.end <= time(job).end, "{job} {steps:?}");
    }
    Ok(())
}

fn each_has_its_own_rows(device: &testkit::Device) -> Result {
    let file = tempfile::NamedTempFile::new()?;
    let build = || builder().devices(&device.name).trace(file.path()).build();
    let (first, second) = (build()?, build()?);
    for sched in [&first, &second, &first] {
        Kind::Map.run(sched, [1, 1])?;
    }
    let spans = spans(&file)?;
    let rows: Vec<_> = spans.iter().filter(|it| it["name"] == "scramble").map(|it| &it["tid"]).collect();
    assert!(matches!(rows[..], [a, b, c] if a != b && a == c), "{spans:?}");
    Ok(())
}

fn a_failure_is_logged(device: &testkit::Device) -> Result {
    let ((faults, opened), log) = (faulty(device)?, tempfile::NamedTempFile::new()?);
    let sched = builder().device(&opened).build()?;
    let subscriber =
        tracing_subscriber::fmt().with_max_level(tracing::Level::DEBUG).with_writer(log.reopen()?);
    tracing::subscriber::with_default(subscriber.finish(), || {
        Kind::Map.run(&sched, [2, 2]).unwrap();
        faults.inject(Call::Upload, 0, Fault::Fail);
        Kind::Map.run(&sched, [2, 2]).unwrap_err();
    });
    let log = std::fs::read_to_string(log)?;
    let has = |words: [&str; 2]| log.lines().any(|line| words.iter().all(|word| line.contains(word)));
    assert!(has(["ran a job", "scramble: 4 items"]) && has(["WARN", "an injected fault"]), "{log}");
    Ok(())
}

fn verify_passes_right_results(device: &testkit::Device) -> Result {
    let sched = beside_cpu(device, [1.0, 3.0]).verify(true).memory_limit(1 << 15).build()?;
    for kind in Kind::ALL {
        kind.run(&sched, if testkit::checked() { [11, 13] } else { [41, 43] })?;
    }
    let (input, mut output) = (sched.array_from(9, &[1u32; 9])?, sched.zeros::<u32>(9)?);
    assert!(sched.run(scramble(&input, 0).write(&mut output))?.report.devices()[1].downloaded() > 0);
    Ok(())
}

/// The CPU keeps a NaN's payload and NVIDIA's GPUs do not, so reading it is a way to differ on purpose.
#[kernel]
fn payload(x: &f32) -> u8 {
    (-*x * *x).sqrt().to_bits() as u8
}

fn verify_names_a_wrong_item(device: &testkit::Device) -> Result {
    let (values, mut low_bytes) = ([0.0, 0.0, f32::from_bits(0x7fc0_0012), 0.0], [0u8; 4]);
    let outcome =
        builder().devices(&device.name).verify(true).build()?.run(payload(&values).write(&mut low_bytes));
    assert!(matches!(outcome, Err(Error::Mismatch { item: 2, .. })), "{outcome:?}");
    Ok(())
}

fn only_warming_wakes_a_device(device: &testkit::Device) -> Result {
    let (faults, opened) = faulty(device)?;
    let (sched, calls) = (builder().devices("cpu").device(&opened).build()?, faults.calls(Call::Any));
    assert_eq!(Kind::Map.run(&sched, [1, 1])?.reason(), Reason::Small);
    assert_eq!(faults.calls(Call::Any), calls);
    let mut output = [7u32];
    let report = sched.warm(scramble(&[1u32], 0).write(&mut output))?;
    assert_eq!((report.devices()[1].sat_out(), faults.calls(Call::Compile), output), (None, 1, [7]));
    Ok(())
}
