//! What can go wrong on one rank, and the error that all of them then return.

use gpu_sched::KernelError;
use serde::{Deserialize, Serialize};

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A call that failed. A call that every rank makes returns an equal error on all of them.
///
/// The cluster can still be used after any but [`Left`](Self::Left) and [`Mpi`](Self::Mpi).
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// MPI cannot be used in this process. No other rank has been told.
    #[error("cannot use MPI: {problem}")]
    #[non_exhaustive]
    Mpi {
        /// Why not, and what to do.
        problem: String,
    },
    /// A rank's settings, arguments, memory or devices failed it. Of several, this is the lowest.
    #[error("rank {rank}: {problem}")]
    #[non_exhaustive]
    Failed {
        /// Which rank.
        rank: usize,
        /// Its own error's message.
        problem: String,
    },
    /// An item failed. It would fail with any number of ranks.
    #[error("rank {rank}: {problem}")]
    #[non_exhaustive]
    Item {
        /// The rank that ran it.
        rank: usize,
        /// The flat index of the lowest failing item of the whole job.
        item: usize,
        /// The message that one process would give.
        problem: String,
    },
    /// The ranks made different calls, or gave one different shapes, kernels, arrays or values. Nothing was done.
    #[error("the ranks disagree: rank {rank} is {doing}, but rank 0 is {expected}")]
    #[non_exhaustive]
    Disagreement {
        /// The lowest rank that differs from rank 0.
        rank: usize,
        /// What it asked for.
        doing: String,
        /// What rank 0 asked for.
        expected: String,
    },
    /// A rank dropped its cluster while others went on, as it does when it returns early with an error.
    #[error("rank {rank} has left the cluster")]
    #[non_exhaustive]
    Left {
        /// The lowest such rank.
        rank: usize,
    },
}

/// What went wrong on one rank, in a form that can be sent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Failure {
    pub precedence: Precedence,
    problem: String,
}

/// Of several failures, the first in this order is returned, as it is by one scheduler.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Precedence {
    /// It stopped a rank's work, so the lowest failing item may never have run.
    Stopped,
    Item(usize),
    Reduction,
}

impl Failure {
    pub fn new(problem: impl Into<String>) -> Self {
        Self { precedence: Precedence::Stopped, problem: problem.into() }
    }

    pub fn on(self, rank: usize) -> Error {
        match self.precedence {
            Precedence::Item(item) => Error::Item { rank, item, problem: self.problem },
            Precedence::Stopped | Precedence::Reduction => Error::Failed { rank, problem: self.problem },
        }
    }
}

impl From<KernelError> for Failure {
    fn from(error: KernelError) -> Self {
        let precedence = match error {
            KernelError::Item { item, .. } => Precedence::Item(item),
            KernelError::Reduction { .. } => Precedence::Reduction,
            _ => Precedence::Stopped,
        };
        Self { precedence, problem: error.to_string() }
    }
}

impl From<gpu_sched::Error> for Failure {
    fn from(error: gpu_sched::Error) -> Self {
        match error {
            gpu_sched::Error::Kernel(error) => error.into(),
            error => Self::new(error.to_string()),
        }
    }
}
