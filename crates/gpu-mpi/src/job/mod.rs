//! Running one job over the ranks.
//!
//! Whatever can fail before a message is due, such as allocating and copying from a device, is done before
//! the first vote. The interior then runs on a second thread while the caller's waits in MPI, because many
//! MPI libraries move a large message only while they are being called.

mod bins;
mod copies;
mod plan;

use std::any::Any;
use std::ops::Range;
use std::time::Instant;

use bytemuck::Pod;
use gpu_kernel::__runtime::{Partial, RawArray, Runner, Task};
use gpu_sched::__private::run_items;
use gpu_sched::{KernelError, Output, Runnable, Scheduler, Shape};

use self::bins::{Side, Tables};
use self::copies::Copies;
use self::plan::{Plan, Regions};
use crate::error::Failure;
use crate::network::Network;
use crate::{Cluster, DistributedArray, Done, Error, Report, Result};

/// What came of running a region that has items.
type Ran = Option<Result<(Partial, gpu_sched::Report), Failure>>;

impl Cluster {
    /// Runs a job over all ranks and waits for it. Every rank gets the value of a reduction.
    ///
    /// What its items write must be [`DistributedArray`](crate::DistributedArray)s. Any other array stands for a copy that is the same
    /// on every rank; if it is `Bins`, each rank's copy has the additions of all items made to it.
    ///
    /// # Errors
    ///
    /// As for [`Scheduler::run`] on any rank, or if the ranks differ in the kernel, shape, arrays or values.
    pub fn run<'a, J: Runnable<'a>>(&self, job: J) -> Result<Done<J::Value>> {
        let (_call, mut stages) =
            (self.network.enter()?, Stages { cluster: self, scratch: Vec::new(), report: None });
        match job.__run(&mut stages) {
            Ok(value) => Ok(Done { value, report: stages.report.expect("every job has a stage") }),
            Err(Stopped::Here(failure)) => self.network.settle(Err(failure)),
            Err(Stopped::Everywhere(error)) => Err(error),
        }
    }
}

/// Runs the stages of one job.
struct Stages<'a> {
    cluster: &'a Cluster,
    scratch: Vec<Box<dyn Any>>,
    report: Option<Report>,
}

enum Stopped {
    /// The other ranks have yet to be told.
    Here(Failure),
    Everywhere(Error),
}

impl From<KernelError> for Stopped {
    fn from(error: KernelError) -> Self {
        Self::Here(error.into())
    }
}

// SAFETY: each stage is waited for, and scratch arrays are kept until the job ends.
unsafe impl Runner for Stages<'_> {
    type Error = Stopped;
    const HAS_ALL_ITEMS: bool = false;

    unsafe fn stage(&mut self, task: &Task<'_>) -> Result<Partial, Stopped> {
        let (partial, report) = run(self.cluster, task).map_err(Stopped::Everywhere)?;
        match &mut self.report {
            Some(first) => {
                first.elapsed += report.elapsed;
                (first.sent, first.received) = (first.sent + report.sent, first.received + report.received);
            }
            None => self.report = Some(report),
        }
        Ok(partial)
    }

    fn scratch<T: Pod>(&mut self, shape: Shape) -> Result<RawArray, Stopped> {
        let array = self.cluster.allocate::<T>(shape, "zeros", Ok(())).map_err(Stopped::Everywhere)?;
        // What a job is given points into the array, so that is put in its place first.
        let array = self.scratch.push_mut(Box::new(array)).downcast_mut::<DistributedArray<T>>();
        Ok(array.expect("it has just been added").__write())
    }
}

/// Every rank gets the partial of all items.
fn run(cluster: &Cluster, task: &Task<'_>) -> Result<(Partial, Report)> {
    let (network, began) = (&cluster.network, Instant::now());
    let plan = match Plan::new(cluster, task) {
        Ok(plan) => plan,
        Err(failure) => return network.settle(Err(failure)),
    };
    let mut work = network.agree(&plan.describe(), Work::new(cluster, &plan))?;
    work.tables.fetch();
    let ran = work.run();

    let stored = work.halos.store().and(work.bins.add_up(network, cluster.scheduler(), &plan));
    let (mut partial, mut runs, mut failures) =
        (Partial::default(), Vec::new(), Vec::from_iter(stored.err()));
    for outcome in ran.into_iter().flatten() {
        match outcome {
            Ok((more, report)) => {
                partial.merge(more);
                runs.push(report);
            }
            Err(failure) => failures.push(failure),
        }
    }
    network.settle(failures.into_iter().min_by_key(|failure| failure.precedence).map_or(Ok(()), Err))?;

    let partial = reduce(network, task, partial);
    let [sent, received] = [0, 1].map(|way| work.tables.traffic[way] + work.halos.traffic[way]);
    let (rank, items) = (network.rank, plan.items.of(network.rank));
    Ok((partial, Report { rank, items, elapsed: began.elapsed(), sent, received, runs }))
}

/// This rank's items, and the memory that they need beside its parts of the arrays.
struct Work<'a> {
    cluster: &'a Cluster,
    plan: &'a Plan<'a>,
    tables: Copies<'a>,
    halos: Copies<'a>,
    bins: Tables,
}

impl<'a> Work<'a> {
    fn new(cluster: &'a Cluster, plan: &'a Plan<'a>) -> Result<Self, Failure> {
        let network = &cluster.network;
        let tables = Copies::new(network, |rank| plan.table_needs(rank))?;
        let halos = Copies::new(network, |rank| plan.border_needs(rank, network.rank))?;
        Ok(Self { cluster, plan, tables, halos, bins: Tables::new(plan.task)? })
    }

    /// Runs the interior, and meanwhile exchanges the halos and runs the borders.
    fn run(&mut self) -> [Ran; 3] {
        let (sched, mut task) = (self.cluster.scheduler(), self.plan.task.clone());
        let Regions { interior, borders } = self.plan.regions(self.cluster.rank());
        // SAFETY: the tables are left alone until every region has been run, and only the interior uses this
        // side's bins. Its footprints lie within this rank's parts, which the job borrows.
        let inner = unsafe {
            self.tables.lend(&mut task, None);
            let mut inner = task.clone();
            self.bins.lend(&mut inner, Side::Interior);
            for (at, _, part) in self.plan.spread() {
                inner.hold(at, part.memory.clone(), part.layout.own().into());
            }
            inner
        };
        // SAFETY: the plan cuts on granules, and gives these items to no other region.
        let run_interior = || unsafe { run_region(sched, &inner, interior) };
        if self.halos.is_empty() && borders.iter().all(Range::is_empty) {
            return [run_interior(), None, None];
        }
        let mut inside = None;
        let [before, after] = self.cluster.workers.pool.in_place_scope(|scope| {
            scope.spawn(|_| inside = run_interior());
            self.halos.fetch();
            [0, 1].map(|border| {
                let mut task = task.clone();
                // SAFETY: the task gets this border's copies, and runs only its items, which start on a granule.
                // The borders run one after the other.
                unsafe {
                    self.halos.lend(&mut task, Some(border));
                    self.bins.lend(&mut task, Side::Borders);
                    run_region(sched, &task, borders[border].clone())
                }
            })
        });
        [inside, before, after]
    }
}

/// # Safety
///
/// As for [`run_items`], unless there are no items.
unsafe fn run_region(sched: &Scheduler, task: &Task<'_>, items: Range<usize>) -> Ran {
    // SAFETY: the caller's promise is the same.
    (!items.is_empty()).then(|| unsafe { run_items(sched, task, items) }.map_err(Failure::from))
}

/// The ranks merge nodes of the tree that one process would use, so a reduction has the same bits.
fn reduce(network: &Network, task: &Task<'_>, partial: Partial) -> Partial {
    if !task.is_reduction() {
        return partial;
    }
    // Bytes that cannot be read leave a gap in the tree, which `finish` reports.
    let read = |bytes: &[u8]| Partial::from_bytes(bytes).unwrap_or_default();
    read(&network.merge(task.condense(partial).to_bytes(), |ours, theirs| {
        let mut both = read(ours);
        both.merge(read(theirs));
        task.condense(both).to_bytes()
    }))
}
