//! Seeded random programs over the kernel language, for testing that a kernel means what Rust means.
//!
//! The build script writes many small programs into each kernel, and a parameter chooses which one runs. The same
//! text is compiled twice: with `#[kernel]`, and without it as plain Rust with overflow checks off. The second owes
//! nothing to the macros, so it says what every device must compute, and its panics say which items must fail.
//!
//! `PROGRAM_SEEDS=1000..1100 cargo test -p random-programs --test hardware programs` tries other programs, and a
//! range of one seed gives that program alone. rustc's memory grows with the range, so take many seeds in batches:
//!
//! ```sh
//! for first in $(seq 0 100 9900); do
//!     PROGRAM_SEEDS=$first..$((first + 100)) cargo test -p random-programs --test hardware -- \
//!         programs:: --skip opencl:1 --skip compile_for_cuda || break
//! done
//! ```

mod data;
pub mod marked;
pub mod plain;
mod types;

use std::ops::Range;

use gpu_kernel::Job;

pub use crate::data::{Data, ITEMS, SHAPE, any_f32, any_f64, position, row};

/// Some random programs, in each of their forms. Each function is given the seed of the program to run.
#[derive(Debug)]
pub struct Kernel {
    /// One for each program.
    pub seeds: Range<u64>,
    /// The kernel and its helpers.
    pub source: &'static str,
    /// The kernel over all the items, writing to [`Data::hashes`].
    pub job: for<'a> fn(&'a mut Data, u64) -> Job<'a>,
    /// The kernel's `item`.
    pub item: fn(&mut Data, u64, usize) -> u64,
    /// One item in plain Rust.
    pub plain: fn(&mut Data, u64, usize) -> u64,
}
