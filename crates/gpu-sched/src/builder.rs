//! The settings of a scheduler, from code and from the environment.

use std::env;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use gpu_mem::gpu_sys::process;
use gpu_mem::{Api, Device};
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::device::{Devices, Entry, Limits, selection};
use crate::plan_cache::PlanCache;
use crate::report::UNOPTIMISED;
use crate::shared::Shared;
use crate::threads::CpuPool;
use crate::trace::Trace;
use crate::{Error, Result, Scheduler};

#[derive(Clone, Debug, Default)]
enum Threads {
    #[default]
    Global,
    Count(usize),
    Pool(Arc<ThreadPool>),
}

/// Settings for a [`Scheduler`]. Each one outranks its environment variable.
///
/// ```
/// let sched = gpu_sched::Scheduler::builder().devices("cpu").threads(2).build()?;
/// assert!(gpu_sched::Scheduler::builder().devices("cpu,tpu").build().is_err());
/// # Ok::<(), gpu_sched::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct SchedulerBuilder {
    list: Option<String>,
    given: Vec<Device>,
    shares: Option<Vec<f64>>,
    threads: Threads,
    memory_limit: Option<u64>,
    deadline: Option<Duration>,
    verify: Option<bool>,
    pub(crate) is_one_of_many: bool,
    trace: Option<PathBuf>,
    cost_cache: Option<Option<PathBuf>>,
}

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
}

impl SchedulerBuilder {
    /// Uses these devices and no others (`TANDEM_DEVICES`): names such as `cpu`, `cuda:0` or `opencl:1`,
    /// with commas between. `cuda` or `opencl` alone means all of that kind.
    ///
    /// By default the CPU threads and each GPU are used, and OpenCL's CPU devices are not.
    pub fn devices(self, list: &str) -> Self {
        Self { list: Some(list.into()), ..self }
    }

    /// Adds a device that is already open, such as one in the caller's own context, after any that
    /// [`devices`](Self::devices) lists. The default devices and `TANDEM_DEVICES` then do not apply.
    pub fn device(mut self, device: &Device) -> Self {
        self.given.push(device.clone());
        self
    }

    /// Fixes the split for jobs of any size: one weight for each device, in the order listed.
    pub fn shares(self, shares: &[f64]) -> Self {
        Self { shares: Some(shares.to_vec()), ..self }
    }

    /// Gives the scheduler a pool of its own, and each job at most this many CPU threads, its caller's
    /// among them. By default it uses rayon's global pool, or that of a caller who is inside another.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Threads::Count(threads), ..self }
    }

    /// Takes the CPU threads from this pool. A job's caller works in place of one of them.
    pub fn pool(self, pool: Arc<ThreadPool>) -> Self {
        Self { threads: Threads::Pool(pool), ..self }
    }

    /// Uses at most this many bytes of each device's memory for arrays. Larger jobs stream through them.
    pub fn memory_limit(self, bytes: u64) -> Self {
        Self { memory_limit: Some(bytes), ..self }
    }

    /// Drops a device that keeps a job waiting for one piece for longer than this. A healthy device
    /// can take 60 ms, and some drivers compile at a kernel's first launch.
    ///
    /// Such a device might still write later, so with a deadline even pinned arrays are staged.
    pub fn deadline(self, deadline: Duration) -> Self {
        Self { deadline: Some(deadline), ..self }
    }

    /// Runs samples of every device's items again on the CPU, and fails the job if one differs
    /// (`TANDEM_VERIFY=1`). It is slow, and arrays do not stay on the devices.
    pub fn verify(self, verify: bool) -> Self {
        Self { verify: Some(verify), ..self }
    }

    /// Writes a timeline that Perfetto opens to this file (`TANDEM_TRACE`).
    pub fn trace(self, file: impl Into<PathBuf>) -> Self {
        Self { trace: Some(file.into()), ..self }
    }

    /// Keeps learned costs in this folder, or with `None` only in memory. By default they are kept in
    /// `costs` under `TANDEM_CACHE` or the user's cache folder.
    pub fn cost_cache(self, folder: Option<PathBuf>) -> Self {
        Self { cost_cache: Some(folder), ..self }
    }

    /// Makes the scheduler. Only the drivers of devices that were named are started.
    ///
    /// # Errors
    ///
    /// If a named device is missing, the shares do not match the devices, or the trace cannot be created.
    pub fn build(self) -> Result<Scheduler> {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
        let from_environment = || variable("TANDEM_DEVICES").filter(|_| self.given.is_empty());
        let list = self.list.clone().or_else(|| Some(from_environment()?.to_string_lossy().into_owned()));
        let (cpu_place, entries) = self.entries(list.as_deref())?;
        let limits = Limits { memory: self.memory_limit, deadline: self.deadline, devices: 0 };
        let devices = Devices::new(entries, limits);
        let shares = self
            .shares
            .as_deref()
            .map(|shares| by_worker(shares, cpu_place, devices.search().entries.len()))
            .transpose()
            .map_err(|problem| match &list {
                Some(list) if self.list.is_none() => {
                    Error::settings(format!("{problem}; TANDEM_DEVICES is `{list}`"))
                }
                _ => Error::settings(problem),
            })?;

        let verify = match (self.verify, variable("TANDEM_VERIFY")) {
            (Some(verify), _) => verify,
            (None, Some(value)) if value != "0" && value != "1" => {
                return Err(Error::settings(format!("TANDEM_VERIFY is {value:?}, but must be 0 or 1")));
            }
            (None, value) => value.is_some_and(|value| value == "1"),
        };
        let trace = self.trace.or_else(|| variable("TANDEM_TRACE").map(PathBuf::from)).map(|file| {
            Trace::open(&file).map_err(|error| {
                Error::settings(format!("cannot create the trace {}: {error}", file.display()))
            })
        });
        let own_pool = |count| {
            let pool = ThreadPoolBuilder::new()
                .num_threads(count)
                .thread_name(|at| format!("tandem-cpu-{at}"))
                .build();
            pool.map(Arc::new).map_err(|error| Error::settings(format!("cannot start its threads: {error}")))
        };
        let pool = match self.threads {
            // The global pool's threads may have been left behind in the parent. A count of 0 is rayon's default.
            Threads::Global if process::generation() > 0 => Some(own_pool(0)?),
            Threads::Global => None,
            Threads::Count(0) => {
                return Err(Error::settings(
                    "it needs at least 1 thread; to use none, leave `cpu` out of the devices",
                ));
            }
            Threads::Count(count) => Some(own_pool(count)?),
            Threads::Pool(pool) => Some(pool),
        };
        let folder =
            self.cost_cache.unwrap_or_else(|| Some(gpu_kernel::__runtime::cache_dir()?.join("costs")));
        let threads = pool.as_ref().map(|pool| pool.current_num_threads());
        let shaping = (
            list,
            self.given.len(),
            self.shares.is_some(),
            threads,
            limits.memory,
            limits.deadline.is_some(),
            verify,
        );
        let settings = BuildHasherDefault::<DefaultHasher>::default().hash_one((shaping, cfg!(unoptimised)));
        static IDS: AtomicU64 = AtomicU64::new(1);
        let id = IDS.fetch_add(1, Ordering::Relaxed);
        if cfg!(unoptimised) && id == 1 {
            tracing::warn!("{UNOPTIMISED}");
        }
        Ok(Scheduler(Arc::new(Shared {
            id,
            generation: process::generation(),
            cpu_place,
            shares,
            deadline: self.deadline,
            verify,
            samples_offsets: !self.is_one_of_many,
            trace: trace.transpose()?,
            pool: CpuPool::new(pool),
            devices,
            plans: PlanCache::new(settings, folder),
        })))
    }

    /// Where the CPU comes in the list, if it does, and the devices, unless they are the default ones.
    fn entries(&self, list: Option<&str>) -> Result<(Option<usize>, Option<Vec<Entry>>)> {
        if list.is_none() && self.given.is_empty() {
            return Ok((Some(0), None));
        }
        if self.given.iter().any(|device| device.info().api == Api::Cpu) {
            return Err(Error::settings(
                "the CPU threads are chosen with `devices(\"cpu\")`, not as an open device",
            ));
        }
        let listed = list.map(selection::listed).transpose().map_err(|error| match error {
            Error::Settings { problem } if self.list.is_none() => {
                Error::settings(format!("TANDEM_DEVICES: {problem}"))
            }
            error => error,
        });
        let listed = listed?.unwrap_or_default();
        let named = listed.iter().flatten().map(|info| Entry::new(info, None));
        let given = self.given.iter().map(|device| Entry::new(device.info(), Some(device.clone())));
        Ok((listed.iter().position(Option::is_none), Some(named.chain(given).collect())))
    }
}

/// Checks the shares, and puts the CPU's first.
fn by_worker(shares: &[f64], cpu_place: Option<usize>, devices: usize) -> Result<Vec<f64>, String> {
    let (wanted, total) = (devices + usize::from(cpu_place.is_some()), shares.iter().sum::<f64>());
    if shares.len() != wanted {
        return Err(format!("there are {} shares for {wanted} devices", shares.len()));
    }
    if !(total.is_finite() && total > 0.0) || shares.iter().any(|&share| share < 0.0) {
        return Err(format!("shares must be finite, not negative and not all zero, unlike {shares:?}"));
    }
    let mut shares = shares.to_vec();
    let cpu = cpu_place.map_or(0.0, |place| shares.remove(place));
    shares.insert(0, cpu);
    Ok(shares)
}
