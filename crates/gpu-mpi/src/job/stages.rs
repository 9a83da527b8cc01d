//! Runs the stages of a job, on every rank at once.

use std::any::Any;
use std::time::Instant;

use bytemuck::Pod;
use gpu_kernel::__runtime::{Column, HostPart, Move, Partial, RawArray, Role, Runner, Task};
use gpu_sched::__private::{host_part, run_items};
use gpu_sched::{InOut, KernelError, Output, Ranked, Runnable, Shape};
use mpi::collective::SystemOperation;

use super::{exchange, task};
use crate::array::Part;
use crate::error::Failure;
use crate::{Cluster, DistributedArray, Done, Error, Report, Result};

impl Cluster {
    /// Runs a job over all ranks and waits for it. Every rank gets the value of a reduction.
    ///
    /// What its items write must be [`DistributedArray`]s. Any other array stands for a copy that is the same
    /// on every rank; if it is `Bins`, each rank's copy has the additions of all items made to it.
    ///
    /// # Errors
    ///
    /// As for [`Scheduler::run`](gpu_sched::Scheduler::run) on any rank, or if the ranks differ in the kernel, shape, arrays or values.
    pub fn run<'a, J: Runnable<'a>>(&self, job: J) -> Result<Done<J::Value>> {
        let (_call, mut stages) =
            (self.network.enter()?, Stages { cluster: self, scratch: Vec::new(), report: None });
        match job.__run(&mut stages) {
            Ok(value) => Ok(Done { value, report: stages.report.expect("every job has a stage") }),
            Err(Stopped::Here(failure)) => self.network.settle(Err(failure)),
            Err(Stopped::Everywhere(error)) => Err(error),
        }
    }

    /// Sorts the integers or floats of a [`DistributedArray`], from the lowest up. Each rank keeps its usual share.
    ///
    /// # Errors
    ///
    /// As for [`run`](Self::run).
    pub fn sort(&self, keys: &mut (impl InOut<Item: Ranked> + ?Sized)) -> Result<Done<()>> {
        self.run(gpu_sched::sort(keys))
    }

    /// The same, with a value that moves with each key. Equal keys keep their order.
    ///
    /// # Errors
    ///
    /// As for [`run`](Self::run), or if the lengths differ.
    pub fn sort_by_key(
        &self,
        keys: &mut (impl InOut<Item: Ranked> + ?Sized),
        values: &mut (impl InOut + ?Sized),
    ) -> Result<Done<()>> {
        self.run(gpu_sched::sort_by_key(keys, values))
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

impl From<Error> for Stopped {
    fn from(error: Error) -> Self {
        Self::Everywhere(error)
    }
}

impl Stages<'_> {
    /// Keeps the report of the first pass, with the time and the traffic of another stage.
    fn note(&mut self, first: Report, other: &Report) {
        let (sent, received) = (first.sent + other.sent, first.received + other.received);
        self.report = Some(Report { elapsed: first.elapsed + other.elapsed, sent, received, ..first });
    }
}

// SAFETY: each stage is waited for, and scratch arrays are kept until the job ends.
unsafe impl Runner for Stages<'_> {
    type Error = Stopped;
    const HAS_ALL_ITEMS: bool = false;

    unsafe fn stage(&mut self, task: &Task<'_>) -> Result<Partial, Stopped> {
        let Cluster { network, .. } = self.cluster;
        let (partial, report) = if task.role() == Role::Serving
            && task.operands().iter().all(|it| Part::of(&it.memory).is_none())
        {
            // Each rank has a copy of its arrays to keep up.
            let (began, items) = (Instant::now(), 0..task.items());
            // SAFETY: these are all items, and the caller has the task to itself.
            let ran = unsafe { run_items(self.cluster.scheduler(), task, items.clone()) };
            let (partial, _) = network.settle(ran.map_err(Failure::from))?;
            (
                partial,
                Report {
                    rank: network.rank,
                    items,
                    elapsed: began.elapsed(),
                    sent: 0,
                    received: 0,
                    runs: Vec::new(),
                },
            )
        } else {
            task::run(self.cluster, task)?
        };
        match self.report.take() {
            Some(first) if !matches!(task.role(), Role::Pass { number: 0, .. }) => self.note(first, &report),
            Some(before) => self.note(report, &before),
            None => self.report = Some(report),
        }
        Ok(partial)
    }

    fn scratch<T: Pod>(&mut self, shape: Shape) -> Result<RawArray, Stopped> {
        let array = self.cluster.allocate::<T>(shape, "zeros", Ok(()))?;
        // What a job is given points into the array, so that is put in its place first.
        let array = self.scratch.push_mut(Box::new(array)).downcast_mut::<DistributedArray<T>>();
        Ok(array.expect("it has just been added").__write())
    }

    fn table<T: Pod>(&mut self, len: usize) -> Result<RawArray, Stopped> {
        let table = self.cluster.scheduler().zeros::<T>(len).map_err(Failure::from);
        Ok(self.cluster.network.settle(table)?.__write())
    }

    unsafe fn part(&mut self, array: &RawArray, size: usize, overwritten: bool) -> Result<HostPart, Stopped> {
        let part = Part::of(&array.memory);
        let own =
            part.map_or(array.clone(), |part| RawArray::flat(part.memory.clone(), part.layout.own().len()));
        // SAFETY: the caller's promise holds for this rank's part too.
        let found = unsafe { host_part(self.cluster.scheduler(), &own, size, overwritten) };
        let mut found = self.cluster.network.settle(found.map_err(Failure::from))?;
        found.first = part.map(|part| part.layout.own().start);
        Ok(found)
    }

    fn add_up(&mut self, numbers: &mut [u64]) {
        self.cluster.network.combine(numbers, SystemOperation::sum());
    }

    unsafe fn exchange(&mut self, columns: &[Column], moves: &[Move]) -> Result<(), Stopped> {
        let (began, mut sides) = (Instant::now(), Vec::new());
        let layouts = self.cluster.network.settle(
            columns.iter().map(|it| exchange::layouts(self.cluster, it)).collect::<Result<Vec<_>, _>>(),
        )?;
        // SAFETY: the caller vouches for the arrays, and for the moves.
        let [sent, received] = unsafe {
            let sources = columns
                .iter()
                .map(|it| self.part(&it.from, it.size, false))
                .collect::<Result<Vec<_>, _>>()?;
            for ((source, column), layouts) in sources.into_iter().zip(columns).zip(layouts) {
                sides.push(exchange::Sides {
                    parts: [source, self.part(&column.to, column.size, true)?],
                    layouts,
                    size: column.size,
                });
            }
            exchange::run(&self.cluster.network, &sides, moves)
        };
        if let Some(first) = self.report.take() {
            let more = Report { elapsed: began.elapsed(), sent, received, ..first.clone() };
            self.note(first, &more);
        }
        Ok(())
    }
}
