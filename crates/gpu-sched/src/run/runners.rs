//! The ways in which a job's stages are handed to a sequence: to be waited for, queued, or only compiled.

use bytemuck::Pod;
use gpu_kernel::__runtime::{Partial, RawArray, Role, Runner, Task};
use gpu_kernel::{Runnable, Shape};

use super::outcome;
use super::sequence::Sequence;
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

/// Runs a job of a batch, or only queues it.
#[inline]
pub(crate) fn enqueue<'a, J: Runnable<'a>>(sequence: &mut Sequence<'_>, job: J) -> Result<J::Value> {
    job.__run(&mut Stages { sequence, way: Way::Queue, report: None })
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
                let control = if task.role() == Role::Serving { &mut Control::new() } else { control };
                let outcome = self.sequence.run(task, 0..task.items(), control)?;
                (outcome.partial, outcome.report)
            }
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

    fn is_loss(error: &Error) -> bool {
        matches!(error, Error::Lost { .. })
    }
}
