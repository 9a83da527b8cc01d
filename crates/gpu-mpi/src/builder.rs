//! A rank's settings, and joining the others with them.

use std::sync::Arc;
use std::{env, fmt};

use core_affinity::CoreId;
use gpu_sched::SchedulerBuilder;
use mpi::topology::SimpleCommunicator;
use rayon::ThreadPoolBuilder;

use crate::error::Failure;
use crate::machine::{Allotment, Request};
use crate::network::Network;
use crate::workers::Workers;
use crate::{Cluster, Result, speed};

type Configure = Box<dyn FnOnce(SchedulerBuilder) -> SchedulerBuilder + Send>;

/// Settings for a [`Cluster`]. All but the shares may differ from rank to rank.
///
/// ```no_run
/// use gpu_mpi::mpi::{self, Threading, topology::Communicator};
///
/// let (universe, _) = mpi::initialize_with_threading(Threading::Funneled).unwrap();
/// let world = universe.world();
/// let devices = if world.rank() == 0 { "cuda" } else { "cpu" };
/// let cluster = gpu_mpi::Cluster::builder().devices(devices).adopt(&world)?;
/// # Ok::<(), gpu_mpi::Error>(())
/// ```
#[derive(Default)]
#[must_use]
pub struct ClusterBuilder {
    list: Option<String>,
    threads: Option<usize>,
    shares: Option<Vec<f64>>,
    configure: Option<Configure>,
}

impl Cluster {
    /// Starts MPI and joins all of its ranks, with the default settings and those of the environment.
    ///
    /// # Errors
    ///
    /// As for [`ClusterBuilder::build`].
    pub fn new() -> Result<Self> {
        Self::builder().build()
    }

    /// Starts on a cluster with other settings, or on the caller's communicator.
    pub fn builder() -> ClusterBuilder {
        ClusterBuilder::default()
    }
}

impl ClusterBuilder {
    /// Chooses this rank's devices (`TANDEM_DEVICES`), with a list like the scheduler's.
    ///
    /// The default devices, and those of `cuda` or `opencl` alone, are divided among the machine's ranks.
    /// A device with a number, such as `cuda:0`, goes to every rank that names it and to no other.
    pub fn devices(self, list: &str) -> Self {
        Self { list: Some(list.into()), ..self }
    }

    /// Gives this rank so many CPU threads, in place of its part of the machine's cores.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// Fixes how arrays are cut, with one weight for each rank. Without this the ranks' speeds are measured.
    pub fn shares(self, shares: &[f64]) -> Self {
        Self { shares: Some(shares.to_vec()), ..self }
    }

    /// Changes the other settings of this rank's scheduler, whose devices and threads have been set.
    pub fn scheduler(
        self,
        configure: impl FnOnce(SchedulerBuilder) -> SchedulerBuilder + Send + 'static,
    ) -> Self {
        Self { configure: Some(Box::new(configure)), ..self }
    }

    /// Starts MPI and joins all of its ranks. Dropping the cluster ends MPI.
    ///
    /// # Errors
    ///
    /// If MPI has been started before, a rank lacks a device that it named, or the shares do not match the
    /// ranks.
    pub fn build(self) -> Result<Cluster> {
        self.join(Network::start()?)
    }

    /// Joins the ranks of the caller's communicator, on a duplicate of it, so that no message is mistaken for
    /// one of the caller's. Start MPI with `Threading::Funneled` or more, and drop the cluster before it ends.
    ///
    /// # Errors
    ///
    /// If MPI is not running or does not allow calls from this thread, or as for [`build`](Self::build).
    pub fn adopt(self, communicator: &SimpleCommunicator) -> Result<Cluster> {
        self.join(Network::adopt(communicator)?)
    }

    fn join(mut self, network: Network) -> Result<Cluster> {
        let list =
            self.list.take().or_else(|| Some(variable("TANDEM_DEVICES")?.to_string_lossy().into_owned()));
        let doing = match &self.shares {
            Some(shares) => format!("starting with the shares {shares:?}"),
            None => "starting with measured shares".into(),
        };
        let request = self.check(network.ranks).and_then(|()| Request::new(list.as_deref()));
        let mut allotment = network.agree(&doing, request)?.grant(&network.machine());
        allotment.threads = self.threads.unwrap_or(allotment.threads);
        let workers = network.settle(workers(allotment, network.rank, self.configure))?;
        let shares = match self.shares {
            Some(shares) => shares,
            None if network.ranks == 1 => vec![1.0],
            None => speed::probe(&network, &workers)?,
        };
        Ok(Cluster::around(network, workers, shares))
    }

    fn check(&self, ranks: usize) -> Result<(), Failure> {
        let usable = |shares: &[f64]| {
            let total: f64 = shares.iter().sum();
            shares.len() == ranks && total.is_normal() && shares.iter().all(|&share| share >= 0.0)
        };
        match &self.shares {
            _ if self.threads == Some(0) => Err(Failure::new("a rank needs at least 1 thread")),
            Some(shares) if !usable(shares) => Err(Failure::new(format!(
                "{ranks} ranks need as many shares, finite, not negative and not all zero, unlike {shares:?}"
            ))),
            _ => Ok(()),
        }
    }
}

fn variable(name: &str) -> Option<std::ffi::OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

fn workers(allotment: Allotment, rank: usize, configure: Option<Configure>) -> Result<Workers, Failure> {
    let (count, homes) = (allotment.threads, allotment.homes());
    let settle =
        move |at: usize| homes.get(at).map_or((), |&id| _ = core_affinity::set_for_current(CoreId { id }));
    let pool = ThreadPoolBuilder::new().num_threads(count).thread_name(|at| format!("tandem-cpu-{at}"));
    let pool = pool.start_handler(settle).build();
    let pool =
        Arc::new(pool.map_err(|error| Failure::new(format!("cannot start {count} threads: {error}")))?);
    let mut settings =
        gpu_sched::__private::one_of_many().devices(&allotment.names().join(",")).pool(pool.clone());
    if let Some(mut file) = variable("TANDEM_TRACE") {
        file.push(format!(".{rank}"));
        settings = settings.trace(file);
    }
    if let Some(configure) = configure {
        settings = configure(settings);
    }
    Ok(Workers { sched: settings.build()?, allotment, pool })
}

impl fmt::Debug for ClusterBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("ClusterBuilder");
        fields.field("devices", &self.list).field("threads", &self.threads).field("shares", &self.shares);
        fields.finish_non_exhaustive()
    }
}
