//! Runs of jobs that are queued on a device without waiting between them.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use gpu_kernel::IntoJob;
use gpu_kernel::runtime::{Memory, Partial, Receipt, Task};

use crate::array::Store;
use crate::device::{Site, Trouble};
use crate::run::{self, Habit, Launched};
use crate::scheduler::Core;
use crate::{Control, Error, Result};

/// The most work that is queued at once. Then a job is planned and timed in the ordinary way, so that
/// the plan can change and other callers get their turn.
const QUEUED_TIME: Duration = Duration::from_millis(50);
const MOST_QUEUED: usize = 4096;

/// Work that has been queued and not waited for.
struct Queued {
    site: Arc<Site>,
    jobs: usize,
    time: Duration,
    receipts: Vec<Receipt>,
    written: Vec<Arc<Store>>,
}

impl Queued {
    fn has_room(&self) -> bool {
        self.jobs < MOST_QUEUED && self.time <= QUEUED_TIME && !self.site.is_wanted()
    }
}

/// A run of jobs, made by [`Scheduler::batch`](crate::Scheduler::batch).
///
/// A job is queued without a wait when all of its arrays are [`Array`](crate::Array)s that are already
/// on the one device that last ran its kernel, and it has no reduction or bins. Any other job waits for
/// the queued ones, and then runs as usual. Reading an array waits for the jobs that write it, but
/// does not report their failed items: until the batch has ended well, what it gives may be unspecified.
pub struct Batch<'a> {
    core: &'a Core,
    queued: Option<Queued>,
}

impl<'a> Batch<'a> {
    pub(crate) fn new(core: &'a Core) -> Self {
        Self { core, queued: None }
    }

    /// Runs or queues a job, and gives the value of its reduction if it has one.
    ///
    /// # Errors
    ///
    /// As for [`Scheduler::run`](crate::Scheduler::run). The error may be that of an earlier job that was
    /// queued, and in that case the jobs queued after it have run on its unspecified outputs.
    pub fn run<'j, J: IntoJob<'j>>(&mut self, job: J) -> Result<J::Value> {
        let task = job.into_job().into_task()?;
        let partial = self.run_task(&task)?;
        Ok(task.finish(partial)?)
    }

    fn run_task(&mut self, task: &Task<'_>) -> Result<Partial> {
        let habit = self.core.habits.find(task).filter(|_| !task.is_reduction());
        if let Some(habit) = habit {
            if self.queue(task, &habit).is_some() {
                return Ok(Partial::default());
            }
            habit.end();
        }
        self.settle()?;
        Ok(run::run(self.core, task, 0..task.items(), &mut Control::new())?.partial)
    }

    /// Queues the task where its habit says, unless something has to be moved or waited for first.
    fn queue(&mut self, task: &Task<'_>, habit: &Habit) -> Option<()> {
        let site = habit.site().filter(|site| !site.is_wanted())?;
        let blank = || Queued {
            site: site.clone(),
            jobs: 0,
            time: Duration::ZERO,
            receipts: Vec::new(),
            written: Vec::new(),
        };
        let queued = self.queued.get_or_insert_with(blank);
        if !Arc::ptr_eq(&queued.site, &site) || !queued.has_room() {
            return None;
        }
        let _lane = site.try_lane()?;
        let Launched { receipt, written } = habit.launch(self.core, &site, task)?;
        let spoil = |trouble: &Trouble| {
            written.iter().for_each(|(store, elements)| store.spoiled_on(&site.link, elements, trouble))
        };
        let receipt = receipt.inspect_err(spoil).ok()?;
        queued.receipts.extend((!receipt.is_empty()).then_some(receipt));
        (queued.jobs, queued.time) = (queued.jobs + 1, queued.time + habit.usual);
        written.iter().for_each(|(store, elements)| store.written_on(&site.link, elements));
        for operand in task.operands().iter().filter(|operand| operand.writes) {
            if let Memory::Resident(memory) = &operand.memory
                && !queued
                    .written
                    .iter()
                    .any(|store| std::ptr::addr_eq(Arc::as_ptr(store), Arc::as_ptr(memory)))
            {
                queued.written.extend(memory.clone().downcast().ok());
            }
        }
        Some(())
    }

    /// Waits for the queued jobs, and gives the first one's error.
    pub(crate) fn settle(&mut self) -> Result<()> {
        let Some(Queued { site, receipts, written, .. }) = self.queued.take() else { return Ok(()) };
        let (link, mut outcome, can_fail) = (&site.link, Ok(()), !receipts.is_empty());
        let mut ended = link.finish(&site.first_queue);
        for receipt in receipts {
            let collected = link.collect(ended, receipt, &mut Partial::default());
            ended = collected.map(|items| outcome = std::mem::replace(&mut outcome, Ok(())).and(items));
        }
        if let Err(trouble) = ended {
            // The queued jobs may or may not have run, so whatever they wrote is lost.
            if let Some(worker) = link.worker {
                self.core.fleet.stations()[worker - 1].strike(trouble.to_string());
            }
            written.iter().for_each(|store| store.spoiled_on(link, &(0..store.len), &trouble));
            written.iter().try_for_each(|store| store.check(&(0..store.len)))?;
            if let Some(store) = written.first().filter(|_| can_fail && outcome.is_ok()) {
                // The host has the results, but the news of a failed item has gone with the device.
                return Err(Error::Lost {
                    elements: 0..store.len,
                    len: store.len,
                    reason: trouble.to_string(),
                });
            }
        }
        Ok(outcome?)
    }
}

impl Drop for Batch<'_> {
    fn drop(&mut self) {
        // Work is left only if the closure is unwinding, and then there is nobody to tell.
        let _ = self.settle();
    }
}

impl fmt::Debug for Batch<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let queued = self.queued.as_ref().map_or(0, |queued| queued.jobs);
        f.debug_struct("Batch").field("queued", &queued).finish_non_exhaustive()
    }
}
