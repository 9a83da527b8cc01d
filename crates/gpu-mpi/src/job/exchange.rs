//! Moves runs of elements from one distributed array to another, as a sort does between its passes.

use gpu_kernel::__runtime::{Column, HostPart, Move};

use crate::Cluster;
use crate::array::{Layout, Part};
use crate::error::Failure;
use crate::network::Network;

/// The source and the target of one column.
pub(super) struct Sides {
    pub parts: [HostPart; 2],
    pub layouts: [Layout; 2],
    pub size: usize,
}

pub(super) fn layouts(cluster: &Cluster, column: &Column) -> Result<[Layout; 2], Failure> {
    let [from, to] = [&column.from, &column.to].map(|array| {
        let part = Part::of(&array.memory).ok_or_else(|| {
            Failure::new("what a cluster sorts or transposes into must be a `DistributedArray`")
        })?;
        part.layout.check(cluster.id, "the array").map(|()| part.layout.clone())
    });
    Ok([from?, to?])
}

/// Gives the bytes that this rank has sent and received.
///
/// # Safety
///
/// The parts are this rank's, and are borrowed. Every rank has the same moves, which fill each target exactly once.
pub(super) unsafe fn run(network: &Network, columns: &[Sides], moves: &[Move]) -> [u64; 2] {
    let (us, mut sends, mut receives) = (network.rank, Vec::new(), Vec::new());
    for Sides { parts, layouts, size } in columns {
        let bytes = |side: usize, at: usize, len: usize| {
            std::ptr::slice_from_raw_parts_mut(
                parts[side].start().wrapping_add((at - layouts[side].own().start) * size),
                len * size,
            )
        };
        for &Move { from, to, len } in moves {
            for (sender, sent) in layouts[0].cuts.owners(from..from + len) {
                for (receiver, run) in layouts[1].cuts.owners(sent.start - from + to..sent.end - from + to) {
                    let (source, target) =
                        (|| bytes(0, run.start - to + from, run.len()), || bytes(1, run.start, run.len()));
                    // SAFETY: each is made only by the rank that has it, and no two targets overlap.
                    unsafe {
                        match (sender == us, receiver == us) {
                            (true, true) => (*target()).copy_from_slice(&*source()),
                            (true, false) => sends.push((receiver, &*source())),
                            (false, true) => receives.push((sender, &mut *target())),
                            (false, false) => {}
                        }
                    }
                }
            }
        }
    }
    let moved =
        [sends.iter().map(|it| it.1.len() as u64).sum(), receives.iter().map(|it| it.1.len() as u64).sum()];
    network.exchange(sends, receives);
    moved
}
