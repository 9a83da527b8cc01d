//! What can go wrong in building a scheduler, running a job or reaching an array.

use std::any::Any;
use std::ops::Range;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A scheduler that could not be built, a job that did not finish, or an array that cannot be reached.
///
/// A device's own failure is not an error while another worker can finish the job: it is in the
/// [`Report`](crate::Report).
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The builder's settings, or an environment variable, cannot be used.
    #[error("cannot build the scheduler: {problem}")]
    #[non_exhaustive]
    Settings {
        /// What is wrong, and what would be right.
        problem: String,
    },
    /// The job's arguments do not fit together, or one of its items failed.
    #[error(transparent)]
    Kernel(#[from] gpu_kernel::Error),
    /// An array cannot be made, or used in this way. Nothing was changed.
    #[error("{problem}")]
    #[non_exhaustive]
    Array {
        /// What is wrong, with the numbers.
        problem: String,
    },
    /// Memory could not be allocated or copied.
    #[error(transparent)]
    Device(#[from] gpu_mem::Error),
    /// Every worker failed or sat out, and items were left.
    #[error("nothing is left to run {items} items of `{kernel}`: {reasons}")]
    #[non_exhaustive]
    NoDevice {
        /// The kernel's name.
        kernel: String,
        /// How many items were not run.
        items: usize,
        /// What became of each worker.
        reasons: String,
    },
    /// A device failed while it held the only copy of part of an array. Overwrite that part to go on.
    #[error("elements {elements:?} of an array of {len} were lost: {reason}")]
    #[non_exhaustive]
    Lost {
        /// The first lost run of the elements asked for.
        elements: Range<usize>,
        /// The array's length.
        len: usize,
        /// Which device held them, and how it failed.
        reason: String,
    },
    /// The job was cancelled before all of its items had been started.
    #[error("`{kernel}` was cancelled after {done} of {items} items")]
    #[non_exhaustive]
    Cancelled {
        /// The kernel's name.
        kernel: String,
        /// How many items were finished.
        done: usize,
        /// How many the job has.
        items: usize,
    },
    /// The CPU closure of a custom kernel panicked, or something else did on a thread of the job's.
    #[error("`{kernel}` panicked: {message}")]
    #[non_exhaustive]
    Panicked {
        /// The kernel's name.
        kernel: String,
        /// The panic's message.
        message: String,
    },
    /// The scheduler was made before the process forked, and this is the child.
    #[error("this scheduler belongs to the parent process: make a new one after `fork`")]
    Forked,
    /// In verify mode, a device's result was not the CPU's.
    #[error("`{kernel}` differs between {device} and the CPU at item {item}: {difference}")]
    #[non_exhaustive]
    Mismatch {
        /// The kernel's name.
        kernel: String,
        /// The device's name.
        device: String,
        /// The first sampled item that differs; for a reduction or bins, the first of the piece.
        item: usize,
        /// Which output differs, and how.
        difference: String,
    },
}

impl Error {
    pub(crate) fn settings(problem: impl Into<String>) -> Self {
        Self::Settings { problem: problem.into() }
    }

    pub(crate) fn panicked(kernel: &str, panic: &(dyn Any + Send)) -> Self {
        let message =
            panic.downcast_ref::<&str>().copied().or(panic.downcast_ref::<String>().map(String::as_str));
        Self::Panicked { kernel: kernel.into(), message: message.unwrap_or("no message").into() }
    }

    pub(crate) fn array(problem: impl Into<String>) -> Self {
        Self::Array { problem: problem.into() }
    }
}
