//! What a process needs to run its part of a job that several share.

use std::ops::Range;

use gpu_kernel::__runtime::{HostPart, Partial, RawArray, Runner, Task};
use gpu_mem::DeviceInfo;

use crate::device::selection;
use crate::run::{self, Sequence};
use crate::{Control, Report, Result, Scheduler, SchedulerBuilder};

/// The settings of a scheduler whose tasks must be the same as other processes', wherever their arrays happen to be.
pub fn one_of_many() -> SchedulerBuilder {
    let mut settings = Scheduler::builder();
    settings.is_one_of_many = true;
    settings
}

/// Runs some of a task's items, and gives their share of its reduction.
///
/// # Safety
///
/// `items` lies within the task and starts on a granule, and the task holds its footprints. Nobody else is
/// running any of those items, or adding to the same bins.
pub unsafe fn run_items(
    sched: &Scheduler,
    task: &Task<'_>,
    items: Range<usize>,
) -> Result<(Partial, Report)> {
    let outcome = Sequence::new(&sched.0).run(task, items, &mut Control::new())?;
    Ok((outcome.partial, outcome.report))
}

/// An array of this scheduler's or of the caller's, in host memory.
///
/// # Safety
///
/// As for [`Runner::part`].
pub unsafe fn host_part(
    sched: &Scheduler,
    array: &RawArray,
    size: usize,
    overwritten: bool,
) -> Result<HostPart> {
    // SAFETY: the caller's promise is the same.
    unsafe { run::batch(&mut Sequence::new(&sched.0)).part(array, size, overwritten) }
}

/// The devices of a list, or the default ones. `None` stands for the CPU threads.
pub fn devices(list: Option<&str>) -> Result<Vec<Option<&'static DeviceInfo>>> {
    let default = || Ok(std::iter::once(None).chain(selection::default().0.into_iter().map(Some)).collect());
    list.map_or_else(default, selection::listed)
}
