//! Bins: private tables while items run, then added up over the ranks and to the caller's.

use std::marker::PhantomData;

use bytemuck::Pod;
use gpu_kernel::__runtime::{Access, Memory, RawArray, Task};
use gpu_sched::{Input, Output, Scheduler, kernel};
use mpi::datatype::Equivalence;

use super::plan::Plan;
use crate::array::{Room, zeroed};
use crate::error::Failure;
use crate::network::Network;

/// Two tables for each `Bins` operand, since the interior and the borders run at the same time.
pub(super) struct Tables(Vec<(usize, Pair)>);

/// Wrapping addition is the same for signed and unsigned integers.
enum Pair {
    Narrow([Vec<u32>; 2]),
    Wide([Vec<u64>; 2]),
}

#[derive(Clone, Copy)]
pub(super) enum Side {
    Interior,
    Borders,
}

#[kernel]
fn add_bins32(more: &u32, bin: &mut u32) {
    *bin += *more;
}

#[kernel]
fn add_bins64(more: &u64, bin: &mut u64) {
    *bin += *more;
}

impl Tables {
    pub fn new(task: &Task<'_>) -> Result<Self, Failure> {
        let mut tables = Vec::new();
        for (at, operand) in
            task.operands().iter().enumerate().filter(|(_, operand)| operand.access == Access::Bins)
        {
            tables.push(match (operand.size, operand.len) {
                (4, len) => (at, Pair::Narrow([zeroed(len)?, zeroed(len)?])),
                (_, len) => (at, Pair::Wide([zeroed(len)?, zeroed(len)?])),
            });
        }
        Ok(Self(tables))
    }

    /// Points a task at one side's tables.
    ///
    /// # Safety
    ///
    /// The task runs only before [`add_up`](Self::add_up), and not while another of the same side does.
    pub unsafe fn lend(&mut self, task: &mut Task<'_>, side: Side) {
        for (at, pair) in &mut self.0 {
            let address = match pair {
                Pair::Narrow(tables) => tables[side as usize].address(),
                Pair::Wide(tables) => tables[side as usize].address(),
            };
            let all = 0..task.operands()[*at].len;
            // SAFETY: the table has the operand's length and size of integer, and the caller vouches for its use.
            unsafe { task.hold(*at, Memory::Host(address), all.into()) };
        }
    }

    /// Adds all ranks' tables to the caller's bins. Every sum is made, even if this rank then fails.
    pub fn add_up(self, network: &Network, sched: &Scheduler, plan: &Plan<'_>) -> Result<(), Failure> {
        let mut outcome = Ok(());
        for (at, pair) in self.0 {
            let operand = &plan.task.operands()[at];
            let (memory, held) = match &plan.parts[at] {
                Some(part) => (part.memory.clone(), part.layout.own()),
                None => (operand.memory.clone(), 0..operand.len),
            };
            let bins = RawArray { memory, len: held.len(), shape: None };
            let added = match pair {
                Pair::Narrow(tables) => {
                    let sums = total(network, tables, u32::wrapping_add);
                    sched.run(add_bins32(&sums[held], &mut Callers(bins, PhantomData)))
                }
                Pair::Wide(tables) => {
                    let sums = total(network, tables, u64::wrapping_add);
                    sched.run(add_bins64(&sums[held], &mut Callers(bins, PhantomData)))
                }
            };
            outcome = outcome.and(added.map(drop));
        }
        Ok(outcome?)
    }
}

fn total<T: Pod + Equivalence>(
    network: &Network,
    [mut sums, more]: [Vec<T>; 2],
    add: fn(T, T) -> T,
) -> Vec<T> {
    sums.iter_mut().zip(more).for_each(|(sum, more)| *sum = add(*sum, more));
    network.add_up(&mut sums);
    sums
}

/// The caller's bins, in whatever kind of memory, as unsigned integers of their size.
struct Callers<T>(RawArray, PhantomData<T>);

// SAFETY: it is made only from bins that the job borrows mutably, with a `T` of their size and alignment.
unsafe impl<T: Pod> Input for Callers<T> {
    type Item = T;

    fn __read(&self) -> RawArray {
        self.0.clone()
    }
}

// SAFETY: as above.
unsafe impl<T: Pod> Output for Callers<T> {
    type Item = T;

    fn __write(&mut self) -> RawArray {
        self.0.clone()
    }
}
