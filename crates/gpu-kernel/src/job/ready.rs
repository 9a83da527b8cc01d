//! A job of one stage, ready to run.

use bytemuck::Pod;

use crate::args::Args;
use crate::error::Error;
use crate::task::{Body, Task};

/// Work that is ready to run, and gives a `V` when it has. It borrows its arrays until then.
///
/// ```
/// use gpu_kernel::{Job, Launcher, kernel};
///
/// #[kernel]
/// fn product(x: &f32, y: &f32) -> f32 {
///     *x * *y
/// }
///
/// fn dot<'a>(x: &'a [f32], y: &'a [f32]) -> Job<'a, f32> {
///     product(x, y).sum()
/// }
///
/// assert_eq!(Launcher::new(&gpu_mem::Device::open("cpu")?).run(dot(&[1.0, 2.0], &[3.0, 4.0]))?, 11.0);
/// # fn generic<K: gpu_kernel::Kernel<Output: gpu_kernel::Number>>(call: gpu_kernel::Call<'_, K>) -> Job<'_, K::Output> { call.sum() }
/// # Ok::<(), gpu_kernel::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "a job does nothing until it is run"]
pub struct Job<'a, V = ()> {
    pub(super) args: Args<'a>,
    pub(super) body: Body,
    empty: V,
}

impl<'a, V: Pod> Job<'a, V> {
    pub(crate) fn new(args: Args<'a>, body: Body, empty: V) -> Self {
        Self { args, body, empty }
    }

    /// Checks the arguments and erases the types. [`Task::finish`] gives the `V`.
    #[doc(hidden)]
    pub fn into_task(self) -> Result<Task<'a>, Error> {
        Task::new(self.args, self.body, bytemuck::bytes_of(&self.empty))
    }
}

/// A job of one pass: a [`Job`], or a call of a kernel that returns nothing. To accept any job, sorts and scans among them,
/// take a [`Runnable`](crate::Runnable).
pub trait IntoJob<'a>: sealed::Sealed {
    /// What running it gives: the value of a reduction, or `()`.
    type Value: Pod;

    /// Makes the job.
    fn into_job(self) -> Job<'a, Self::Value>;
}

pub(crate) mod sealed {
    pub trait Sealed {}
}

impl<V> sealed::Sealed for Job<'_, V> {}

impl<'a, V: Pod> IntoJob<'a> for Job<'a, V> {
    type Value = V;

    fn into_job(self) -> Self {
        self
    }
}
