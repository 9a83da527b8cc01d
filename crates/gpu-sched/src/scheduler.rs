//! The scheduler: what callers share, and its methods.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Once};
use std::time::{Duration, Instant};

use bytemuck::Pod;
use gpu_kernel::runtime::Task;
use gpu_kernel::{IntoJob, Shape};
use gpu_mem::{Device, Pinned, Source};

use crate::costs::Costs;
use crate::fleet::{CPU, Fleet};
use crate::threads::Crew;
use crate::trace::Trace;
use crate::{Array, Batch, Control, DeviceReport, Done, Reason, Report, Result, SchedulerBuilder, run};

pub(crate) const UNOPTIMISED: &str =
    "built without optimisation, so the CPU is many times slower: use --release";

/// What all clones of a scheduler share.
pub(crate) struct Core {
    /// Tells this scheduler's arrays from another's.
    pub id: u64,
    /// Tells apart, in the cost cache, settings under which the same job costs differently.
    pub settings_key: u64,
    /// How many devices come before the CPU in the list, if it is there.
    pub cpu_place: Option<usize>,
    /// By worker.
    pub shares: Option<Vec<f64>>,
    pub deadline: Option<Duration>,
    pub verify: bool,
    pub trace: Option<Arc<Trace>>,
    pub crew: Arc<Crew>,
    pub fleet: Arc<Fleet>,
    pub costs: Costs,
    pub habits: run::Habits,
}

impl Core {
    pub fn next_id() -> u64 {
        static IDS: AtomicU64 = AtomicU64::new(1);
        IDS.fetch_add(1, Ordering::Relaxed)
    }

    /// A report with nothing in it for each worker, with its index, in the order listed.
    pub fn blank_reports(&self) -> Vec<(usize, DeviceReport)> {
        let stations = self.fleet.stations();
        let mut reports = Vec::with_capacity(stations.len() + 1);
        reports.extend(
            stations
                .iter()
                .zip(1..)
                .map(|(station, worker)| (worker, DeviceReport::idle(station.name, &station.info.model))),
        );
        if let Some(place) = self.cpu_place {
            reports.insert(place, (CPU, DeviceReport::idle("cpu", "host threads")));
        }
        reports
    }

    pub fn report(
        &self,
        task: &Task<'_>,
        items: usize,
        began: Instant,
        reason: Reason,
        devices: Vec<(usize, DeviceReport)>,
    ) -> Report {
        let notes = match self.fleet.roster() {
            Some(roster) => roster.notes,
            None if self.fleet.is_searching() => &["the drivers were still starting"],
            None => &["no driver was started: there has been too little work to need one"],
        };
        let devices = devices.into_iter().map(|(_, report)| report).collect();
        Report { kernel: task.name().into(), items, elapsed: began.elapsed(), reason, devices, notes }
    }
}

impl Drop for Core {
    fn drop(&mut self) {
        self.fleet.feeders.close();
        self.costs.save_all();
    }
}

/// Splits jobs over the CPU threads and the devices.
///
/// Clones share everything, and any number of threads may run jobs at once. Making one is cheap: drivers
/// start in the background once there has been enough work to need them. Dropping the last clone waits
/// for any driver that is starting or compiling, so let it drop before the process exits.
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
pub struct Scheduler(pub(crate) Arc<Core>);

impl Scheduler {
    /// A scheduler with the default settings, and those of the environment.
    ///
    /// # Errors
    ///
    /// As for [`SchedulerBuilder::build`].
    pub fn new() -> Result<Self> {
        Self::builder().build()
    }

    /// Starts on a scheduler with other settings.
    pub fn builder() -> SchedulerBuilder {
        SchedulerBuilder::default()
    }

    pub(crate) fn around(core: Core) -> Self {
        static WARNED: Once = Once::new();
        if cfg!(unoptimised) {
            WARNED.call_once(|| tracing::warn!("{UNOPTIMISED}"));
        }
        Self(Arc::new(core))
    }

    /// Runs a job and waits for it.
    ///
    /// # Errors
    ///
    /// If its arguments do not fit together, an item fails, no worker is left to run it, or a device
    /// took the only copy of its data with it. Its outputs are then valid but unspecified.
    pub fn run<'a, J: IntoJob<'a>>(&self, job: J) -> Result<Done<J::Value>> {
        self.run_with(job, Control::new())
    }

    /// Runs a job that can be cancelled, or that reports its progress.
    ///
    /// # Errors
    ///
    /// As for [`run`](Self::run), or [`Error::Cancelled`](crate::Error::Cancelled).
    pub fn run_with<'a, J: IntoJob<'a>>(&self, job: J, mut control: Control<'_>) -> Result<Done<J::Value>> {
        let task = job.into_job().into_task()?;
        let outcome = run::run(&self.0, &task, 0..task.items(), &mut control)?;
        Ok(Done { value: task.finish(outcome.partial)?, report: outcome.report })
    }

    /// Starts the drivers and compiles a job's kernel for every device, without running it, so that the
    /// first real job can use them all. The report says which devices cannot run it, and why.
    ///
    /// # Errors
    ///
    /// If its arguments do not fit together, or no worker can run it.
    pub fn warm<'a>(&self, job: impl IntoJob<'a>) -> Result<Report> {
        run::warm(&self.0, &job.into_job().into_task()?)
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
    /// The error of a job that was still queued at the end, or else that of `jobs`. To pass on an error of
    /// another type, have `jobs` return it inside `Ok`.
    pub fn batch<R>(&self, jobs: impl FnOnce(&mut Batch<'_>) -> Result<R>) -> Result<R> {
        let mut batch = Batch::new(&self.0);
        let outcome = jobs(&mut batch);
        batch.settle().and(outcome)
    }

    /// An array whose bytes are all zero. It takes up memory only where it is used.
    ///
    /// # Errors
    ///
    /// If the shape overflows, or the host refuses that much memory.
    pub fn zeros<T: Pod>(&self, shape: impl Into<Shape>) -> Result<Array<T>> {
        Array::zeros(self.0.id, shape.into())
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
        let mut devices = self.0.fleet.open_all();
        if devices.is_empty() {
            devices.push(Device::open("cpu")?);
        }
        Ok(Pinned::zeros(&devices, len)?)
    }
}

impl fmt::Debug for Scheduler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let devices: Vec<_> = self.0.blank_reports().into_iter().map(|(_, report)| report.name).collect();
        f.debug_struct("Scheduler").field("devices", &devices).finish_non_exhaustive()
    }
}
