//! What every rank has to work with.

use std::fmt;

use gpu_sched::gpu_mem::{Api, DeviceInfo, gpu_sys};

use crate::machine::Allotment;
use crate::network::Network;

/// Every rank's host and devices. It prints as a table, with a line for each device.
///
/// ```no_run
/// let cluster = gpu_mpi::Cluster::new()?;
/// let inventory = cluster.inventory()?;
/// if cluster.rank() == 0 {
///     println!("{inventory}");
/// }
/// # Ok::<(), gpu_mpi::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Inventory {
    /// One entry for each rank, in order.
    pub ranks: Vec<RankEntry>,
}

/// One rank of an [`Inventory`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct RankEntry {
    /// Its machine's name.
    pub host: String,
    /// The bytes of memory in that machine.
    pub memory: u64,
    /// The cores that it may run on, perhaps beside other ranks.
    pub cores: usize,
    /// The CPU threads that it has been given.
    pub threads: usize,
    /// The fraction of each new array that it gets.
    pub share: f64,
    /// The devices that it can see, the CPU first.
    pub devices: Vec<DeviceEntry>,
}

/// One device of a [`RankEntry`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceEntry {
    /// The name that selects it on that rank: `cpu`, `cuda:0`, `opencl:1`.
    pub name: String,
    /// What hardware it is.
    pub model: String,
    /// The bytes of memory that it has.
    pub memory: u64,
    /// Whether that rank runs jobs on it.
    pub used: bool,
}

pub(crate) fn take(network: &Network, allotment: &Allotment, shares: &[f64]) -> Inventory {
    let found = gpu_sys::inventory().devices;
    let (host, used) = (found.iter().find(|device| device.api == Api::Cpu), allotment.names());
    let name = mpi::environment::processor_name()
        .unwrap_or_else(|name| String::from_utf8_lossy(name.as_bytes()).into_owned());
    let (memory, cores) = host.map_or((0, 0), |host| (host.memory, host.compute_units as usize));
    let listed = |it: &DeviceInfo| (it.name(), it.model.clone(), it.memory, used.contains(&it.name()));
    let ours = (name, memory, cores, allotment.threads, found.iter().map(listed).collect::<Vec<_>>());

    let device = |(name, model, memory, used)| DeviceEntry { name, model, memory, used };
    let all = network.all_gather(&ours).into_iter().zip(shares);
    let ranks = all.map(|((host, memory, cores, threads, devices), &share)| RankEntry {
        host,
        memory,
        cores,
        threads,
        share,
        devices: devices.into_iter().map(device).collect(),
    });
    Inventory { ranks: ranks.collect() }
}

impl fmt::Display for Inventory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let widest = self.ranks.iter().map(|rank| rank.host.chars().count()).fold("host".len(), usize::max);
        let lead = |[rank, host, cores, threads, share]: [&dyn fmt::Display; 5]| {
            format!("{rank:>4}  {host:widest$}  {cores:>5}  {threads:>7}  {share:>6}")
        };
        let header = lead([&"rank", &"host", &"cores", &"threads", &"share"]);
        write!(f, "{header}  device     used      memory  model")?;
        for (number, rank) in self.ranks.iter().enumerate() {
            let share = format!("{:.1}%", 100.0 * rank.share);
            let mut first = lead([&number, &rank.host, &rank.cores, &rank.threads, &share]);
            for DeviceEntry { name, model, memory, used } in &rank.devices {
                let (used, gib) = (if *used { "yes" } else { "no" }, *memory as f64 / f64::from(1 << 30));
                write!(f, "\n{first}  {name:9}  {used:4}  {gib:6.1} GiB  {model}")?;
                first = lead([&""; 5]);
            }
        }
        Ok(())
    }
}
