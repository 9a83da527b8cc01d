//! Who can take part in a stage, who joins it late, and why the others cannot.

use std::borrow::Cow;

use gpu_kernel::__runtime::{Program, Task};

use super::sizes::Sizes;
use super::stage::Stage;
use crate::Cancel;
use crate::device::{OpenDevice, Ready, Standing};
use crate::plan::{CPU, PerWorker, WakeRule, Worker};
use crate::shared::Shared;

pub(super) struct Workers<'a> {
    shared: &'a Shared,
    program: Program,
    pub has_cpu: bool,
    /// By device.
    standings: PerWorker<Standing>,
    /// The devices' count of changes when they were read.
    pub seen: usize,
    /// When to wake the devices that are not ready, and whether that has been done.
    pub rule: Option<WakeRule>,
    woken: bool,
}

impl<'a> Workers<'a> {
    /// With `wait`, every device is then ready or has said why not.
    pub fn new(shared: &'a Shared, task: &Task<'_>, wait: bool, cancel: Option<&Cancel>) -> Self {
        let (program, has_cpu) = (task.program(), shared.has_cpu_for(task));
        let mut workers =
            Self { shared, program, has_cpu, standings: PerWorker::new(), seen: 0, rule: None, woken: false };
        workers.refresh();
        if wait && !workers.are_all_ready() {
            let insist = !has_cpu && workers.devices().next().is_none();
            shared.devices.prepare(&workers.program, insist, cancel);
            workers.refresh();
        }
        workers
    }

    /// Reads the standing of each device that is not ready, and gives the workers that now are.
    fn refresh(&mut self) -> PerWorker<usize> {
        let devices = &self.shared.devices;
        self.seen = devices.changes.count();
        self.standings.resize_with(devices.entries().len(), || Err("it was still starting".into()));
        let waiting = self.standings.iter_mut().zip(1..).filter(|(standing, _)| standing.is_err());
        let read = |(standing, worker): (&mut Standing, usize)| {
            *standing = devices.entry(worker).standing(&self.program);
            standing.is_ok().then_some(worker)
        };
        waiting.filter_map(read).collect()
    }

    pub fn are_all_ready(&self) -> bool {
        self.shared.devices.found().is_some_and(|found| found.entries.len() == self.devices().count())
    }

    pub fn ready(&self, worker: usize) -> Option<&Ready> {
        self.standings.get(worker.checked_sub(1)?)?.as_ref().ok()
    }

    pub fn devices(&self) -> impl Iterator<Item = &OpenDevice> {
        self.standings.iter().flatten().map(|ready| &*ready.device)
    }

    /// A device as the planner sees it. One that has failed in this stage, or has no room for it, sits out.
    pub fn model(&mut self, worker: usize, stage: &Stage<'_>, sizes: &Sizes) -> Option<Worker> {
        let model = sizes.device(self.shared.devices.entry(worker), &self.ready(worker)?.device);
        let model = model.map_err(|reason| self.standings[worker - 1] = Err(reason.into())).ok()?;
        let mut results = stage.results();
        let part = Some(results.part(worker)).filter(|part| part.failure.is_none())?;
        Some(Worker { max_piece: part.room.unwrap_or(model.max_piece), ..model })
    }

    /// Has the other devices get ready, once that is worth it. The share `done` of the stage has run.
    pub fn wake_if_due(&mut self, now: f64, done: f64) {
        if self.rule.take_if(|rule| rule.is_due(now, done)).is_some() {
            self.woken = true;
            self.shared.devices.wake(&self.program, false);
        }
    }

    /// The devices that have become ready since the last call.
    pub fn newcomers(&mut self, stage: &Stage<'_>, sizes: &Sizes) -> Vec<(usize, Worker)> {
        if self.seen == self.shared.devices.changes.count() {
            return Vec::new();
        }
        let ready = self.refresh();
        if self.woken {
            // A call made while the drivers were starting for another kernel reached no device.
            self.shared.devices.wake(&self.program, false);
        }
        ready.into_iter().filter_map(|worker| Some((worker, self.model(worker, stage, sizes)?))).collect()
    }

    /// Why a worker cannot take part, if it cannot.
    pub fn excuse(&self, worker: usize) -> Option<Cow<'static, str>> {
        if worker == CPU {
            return (!self.has_cpu).then_some("the kernel has no CPU version".into());
        }
        self.standings
            .get(worker - 1)
            .map_or(Some("it was still starting".into()), |it| it.as_ref().err().cloned())
    }
}
