//! How the ranks find out that they agree, and share one error if they do not.
//!
//! Every call that involves other ranks starts with a vote, and so does leaving. A vote is always the same
//! MPI call, so it matches whatever the other ranks are starting, and all of them see the same result. Once
//! the first vote has passed, every rank is in the same call with the same arguments, and goes through all
//! of its messages up to the next vote even if it fails on the way. So no rank waits for a message that is
//! not coming.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use mpi::collective::{CommunicatorCollectives, SystemOperation};

use super::Network;
use crate::error::Failure;
use crate::{Error, Result};

const LEAVING: &str = "leaving";

/// What a rank is doing, and what has gone wrong.
type Ballot = (String, Option<Failure>);

impl Network {
    /// Passes if every rank is `doing` the same, and has got this far without failing.
    pub fn agree<T>(&self, doing: &str, outcome: Result<T, Failure>) -> Result<T> {
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(doing);
        let (ours, mut highest) = ([hash, !hash, u64::from(outcome.is_err())], [0; 3]);
        self.communicator.all_reduce_into(&ours[..], &mut highest[..], SystemOperation::max());
        // The highest hash is also the lowest only if all are equal.
        if highest != [hash, !hash, 0] {
            let verdict = verdict(self.all_gather(&(doing.to_owned(), outcome.as_ref().err().cloned())));
            if let Err(Error::Left { rank }) = verdict {
                self.left.set(Some(rank));
            }
            verdict?;
        }
        outcome.map_err(|failure| failure.on(self.rank))
    }

    /// A later vote within a call: passes if no rank has failed since the last.
    pub fn settle<T>(&self, outcome: Result<T, Failure>) -> Result<T> {
        self.agree("", outcome)
    }

    /// Tells the ranks that are starting another call that it cannot be made.
    pub(super) fn leave(&self) {
        if self.left.get().is_none() {
            // If this fails the others have been told, which is all that it is for.
            let _ = self.agree(LEAVING, Ok(()));
        }
    }
}

fn verdict(ballots: Vec<Ballot>) -> Result<()> {
    if let Some(rank) = ballots.iter().position(|(doing, _)| doing == LEAVING) {
        return Err(Error::Left { rank });
    }
    let failures =
        ballots.iter().enumerate().filter_map(|(rank, (_, failure))| Some((rank, failure.as_ref()?)));
    if let Some((rank, failure)) = failures.min_by_key(|(rank, failure)| (failure.precedence, *rank)) {
        return Err(failure.clone().on(rank));
    }
    let expected = &ballots[0].0;
    match ballots.iter().position(|(doing, _)| doing != expected) {
        Some(rank) => {
            Err(Error::Disagreement { rank, doing: ballots[rank].0.clone(), expected: expected.clone() })
        }
        None => Ok(()),
    }
}
