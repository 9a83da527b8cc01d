#![doc = include_str!("README.md")]

mod caller;
mod cpu;
mod device;
mod in_turn;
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
mod whole;
mod workers;

pub(crate) use outcome::blank_reports;
pub(crate) use runners::{batch, run, warm};
pub(crate) use sequence::Sequence;
