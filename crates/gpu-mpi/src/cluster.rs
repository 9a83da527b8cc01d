//! The cluster: one rank's handle on all of them, and its methods.

use std::any::type_name;
use std::cell::Cell;
use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use gpu_sched::{Scheduler, Shape};
use rayon::prelude::*;

use crate::array::{Layout, zeroed};
use crate::cuts::Cuts;
use crate::error::Failure;
use crate::network::Network;
use crate::workers::Workers;
use crate::{DistributedArray, Inventory, Result, inventory, speed};

/// The ranks of an MPI job, each with a scheduler.
///
/// Every rank must call the methods that return a `Result` in the same order, and gets the same error if any
/// rank fails or differs. A panic that unwinds through one of them, or drops the cluster, ends every rank.
///
/// ```no_run
/// use gpu_mpi::{Cluster, Index, kernel};
///
/// #[kernel]
/// fn term(at: Index) -> f64 {
///     1.0 / (at.flat() + 1) as f64
/// }
///
/// let cluster = Cluster::new()?;
/// let sum = cluster.run(term().over(1 << 40).sum())?.value; // the same bits on any number of ranks
/// println!("rank {} of {}: {sum}", cluster.rank(), cluster.ranks());
/// # Ok::<(), gpu_mpi::Error>(())
/// ```
///
/// It stays on the thread that made it, which is the only one to call MPI:
///
/// ```compile_fail,E0277
/// let cluster = gpu_mpi::Cluster::new()?;
/// std::thread::spawn(move || drop(cluster));
/// # Ok::<(), gpu_mpi::Error>(())
/// ```
pub struct Cluster {
    /// Dropped first, so that a panic ends the job without waiting for a driver.
    pub(crate) network: Network,
    pub(crate) workers: Workers,
    /// Tells this cluster's arrays from another's.
    pub(crate) id: u64,
    shares: Vec<f64>,
    arrays: Cell<u64>,
}

impl Cluster {
    pub(crate) fn around(network: Network, workers: Workers, speeds: Vec<f64>) -> Self {
        static IDS: AtomicU64 = AtomicU64::new(0);
        let id = IDS.fetch_add(1, Ordering::Relaxed);
        Self { network, workers, id, shares: fractions(speeds), arrays: Cell::new(0) }
    }

    /// This process's number, from 0.
    pub fn rank(&self) -> usize {
        self.network.rank
    }

    /// How many ranks there are.
    pub fn ranks(&self) -> usize {
        self.network.ranks
    }

    /// The fraction of each new array that each rank gets.
    pub fn shares(&self) -> &[f64] {
        &self.shares
    }

    /// This rank's scheduler: for work of its own, for tables that stay on its devices, and to `warm` a job.
    pub fn scheduler(&self) -> &Scheduler {
        &self.workers.sched
    }

    /// Measures the shares again, by timing `work` several times on every rank. It should be a sample of the
    /// real work, of the same size everywhere. Arrays that exist keep their cuts.
    ///
    /// # Errors
    ///
    /// If `work` fails on any rank.
    pub fn measure(&mut self, mut work: impl FnMut(&Scheduler) -> gpu_sched::Result<()>) -> Result<()> {
        let _call = self.network.enter()?;
        self.network.agree("measuring its speed", Ok(()))?;
        let step = || work(&self.workers.sched);
        self.shares = fractions(speed::measure(&self.network, &self.workers.allotment, step, 1)?);
        Ok(())
    }

    /// Lists every rank's host, memory, cores and devices. This starts all drivers.
    ///
    /// # Errors
    ///
    /// If another rank is making another call.
    pub fn inventory(&self) -> Result<Inventory> {
        let _call = self.network.enter()?;
        self.network.agree("taking the inventory", Ok(()))?;
        Ok(inventory::take(&self.network, &self.workers.allotment, &self.shares))
    }

    /// An array whose bytes are all zero.
    ///
    /// # Errors
    ///
    /// If the shape overflows or differs between ranks, or a rank has no room for its part.
    pub fn zeros<T: Pod>(&self, shape: impl Into<Shape>) -> Result<DistributedArray<T>> {
        let (_call, shape) = (self.network.enter()?, shape.into());
        self.allocate(shape, "zeros", Ok(()))
    }

    /// An array whose element at each flat index is `element(index)`. Each rank computes its own part.
    ///
    /// # Errors
    ///
    /// As for [`zeros`](Self::zeros).
    pub fn array_from_fn<T: Pod + Send>(
        &self,
        shape: impl Into<Shape>,
        element: impl Fn(usize) -> T + Sync,
    ) -> Result<DistributedArray<T>> {
        let (_call, shape) = (self.network.enter()?, shape.into());
        let mut array = self.allocate::<T>(shape, "a function", Ok(()))?;
        let first = array.part().start;
        let mut part = self.network.settle(array.local.host_mut().map_err(Failure::from))?;
        let part: &mut [T] = &mut part;
        self.workers
            .pool
            .install(|| part.par_iter_mut().enumerate().for_each(|(i, x)| *x = element(first + i)));
        Ok(array)
    }

    /// An array with a copy of the `values` of rank `root`, in row-major order. Other ranks' are ignored.
    ///
    /// # Errors
    ///
    /// As for [`zeros`](Self::zeros), or if there is no such rank, or its values do not fill the shape.
    pub fn scatter<T: Pod>(
        &self,
        shape: impl Into<Shape>,
        root: usize,
        values: &[T],
    ) -> Result<DistributedArray<T>> {
        let (_call, shape, is_root) = (self.network.enter()?, shape.into(), root == self.rank());
        let checked = self.check_root(root).and_then(|()| match shape.items() {
            Some(len) if is_root && len != values.len() => Err(Failure::new(format!(
                "an array of shape {shape} has {len} elements, not {}",
                values.len()
            ))),
            _ => Ok(()),
        });
        let mut array = self.allocate::<T>(shape, &format!("rank {root}'s values"), checked)?;
        let DistributedArray { layout, local } = &mut array;
        let mut part = self.network.settle(local.host_mut().map_err(Failure::from))?;
        if is_root {
            part.copy_from_slice(&values[layout.own()]);
            let others = layout.cuts.owners(0..layout.len).filter(|(rank, _)| *rank != root);
            self.network.exchange(others.map(|(rank, run)| (rank, cast_slice(&values[run]))), []);
        } else {
            self.network.exchange([], [(root, cast_slice_mut(&mut part))]);
        }
        Ok(array)
    }

    /// The whole array, in row-major order, on rank `root`. The others get `None`.
    ///
    /// # Errors
    ///
    /// If there is no such rank, it has no room, or a device took the only copy of some elements with it.
    pub fn gather<T: Pod>(&self, array: &DistributedArray<T>, root: usize) -> Result<Option<Vec<T>>> {
        let (_call, layout, is_root) = (self.network.enter()?, &array.layout, root == self.rank());
        let prepare = || {
            self.check_root(root)?;
            layout.check(self.id, "the array")?;
            Ok((array.local.host()?, is_root.then(|| zeroed::<T>(layout.len)).transpose()?))
        };
        let doing = format!("gathering array {} on rank {root}", layout.serial);
        let (part, all) = self.network.agree(&doing, prepare())?;
        let Some(mut all) = all else {
            self.network.exchange([(root, cast_slice(&part))], []);
            return Ok(None);
        };
        all[layout.own()].copy_from_slice(&part);
        let mut rest = &mut all[..];
        let parts = layout
            .cuts
            .owners(0..layout.len)
            .filter_map(|(rank, run)| Some((rank, rest.split_off_mut(..run.len())?)));
        self.network.exchange(
            [],
            parts.filter(|(rank, _)| *rank != root).map(|(rank, part)| (rank, cast_slice_mut(part))),
        );
        Ok(Some(all))
    }

    fn check_root(&self, root: usize) -> Result<(), Failure> {
        let ranks = self.ranks();
        if root < ranks {
            Ok(())
        } else {
            Err(Failure::new(format!("there is no rank {root} among {ranks}")))
        }
    }

    /// The first vote of a call that makes an array from `source`, if its own checks have passed.
    pub(crate) fn allocate<T: Pod>(
        &self,
        shape: Shape,
        source: &str,
        checked: Result<(), Failure>,
    ) -> Result<DistributedArray<T>> {
        let array = checked.and_then(|()| {
            let len = shape
                .items()
                .ok_or_else(|| Failure::new(format!("the shape {shape} has too many elements")))?;
            let (cuts, serial) = (Cuts::new(shape, len, &self.shares), self.arrays.get());
            let layout = Layout { cluster: self.id, serial, shape, len, cuts, rank: self.rank() };
            Ok(DistributedArray { local: self.workers.sched.zeros(layout.own().len())?, layout })
        });
        let doing = format!("making an array of {} with the shape {shape} from {source}", type_name::<T>());
        self.network.agree(&doing, array).inspect(|_| self.arrays.update(|made| made + 1))
    }
}

fn fractions(weights: Vec<f64>) -> Vec<f64> {
    let total: f64 = weights.iter().sum();
    weights.into_iter().map(|weight| weight / total).collect()
}

impl fmt::Debug for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Cluster");
        fields.field("rank", &self.rank()).field("ranks", &self.ranks()).field("scheduler", self.scheduler());
        fields.finish_non_exhaustive()
    }
}
