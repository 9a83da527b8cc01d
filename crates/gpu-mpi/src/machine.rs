//! How the ranks on one machine divide its cores and GPUs.

use std::collections::{BTreeMap, BTreeSet};

use gpu_sched::__private::devices;
use gpu_sched::gpu_mem::DeviceInfo;
use serde::{Deserialize, Serialize};

use crate::error::Failure;
use crate::network::Network;

/// What one rank could use.
#[derive(Debug)]
pub(crate) struct Request {
    /// `None` stands for the CPU threads.
    listed: Vec<Option<&'static DeviceInfo>>,
    claim: Claim,
}

/// The part of a request that the other ranks see.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Claim {
    /// The cores that it may run on, and how many of them its quota lets it keep busy.
    cores: Vec<usize>,
    quota: usize,
    uses_cpu: bool,
    /// The devices that it named, which it gets whoever else has them, and those that it would take.
    named: Vec<String>,
    wanted: Vec<String>,
}

/// What one rank gets.
#[derive(Debug)]
pub(crate) struct Allotment {
    pub threads: usize,
    /// The cores that no other rank of the machine has.
    pub cores: Vec<usize>,
    /// `None` stands for the CPU threads.
    pub devices: Vec<Option<&'static DeviceInfo>>,
}

impl Allotment {
    /// A core for each thread to keep to, or none.
    ///
    /// On a full machine Linux often wakes a thread on a busy core, and every rank waits for the one that this
    /// slows. A rank with devices is left alone, since their threads would inherit one core between them.
    pub fn homes(&self) -> Vec<usize> {
        let fills_its_cores = self.threads == self.cores.len() && self.devices == [None];
        if fills_its_cores { self.cores.clone() } else { Vec::new() }
    }

    /// The devices' names, in the scheduler's terms.
    pub fn names(&self) -> Vec<String> {
        self.devices.iter().map(|device| device.map_or("cpu".into(), DeviceInfo::name)).collect()
    }
}

/// The same in every process, even if each sees other devices, as it does under Slurm.
fn identity(device: &DeviceInfo) -> String {
    device
        .uuid
        .map(|uuid| uuid.to_string())
        .or_else(|| device.pci_address.clone())
        .unwrap_or_else(|| device.to_string())
}

impl Request {
    /// For a list of devices, or the default ones.
    pub fn new(list: Option<&str>) -> Result<Self, Failure> {
        let listed = devices(list)?;
        let mut named = Vec::new();
        for name in list.iter().flat_map(|list| list.split(',')).filter(|name| name.contains(':')) {
            named.extend(devices(Some(name))?.into_iter().flatten().map(identity));
        }
        let wanted =
            listed.iter().flatten().map(|device| identity(device)).filter(|id| !named.contains(id)).collect();
        let quota = std::thread::available_parallelism().map_or(1, usize::from);
        let cores = core_affinity::get_core_ids().filter(|cores| !cores.is_empty());
        let cores =
            cores.map_or_else(|| (0..quota).collect(), |cores| cores.iter().map(|core| core.id).collect());
        Ok(Self { claim: Claim { cores, quota, uses_cpu: listed.contains(&None), named, wanted }, listed })
    }

    /// Meets the requests of all of `machine`'s ranks.
    pub fn grant(mut self, machine: &Network) -> Allotment {
        let claims = machine.all_gather(&self.claim);
        let ours = gpus(&claims, machine.rank);
        self.listed.retain(|device| device.is_none_or(|device| ours.contains(&identity(device))));
        let cores = if claims.len() > 1 { cores(&claims, machine.rank) } else { Vec::new() };
        Allotment { threads: threads(&claims, machine.rank), cores, devices: self.listed }
    }
}

fn cores(claims: &[Claim], rank: usize) -> Vec<usize> {
    // A rank without CPU threads needs one core, to feed its devices.
    let sated = |rank: usize, held: usize| !claims[rank].uses_cpu && held > 0;
    deal(claims.iter().map(|claim| claim.cores.iter().copied()), vec![0; claims.len()], sated)
        .swap_remove(rank)
}

fn threads(claims: &[Claim], rank: usize) -> usize {
    let claim = &claims[rank];
    (cores(claims, rank).len() * claim.quota.min(claim.cores.len()) / claim.cores.len()).max(1)
}

fn gpus(claims: &[Claim], rank: usize) -> Vec<String> {
    let taken: BTreeSet<_> = claims.iter().flat_map(|claim| &claim.named).collect();
    let wanted = claims.iter().map(|claim| claim.wanted.iter().filter(|device| !taken.contains(device)));
    let dealt = deal(wanted, claims.iter().map(|claim| claim.named.len()).collect(), |_, _| false);
    let claim = &claims[rank];
    let ours: Vec<String> = claim.named.iter().chain(dealt[rank].iter().copied()).cloned().collect();
    if ours.is_empty() && !claim.uses_cpu {
        // It has nothing else to run on, so it shares one.
        return claim.wanted.iter().cycle().skip(rank).take(1).cloned().collect();
    }
    ours
}

/// Gives each thing to whichever of the ranks that want it holds the fewest, the least wanted things first.
fn deal<T: Ord>(
    wants: impl Iterator<Item = impl Iterator<Item = T>>,
    mut held: Vec<usize>,
    sated: impl Fn(usize, usize) -> bool,
) -> Vec<Vec<T>> {
    let mut takers: BTreeMap<T, Vec<usize>> = BTreeMap::new();
    for (rank, things) in wants.enumerate() {
        things.for_each(|thing| takers.entry(thing).or_default().push(rank));
    }
    let mut things: Vec<_> = takers.into_iter().collect();
    things.sort_by_key(|(_, ranks)| ranks.len());
    let mut dealt: Vec<Vec<T>> = held.iter().map(|_| Vec::new()).collect();
    for (thing, ranks) in things {
        if let Some(rank) = ranks.into_iter().min_by_key(|&rank| (sated(rank, held[rank]), held[rank])) {
            held[rank] += 1;
            dealt[rank].push(thing);
        }
    }
    dealt
}

#[cfg(test)]
mod tests {
    use std::ops::Range;

    use super::*;

    fn on(cores: Range<usize>, quota: usize, uses_cpu: bool) -> Claim {
        Claim { cores: cores.collect(), quota, uses_cpu, ..Claim::default() }
    }

    fn all_threads(claims: &[Claim]) -> Vec<usize> {
        (0..claims.len()).map(|rank| threads(claims, rank)).collect()
    }

    #[test]
    fn cores_are_divided_within_bindings_and_quotas() {
        assert_eq!(all_threads(&vec![on(0..16, 16, true); 3]), [6, 5, 5]);
        assert_eq!(all_threads(&[on(0..8, 8, true), on(8..16, 8, true), on(0..8, 8, true)]), [4, 8, 4]);
        assert_eq!(all_threads(&vec![on(0..64, 8, true); 2]), [4, 4]);
        assert_eq!(all_threads(&vec![on(0..2, 2, true); 3]), [1, 1, 1]);
        assert_eq!(all_threads(&[on(0..16, 16, false), on(0..16, 16, true)]), [1, 15]);
    }

    #[test]
    fn only_a_cpu_rank_that_fills_its_cores_keeps_to_them() {
        let claims = vec![on(0..4, 4, true); 2];
        let homes =
            |rank, threads, devices| Allotment { threads, cores: cores(&claims, rank), devices }.homes();
        assert_eq!([0, 1].map(|rank| homes(rank, 2, vec![None])), [[0, 2], [1, 3]]);
        let device = gpu_sched::gpu_mem::gpu_sys::devices(gpu_sched::gpu_mem::Api::Cpu).unwrap().first();
        assert!(homes(0, 1, vec![None]).is_empty() && homes(0, 2, vec![None, device]).is_empty());
    }

    /// Each rank names some devices and wants others, one letter each.
    fn all_gpus(ranks: &[(&str, &str)], uses_cpu: bool) -> Vec<String> {
        let letters = |text: &str| text.chars().map(String::from).collect();
        let claim = |&(named, wanted)| Claim {
            named: letters(named),
            wanted: letters(wanted),
            ..on(0..1, 1, uses_cpu)
        };
        let claims: Vec<_> = ranks.iter().map(claim).collect();
        (0..claims.len()).map(|rank| gpus(&claims, rank).concat()).collect()
    }

    #[test]
    fn a_gpu_goes_to_one_rank_unless_another_names_it_or_has_nothing() {
        assert_eq!(all_gpus(&[("", "abcd"); 2], true), ["ac", "bd"]);
        assert_eq!(all_gpus(&[("", "ab"); 3], true), ["a", "b", ""]);
        assert_eq!(all_gpus(&[("", "ab"); 4], false), ["a", "b", "a", "b"]);
        assert_eq!(all_gpus(&[("", "ab"), ("", "a")], true), ["b", "a"]);
        assert_eq!(all_gpus(&[("", "ab"), ("a", ""), ("a", "")], true), ["b", "a", "a"]);
    }
}
