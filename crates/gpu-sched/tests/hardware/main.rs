//! The scheduler on real drivers.

mod arrays;
mod bins;
mod callers;
mod edges;
mod existing;
mod faults;
mod grids;
mod in_place;
mod jobs;
mod matrices;
mod model;
mod observing;
mod outcomes;
mod ragged_rows;
mod reductions;
mod residence;
mod row_failures;
mod row_vectors;
mod rows;
mod scans;
mod segments;
mod setups;
mod shortcuts;
mod sorts;
mod splits;
mod views;

use std::process::ExitCode;

use gpu_sched::{Scheduler, SchedulerBuilder};
use testkit::Suite;

/// A scheduler that neither reads nor writes the user's cost cache.
fn builder() -> SchedulerBuilder {
    Scheduler::builder().cost_cache(None)
}

/// The CPU threads and one device, with fixed shares.
fn beside_cpu(device: &testkit::Device, shares: [f64; 2]) -> SchedulerBuilder {
    builder().devices(&format!("cpu,{}", device.name)).shares(&shares)
}

fn main() -> ExitCode {
    let mut suite = Suite::new();
    splits::register(&mut suite);
    arrays::register(&mut suite);
    model::register(&mut suite);
    views::register(&mut suite);
    grids::register(&mut suite);
    reductions::register(&mut suite);
    residence::register(&mut suite);
    scans::register(&mut suite);
    segments::register(&mut suite);
    sorts::register(&mut suite);
    matrices::register(&mut suite);
    rows::register(&mut suite);
    row_failures::register(&mut suite);
    ragged_rows::register(&mut suite);
    row_vectors::register(&mut suite);
    existing::register(&mut suite);
    in_place::register(&mut suite);
    shortcuts::register(&mut suite);
    bins::register(&mut suite);
    faults::register(&mut suite);
    outcomes::register(&mut suite);
    edges::register(&mut suite);
    callers::register(&mut suite);
    observing::register(&mut suite);
    suite.run()
}
