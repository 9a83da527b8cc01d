//! An open device as the scheduler uses it: transfers, a memory budget, and slots for pieces.

mod lane;
mod link;
mod meter;
mod site;

pub(crate) use lane::{Allocation, DEPTH, Lane};
pub(crate) use link::Link;
pub(crate) use meter::{Direction, Meter};
pub(crate) use site::{Limits, Site};

use crate::Error;

/// Why a device could not do a step.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Trouble {
    /// There is too little memory. A smaller piece may fit.
    #[error("{0}")]
    NoRoom(String),
    /// The device failed. The others can do its work.
    #[error("{0}")]
    Failed(String),
    /// The job cannot go on, wherever it runs.
    #[error(transparent)]
    Fatal(Error),
}

impl From<gpu_mem::Error> for Trouble {
    fn from(error: gpu_mem::Error) -> Self {
        if error.is_out_of_memory() {
            Self::NoRoom(error.to_string())
        } else {
            Self::Failed(error.to_string())
        }
    }
}
