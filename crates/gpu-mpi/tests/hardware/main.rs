//! Tests that start MPI ranks on this machine. Each start makes many checks, because starting is slow.

mod algorithms;
mod endings;
#[path = "../../examples/cluster_heat/heat.rs"]
mod heat;
mod jobs;
mod launch;
mod machine;
mod refusals;
mod twins;

fn main() -> std::process::ExitCode {
    let mut suite = testkit::Suite::new();
    jobs::register(&mut suite);
    machine::register(&mut suite);
    refusals::register(&mut suite);
    endings::register(&mut suite);
    suite.run()
}
