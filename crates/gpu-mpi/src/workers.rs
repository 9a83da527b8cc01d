//! A rank's scheduler, and the threads and devices that it was given.

use std::sync::Arc;

use gpu_sched::Scheduler;
use rayon::ThreadPool;

use crate::machine::Allotment;

/// What a rank computes with.
pub(crate) struct Workers {
    pub sched: Scheduler,
    pub allotment: Allotment,
    /// The scheduler's CPU threads. One of them leads a job's interior while the caller's thread is in MPI.
    pub pool: Arc<ThreadPool>,
}
