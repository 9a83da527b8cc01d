//! The short way to a device, for jobs like one that it has just run alone on resident arrays.
//!
//! Such a job is launched at once, with no planning, and its book-keeping is done while it runs. A habit
//! lasts for a few dozen jobs, or until a job is much slower than usual, and then the planner is asked again.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use gpu_kernel::runtime::{DeviceKernel, DeviceView, Memory, Partial, Program, Receipt, Task};
use parking_lot::Mutex;

use super::{Outcome, PerOperand};
use crate::array::Store;
use crate::device::{Site, Trouble};
use crate::fleet::Ready;
use crate::plan::Layout;
use crate::scheduler::Core;
use crate::{Report, Result};

const USES: u32 = 32;
const MOST_HABITS: usize = 64;
/// A longer job gains nothing from a habit, and is better run in pieces.
const LONGEST: Duration = Duration::from_millis(20);

pub(crate) struct Habit {
    program: Program,
    site: Weak<Site>,
    kernel: DeviceKernel,
    key: u64,
    layout: Layout,
    /// That of the job that formed the habit, less its transfers.
    report: Report,
    /// How long its kernel takes.
    pub usual: Duration,
    uses: AtomicU32,
}

/// The oldest first.
#[derive(Default)]
pub(crate) struct Habits(Mutex<Vec<Arc<Habit>>>);

/// The task's arrays, if they are all `Array`s of this scheduler and none is a table of bins.
fn stores<'a>(core: &Core, task: &'a Task<'_>) -> Option<PerOperand<&'a Store>> {
    let mut stores = PerOperand::new();
    for operand in task.operands() {
        let store = Store::of(operand)?;
        stores.push((store.owner == core.id && !operand.is_accumulated()).then_some(store)?);
    }
    Some(stores)
}

impl Habits {
    pub fn find(&self, task: &Task<'_>) -> Option<Arc<Habit>> {
        // Jobs on host memory, and so most small ones, get no further than this.
        task.operands().first().filter(|operand| matches!(operand.memory, Memory::Resident(_)))?;
        let program = task.program();
        self.0.lock().iter().rfind(|habit| habit.suits(task, &program)).cloned()
    }

    /// Notes how a job that was planned went: `alone` on one device, with this layout and time, or not.
    pub(super) fn note(
        &self,
        core: &Core,
        task: &Task<'_>,
        key: u64,
        report: &Report,
        alone: Option<(&Ready, &Layout, f64)>,
    ) {
        if report.items != task.items() || stores(core, task).is_none_or(|stores| stores.is_empty()) {
            return;
        }
        let (program, mut habits) = (task.program(), self.0.lock());
        habits.retain(|habit| !habit.suits(task, &program));
        let watched = core.verify || core.trace.is_some();
        let Some((ready, layout, seconds)) =
            alone.filter(|&(.., seconds)| !watched && seconds < LONGEST.as_secs_f64())
        else {
            return;
        };
        let mut report = report.clone();
        report.devices.iter_mut().for_each(|device| (device.uploaded, device.downloaded) = (0, 0));
        if habits.len() == MOST_HABITS {
            habits.remove(0);
        }
        let (site, kernel, usual) =
            (Arc::downgrade(&ready.site), ready.kernel.clone(), Duration::from_secs_f64(seconds));
        habits.push(Arc::new(Habit {
            program,
            site,
            kernel,
            key,
            layout: layout.clone(),
            report,
            usual,
            uses: 0.into(),
        }));
    }
}

/// A job that is on a device's first queue.
pub(crate) struct Launched<'a> {
    pub receipt: Result<Receipt, Trouble>,
    /// What it writes, or may have written.
    pub written: PerOperand<(&'a Store, Range<usize>)>,
}

impl Habit {
    fn suits(&self, task: &Task<'_>, program: &Program) -> bool {
        self.report.items == task.items() && self.program == *program
    }

    pub fn site(&self) -> Option<Arc<Site>> {
        self.site.upgrade()
    }

    /// Has the next job of this kind planned afresh.
    pub fn end(&self) {
        self.uses.store(USES, Ordering::Relaxed);
    }

    /// Queues the task, unless an array would have to be moved first. The caller holds the site's lane,
    /// which keeps other jobs from evicting the arrays, until it has marked what is written.
    pub fn launch<'a>(&self, core: &Core, site: &Site, task: &'a Task<'_>) -> Option<Launched<'a>> {
        let (mut views, mut written) = (PerOperand::new(), PerOperand::<(&Store, _)>::new());
        for (at, (operand, store)) in task.operands().iter().zip(stores(core, task)?).enumerate() {
            views.push(DeviceView { span: store.all_on(&site.link, operand.reads)?, first: 0 });
            if operand.writes {
                let [elements, _] = task.footprint(at, 0..task.items()).ranges(operand.len);
                written.push((store, elements));
            }
        }
        let mut started = false;
        // SAFETY: the kernel is of this task's program, each view is a whole array that is valid if it is
        // read, and the job's borrows keep conflicting uses from being queued meanwhile. Later ones are
        // ordered after it by gpu-mem, which also keeps the memory alive until it has ended.
        let receipt =
            unsafe { self.kernel.launch(&site.first_queue, task, 0..task.items(), &views, &mut started) };
        written.retain(|_| started);
        Some(Launched { receipt: receipt.map_err(|error| site.link.blame_launch(error)), written })
    }

    /// Runs the task and waits for it. `None` means that it must be planned, and if the device has
    /// failed, that is added to `failures`.
    pub(super) fn run(
        &self,
        core: &Core,
        task: &Task<'_>,
        began: Instant,
        failures: &mut Vec<(usize, String)>,
    ) -> Option<Result<Outcome>> {
        let site = self
            .site()
            .filter(|site| self.uses.fetch_add(1, Ordering::Relaxed) < USES && !site.is_wanted())?;
        let (link, worker, _lane) = (&site.link, site.link.worker?, site.try_lane()?);
        let Launched { receipt, written } = self.launch(core, &site, task)?;

        let (station, mut report, mut partial) =
            (&core.fleet.stations()[worker - 1], self.report.clone(), Partial::default());
        for (operand, store) in task.operands().iter().zip(stores(core, task)?) {
            store.used((!operand.is_table()).then_some(&self.layout));
        }
        core.costs.count_repeat(self.key, station.id, self.usual.as_secs_f64());

        let ended = link.finish(&site.first_queue);
        let outcome = match receipt.and_then(|receipt| link.collect(ended, receipt, &mut partial)) {
            Ok(outcome) => outcome,
            Err(trouble) => {
                self.end();
                written.iter().for_each(|(store, elements)| store.spoiled_on(link, elements, &trouble));
                if let Trouble::Failed(failure) = trouble {
                    station.strike(failure.clone());
                    failures.push((worker, failure));
                }
                return None;
            }
        };
        written.iter().for_each(|(store, elements)| store.written_on(link, elements));
        report.elapsed = began.elapsed();
        report
            .devices
            .iter_mut()
            .filter(|device| device.items > 0)
            .for_each(|device| device.busy = report.elapsed);
        if report.elapsed > 2 * self.usual + Duration::from_micros(100) {
            self.end();
        }
        Some(outcome.map(|()| Outcome { partial, report }).map_err(Into::into))
    }
}
