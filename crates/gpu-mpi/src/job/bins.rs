//! Bins: private tables while items run, then added up over the ranks and to the caller's.

use bytemuck::{Pod, cast_slice};
use gpu_kernel::__runtime::{Access, Memory, Operand, RawArray, Rule, Task};
use gpu_sched::__private::run_items;
use gpu_sched::Scheduler;
use mpi::collective::SystemOperation;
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

impl Tables {
    pub fn new(task: &Task<'_>) -> Result<Self, Failure> {
        let mut tables = Vec::new();
        for (at, operand) in
            task.operands().iter().enumerate().filter(|(_, operand)| operand.is_accumulated())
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
            let callers = match &plan.parts[at] {
                Some(part) => RawArray::flat(part.memory.clone(), part.layout.own().len()),
                None => operand.array(),
            };
            let held = plan.parts[at].as_ref().map_or(0..operand.len, |part| part.layout.own());
            let add = |sums: &[u8]| {
                let sums = Memory::Host(sums[held.start * operand.size..].as_ptr().cast_mut());
                // SAFETY: the sums are of the bins' size of integer, and the job borrows the bins mutably.
                unsafe {
                    let task = operand.merging(RawArray::flat(sums, held.len()), callers)?;
                    run_items(sched, &task, 0..task.items()).map(drop)
                }
            };
            outcome = outcome.and(match pair {
                Pair::Narrow(tables) => add(cast_slice(&total(network, operand, tables))),
                Pair::Wide(tables) => add(cast_slice(&total(network, operand, tables))),
            });
        }
        Ok(outcome?)
    }
}

fn total<T: Pod + Equivalence>(
    network: &Network,
    operand: &Operand,
    [mut sums, more]: [Vec<T>; 2],
) -> Vec<T> {
    // SAFETY: both tables were made for this operand.
    unsafe { operand.merge(more.as_ptr().cast(), sums.as_mut_ptr().cast(), sums.len()) };
    network.combine(
        &mut sums,
        if operand.access == Access::Bins(Rule::Sum) {
            SystemOperation::sum()
        } else {
            SystemOperation::max()
        },
    );
    sums
}
