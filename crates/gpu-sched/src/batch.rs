//! Runs of jobs that are queued on a device without waiting between them.

use std::fmt;
use std::sync::Arc;

use gpu_kernel::__private::{Access, DeviceView, Memory, Partial, Program, Receipt, Task};
use gpu_kernel::IntoJob;

use crate::array::Store;
use crate::device::Trouble;
use crate::fleet::Ready;
use crate::run::{self, PerOperand};
use crate::scheduler::Core;
use crate::{Control, Result};

/// The most work that is queued at once. Then a job is planned and timed in the ordinary way, so that
/// the plan can change and other callers get their turn.
const QUEUED_SECONDS: f64 = 0.05;
const MOST_QUEUED: usize = 2048;

/// A kind of job that last ran on one device alone.
struct Habit {
    program: Program,
    items: usize,
    ready: Ready,
    seconds: f64,
}

/// Work that has been queued and not waited for.
struct Queued {
    ready: Ready,
    jobs: usize,
    seconds: f64,
    receipts: Vec<Receipt>,
    written: Vec<Arc<Store>>,
}

/// A run of jobs, made by [`Scheduler::batch`](crate::Scheduler::batch).
///
/// A job is queued without a wait when all of its arrays are [`Array`](crate::Array)s that are already
/// on the one device that last ran its kernel, and it has no reduction or bins. Any other job waits for
/// the queued ones, and then runs as usual. Reading an array waits for the jobs that write it.
pub struct Batch<'a> {
    core: &'a Core,
    habits: Vec<Habit>,
    queued: Option<Queued>,
}

impl<'a> Batch<'a> {
    pub(crate) fn new(core: &'a Core) -> Self {
        Self { core, habits: Vec::new(), queued: None }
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
        let program = task.program();
        let habit =
            self.habits.iter().position(|habit| habit.items == task.items() && habit.program == program);
        if let Some(habit) = habit
            && self.queue(task, habit)?
        {
            return Ok(Partial::default());
        }
        self.settle()?;
        habit.map(|habit| self.habits.swap_remove(habit));
        let outcome = run::run(self.core, task, 0..task.items(), &mut Control::new())?;
        let watched = self.core.verify || self.core.trace.is_some();
        if let Some(ready) = outcome.sole_device.filter(|_| !task.is_reduction() && !watched) {
            self.habits.push(Habit {
                program,
                items: task.items(),
                ready,
                seconds: outcome.report.elapsed.as_secs_f64(),
            });
        }
        Ok(outcome.partial)
    }

    /// Queues the task where its habit says, if nothing has to be moved or waited for first.
    fn queue(&mut self, task: &Task<'_>, habit: usize) -> Result<bool> {
        let Habit { ready, seconds, .. } = &self.habits[habit];
        let full = |queued: &Queued| {
            !Arc::ptr_eq(&queued.ready.site, &ready.site)
                || queued.jobs >= MOST_QUEUED
                || queued.seconds + seconds > QUEUED_SECONDS
        };
        if self.queued.as_ref().is_some_and(full) || ready.site.is_wanted() {
            return Ok(false);
        }
        // Holding the lane keeps other jobs from evicting the arrays until the launch has been queued.
        let (link, Some(lane)) = (&ready.site.link, ready.site.try_lane()) else { return Ok(false) };
        let (mut views, mut written) = (PerOperand::new(), PerOperand::new());
        for (at, operand) in task.operands().iter().enumerate() {
            let (Memory::Resident(memory), false) = (&operand.memory, operand.access == Access::Bins) else {
                return Ok(false);
            };
            let store = run::store_of(self.core, task, operand.name, memory)?;
            let Some(span) = store.all_on(link, operand.reads) else { return Ok(false) };
            views.push(DeviceView { span, first: 0 });
            if operand.writes {
                written.push((store, task.footprint(at, 0..task.items()).ranges(operand.len)[0].clone()));
            }
        }
        let blank = || Queued {
            ready: ready.clone(),
            jobs: 0,
            seconds: 0.0,
            receipts: Vec::new(),
            written: Vec::new(),
        };
        let queued = self.queued.get_or_insert_with(blank);
        // SAFETY: the kernel is of this task's program, each view is a whole array that is valid if it is
        // read, and the job's borrows keep conflicting uses from being queued meanwhile. Later ones are
        // ordered after it by gpu-mem, which also keeps the memory alive until it has ended.
        match unsafe { ready.kernel.launch(&lane.slots[0].queue, task, 0..task.items(), &views) } {
            Ok(receipt) => queued.receipts.extend((!receipt.is_empty()).then_some(receipt)),
            Err(error) => {
                let trouble = link.blame_launch(error);
                written.iter().for_each(|(store, elements)| store.spoiled_on(link, elements, &trouble));
                return Ok(false);
            }
        }
        (queued.jobs, queued.seconds) = (queued.jobs + 1, queued.seconds + seconds);
        for (store, elements) in written {
            store.written_on(link, &elements);
            if !queued.written.iter().any(|other| Arc::ptr_eq(other, &store)) {
                queued.written.push(store);
            }
        }
        Ok(true)
    }

    /// Waits for the queued jobs, and gives the first one's error.
    pub(crate) fn settle(&mut self) -> Result<()> {
        let Some(Queued { ready, receipts, written, .. }) = self.queued.take() else { return Ok(()) };
        let link = &ready.site.link;
        let (mut ended, mut outcome) = (link.finish(&ready.site.first_queue), Ok(()));
        for receipt in receipts {
            if ended.is_err() {
                link.discard(receipt);
                continue;
            }
            match receipt.collect(&mut Partial::default()) {
                Err(gpu_kernel::Error::Device(error)) => ended = Err(link.blame(error)),
                collected => outcome = outcome.and(collected),
            }
        }
        if let Err(trouble) = ended {
            self.habits.clear();
            self.give_up(&ready, &written, &trouble)?;
        }
        Ok(outcome?)
    }

    /// The queued jobs may or may not have run, so whatever they wrote is lost.
    fn give_up(&self, ready: &Ready, written: &[Arc<Store>], trouble: &Trouble) -> Result<()> {
        let link = &ready.site.link;
        link.worker
            .into_iter()
            .for_each(|worker| self.core.fleet.stations()[worker - 1].strike(trouble.to_string()));
        written.iter().for_each(|store| store.spoiled_on(link, &(0..store.len), trouble));
        written.iter().try_for_each(|store| store.check(&(0..store.len)))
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
