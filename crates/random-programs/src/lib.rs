//! Seeded random programs over the kernel language, for testing its translations.
//!
//! The build script writes each program twice: as a `#[kernel]`, and as a *twin* in ordinary Rust that spells out
//! its wrapping and its checks. The twin owes nothing to the macro, so it says what every device must compute.
//!
//! `PROGRAM_SEEDS=100..200 cargo test -p random-programs --test hardware` tries other programs. This package is not
//! optimised even in a release build, unless given `--config profile.release.package.random-programs.opt-level=3`
//! and the same for `debug-assertions=false`.

mod data;
mod twin;
mod vocabulary;

use gpu_kernel::{Bins, Cause, Index, Job, Row, RowMut, Window};

pub use crate::data::{Data, ITEMS, any_f32, any_f64};
use crate::data::{SHAPE, position, row};
use crate::twin::{Neighbours, Position};

/// One random program, in each of its forms.
#[derive(Debug)]
pub struct Program {
    /// What the generator made it from.
    pub seed: u64,
    /// The kernel and its helpers.
    pub source: &'static str,
    /// The kernel over all the items, writing to [`Data::hashes`].
    pub job: for<'a> fn(&'a mut Data) -> Job<'a>,
    /// The kernel's `item`.
    pub item: fn(&mut Data, usize) -> u64,
    /// The twin of one item.
    pub twin: fn(&mut Data, usize) -> Result<u64, Cause>,
}

/// All the programs.
#[allow(warnings, arithmetic_overflow, unconditional_panic, clippy::all, reason = "random code is odd code")]
pub static PROGRAMS: &[Program] = include!(concat!(env!("OUT_DIR"), "/programs.rs"));
