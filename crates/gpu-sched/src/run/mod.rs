//! Running one job, from its arrays to its report.

mod alarm;
mod arrays;
mod driver;
mod foreman;
mod habit;
mod lineup;
mod pipeline;
mod profile;
mod routes;
mod shared;
mod small;
mod sprint;
mod verify;

use std::ops::Range;
use std::time::{Duration, Instant};

use gpu_kernel::runtime::{Memory, Operand, Partial, Task};
use parking_lot::Mutex;

use self::arrays::Arrays;
pub(crate) use self::arrays::PerOperand;
pub(crate) use self::habit::{Habit, Habits, Launched};
use self::lineup::Lineup;
use self::profile::Sizes;
use self::shared::{Run, State};
use self::small::Start;
use crate::array::Ranges;
use crate::costs::Lessons;
use crate::fleet::CPU;
use crate::plan::{self, Choice, Planner, Residence, Strategy, Work, Worker};
use crate::report::DeviceReport;
use crate::scheduler::Core;
use crate::trace::Track;
use crate::{Cancel, Control, Error, Reason, Report, Result};

pub(crate) struct Outcome {
    pub partial: Partial,
    pub report: Report,
}

/// Runs `items` of a task, which start on a granule.
pub(crate) fn run(
    core: &Core,
    task: &Task<'_>,
    items: Range<usize>,
    control: &mut Control<'_>,
) -> Result<Outcome> {
    let mut job = Job { core, task, control, began: Instant::now(), failures: Vec::new() };
    let mut outcome = job.attempt(items.clone());
    // A device that is lost takes with it the results that it had already stored. If the job changes
    // nothing that it reads, they can be made again.
    let repeatable = task.operands().iter().all(|operand| !(operand.reads && operand.writes));
    if matches!(outcome, Err(Error::Lost { .. })) && repeatable && !job.failures.is_empty() {
        outcome = job.attempt(items.clone());
    }
    if let Some(trace) = &core.trace {
        trace.span(
            Track::Thread,
            &format!("job {}", task.name()),
            job.began..Instant::now(),
            ("items", items.len()),
        );
        trace.flush();
    }
    match &outcome {
        Ok(outcome) => {
            tracing::debug!(report = %outcome.report, "ran a job");
            control.report(items.len(), items.len());
        }
        Err(error) => tracing::debug!(kernel = task.name(), %error, "a job failed"),
    }
    outcome
}

/// Gets every device ready for a task, and says which are.
pub(crate) fn warm(core: &Core, task: &Task<'_>) -> Result<Report> {
    let (began, mut lineup) = (Instant::now(), Lineup::new(core, task));
    lineup.wait_for_all(None);
    if !lineup.has_cpu && lineup.sites().next().is_none() {
        return Err(no_device(task, task.items(), &lineup.reports()));
    }
    Ok(core.report(task, task.items(), began, Reason::Warmed, lineup.reports()))
}

fn is_on_a_device(operand: &Operand) -> bool {
    matches!(&operand.memory, Memory::Device(span) if span.device().info().api != gpu_mem::Api::Cpu)
}

fn no_device(task: &Task<'_>, items: usize, reports: &[(usize, DeviceReport)]) -> Error {
    let reason = |(_, report): &(usize, DeviceReport)| {
        format!("{}: {}", report.name, report.failure().or(report.sat_out()).unwrap_or_default())
    };
    Error::NoDevice {
        kernel: task.name().into(),
        items,
        reasons: reports.iter().map(reason).collect::<Vec<_>>().join("; "),
    }
}

struct Job<'a, 'b> {
    core: &'a Core,
    task: &'a Task<'a>,
    control: &'a mut Control<'b>,
    began: Instant,
    /// The workers that were dropped, in any attempt.
    failures: Vec<(usize, String)>,
}

impl Job<'_, '_> {
    fn check_cancelled(&self, items: &Range<usize>) -> Result<()> {
        if self.control.cancel.is_some_and(Cancel::is_cancelled) {
            return Err(Error::Cancelled { kernel: self.task.name().into(), done: 0, items: items.len() });
        }
        Ok(())
    }

    fn attempt(&mut self, items: Range<usize>) -> Result<Outcome> {
        let (core, task, cancel) = (self.core, self.task, self.control.cancel);
        self.check_cancelled(&items)?;
        let habit = (items.len() == task.items()).then(|| core.habits.find(task)).flatten();
        if let Some(outcome) = habit.and_then(|habit| habit.run(core, task, self.began, &mut self.failures)) {
            return outcome;
        }
        if task.operands().iter().any(is_on_a_device) {
            Lineup::new(core, task).wait_for_all(cancel);
        }
        let arrays = Arrays::new(core, task)?;
        if items.is_empty() {
            return Ok(self.small(items, Partial::default()));
        }
        let key = profile::key(core, task, &items);
        let cpu_can_start =
            core.cpu_place.is_some() && task.runs_on_host() && core.shares.is_none() && arrays.are_on_host();
        let mut start = Start::default();
        if cpu_can_start && !core.costs.is_large(key) {
            start = small::start(&arrays, &items)?;
            if start.items == items.len() {
                if start.overlong {
                    // Its cost came too late to be seen, so the next such job is shared from the start.
                    core.costs.get(key).lock().small = false;
                }
                return start.error.map_or(Ok(self.small(items, start.partial)), Err);
            }
        }
        let mut lineup = Lineup::new(core, task);
        if !cpu_can_start {
            lineup.wait_for_all(cancel);
            self.check_cancelled(&items)?;
        }
        self.share(&arrays, lineup, key, items, start)
    }

    fn small(&self, items: Range<usize>, partial: Partial) -> Outcome {
        let mut reports = self.core.blank_reports();
        for (worker, report) in &mut reports {
            if *worker == CPU && !items.is_empty() {
                (report.items, report.ranges, report.busy) =
                    (items.len(), vec![items.clone()], self.began.elapsed());
            } else {
                report.sat_out = Some("the job was too small".into());
            }
        }
        let report = self.core.report(self.task, items.len(), self.began, Reason::Small, reports);
        Outcome { partial, report }
    }

    /// Plans and runs what is left of `all` after this thread's start on it.
    fn share(
        &mut self,
        arrays: &Arrays<'_>,
        mut lineup: Lineup<'_>,
        key: u64,
        all: Range<usize>,
        Start { items: started, busy, partial, error, .. }: Start,
    ) -> Result<Outcome> {
        let (before, items) = (all.start..all.start + started, all.start + started..all.end);
        let (core, task) = (self.core, self.task);
        let verify = core.verify && task.is_exact();
        let room = lineup.sites().map(|site| site.budget).reduce(usize::saturating_add).unwrap_or(usize::MAX);
        let on_devices =
            core.shares.as_ref().map_or(1.0, |shares| 1.0 - shares[CPU] / shares.iter().sum::<f64>());
        let sizes = Sizes::new(arrays, &items, if verify { 0 } else { (room as f64 / on_devices) as usize });
        let lessons = core.costs.get(key);
        let pace = lessons.lock().pace;
        let workers = lineup.workers(&sizes, items.len(), pace);
        if workers.iter().all(Option::is_none) {
            return Err(no_device(task, items.len(), &lineup.reports()));
        }
        let work = Work { items: items.clone(), granule: task.granule() };
        let choice = self.choose(&lessons.lock(), arrays, &lineup, &workers, &work, sizes.resident);
        lineup.wake_when_worth_it(lessons.lock().spent, choice.predicted);

        let planner = Planner::new(work.clone(), &workers, &choice);
        let ran = vec![Ranges::from(before.clone())];
        let state = Mutex::new(State {
            planner,
            partial,
            error,
            broken: false,
            done: 0,
            ran,
            failures: Vec::new(),
            thread_seconds: 0.0,
        });
        let (cancel, began, departures, departed) =
            (self.control.cancel, Instant::now(), 0.into(), Default::default());
        let run = Run {
            core,
            arrays,
            items: items.clone(),
            sizes,
            verify,
            cancel,
            began,
            state,
            departures,
            departed,
        };
        if let Some(pace) = pace
            && choice.workers().eq([CPU])
            && sprint::is_short(choice.predicted, pace, items.len(), core.crew.threads())
            && arrays.are_on_host()
        {
            sprint::sprint(&run, work, pace);
        }
        foreman::oversee(&run, &mut lineup, self.control, before.len());
        let (elapsed, mut state) = (run.now(), run.state.into_inner());

        let healthy = state.failures.is_empty();
        self.failures.append(&mut state.failures);
        let mut reports = self.reports(arrays, &lineup, &choice, &state);
        reports.iter_mut().filter(|(worker, _)| *worker == CPU).for_each(|(_, report)| report.busy += busy);
        match state.error.take() {
            Some(Error::Cancelled { kernel, .. }) => {
                return Err(Error::Cancelled { kernel, done: before.len() + state.done, items: all.len() });
            }
            Some(error) => return Err(error),
            None if state.planner.stranded() > 0 => {
                return Err(no_device(task, state.planner.stranded(), &reports));
            }
            None => {}
        }
        if !healthy || lineup.sites().any(|site| !site.link.is_up()) {
            arrays.check_outputs(&all)?;
        }
        arrays.fill_buffers()?;

        let sole = state.ran.iter().position(|ran| ran.count() == all.len());
        let mut lessons = lessons.lock();
        if healthy {
            lessons.history.learn(&choice, &state.planner, elapsed);
            let on_cpu = state.ran[CPU].count() - before.len();
            let measured = (on_cpu > 0).then(|| state.thread_seconds / on_cpu as f64);
            lessons.pace = measured.or(pace);
            lessons.small = measured.is_some_and(|pace| pace * (all.len() as f64) < small::SMALL_SECONDS);
        }
        core.costs.spend(key, &mut lessons, elapsed);
        let report = core.report(task, all.len(), self.began, choice.strategy.into(), reports);
        drop(lessons);
        let alone = sole
            .filter(|&worker| self.failures.is_empty() && sizes.resident && choice.workers().eq([worker]));
        let moving: f64 = state.planner.tallies().map(|(.., tally)| tally.moving).sum();
        let alone = alone
            .and_then(|worker| Some((lineup.ready(worker)?, &choice.regions, (elapsed - moving).max(0.0))));
        core.habits.note(core, task, key, &report, alone);
        Ok(Outcome { partial: state.partial, report })
    }

    fn choose(
        &self,
        lessons: &Lessons,
        arrays: &Arrays<'_>,
        lineup: &Lineup<'_>,
        workers: &[Option<Worker>],
        work: &Work,
        resident: bool,
    ) -> Choice {
        let moving = |worker: usize, items: &Range<usize>| {
            profile::moving(arrays, worker, lineup.ready(worker).map(|ready| &*ready.site), items)
        };
        let residence = resident.then(|| Residence { layout: profile::layout(arrays), moving: &moving });
        let choice = match &self.core.shares {
            Some(shares) => plan::fixed(&lessons.history, workers, work, shares),
            None => plan::choose(&lessons.history, workers, work, residence.as_ref()),
        };
        for (_, operand, store) in arrays.stored() {
            store.used((!operand.is_table()).then_some(&choice.regions));
        }
        choice
    }

    fn reports(
        &self,
        arrays: &Arrays<'_>,
        lineup: &Lineup<'_>,
        choice: &Choice,
        state: &State,
    ) -> Vec<(usize, DeviceReport)> {
        let mut reports = lineup.reports();
        for (worker, report) in &mut reports {
            if let Some(ran) = state.ran.get(*worker) {
                (report.items, report.ranges) = (ran.count(), ran.as_slice().to_vec());
            }
            if let Some((_, _, tally)) = state.planner.tallies().find(|(index, ..)| index == worker) {
                report.busy = Duration::from_secs_f64(tally.busy + tally.moving);
            }
            [report.uploaded, report.downloaded] = arrays.meter.bytes(*worker);
            report.failure =
                self.failures.iter().find(|(failed, _)| failed == worker).map(|(_, why)| why.clone());
            let had_region = choice.regions.get(*worker).is_some_and(|region| !region.is_empty());
            let why = match choice.strategy {
                _ if report.failure.is_some() => "it failed",
                Strategy::Fixed => "its share comes to no items",
                _ if had_region => "the others got to its items first",
                _ if !choice.costs.get(*worker).is_some_and(|cost| cost.per_item > 0.0) => {
                    "it was ready too late"
                }
                Strategy::Trial => "another worker was being measured alone",
                _ if choice.resident => "moving the arrays to it would cost more than it gains",
                _ => "it would not have made the job faster",
            };
            report.sat_out = (report.items == 0).then(|| report.sat_out.take().unwrap_or(why.into()));
        }
        reports
    }
}
