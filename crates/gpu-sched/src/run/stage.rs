//! One pass over a range of items: what has come of its pieces, and what is done when one fails.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use gpu_kernel::__runtime::{Partial, Task};
use parking_lot::{Mutex, MutexGuard};

use super::operands::Operands;
use crate::memory::{DeviceError, Ranges};
use crate::plan::{PerWorker, Work};
use crate::plan_cache::{Key, Pieces, Plan};
use crate::shared::Shared;
use crate::threads::lock_awake;
use crate::tuning::MOST_SHRINKS;
use crate::{Cancel, Error, Result};

/// One worker's part in a stage.
#[derive(Default)]
pub(super) struct Part {
    /// The items that it ran, well or to a failing item, and the seconds that they took.
    pub ran: Ranges,
    pub busy: f64,
    /// Why it takes no further part, if it does not.
    pub failure: Option<String>,
    /// The most items that it has room for at once, if it has run out of memory, and how often it has.
    pub room: Option<usize>,
    shrinks: u32,
    shrinks_at_loss: u32,
    /// Its share of the reduction, if that counts only for as long as its tables of bins last.
    pub withheld: Partial,
    /// The items whose additions to such tables have reached the caller's.
    merged: Ranges,
}

#[derive(Default)]
pub(super) struct Results {
    pub parts: PerWorker<Part>,
    pub partial: Partial,
    pub error: Option<Error>,
}

impl Results {
    pub fn part(&mut self, worker: usize) -> &mut Part {
        if self.parts.len() <= worker {
            self.parts.resize_with(worker + 1, Part::default);
        }
        &mut self.parts[worker]
    }

    /// How many items have run.
    pub fn done(&self) -> usize {
        self.parts.iter().map(|part| part.ran.count()).sum()
    }

    /// Whether nothing has gone wrong, so that the stage's times are worth learning from.
    pub fn is_healthy(&self) -> bool {
        self.error.is_none() && !self.has_lost_a_worker()
    }

    pub fn has_lost_a_worker(&self) -> bool {
        self.parts.iter().any(|part| part.failure.is_some())
    }
}

pub(super) struct Stage<'a> {
    pub shared: &'a Shared,
    pub task: &'a Task<'a>,
    pub items: Range<usize>,
    pub operands: Operands<'a>,
    pub cancel: Option<&'a Cancel>,
    pub key: Key,
    pub began: Instant,
    /// An error has made the items from here on needless.
    limit: AtomicUsize,
    verifies: OnceLock<bool>,
    results: Mutex<Results>,
}

/// Of two errors, the one with the lower rank is returned. An error that stops the stage at once comes first, since the
/// lowest failing item may then never have run. A failing merge stops nothing, as any failing item outranks it.
fn rank(error: &Error) -> (u8, usize) {
    match error {
        Error::Kernel(gpu_kernel::Error::Item { item, .. }) => (1, *item),
        Error::Kernel(gpu_kernel::Error::Reduction { .. }) => (2, usize::MAX),
        _ => (0, 0),
    }
}

impl<'a> Stage<'a> {
    /// `items` start on a granule.
    pub fn new(
        shared: &'a Shared,
        task: &'a Task<'a>,
        items: Range<usize>,
        cancel: Option<&'a Cancel>,
    ) -> Result<Self> {
        let began = Instant::now();
        shared.check_process()?;
        if cancel.is_some_and(Cancel::is_cancelled) {
            return Err(Error::Cancelled { kernel: task.name().into(), done: 0, items: items.len() });
        }
        let (operands, limit) = (Operands::new(shared, task, cancel)?, usize::MAX.into());
        Ok(Self {
            key: shared.plans.key(task, items.len(), &shared.devices),
            shared,
            task,
            items,
            operands,
            cancel,
            began,
            limit,
            verifies: OnceLock::new(),
            results: Mutex::default(),
        })
    }

    /// The plan that stages of its kind have been following, if that holds for this one.
    pub fn cached_plan(&self) -> Option<Plan> {
        if self.items.is_empty() {
            return Some(Plan::SMALL);
        }
        self.shared.plans.plan(self.key).filter(|plan| match plan.pieces {
            Pieces::Growing => self.cpu_can_start(),
            _ => plan.devices_seen == Some(self.shared.devices.changes.count()),
        })
    }

    pub fn results(&self) -> MutexGuard<'_, Results> {
        lock_awake(&self.results)
    }

    pub fn work(&self, items: Range<usize>) -> Work {
        let (granule, slab) = (self.task.granule(), self.task.shape().dims()[1..].iter().product::<usize>());
        let has_slabs = slab > 0 && slab.is_multiple_of(granule) && self.operands.stored().next().is_some();
        if has_slabs { Work { items, granule, slab } } else { Work::new(items, granule) }
    }

    /// Whether the CPU may begin without waiting for the devices.
    pub fn cpu_can_start(&self) -> bool {
        self.shared.has_cpu_for(self.task) && self.shared.shares.is_none() && self.operands.are_on_host()
    }

    /// Whether pieces that ran on a device are checked against the CPU.
    pub fn verifies(&self) -> bool {
        self.shared.verify && *self.verifies.get_or_init(|| self.task.is_exact())
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancel.is_some_and(Cancel::is_cancelled)
    }

    /// The item from which no piece need start, if an error or a cancellation has set one.
    pub fn limit(&self) -> Option<usize> {
        let limit = if self.is_cancelled() { 0 } else { self.limit.load(Ordering::Relaxed) };
        (limit < self.items.end).then_some(limit)
    }

    /// The items that have not run, and that no error has made needless.
    pub fn left(&self) -> Ranges {
        let results = self.results();
        if results.done() == self.items.len() {
            return Ranges::default();
        }
        let limit = self.limit.load(Ordering::Relaxed).checked_next_multiple_of(self.task.granule());
        let mut left = Ranges::from(self.items.start..self.items.end.min(limit.unwrap_or(usize::MAX)));
        results.parts.iter().flat_map(|part| part.ran.iter()).for_each(|ran| left.remove(ran));
        left
    }

    /// Notes items that a worker has run in `seconds`, and that will not run again.
    pub fn ran(&self, worker: usize, items: impl IntoIterator<Item = Range<usize>>, seconds: f64) {
        let mut results = self.results();
        let part = results.part(worker);
        items.into_iter().for_each(|items| part.ran.insert(items));
        part.busy += seconds;
    }

    /// Takes a worker's share of the reduction. With `condense`, it also merges what can be merged so far.
    pub fn hand_in(&self, mut partial: Partial, condense: bool) {
        if partial.is_empty() {
            return;
        }
        if condense {
            partial.merge(std::mem::take(&mut self.results().partial));
            partial = self.task.condense(partial);
        }
        self.results().partial.merge(partial);
    }

    /// A piece has failed in a way that it would on any worker.
    pub fn fail(&self, error: Error) {
        self.limit.fetch_min(rank(&error).1, Ordering::Relaxed);
        let first = &mut self.results().error;
        if first.as_ref().is_none_or(|first| rank(&error) < rank(first)) {
            *first = Some(error);
        }
    }

    /// A device could not run a piece of `items` items, which are still to be run. Gives the most that it should be
    /// given at once from now on, or `None` if it takes no further part.
    pub fn device_failed(&self, worker: usize, error: DeviceError, items: usize) -> Option<usize> {
        let (entry, mut results) = (self.shared.devices.entry(worker), self.results());
        let part = results.part(worker);
        match error {
            DeviceError::Fatal(error) => {
                drop(results);
                self.fail(error);
            }
            _ if part.failure.is_some() => {}
            // A piece that cannot be cut gets one more try, as memory may have been freed since.
            DeviceError::NoRoom(reason)
                if part.shrinks < if items > self.task.granule() { MOST_SHRINKS } else { 1 } =>
            {
                tracing::debug!(device = %entry.info, reason, items, "halving its pieces");
                (part.room, part.shrinks) = (Some(items.div_ceil(2)), part.shrinks + 1);
                return part.room;
            }
            DeviceError::NoRoom(reason) => part.failure = Some(format!("out of memory: {reason}")),
            DeviceError::Failed(reason) => {
                entry.strike(reason.clone());
                part.failure = Some(reason);
            }
        }
        None
    }

    /// Notes that a worker's tables of bins have been merged, so that its items stand.
    pub fn merged(&self, worker: usize) {
        let mut results = self.results();
        let part = results.part(worker);
        part.merged = part.ran.clone();
        let withheld = std::mem::take(&mut part.withheld);
        results.partial.merge(withheld);
    }

    /// Notes that they have been lost, so that its items must run again. False if they cannot.
    pub fn forget(&self, worker: usize, reason: String) -> bool {
        let mut results = self.results();
        let part = results.part(worker);
        // One that only ran out of memory may try again, with smaller pieces.
        if std::mem::replace(&mut part.shrinks_at_loss, part.shrinks) == part.shrinks {
            part.failure.get_or_insert(reason);
        }
        part.withheld = Partial::default();
        std::mem::replace(&mut part.ran, part.merged.clone()) == part.merged
            || self.operands.updated().next().is_none()
    }

    /// Forgets what has run, but not which workers have failed.
    pub fn restart(&mut self) {
        let results = self.results.get_mut();
        results.parts.iter_mut().for_each(|part| part.ran = Ranges::default());
        (results.partial, results.error, self.limit) = (Partial::default(), None, usize::MAX.into());
    }
}
