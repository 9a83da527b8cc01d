#![doc = include_str!("README.md")]

mod caller;
mod cpu;
mod device;
mod operands;
mod outcome;
mod pieces;
mod queued;
mod routes;
mod schedule;
mod sequence;
mod sizes;
mod split;
mod stage;
mod submission;
mod verify;
mod workers;

pub(crate) use outcome::{blank_reports, warm};
pub(crate) use sequence::Sequence;
