//! Runs of jobs that are queued on a device without waiting between them.

use std::fmt;

use gpu_kernel::Runnable;

use crate::Result;
use crate::run::{self, Sequence};

/// A run of jobs, made by [`Scheduler::batch`](crate::Scheduler::batch).
///
/// A job is queued without a wait when all of its arrays are [`Array`](crate::Array)s that are already
/// on the one device that last ran its kernel, and it gives no value: a reduction must be stored. Any other
/// job waits for the queued ones, and then runs as usual. Reading an array waits for the jobs that write it, but
/// does not report their failed items: until the batch has ended well, what it gives may be unspecified.
pub struct Batch<'a>(pub(crate) Sequence<'a>);

// SAFETY: nothing can reach the sequence through a shared reference: `run` takes `&mut self`, and `Debug` reads no field.
unsafe impl Sync for Batch<'_> {}

impl Batch<'_> {
    /// Runs or queues a job, and gives the value of its reduction if it has one.
    ///
    /// # Errors
    ///
    /// As for [`Scheduler::run`](crate::Scheduler::run). The error may be that of an earlier job that was
    /// queued, and in that case the jobs queued after it have run on its unspecified outputs.
    pub fn run<'j, J: Runnable<'j>>(&mut self, job: J) -> Result<J::Value> {
        job.__run(&mut run::batch(&mut self.0))
    }
}

impl fmt::Debug for Batch<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Batch").finish_non_exhaustive()
    }
}
