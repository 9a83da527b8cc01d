//! Jobs as lists of stages. Each says which tasks it is made of, and a [`Runner`] decides where they run.

use bytemuck::Pod;

use super::ready::{IntoJob, sealed};
use crate::args::{LentMut, RawArray};
use crate::destination::Partial;
use crate::error::Error;
use crate::shape::Shape;
use crate::task::{Role, Task};

/// Anything that can be run: a [`Job`](crate::Job), a call of a kernel that returns nothing, or what any other
/// destination gives. The trait is sealed.
#[diagnostic::on_unimplemented(
    message = "this cannot be run as it is",
    label = "not a job",
    note = "a kernel that returns a value needs a destination: add `.write(&mut out)`, or a reduction such as `.sum()`",
    note = "for a `bool` add `.count()`, and for a `(usize, T)` add `.scatter(&mut out)`"
)]
#[must_use = "a job does nothing until it is run"]
pub trait Runnable<'a>: sealed::Sealed {
    /// What running it gives: the value of a reduction, or `()`.
    type Value;

    #[doc(hidden)]
    fn __run<R: Runner>(self, runner: &mut R) -> Result<Self::Value, R::Error>;
}

/// What runs the stages of a job: a `Launcher`, a scheduler or a cluster.
///
/// # Safety
///
/// Each method does what it says, and none keeps a task's borrowed memory in use after it has returned.
pub unsafe trait Runner {
    /// Its own errors.
    type Error: From<Error>;

    /// Whether a task's items are all this process's.
    const HAS_ALL_ITEMS: bool = true;

    /// Runs or queues a task.
    ///
    /// # Safety
    ///
    /// No other thread is running the task, or a clone of it.
    unsafe fn stage(&mut self, task: &Task<'_>) -> Result<Partial, Self::Error>;

    /// Waits for the stages that it has queued.
    fn settle(&mut self) -> Result<(), Self::Error> {
        Ok(())
    }

    /// A new array of zeros, which lasts as long as the runner and the result both do.
    fn scratch<T: Pod>(&mut self, shape: Shape) -> Result<RawArray, Self::Error>;

    /// Whether a device took data with it, which running the earlier stages again might bring back.
    fn is_loss(_: &Self::Error) -> bool {
        false
    }
}

/// What this crate's jobs do with a runner. They keep their tasks on one thread, and their scratch within one run.
pub(super) trait Stages: Runner + Sized {
    #[inline]
    fn run(&mut self, task: &Task<'_>) -> Result<Partial, Self::Error> {
        // SAFETY: see above.
        unsafe { self.stage(task) }
    }

    /// Runs a job that only serves the user's.
    fn serve<'a, J: IntoJob<'a>>(&mut self, job: J) -> Result<J::Value, Self::Error> {
        let task = job.into_job().into_task()?.with_role(Role::Serving);
        let partial = self.run(&task)?;
        Ok(task.finish(partial)?)
    }

    fn zeros<T: Pod>(&mut self, shape: impl Into<Shape>) -> Result<LentMut<'static, T>, Self::Error> {
        // SAFETY: it is new, and the runner outlives the run.
        Ok(unsafe { LentMut::new(self.scratch::<T>(shape.into())?) })
    }

    /// Runs the stages of a job. If they can be `repeated`, they are once more after a device has taken their data.
    fn attempt<V>(
        &mut self,
        repeated: bool,
        mut stages: impl FnMut(&mut Self) -> Result<V, Self::Error>,
    ) -> Result<V, Self::Error> {
        // What is lost from here on is this job's own.
        self.settle()?;
        match stages(self) {
            Err(error) if repeated && Self::is_loss(&error) => stages(self),
            outcome => outcome,
        }
    }
}

impl<R: Runner> Stages for R {}

#[diagnostic::do_not_recommend]
impl<'a, J: IntoJob<'a>> Runnable<'a> for J {
    type Value = J::Value;

    #[inline]
    fn __run<R: Runner>(self, runner: &mut R) -> Result<J::Value, R::Error> {
        let task = self.into_job().into_task()?;
        let partial = runner.run(&task)?;
        Ok(task.finish(partial)?)
    }
}
