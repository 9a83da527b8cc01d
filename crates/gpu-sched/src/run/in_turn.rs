//! Runs a scan or a filter in a single pass on the CPU, whose threads take its granules in order.

use std::sync::atomic::{AtomicUsize, Ordering};

use gpu_kernel::__runtime::{Memory, Operand, Task};

use super::cpu::{self, Timing};
use super::stage::Stage;
use crate::plan::CPU;
use crate::plan_cache::Plan;
use crate::threads::Turn;
use crate::tuning::PROGRESS_SECONDS;
use crate::{Control, Reason};

/// Whether it is worth making a stage to find out. One with a buffer would have its device compile the task.
pub(super) fn is_possible(task: &Task<'_>) -> bool {
    task.looks_back() && task.operands().iter().all(|operand| !matches!(operand.memory, Memory::Device(_)))
}

/// Whether the CPU should keep the stage to itself. Sharing it takes two passes, which pay if a device can write a whole
/// output to pinned memory, or if arrays are worth moving to one for good. Only the planner can tell that.
fn suits(stage: &Stage<'_>) -> bool {
    let devices = &stage.shared.devices;
    let may_gain = |it: &Operand| !matches!(it.memory, Memory::Host(_)) || !it.reads && devices.is_pinned(it);
    let has_no_device = devices.found().is_some_and(|found| found.entries.is_empty());
    stage.task.looks_back()
        && stage.cpu_can_start()
        && (has_no_device || !stage.task.operands().iter().any(may_gain))
}

/// Gives what stands for its plan, unless it declines.
pub(super) fn run(stage: &Stage<'_>, control: &mut Control<'_>) -> Option<Plan> {
    if !suits(stage) {
        return None;
    }
    let (pool, granule, items, claimed) =
        (&stage.shared.pool, stage.task.granule(), stage.items.end, AtomicUsize::new(0));
    // Returns whether the thread stopped only because it was `called_away`.
    let work = |called_away: &mut dyn FnMut(Timing) -> bool| {
        let mut left_early = false;
        let next = |last: Option<Timing>| {
            left_early = last.is_some_and(&mut *called_away);
            let goes_on = !left_early && stage.limit().is_none();
            let start = goes_on.then(|| claimed.fetch_add(granule, Ordering::Relaxed))?;
            (start < items).then(|| start..items.min(start + granule))
        };
        // SAFETY: the counter hands out each granule once, and all that is read is on the host.
        unsafe { cpu::work(stage, false, next) };
        left_early
    };
    let mut next_progress = PROGRESS_SECONDS;
    pool.lend(&|turn: &Turn| work(&mut |_| turn.is_over()), |scope| {
        if items > granule {
            pool.post(scope, pool.threads().min(items.div_ceil(granule)) - 1);
        }
        work(&mut |last| {
            let now = (last.ended - stage.began).as_secs_f64();
            if now >= next_progress {
                control.report(claimed.load(Ordering::Relaxed).min(items - 1), items);
                next_progress = now + PROGRESS_SECONDS;
            }
            false
        });
    });
    stage.ran(CPU, Some(0..items.min(claimed.into_inner())), stage.began.elapsed().as_secs_f64());
    Some(Plan { reason: if items > granule { Reason::Alone } else { Reason::Small }, ..Plan::WHOLE })
}
