//! Runs a scan or a filter in a single pass on the CPU, whose threads take its granules in order.

use std::sync::atomic::{AtomicUsize, Ordering};

use gpu_kernel::__runtime::{Memory, Task};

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

/// Whether the CPU should keep the stage to itself. Sharing it takes two passes, which may pay if arrays are worth moving
/// to a device for good, or if the CPU is slow and a device can write to pinned memory. Only the planner can tell that.
fn suits(stage: &Stage<'_>) -> bool {
    let has_no_device = stage.shared.devices.found().is_some_and(|found| found.entries.is_empty());
    let may_move = stage.task.operands().iter().any(|it| !matches!(it.memory, Memory::Host(_)));
    stage.task.looks_back()
        && stage.cpu_can_start()
        && (has_no_device || !(may_move || writes_pinned(stage) && was_slower_than_a_bus(stage)))
}

fn writes_pinned(stage: &Stage<'_>) -> bool {
    stage.task.operands().iter().any(|it| !it.reads && stage.shared.devices.is_pinned(it))
}

/// If the last such stage was not, it was held up by the host's memory, which a second pass would read again.
fn was_slower_than_a_bus(stage: &Stage<'_>) -> bool {
    let Some(pace) = stage.shared.plans.record(stage.key).lock().pace else { return false };
    let seconds = pace * stage.items.len() as f64 / stage.shared.pool.threads() as f64;
    let bytes: usize = stage.task.operands().iter().map(|it| it.len * it.size).sum();
    stage.shared.devices.open().any(|device| seconds > bytes as f64 * device.context.seconds_per_byte())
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
    let (ran, seconds) = (items.min(claimed.into_inner()), stage.began.elapsed().as_secs_f64());
    stage.ran(CPU, Some(0..ran), seconds);
    if ran == items && writes_pinned(stage) {
        stage.shared.plans.record(stage.key).lock().pace =
            Some(seconds * pool.threads() as f64 / items as f64);
    }
    Some(Plan { reason: if items > granule { Reason::Alone } else { Reason::Small }, ..Plan::WHOLE })
}
