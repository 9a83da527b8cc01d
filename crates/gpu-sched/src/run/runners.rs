//! The ways in which a job's stages are handed to a sequence: to be waited for, queued, or only compiled.

use std::time::Instant;

use bytemuck::Pod;
use gpu_kernel::__runtime::{HostPart, Memory, Partial, RawArray, Role, Runner, Task};
use gpu_kernel::{Runnable, Shape};

use super::sequence::Sequence;
use super::{outcome, whole};
use crate::memory::{Section, Traffic};
use crate::shared::Shared;
use crate::{Control, Done, Error, Report, Result};

/// Runs a job and waits for it.
#[inline]
pub(crate) fn run<'a, J: Runnable<'a>>(
    shared: &Shared,
    job: J,
    control: Control<'_>,
) -> Result<Done<J::Value>> {
    let mut stages = Stages { sequence: &mut Sequence::new(shared), way: Way::Wait(control), report: None };
    let value = job.__run(&mut stages)?;
    Ok(Done { value, report: stages.report.expect("every job has a stage") })
}

/// What runs the jobs of a batch, or only queues them.
#[inline]
pub(crate) fn batch(sequence: &mut Sequence<'_>) -> impl Runner<Error = Error> {
    Stages { sequence, way: Way::Queue, report: None }
}

/// Gets every device ready for each stage of a job.
pub(crate) fn warm<'a>(shared: &Shared, job: impl Runnable<'a>) -> Result<Report> {
    let mut stages = Stages { sequence: &mut Sequence::new(shared), way: Way::Warm, report: None };
    match (job.__run(&mut stages), stages.report) {
        // With no items run, a reduction has no value to give.
        (Ok(_) | Err(Error::Kernel(_)), Some(report)) => Ok(report),
        (outcome, _) => Err(outcome.err().expect("every job has a stage")),
    }
}

/// The job's control, if it follows this task.
fn following<'r, 'c>(control: &'r mut Control<'c>, task: &Task<'_>) -> Option<&'r mut Control<'c>> {
    let Role::Pass { number, of } = task.role() else { return None };
    control.pass = Some((number, of));
    Some(control)
}

enum Way<'c> {
    Wait(Control<'c>),
    Queue,
    Warm,
}

struct Stages<'s, 'a, 'c> {
    sequence: &'s mut Sequence<'a>,
    way: Way<'c>,
    /// That of the first pass, with the time and the traffic of all other stages.
    report: Option<Report>,
}

impl Stages<'_, '_, '_> {
    fn note(&mut self, task: &Task<'_>, mut report: Report) {
        match &mut self.report {
            Some(first) => {
                if matches!(task.role(), Role::Pass { number: 0, .. }) {
                    std::mem::swap(first, &mut report);
                }
                first.absorb(report);
            }
            None => self.report = Some(report),
        }
    }
}

// SAFETY: a stage is left on a queue only if it borrows no memory, and scratch arrays own theirs.
unsafe impl Runner for Stages<'_, '_, '_> {
    type Error = Error;

    #[inline]
    unsafe fn stage(&mut self, task: &Task<'_>) -> Result<Partial> {
        let (partial, report) = match &mut self.way {
            Way::Queue => return self.sequence.enqueue(task),
            Way::Warm => (Partial::default(), outcome::warm(self.sequence.shared, task)?),
            Way::Wait(control) => {
                let outcome = self.sequence.run(
                    task,
                    0..task.items(),
                    following(control, task).unwrap_or(&mut Control::new()),
                )?;
                (outcome.partial, outcome.report)
            }
        };
        self.note(task, report);
        Ok(partial)
    }

    unsafe fn whole(&mut self, task: &Task<'_>) -> Result<Option<Partial>> {
        let control = match &mut self.way {
            Way::Wait(control) => following(control, task),
            Way::Queue => None,
            Way::Warm => {
                // The stages that stand in for it say whether any worker can run the job.
                whole::is_possible(self.sequence.shared, task)
                    .then(|| outcome::warm(self.sequence.shared, task));
                return Ok(None);
            }
        };
        let Some((partial, report)) =
            self.sequence.run_whole(task, control.unwrap_or(&mut Control::new()))?
        else {
            return Ok(None);
        };
        self.note(task, report);
        Ok(partial)
    }

    fn settle(&mut self) -> Result<()> {
        self.sequence.settle()
    }

    fn scratch<T: Pod>(&mut self, shape: Shape) -> Result<RawArray> {
        self.sequence.scratch::<T>(shape)
    }

    unsafe fn part(&mut self, array: &RawArray, size: usize, overwritten: bool) -> Result<HostPart> {
        let Some(section) =
            Section::of_memory(&array.memory).filter(|it| it.store.owner == self.sequence.shared.id)
        else {
            // SAFETY: the caller's promise is the same.
            return Ok(unsafe { HostPart::of(array, size, overwritten) }?);
        };
        self.sequence.settle()?;
        let (shared, began) = (self.sequence.shared, Instant::now());
        let traffic = Traffic::new(shared.trace.as_deref());
        section.store.bring_to_host(section.elements.clone(), !overwritten, overwritten, &traffic)?;
        if let Some(report) = &mut self.report {
            let devices = outcome::blank_reports(shared, |worker, it| {
                [it.uploaded, it.downloaded] = traffic.bytes(worker)
            });
            report.absorb(Report { elapsed: began.elapsed(), devices, ..report.clone() });
        }
        Ok(HostPart::new(None, std::ptr::slice_from_raw_parts_mut(section.host()?, array.len * size)))
    }

    fn for_each(&mut self, count: usize, work: &(dyn Fn(usize) + Sync)) {
        let began = Instant::now();
        self.sequence.shared.pool.for_each(count, work);
        self.report.iter_mut().for_each(|report| report.elapsed += began.elapsed());
    }

    fn is_backed_up(&self, array: &RawArray) -> bool {
        Section::of_memory(&array.memory).map_or(matches!(array.memory, Memory::Host(_)), Section::is_on_host)
    }

    fn largest_piece(&self) -> usize {
        self.sequence.shared.devices.largest_piece()
    }

    fn largest_table(&self) -> usize {
        self.sequence.shared.devices.largest_table()
    }

    fn only_compiles(&self) -> bool {
        matches!(self.way, Way::Warm)
    }

    fn is_loss(error: &Error) -> bool {
        matches!(error, Error::Lost { .. })
    }
}
