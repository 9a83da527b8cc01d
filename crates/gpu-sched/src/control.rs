//! Cancelling a job, and following its progress.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// Stops the jobs that were given it, from any thread. Clones share one flag.
///
/// No more pieces are started, and those in flight are finished, so a job stops within about 1 ms on
/// the CPU and 60 ms on a device, or the time of one item if that is more. Pieces are sized by what the
/// kernel cost before, so it takes longer if its items have suddenly become much costlier.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    /// A token that has not been cancelled.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes its jobs, now and later, return [`Error::Cancelled`](crate::Error::Cancelled).
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Whether [`cancel`](Self::cancel) has been called.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// How far a job has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The items finished. In a job of several passes, such as a sort, each pass counts for a part of an item.
    pub done: usize,
    /// The items in the job.
    pub items: usize,
}

/// Options for one call of [`Scheduler::run_with`](crate::Scheduler::run_with).
///
/// ```
/// use gpu_sched::{Cancel, Control, Error, Index, Scheduler, kernel};
///
/// #[kernel]
/// fn position(at: Index) -> u64 {
///     at.flat() as u64
/// }
///
/// let sched = Scheduler::new()?;
/// let mut finished = 0;
/// sched.run_with(position().over(1000).sum(), Control::new().progress(|now| finished = now.done))?;
/// assert_eq!(finished, 1000);
///
/// let cancel = Cancel::new();
/// cancel.cancel();
/// let stopped = sched.run_with(position().over(1 << 40).sum(), Control::new().cancel(&cancel));
/// assert!(matches!(stopped, Err(Error::Cancelled { .. })));
/// # Ok::<(), Error>(())
/// ```
#[derive(Default)]
#[must_use]
pub struct Control<'a> {
    pub(crate) cancel: Option<&'a Cancel>,
    progress: Option<Box<dyn FnMut(Progress) + 'a>>,
    /// Which of how many passes over the items is running, if there are several.
    pub(crate) pass: Option<(u8, u8)>,
}

impl<'a> Control<'a> {
    /// No cancellation and no progress reports.
    pub fn new() -> Self {
        Self::default()
    }

    /// Lets `token` stop the job.
    pub fn cancel(self, token: &'a Cancel) -> Self {
        Self { cancel: Some(token), ..self }
    }

    /// Calls `callback` on the caller's thread about every 20 ms, and once more when the job succeeds.
    pub fn progress(self, callback: impl FnMut(Progress) + 'a) -> Self {
        Self { progress: Some(Box::new(callback)), ..self }
    }

    pub(crate) fn follows_progress(&self) -> bool {
        self.progress.is_some()
    }

    pub(crate) fn report(&mut self, done: usize, items: usize) {
        if let Some(callback) = &mut self.progress {
            let (number, of) = self.pass.unwrap_or((0, 1));
            let done = ((u128::from(number) * items as u128 + done as u128) / u128::from(of)) as usize;
            callback(Progress { done, items });
        }
    }
}

impl fmt::Debug for Control<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Control").field("cancel", &self.cancel).finish_non_exhaustive()
    }
}
