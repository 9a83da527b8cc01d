//! The copies that ranks make of each other's elements for one job: halos, and distributed tables.

use std::ops::Range;

use gpu_kernel::__runtime::{Memory, Task};

use super::plan::Need;
use crate::array::Room;
use crate::error::Failure;
use crate::network::Network;

/// Elements in host memory, as runs that each have one rank at the other end.
struct Parcel<'a> {
    need: Need<'a>,
    room: Box<dyn Room>,
    runs: Vec<(usize, Range<usize>)>,
}

impl<'a> Parcel<'a> {
    fn new(need: Need<'a>, runs: Vec<(usize, Range<usize>)>) -> Result<Self, Failure> {
        // SAFETY: the job borrows the array.
        let room = unsafe { &*need.part.elements }.room(runs.iter().map(|(_, run)| run.len()).sum())?;
        Ok(Self { need, room, runs })
    }

    /// Each run's other rank, its place in this rank's part if it lies there, and its bytes.
    fn sections(&mut self) -> impl Iterator<Item = (usize, Option<Range<usize>>, &mut [u8])> {
        let (mut rest, size, own) = (self.room.bytes(), self.need.operand.size, self.need.part.layout.own());
        self.runs.iter().filter_map(move |(rank, run)| {
            let place = own.contains(&run.start).then(|| run.start - own.start..run.end - own.start);
            Some((*rank, place, rest.split_off_mut(..run.len() * size)?))
        })
    }
}

/// This rank's end of the copies that all ranks need.
pub(super) struct Copies<'a> {
    network: &'a Network,
    /// What it works on.
    ours: Vec<Parcel<'a>>,
    /// Those of its own elements that others work on.
    lent: Vec<Parcel<'a>>,
    /// The bytes sent and received so far.
    pub traffic: [u64; 2],
}

impl<'a> Copies<'a> {
    /// Makes room for what each rank `needs`, and fills in this rank's elements. No other rank is involved.
    pub fn new(network: &'a Network, needs: impl Fn(usize) -> Vec<Need<'a>>) -> Result<Self, Failure> {
        let mut copies = Self { network, ours: Vec::new(), lent: Vec::new(), traffic: [0; 2] };
        for rank in 0..network.ranks {
            for need in needs(rank) {
                let runs = need.footprint.ranges(need.operand.len).into_iter();
                let runs = runs.flat_map(|range| need.part.layout.cuts.owners(range));
                if rank == network.rank {
                    copies.ours.push(Parcel::new(need, runs.collect())?);
                    continue;
                }
                let lent: Vec<_> =
                    runs.filter(|(owner, _)| *owner == network.rank).map(|(_, run)| (rank, run)).collect();
                if !lent.is_empty() {
                    copies.lent.push(Parcel::new(need, lent)?);
                }
            }
        }
        for parcel in
            copies.ours.iter_mut().chain(&mut copies.lent).filter(|parcel| parcel.need.operand.reads)
        {
            // SAFETY: the job borrows the array, and none of its items is running yet.
            let elements = unsafe { &*parcel.need.part.elements };
            for (_, place, bytes) in parcel.sections() {
                place.map_or(Ok(()), |place| elements.copy_out(place, bytes))?;
            }
        }
        Ok(copies)
    }

    pub fn is_empty(&self) -> bool {
        self.ours.is_empty() && self.lent.is_empty()
    }

    /// Fills in the other ranks' elements, where items read them.
    pub fn fetch(&mut self) {
        let moved = pass(self.network, &mut self.lent, &mut self.ours, |need| need.operand.reads);
        self.count(moved);
    }

    /// Points a task at the copies for a border, or with `None` at the tables.
    ///
    /// # Safety
    ///
    /// The task runs only that border's items, or any for tables, and only while these copies are left alone.
    pub unsafe fn lend(&mut self, task: &mut Task<'_>, border: Option<usize>) {
        for Parcel { need, room, .. } in self.ours.iter_mut().filter(|parcel| parcel.need.border == border) {
            // SAFETY: the room was made for this footprint of this operand, and the caller vouches for its use.
            unsafe { task.hold(need.at, Memory::Host(room.address()), need.footprint) };
        }
    }

    /// Puts what items wrote in the arrays, on whichever rank it belongs. No item may be running.
    pub fn store(&mut self) -> Result<(), Failure> {
        let moved = pass(self.network, &mut self.ours, &mut self.lent, |need| need.operand.writes);
        self.count(moved);
        for parcel in self.ours.iter_mut().chain(&mut self.lent).filter(|parcel| parcel.need.operand.writes) {
            // SAFETY: the job borrows an array that it writes mutably, and its items have ended.
            let elements = unsafe { &mut *parcel.need.part.elements };
            for (_, place, bytes) in parcel.sections() {
                place.map_or(Ok(()), |place| elements.copy_in(place, bytes))?;
            }
        }
        Ok(())
    }

    fn count(&mut self, [sent, received]: [u64; 2]) {
        self.traffic = [self.traffic[0] + sent, self.traffic[1] + received];
    }
}

/// Sends the chosen parcels of one list, receives those of the other, and gives the bytes of each.
fn pass(
    network: &Network,
    from: &mut [Parcel<'_>],
    to: &mut [Parcel<'_>],
    chosen: fn(&Need<'_>) -> bool,
) -> [u64; 2] {
    fn messages<'a>(
        us: usize,
        parcels: &'a mut [Parcel<'_>],
        chosen: fn(&Need<'_>) -> bool,
    ) -> Vec<(usize, &'a mut [u8])> {
        let sections = parcels.iter_mut().filter(|parcel| chosen(&parcel.need)).flat_map(Parcel::sections);
        sections.filter(|(rank, ..)| *rank != us).map(|(rank, _, bytes)| (rank, bytes)).collect()
    }
    let (sends, receives) = (messages(network.rank, from, chosen), messages(network.rank, to, chosen));
    let moved = [&sends, &receives].map(|list| list.iter().map(|(_, bytes)| bytes.len() as u64).sum());
    network.exchange(sends.into_iter().map(|(rank, bytes)| (rank, &*bytes)), receives);
    moved
}
