//! Running one task over the ranks.
//!
//! Whatever can fail before a message is due, such as allocating and copying from a device, is done before
//! the first vote. The interior then runs on a second thread while the caller's waits in MPI, because many
//! MPI libraries move a large message only while they are being called.

use std::ops::Range;
use std::time::Instant;

use gpu_kernel::__runtime::{Partial, Task};
use gpu_sched::__private::run_items;
use gpu_sched::Scheduler;

use super::bins::{Side, Tables};
use super::copies::Copies;
use super::plan::{Plan, Regions};
use crate::error::Failure;
use crate::network::Network;
use crate::{Cluster, Report, Result};

/// What came of running a region that has items.
type Ran = Option<Result<(Partial, gpu_sched::Report), Failure>>;

/// Every rank gets the partial of all items.
pub(super) fn run(cluster: &Cluster, task: &Task<'_>) -> Result<(Partial, Report)> {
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
