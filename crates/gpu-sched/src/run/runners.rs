//! The three ways in which a job's stages are handed to a sequence: to be waited for, queued, or only compiled.

use bytemuck::Pod;
use gpu_kernel::__runtime::{Partial, RawArray, Runner, Task};
use gpu_kernel::{Runnable, Shape};

use super::outcome;
use super::sequence::Sequence;
use crate::shared::Shared;
use crate::{Control, Done, Error, Report, Result};

/// Runs a job and waits for it. Its first stage is the one that `control` follows and that the report describes.
#[inline]
pub(crate) fn run<'a, J: Runnable<'a>>(
    shared: &Shared,
    job: J,
    control: Control<'_>,
) -> Result<Done<J::Value>> {
    let mut runner = Waiting { sequence: Sequence::new(shared), control, report: None };
    let value = job.__run(&mut runner)?;
    Ok(Done { value, report: runner.report.expect("every job has a stage") })
}

/// Gets every device ready for each stage of a job.
pub(crate) fn warm<'a>(shared: &Shared, job: impl Runnable<'a>) -> Result<Report> {
    let mut runner = Warming { sequence: Sequence::new(shared), shared, report: None };
    match (job.__run(&mut runner), runner.report) {
        // With no items run, a reduction has no value to give.
        (Ok(_) | Err(Error::Kernel(_)), Some(report)) => Ok(report),
        (outcome, _) => Err(outcome.err().expect("every job has a stage")),
    }
}

fn note(first: &mut Option<Report>, report: Report) {
    match first {
        Some(first) => first.absorb(report),
        None => *first = Some(report),
    }
}

struct Waiting<'a, 'c> {
    sequence: Sequence<'a>,
    control: Control<'c>,
    report: Option<Report>,
}

impl Runner for Waiting<'_, '_> {
    type Error = Error;

    fn stage(&mut self, task: &Task<'_>) -> Result<Partial> {
        let control = if self.report.is_none() { &mut self.control } else { &mut Control::new() };
        let outcome = self.sequence.run(task, 0..task.items(), control)?;
        note(&mut self.report, outcome.report);
        Ok(outcome.partial)
    }

    fn scratch<T: Pod>(&mut self, shape: Shape) -> Result<RawArray> {
        self.sequence.scratch::<T>(shape)
    }

    fn is_loss(error: &Error) -> bool {
        matches!(error, Error::Lost { .. })
    }
}

/// A batch.
impl Runner for Sequence<'_> {
    type Error = Error;

    fn stage(&mut self, task: &Task<'_>) -> Result<Partial> {
        self.enqueue(task)
    }

    fn scratch<T: Pod>(&mut self, shape: Shape) -> Result<RawArray> {
        // What is lost from here on is this job's own.
        self.settle()?;
        Sequence::scratch::<T>(self, shape)
    }

    fn is_loss(error: &Error) -> bool {
        matches!(error, Error::Lost { .. })
    }
}

struct Warming<'a> {
    sequence: Sequence<'a>,
    shared: &'a Shared,
    report: Option<Report>,
}

impl Runner for Warming<'_> {
    type Error = Error;

    fn stage(&mut self, task: &Task<'_>) -> Result<Partial> {
        note(&mut self.report, outcome::warm(self.shared, task)?);
        Ok(Partial::default())
    }

    fn scratch<T: Pod>(&mut self, shape: Shape) -> Result<RawArray> {
        self.sequence.scratch::<T>(shape)
    }
}
