//! The task that sorts runs of keys, each by itself and stably, and moves their values with them.

mod cpu;
mod device;
mod runs;
mod task;

pub(crate) use self::runs::{Runs, Spare};
pub(crate) use self::task::NAME;
