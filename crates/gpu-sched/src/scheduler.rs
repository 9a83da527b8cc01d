//! The scheduler's methods.

use std::fmt;
use std::sync::Arc;

use bytemuck::Pod;
use gpu_kernel::__runtime::Storable;
use gpu_kernel::{Call, InOut, Kernel, Ranked, Runnable, Shape};
use gpu_mem::{Device, Pinned, Source};

use crate::run::{self, Sequence};
use crate::shared::Shared;
use crate::{Array, Batch, Control, Done, Error, Report, Result};

/// Splits jobs over the CPU threads and the devices.
///
/// Clones share everything, and any number of threads may run jobs at once. Making one is cheap: drivers
/// start in the background once there has been enough work to need them. Dropping the last clone waits
/// for any driver that is starting or compiling. A forked child must make a scheduler of its own.
///
/// ```
/// use gpu_sched::{Scheduler, kernel};
///
/// #[kernel]
/// fn square(x: &u32) -> u32 {
///     *x * *x
/// }
///
/// let sched = Scheduler::new()?;
/// assert_eq!(sched.run(square(&[1, 2, 3]).sum())?.value, 14);
/// # Ok::<(), gpu_sched::Error>(())
/// ```
#[derive(Clone)]
pub struct Scheduler(pub(crate) Arc<Shared>);

impl Scheduler {
    /// Runs a job and waits for it.
    ///
    /// # Errors
    ///
    /// If its arguments do not fit together, an item fails, no worker is left to run it, or a device
    /// took the only copy of its data with it. Its outputs are then valid but unspecified.
    pub fn run<'a, J: Runnable<'a>>(&self, job: J) -> Result<Done<J::Value>> {
        self.run_with(job, Control::new())
    }

    /// Runs a job that can be cancelled, or that reports its progress.
    ///
    /// # Errors
    ///
    /// As for [`run`](Self::run), or [`Error::Cancelled`](crate::Error::Cancelled).
    pub fn run_with<'a, J: Runnable<'a>>(&self, job: J, control: Control<'_>) -> Result<Done<J::Value>> {
        run::run(&self.0, job, control)
    }

    /// Runs a call, and gives its results as a new array of the job's shape.
    ///
    /// ```
    /// use gpu_sched::{Array, Index, Scheduler, kernel};
    ///
    /// #[kernel]
    /// fn row(at: Index) -> usize {
    ///     at.y()
    /// }
    ///
    /// let rows: Array<usize> = Scheduler::new()?.collect(row().over([2, 3]))?;
    /// assert_eq!((rows.shape().dims(), rows.get([1, 2])?), (&[2, 3][..], 1));
    /// # Ok::<(), gpu_sched::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`zeros`](Self::zeros) and [`run`](Self::run).
    pub fn collect<K: Kernel>(&self, call: Call<'_, K, impl Storable>) -> Result<Array<K::Output>> {
        let call = Storable::__plain(call);
        let mut array = self.zeros(call.__shape()?)?;
        self.run(call.write(&mut array))?;
        Ok(array)
    }

    /// Sorts integers or floats, from the lowest up. It runs the job [`sort`](crate::sort), which says more.
    ///
    /// ```
    /// let mut keys = vec![3, -1, 2];
    /// gpu_sched::Scheduler::new()?.sort(&mut keys)?;
    /// assert_eq!(keys, [-1, 2, 3]);
    /// # Ok::<(), gpu_sched::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`run`](Self::run). After an error the array still has every key, unless that is [`Error::Lost`].
    pub fn sort(&self, keys: &mut (impl InOut<Item: Ranked> + ?Sized)) -> Result<Done<()>> {
        self.run(gpu_kernel::sort(keys))
    }

    /// The same, with a value that moves with each key. Equal keys keep their order.
    ///
    /// # Errors
    ///
    /// As for [`sort`](Self::sort), or if the lengths differ.
    pub fn sort_by_key(
        &self,
        keys: &mut (impl InOut<Item: Ranked> + ?Sized),
        values: &mut (impl InOut + ?Sized),
    ) -> Result<Done<()>> {
        self.run(gpu_kernel::sort_by_key(keys, values))
    }

    /// Starts the drivers and compiles a job's kernel for every device, without running it, so that the
    /// first real job can use them all. The report says which devices cannot run it, and why.
    ///
    /// # Errors
    ///
    /// If its arguments do not fit together, or no worker can run it.
    pub fn warm<'a>(&self, job: impl Runnable<'a>) -> Result<Report> {
        run::warm(&self.0, job)
    }

    /// Runs the jobs that `jobs` gives the batch, waiting between them only where it must, and at the end.
    ///
    /// ```
    /// use gpu_sched::{Scheduler, kernel};
    ///
    /// #[kernel]
    /// fn step(x: &mut u32) {
    ///     *x += 2;
    /// }
    ///
    /// let sched = Scheduler::new()?;
    /// let mut counts = sched.zeros::<u32>(4)?;
    /// sched.batch(|batch| (0..50).try_for_each(|_| batch.run(step(&mut counts))))?;
    /// assert_eq!(counts.to_vec()?, [100; 4]);
    /// # Ok::<(), gpu_sched::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// The error of a job that was still queued at the end, or else that of `jobs`.
    pub fn batch<R>(&self, jobs: impl FnOnce(&mut Batch<'_>) -> Result<R>) -> Result<R> {
        self.try_batch(jobs)
    }

    /// As [`batch`](Self::batch), for a closure with an error type of your own, such as `anyhow::Error`.
    ///
    /// # Errors
    ///
    /// As for [`batch`](Self::batch).
    pub fn try_batch<R, E: From<Error>>(
        &self,
        jobs: impl FnOnce(&mut Batch<'_>) -> Result<R, E>,
    ) -> Result<R, E> {
        let mut batch = Batch(Sequence::new(&self.0));
        let outcome = jobs(&mut batch);
        batch.0.settle()?;
        outcome
    }

    /// An array whose bytes are all zero. It takes up memory only where it is used.
    ///
    /// # Errors
    ///
    /// If the shape overflows, or the host refuses that much memory.
    pub fn zeros<T: Pod>(&self, shape: impl Into<Shape>) -> Result<Array<T>> {
        Array::zeros(Arc::downgrade(&self.0), self.0.id, shape.into())
    }

    /// An array with a copy of `values`, in row-major order, from a slice, a `Vec` or a gpu-mem buffer.
    ///
    /// # Errors
    ///
    /// As for [`zeros`](Self::zeros), or if the shape does not have as many elements as `values`.
    pub fn array_from<S: Source + ?Sized>(
        &self,
        shape: impl Into<Shape>,
        values: &S,
    ) -> Result<Array<S::Item>> {
        let mut array = self.zeros(shape)?;
        array.write(values)?;
        Ok(array)
    }

    /// Zeroed host memory that the devices copy at the full speed of the bus, with no staging. It derefs
    /// to a slice. This starts the drivers, and with none it gives ordinary memory.
    ///
    /// # Errors
    ///
    /// If that much memory cannot be pinned.
    pub fn pinned<T: Pod>(&self, len: usize) -> Result<Pinned<T>> {
        self.0.check_process()?;
        let mut devices = self.0.devices.open_all();
        if devices.is_empty() {
            devices.push(Device::open("cpu")?);
        }
        Ok(Pinned::zeros(&devices, len)?)
    }
}

impl fmt::Debug for Scheduler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let devices: Vec<_> =
            run::blank_reports(&self.0, |_, _| {}).iter().map(|report| report.name).collect();
        f.debug_struct("Scheduler").field("devices", &devices).finish_non_exhaustive()
    }
}
