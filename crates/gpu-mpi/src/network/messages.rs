//! Messages of any length, although MPI counts in 32 bits.

use bytemuck::Pod;
use mpi::collective::{CommunicatorCollectives, Root, SystemOperation};
use mpi::datatype::{Equivalence, PartitionMut};
use mpi::point_to_point::{Destination, Source};
use mpi::topology::{Communicator, Process};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Network;

/// The most bytes in one MPI call.
const LONGEST: usize = 1 << 30;
/// The most elements in one sum, which needs a second buffer.
const LONGEST_SUM: usize = 1 << 20;

impl Network {
    fn process(&self, rank: usize) -> Process<'_> {
        self.communicator.process_at_rank(rank as i32)
    }

    /// Sends and receives all of these at once, each with its rank. Two ranks must list what passes between
    /// them in the same order, with the same lengths.
    pub fn exchange<'a>(
        &self,
        sends: impl IntoIterator<Item = (usize, &'a [u8])>,
        receives: impl IntoIterator<Item = (usize, &'a mut [u8])>,
    ) {
        mpi::request::scope(|scope| {
            let mut requests = Vec::new();
            for (rank, bytes) in receives {
                let from = self.process(rank);
                requests
                    .extend(bytes.chunks_mut(LONGEST).map(|part| from.immediate_receive_into(scope, part)));
            }
            for (rank, bytes) in sends {
                let to = self.process(rank);
                requests.extend(bytes.chunks(LONGEST).map(|part| to.immediate_send(scope, part)));
            }
            requests.into_iter().for_each(|request| request.wait_without_status());
        });
    }

    /// Gives every rank the bytes that `root` passes.
    fn broadcast(&self, root: usize, mut bytes: Vec<u8>) -> Vec<u8> {
        let mut len = bytes.len();
        self.process(root).broadcast_into(&mut len);
        bytes.resize(len, 0);
        bytes.chunks_mut(LONGEST).for_each(|part| self.process(root).broadcast_into(part));
        bytes
    }

    /// Every rank's value, in order. Their sizes may differ.
    pub fn all_gather<T: Serialize + DeserializeOwned>(&self, value: &T) -> Vec<T> {
        let ours = serde_json::to_vec(value).expect("messages are plain data");
        let decode = |bytes: &[u8]| serde_json::from_slice(bytes).expect("every rank runs the same program");
        let mut lens = vec![0usize; self.ranks];
        self.communicator.all_gather_into(&ours.len(), &mut lens[..]);
        let total = lens.iter().sum();
        if total > LONGEST {
            return (0..self.ranks).map(|root| decode(&self.broadcast(root, ours.clone()))).collect();
        }
        let counts: Vec<i32> = lens.iter().map(|&len| len as i32).collect();
        let starts: Vec<i32> =
            counts.iter().scan(0, |next, count| Some(std::mem::replace(next, *next + count))).collect();
        let mut all = vec![0u8; total];
        let mut parts = PartitionMut::new(&mut all[..], &counts[..], &starts[..]);
        self.communicator.all_gather_varcount_into(&ours[..], &mut parts);
        starts.iter().zip(lens).map(|(&start, len)| decode(&all[start as usize..][..len])).collect()
    }

    /// Merges the ranks' bytes in pairs, then the pairs in pairs, and gives all ranks the result.
    pub fn merge(&self, mut bytes: Vec<u8>, merge: impl Fn(&[u8], &[u8]) -> Vec<u8>) -> Vec<u8> {
        for distance in (0..usize::BITS).map(|level| 1 << level).take_while(|&distance| distance < self.ranks)
        {
            if self.rank & distance != 0 {
                let (to, len) = (self.rank - distance, bytes.len().to_ne_bytes());
                self.exchange([(to, &len[..]), (to, &bytes[..])], []);
                break;
            }
            let from = self.rank + distance;
            if from < self.ranks {
                let mut len = 0usize.to_ne_bytes();
                self.exchange([], [(from, &mut len[..])]);
                let mut theirs = vec![0; usize::from_ne_bytes(len)];
                self.exchange([], [(from, &mut theirs[..])]);
                bytes = merge(&bytes, &theirs);
            }
        }
        self.broadcast(0, bytes)
    }

    /// Replaces each unsigned integer by its wrapping sum over the ranks, or by its maximum.
    pub fn combine<T: Pod + Equivalence>(&self, table: &mut [T], how: SystemOperation) {
        for part in table.chunks_mut(LONGEST_SUM) {
            let ours = part.to_vec();
            self.communicator.all_reduce_into(&ours[..], part, how);
        }
    }
}
