//! What one rank did in a job.

use std::fmt;
use std::ops::Range;
use std::time::Duration;

/// A finished job.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Done<V> {
    /// The result of a reduction over all ranks, or `()`.
    pub value: V,
    /// This rank's part in the job.
    pub report: Report,
}

/// One rank's part in a job. It prints with its scheduler's reports.
#[derive(Clone, Debug)]
pub struct Report {
    pub(crate) rank: usize,
    pub(crate) items: Range<usize>,
    pub(crate) elapsed: Duration,
    pub(crate) sent: u64,
    pub(crate) received: u64,
    pub(crate) runs: Vec<gpu_sched::Report>,
}

impl Report {
    /// The flat indices of the items that it ran.
    pub fn range(&self) -> Range<usize> {
        self.items.clone()
    }

    /// How long the job took here, waiting for other ranks included.
    pub fn elapsed(&self) -> Duration {
        self.elapsed
    }

    /// The bytes of distributed arrays that it sent to other ranks.
    pub fn sent(&self) -> u64 {
        self.sent
    }

    /// The bytes of distributed arrays that it received from other ranks.
    pub fn received(&self) -> u64 {
        self.received
    }

    /// The scheduler's reports: first of the interior, whose items need nothing from other ranks, and then of
    /// the borders. Those with no items are left out.
    pub fn runs(&self) -> &[gpu_sched::Report] {
        &self.runs
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { rank, items, elapsed, sent, received, runs } = self;
        write!(f, "rank {rank}: items {items:?} in {elapsed:.1?}, {sent} bytes sent, {received} received")?;
        runs.iter().try_for_each(|run| write!(f, "\n{run}"))
    }
}
