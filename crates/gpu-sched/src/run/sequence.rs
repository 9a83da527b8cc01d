//! Runs stages one after another: those of one job, or of all the jobs of a batch.

use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use gpu_kernel::__runtime::{Partial, Task};

use super::outcome::{self, Outcome};
use super::pieces;
use super::queued::Queued;
use super::stage::Stage;
use crate::plan_cache::{Pieces, Plan};
use crate::shared::Shared;
use crate::trace::Track;
use crate::{Control, Error, Result};

pub(crate) struct Sequence<'a> {
    shared: &'a Shared,
    queued: Option<Queued>,
}

impl<'a> Sequence<'a> {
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
        let mut stage = Stage::new(self.shared, task, items, control.cancel)?;
        let plan = stage.cached_plan();
        self.complete(&mut stage, plan, control)
    }

    /// Runs a task, or only queues it if its plan is one piece on a device and it gives no value.
    pub fn enqueue(&mut self, task: &Task<'_>) -> Result<Partial> {
        self.shared.check_process()?;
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
            && !task.is_reduction()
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
        submission.written.iter().try_for_each(|(store, elements)| store.check(elements))?;
        match submission.written.first().filter(|_| had_results) {
            // The host has the results, but the news of a failed item has gone with the device.
            Some((store, elements)) => {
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
        let (task, items) = (stage.task, stage.items.len());
        self.settle()?;
        stage.operands.gather_bins()?;
        let mut outcome = outcome::conclude(stage, &pieces::run(stage, plan, control));
        // A device that is lost takes with it the results that it had already stored. If the stage changes nothing
        // that it reads, they can be made again.
        if matches!(outcome, Err(Error::Lost { .. }))
            && stage.results().has_lost_a_worker()
            && task.operands().iter().all(|operand| !(operand.reads && operand.writes))
        {
            stage.restart();
            outcome = outcome::conclude(stage, &pieces::run(stage, None, control));
        }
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
}

impl Drop for Sequence<'_> {
    fn drop(&mut self) {
        // Work is left only if a batch's closure is unwinding, and then there is nobody to tell.
        let _ = self.settle();
    }
}
