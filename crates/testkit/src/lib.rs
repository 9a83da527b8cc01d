//! Hardware tests and benchmark tables for this workspace.
//!
//! A hardware test declares what it needs and runs once on each device that has it. Anywhere else it shows
//! as ignored, with the reason, unless [`variables::REQUIRE`] names the missing driver: then it fails.
//!
//! ```no_run
//! use testkit::{Need, On, Suite};
//!
//! fn main() -> std::process::ExitCode {
//!     let mut suite = Suite::new();
//!     suite
//!         .each(On::Accelerators, "has_memory", |device| {
//!             assert!(device.memory > 0);
//!             Ok(())
//!         })
//!         .needs(Need::F64);
//!     suite.run()
//! }
//! ```
//!
//! Benchmarks use [`Bench`]. Both keep a [`journal`], from which `cargo xtask` prints its tables.

mod bench;
mod device;
mod hang;
pub mod journal;
mod suite;
pub mod table;
pub mod variables;

pub use bench::{Bench, Figure, Group, Race, Times, report};
pub use device::{Api, Device, accelerators, devices};
pub use suite::{Need, On, Suite, Test, checked, is_root, mpirun, on_ranks, program};

/// What a test, a benchmark group or a contestant returns.
pub type Result<T = (), E = Box<dyn std::error::Error>> = std::result::Result<T, E>;
