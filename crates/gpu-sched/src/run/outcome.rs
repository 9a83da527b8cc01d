//! What a stage comes to: its share of the value and its report, or its error.

use std::borrow::Cow;
use std::time::{Duration, Instant};

use gpu_kernel::__runtime::{Partial, Task};

use super::stage::Stage;
use super::workers::Workers;
use crate::plan::CPU;
use crate::plan_cache::Plan;
use crate::shared::Shared;
use crate::{DeviceReport, Error, Reason, Report, Result};

pub(crate) struct Outcome {
    pub partial: Partial,
    pub report: Report,
}

/// A report for each worker in the order listed, with whatever `fill` puts in it.
pub(crate) fn blank_reports(
    shared: &Shared,
    mut fill: impl FnMut(usize, &mut DeviceReport),
) -> Vec<DeviceReport> {
    let entries = shared.devices.entries();
    let mut reports = Vec::with_capacity(entries.len() + 1);
    let mut add = |place, worker, name, model| {
        reports.insert(place, DeviceReport::idle(name, model));
        fill(worker, &mut reports[place]);
    };
    entries.iter().enumerate().for_each(|(at, entry)| add(at, at + 1, entry.name, &entry.info.model));
    shared.cpu_place.into_iter().for_each(|place| add(place, CPU, "cpu", "host threads"));
    reports
}

/// Gets every device ready for a task, and says which are.
pub(crate) fn warm(shared: &Shared, task: &Task<'_>) -> Result<Report> {
    shared.check_process()?;
    let (began, workers) = (Instant::now(), Workers::new(shared, task, true, None));
    let devices = blank_reports(shared, |worker, report| report.sat_out = workers.excuse(worker));
    if devices.iter().all(|device| device.sat_out.is_some()) {
        return Err(no_device(task, task.items(), &devices));
    }
    let (kernel, notes) = (task.name().into(), notes(shared, task));
    Ok(Report {
        kernel,
        items: task.items(),
        elapsed: began.elapsed(),
        reason: Reason::Warmed,
        devices,
        notes,
    })
}

/// The report of a stage that has no piece in flight, and that ended under `plan`.
pub(super) fn report(stage: &Stage<'_>, plan: &Plan) -> Report {
    let results = stage.results();
    let devices = blank_reports(stage.shared, |worker, report| {
        if let Some(part) = results.parts.get(worker) {
            (report.items, report.ranges) = (part.ran.count(), part.ran.iter().cloned().collect());
            (report.busy, report.failure) = (Duration::from_secs_f64(part.busy), part.failure.clone());
        }
        [report.uploaded, report.downloaded] = stage.operands.traffic.bytes(worker);
        let excuse = || if report.failure.is_some() { "it failed".into() } else { plan.excuse(worker) };
        report.sat_out = (report.items == 0).then(excuse);
    });
    let (kernel, items, notes) =
        (stage.task.name().into(), stage.items.len(), notes(stage.shared, stage.task));
    Report { kernel, items, elapsed: stage.began.elapsed(), reason: plan.reason, devices, notes }
}

/// The outcome of such a stage.
pub(super) fn conclude(stage: &Stage<'_>, plan: &Plan) -> Result<Outcome> {
    let (left, mut results) = (stage.left().count(), stage.results());
    let (error, partial, done) = (results.error.take(), std::mem::take(&mut results.partial), results.done());
    drop(results);
    if left > 0 && stage.is_cancelled() {
        return Err(Error::Cancelled { kernel: stage.task.name().into(), done, items: stage.items.len() });
    } else if left > 0 {
        return Err(no_device(stage.task, left, &report(stage, plan).devices));
    }
    error.map_or_else(|| stage.operands.deliver(&stage.items), Err)?;
    Ok(Outcome { partial, report: report(stage, plan) })
}

fn notes(shared: &Shared, task: &Task<'_>) -> Cow<'static, [&'static str]> {
    let mut notes = Cow::Borrowed(shared.devices.notes());
    if task.reads_a_missing_axis() {
        notes.to_mut().push(
            "a window is read along an axis that the job does not have, so it finds only the edge there: \
             give the array a shape such as `[height, width]`",
        );
    }
    notes
}

fn no_device(task: &Task<'_>, items: usize, devices: &[DeviceReport]) -> Error {
    let reason = |device: &DeviceReport| {
        format!("{}: {}", device.name, device.failure().or(device.sat_out()).unwrap_or_default())
    };
    Error::NoDevice {
        kernel: task.name().into(),
        items,
        reasons: devices.iter().map(reason).collect::<Vec<_>>().join("; "),
    }
}
