//! Who can take part in a job, who joins it late, and why the others cannot.

use std::borrow::Cow;

use gpu_kernel::runtime::{Program, Task};
use smallvec::SmallVec;

use super::alarm::Alarm;
use super::profile::Sizes;
use crate::Cancel;
use crate::device::Site;
use crate::fleet::{CPU, Ready, Standing};
use crate::plan::Worker;
use crate::report::DeviceReport;
use crate::scheduler::Core;

pub(super) struct Lineup<'a> {
    core: &'a Core,
    program: Program,
    /// Whether the CPU threads can run the job.
    pub has_cpu: bool,
    /// By station.
    standings: SmallVec<[Standing; 2]>,
    /// The fleet's count of changes when they were read.
    seen: usize,
    alarm: Alarm,
    woken: bool,
}

impl<'a> Lineup<'a> {
    pub fn new(core: &'a Core, task: &Task<'_>) -> Self {
        let has_cpu = core.cpu_place.is_some() && task.runs_on_host();
        let mut lineup = Self {
            core,
            program: task.program(),
            has_cpu,
            standings: SmallVec::new(),
            seen: 0,
            alarm: Alarm::NEVER,
            woken: false,
        };
        lineup.refresh();
        lineup
    }

    fn refresh(&mut self) {
        self.seen = self.core.fleet.changes();
        self.standings =
            self.core.fleet.stations().iter().map(|station| station.standing(&self.program)).collect();
    }

    fn is_complete(&self) -> bool {
        self.core.fleet.roster().is_some_and(|roster| roster.stations.len() == self.sites().count())
    }

    /// Waits until every device is ready or has said why not.
    pub fn wait_for_all(&mut self, cancel: Option<&Cancel>) {
        if !self.is_complete() {
            let insist = !self.has_cpu && self.sites().next().is_none();
            self.core.fleet.prepare(&self.program, insist, cancel);
            self.refresh();
        }
    }

    /// Arranges to wake the other devices once the kernel has had enough work: `spent` seconds of it
    /// already, and `predicted` for this job.
    pub fn wake_when_worth_it(&mut self, spent: f64, predicted: f64) {
        if !self.is_complete() {
            self.alarm = Alarm::new(self.core.fleet.is_searching(), spent, predicted);
        }
    }

    pub fn ready(&self, worker: usize) -> Option<&Ready> {
        match self.standings.get(worker.checked_sub(1)?)? {
            Standing::Ready(ready) => Some(ready),
            Standing::Out(_) => None,
        }
    }

    pub fn sites(&self) -> impl Iterator<Item = &Site> {
        (1..=self.standings.len()).filter_map(|worker| Some(&*self.ready(worker)?.site))
    }

    /// The planner's workers. A device with no room for the job sits out from here on.
    /// `pace` is the seconds that one of the `items` last took a CPU thread.
    pub fn workers(
        &mut self,
        sizes: &Sizes,
        items: usize,
        pace: Option<f64>,
    ) -> SmallVec<[Option<Worker>; 4]> {
        let slowest = self.sites().map(|site| site.link.seconds_per_byte()).fold(0.0, f64::max);
        let cpu = self.has_cpu.then(|| sizes.cpu(self.core.crew.threads(), slowest, items, pace));
        std::iter::once(cpu)
            .chain((1..=self.standings.len()).map(|worker| self.device(worker, sizes)))
            .collect()
    }

    fn device(&mut self, worker: usize, sizes: &Sizes) -> Option<Worker> {
        let fitted = sizes.device(&self.core.fleet.stations()[worker - 1], &self.ready(worker)?.site);
        fitted.map_err(|reason| self.standings[worker - 1] = Standing::Out(reason.into())).ok()
    }

    /// The devices that have become ready since the last call. The share `done` of the job has run.
    pub fn newcomers(&mut self, sizes: &Sizes, now: f64, done: f64) -> Vec<(usize, Worker)> {
        let fleet = &self.core.fleet;
        let changed = std::mem::replace(&mut self.seen, fleet.changes()) != self.seen;
        // A call made while the drivers were starting for another kernel reached no device.
        let wakes = if self.woken { changed } else { self.alarm.rings(now, done) };
        if wakes {
            self.woken = true;
            fleet.wake(&self.program, false);
        }
        let mut newcomers = Vec::new();
        if !changed {
            return newcomers;
        }
        for (station, worker) in fleet.stations().iter().zip(1..) {
            if self.standings.len() < worker {
                self.standings.push(station.standing(&self.program));
            } else if self.ready(worker).is_none() {
                self.standings[worker - 1] = station.standing(&self.program);
            } else {
                continue;
            }
            newcomers.extend(self.device(worker, sizes).map(|profile| (worker, profile)));
        }
        newcomers
    }

    /// Why a worker could not take part, if it could not.
    pub fn excuse(&self, worker: usize) -> Option<Cow<'static, str>> {
        if worker == CPU {
            return (!self.has_cpu).then_some("the kernel has no CPU version".into());
        }
        match self.standings.get(worker - 1) {
            Some(Standing::Ready(_)) => None,
            Some(Standing::Out(reason)) => Some(reason.clone()),
            None => Some("it was still starting".into()),
        }
    }

    /// Blank reports of the workers, with the reasons of those that could not take part.
    pub fn reports(&self) -> Vec<(usize, DeviceReport)> {
        let mut reports = self.core.blank_reports();
        reports.iter_mut().for_each(|(worker, report)| report.sat_out = self.excuse(*worker));
        reports
    }
}
