//! Kernels in ordinary Rust: a path tracer against its peers, and abstractions against the loops that they stand for.

mod abstractions;
mod tracing;

use std::process::ExitCode;

use benchmarks::ours;
use testkit::Bench;

fn main() -> ExitCode {
    let mut bench = Bench::new("language");
    // The example's own scene, and one with about as many spheres as the cover of "Ray Tracing in One Weekend".
    for (scene, rows) in [("small", 3), ("large", 10)] {
        bench.group(&format!("language::path_tracer::{scene}::cpu"), |group| tracing::on_cpu(group, rows));
        bench.group(&format!("language::path_tracer::{scene}::gpu"), |group| tracing::on_gpu(group, rows));
    }
    bench.group("language::abstractions::cpu", |group| abstractions::race(group, "CPU", Ok("cpu".into())));
    bench.group("language::abstractions::gpu", |group| abstractions::race(group, "GPU", ours::gpu()));
    bench.finish()
}
