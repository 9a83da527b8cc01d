//! What can be run.

use super::bins::run_pass;
use super::ready::{IntoJob, sealed};
use super::runner::Runner;

/// Anything that can be run: a [`Job`](crate::Job), a call of a kernel that returns nothing, or what any other
/// destination gives. The trait is sealed.
#[diagnostic::on_unimplemented(
    message = "this cannot be run as it is",
    label = "not a job",
    note = "a kernel that returns a value needs a destination: add `.write(&mut out)`, or a reduction such as `.sum()`",
    note = "for a `bool` add `.count()`, for a `(usize, T)` `.scatter(&mut out)`, and for an `Option` `.filter(&mut out)`"
)]
#[must_use = "a job does nothing until it is run"]
pub trait Runnable<'a>: sealed::Sealed {
    /// What running it gives: the value of a reduction, or `()`.
    type Value;

    #[doc(hidden)]
    fn __run<R: Runner>(self, runner: &mut R) -> Result<Self::Value, R::Error>;
}

#[diagnostic::do_not_recommend]
impl<'a, J: IntoJob<'a>> Runnable<'a> for J {
    type Value = J::Value;

    #[inline]
    fn __run<R: Runner>(self, runner: &mut R) -> Result<J::Value, R::Error> {
        let task = self.into_job().into_task()?;
        let partial = run_pass(runner, &task)?;
        Ok(task.finish(partial)?)
    }
}
