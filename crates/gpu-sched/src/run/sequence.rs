//! Runs stages one after another: those of one job, or of all the jobs of a batch.

use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use gpu_kernel::__runtime::{Operand, Partial, RawArray, Task};
use gpu_kernel::Shape;

use super::outcome::{self, Outcome};
use super::queued::Queued;
use super::stage::Stage;
use super::submission::Written;
use super::tables::Private;
use super::{in_turn, pieces, whole};
use crate::memory::{Section, Store};
use crate::plan_cache::{Pieces, Plan};
use crate::shared::Shared;
use crate::trace::Track;
use crate::{Control, Error, Report, Result};

pub(crate) struct Sequence<'a> {
    pub(super) shared: &'a Shared,
    queued: Option<Queued>,
}

impl<'a> Sequence<'a> {
    /// Zeros, for the stages of one job to pass to each other.
    pub fn scratch<T>(&self, shape: Shape) -> Result<RawArray> {
        let section = Section::zeroed::<T>(self.shared.id, shape)?;
        section.store.mark_as_scratch();
        Ok(RawArray { shape: Some(shape), ..section.array() })
    }

    pub fn new(shared: &'a Shared) -> Self {
        Self { shared, queued: None }
    }

    /// Runs `items` of a task, which start on a granule, and waits for them.
    pub fn run(
        &mut self,
        task: &Task<'_>,
        items: Range<usize>,
        control: &mut Control<'_>,
    ) -> Result<Outcome> {
        if task.operands().iter().any(Operand::needs_packing) {
            return self.run_packed(task, items, control);
        }
        let mut stage = Stage::new(self.shared, task, items, control.cancel)?;
        let plan = stage.cached_plan();
        self.complete(&mut stage, plan, control)
    }

    /// Runs a task on one worker, if that has its arrays. The outcome has no partial unless that worker has run it.
    pub fn run_whole(
        &mut self,
        task: &Task<'_>,
        control: &mut Control<'_>,
    ) -> Result<Option<(Option<Partial>, Report)>> {
        let suits_a_device = whole::is_possible(self.shared, task);
        if !(suits_a_device || in_turn::is_possible(task))
            || task.operands().iter().any(Operand::needs_packing)
        {
            return Ok(None);
        }
        self.settle()?;
        let stage = Stage::new(self.shared, task, 0..task.items(), control.cancel)?;
        let has_others = || self.shared.cpu_place.is_some() || self.shared.devices.search().entries.len() > 1;
        let plan = if suits_a_device && whole::run(&stage) {
            Plan::WHOLE
        } else if let Some(plan) = in_turn::run(&stage, control) {
            plan
        } else {
            return Ok(None);
        };
        if stage.results().has_lost_a_worker() && has_others() {
            // What is only read must still be somewhere, or the caller has more to run again than this.
            stage.operands.check_inputs()?;
            return Ok(Some((None, outcome::report(&stage, &plan))));
        }
        let Outcome { partial, report } = self.end(&stage, outcome::conclude(&stage, &plan), control)?;
        Ok(Some((Some(partial), report)))
    }

    /// Runs a task on dense copies of the boxes that it cannot use as they are.
    #[cold]
    fn run_packed(
        &mut self,
        task: &Task<'_>,
        items: Range<usize>,
        control: &mut Control<'_>,
    ) -> Result<Outcome> {
        let (mut packed, mut written, mut reports) = (task.clone(), Vec::new(), Vec::new());
        for (at, operand) in task.operands().iter().enumerate().filter(|(_, it)| it.needs_packing()) {
            let dense =
                Section::whole(Store::zeroed(self.shared.id, operand.len, operand.size, operand.align));
            // SAFETY: the dense array is new and of the operand's type and length, and the task borrows the box.
            unsafe {
                reports.push(self.serve(&operand.packing(dense.array(), false)?)?);
                packed.hold(at, dense.array().memory, (0..operand.len).into());
                written.extend(operand.writes.then(|| operand.packing(dense.array(), true)).transpose()?);
            }
        }
        let mut outcome = self.run(&packed, items, control)?;
        for unpacking in written {
            reports.push(self.serve(&unpacking)?);
        }
        reports.into_iter().for_each(|report| outcome.report.absorb(report));
        Ok(outcome)
    }

    /// Runs a task that only serves another.
    fn serve(&mut self, task: &Task<'_>) -> Result<Report> {
        match self.run_whole(task, &mut Control::new())? {
            Some((Some(_), report)) => Ok(report),
            _ => Ok(self.run(task, 0..task.items(), &mut Control::new())?.report),
        }
    }

    /// Runs a task, or only queues it if its plan is one piece on a device and it gives no value.
    pub fn enqueue(&mut self, task: &Task<'_>) -> Result<Partial> {
        self.shared.check_process()?;
        if task.operands().iter().any(Operand::needs_packing) {
            return Ok(self.run_packed(task, 0..task.items(), &mut Control::new())?.partial);
        }
        let repeated =
            self.queued.as_mut().and_then(|queued| Some((queued.repeat(task)?, queued.device.worker)));
        if let Some((Ok(()), _)) = repeated {
            return Ok(Partial::default());
        }
        let mut stage = Stage::new(self.shared, task, 0..task.items(), None)?;
        let mut plan = stage.cached_plan();
        if let Some((Err(error), worker)) = repeated {
            (_, plan) = (stage.device_failed(worker, error, task.items()), None);
        }
        if let Some(Plan { pieces: Pieces::Whole { worker }, seconds, .. }) = plan
            && (!task.is_reduction() || task.stores_its_value())
            && self.shared.trace.is_none()
            && stage.operands.outlive_the_job()
            && let Ok(ready) = self.shared.devices.entry(worker).standing(&task.program())
            && self.queued.as_ref().is_none_or(|it| Arc::ptr_eq(&it.device, &ready.device) && it.has_room())
        {
            let is_queued = pieces::whole(&stage, &ready, |_, submission| {
                let queued = self.queued.get_or_insert_with(|| Queued::new(ready.device.clone()));
                queued.push(task, &ready, submission, seconds);
                Ok(())
            });
            if is_queued {
                return Ok(Partial::default());
            }
            plan = None;
        }
        Ok(self.complete(&mut stage, plan, &mut Control::new())?.partial)
    }

    /// Waits for the queued stages, and gives the first one's error.
    pub fn settle(&mut self) -> Result<()> {
        let Some(Queued { device, mut submission, .. }) = self.queued.take() else { return Ok(()) };
        let had_results = submission.piece.has_results();
        let error = match submission.retire(&device) {
            Ok(outcome) => return outcome.map(drop),
            Err(error) => error.to_string(),
        };
        // Their borrows have ended, so they cannot be run again.
        self.shared.devices.entry(device.worker).strike(error.clone());
        submission.written.iter().try_for_each(|it| it.store.check(&it.elements))?;
        match submission.written.first().filter(|_| had_results) {
            // The host has the results, but the news of a failed item has gone with the device.
            Some(Written { store, elements, .. }) => {
                Err(Error::Lost { elements: elements.clone(), len: store.len, reason: error })
            }
            None => Ok(()),
        }
    }

    fn complete(
        &mut self,
        stage: &mut Stage<'_>,
        plan: Option<Plan>,
        control: &mut Control<'_>,
    ) -> Result<Outcome> {
        let task = stage.task;
        self.settle()?;
        stage.operands.gather_bins()?;
        let mut outcome = self.run_pieces(stage, plan, control);
        // A device that is lost takes with it the results that it had already stored. If the stage changes nothing
        // that it reads, they can be made again.
        if matches!(outcome, Err(Error::Lost { .. }))
            && stage.results().has_lost_a_worker()
            && task.operands().iter().all(|operand| !operand.is_updated() && !operand.is_accumulated())
        {
            stage.restart();
            outcome = self.run_pieces(stage, None, control);
        }
        self.end(stage, outcome, control)
    }

    /// Tells whoever follows the job how a stage has ended.
    #[inline]
    fn end(&self, stage: &Stage<'_>, outcome: Result<Outcome>, control: &mut Control<'_>) -> Result<Outcome> {
        let (task, items) = (stage.task, stage.items.len());
        if let Some(trace) = &self.shared.trace {
            trace.span(
                Track::Thread,
                &format!("job {}", task.name()),
                stage.began..Instant::now(),
                ("items", items),
            );
            trace.flush();
        }
        match &outcome {
            Ok(outcome) => {
                tracing::debug!(report = %outcome.report, "ran a job");
                control.report(items, items);
            }
            Err(error) => tracing::debug!(kernel = task.name(), %error, "a job failed"),
        }
        outcome
    }

    /// Runs a stage's pieces and merges its workers' tables of bins. Items whose table is lost are run again.
    fn run_pieces(
        &mut self,
        stage: &Stage<'_>,
        plan: Option<Plan>,
        control: &mut Control<'_>,
    ) -> Result<Outcome> {
        let (mut plan, mut merges) = (pieces::run(stage, plan, control), Vec::new());
        while let tables @ [first, ..] = &stage.operands.tables.take_next()[..]
            && stage.results().error.is_none()
        {
            let Some(reason) = self.merge(stage, tables, &mut merges)? else {
                stage.merged(first.worker);
                continue;
            };
            if !stage.forget(first.worker, reason.clone()) {
                return Err(Error::Lost {
                    elements: first.table.elements.clone(),
                    len: first.table.store.len,
                    reason,
                });
            } else if stage.left().count() > 0 {
                plan = pieces::run(stage, None, control);
            }
        }
        let mut outcome = outcome::conclude(stage, &plan)?;
        merges.into_iter().for_each(|report| outcome.report.absorb(report));
        Ok(outcome)
    }

    /// Merges one worker's tables into the caller's. If they are lost before anything has changed, gives the reason.
    fn merge(
        &mut self,
        stage: &Stage<'_>,
        tables: &[Private],
        reports: &mut Vec<Report>,
    ) -> Result<Option<String>> {
        let loss = || tables.iter().find_map(|it| it.table.store.loss());
        let version = |it: &Private| Some(Section::of(&stage.task.operands()[it.operand])?.store.version());
        let versions = || tables.iter().map(version).collect::<Option<Vec<_>>>();
        let before = versions();
        if before.is_none() {
            // Nothing tells how far a merge into the caller's own memory has got, so its tables come home first.
            let traffic = &stage.operands.traffic;
            let mut fetched = tables
                .iter()
                .map(|it| it.table.store.bring_to_host(it.table.elements.clone(), true, false, traffic));
            if let Some(error) = fetched.find_map(Result::err) {
                return Ok(Some(error.to_string()));
            }
        } else if loss().is_some() {
            return Ok(loss());
        }
        for private in tables {
            let bins = &stage.task.operands()[private.operand];
            // SAFETY: the table was made for these bins, which the task borrows, and no piece is running.
            match self.serve(&unsafe { bins.merging(private.table.array(), bins.array()) }?) {
                Ok(report) => reports.push(report),
                Err(Error::Lost { .. }) if loss().is_some() && before.is_some() && versions() == before => {
                    return Ok(loss());
                }
                Err(error) => return Err(error),
            }
        }
        Ok(None)
    }
}

impl Drop for Sequence<'_> {
    fn drop(&mut self) {
        // Work is left only if a batch's closure is unwinding, and then there is nobody to tell.
        let _ = self.settle();
    }
}
