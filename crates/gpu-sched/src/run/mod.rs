#![doc = include_str!("README.md")]

mod caller;
mod cpu;
mod device;
mod operands;
mod outcome;
mod pieces;
mod queued;
mod routes;
mod runners;
mod schedule;
mod sequence;
mod sizes;
mod split;
mod stage;
mod submission;
mod tables;
mod verify;
mod workers;

pub(crate) use outcome::blank_reports;
pub(crate) use runners::{enqueue, run, warm};
pub(crate) use sequence::Sequence;
