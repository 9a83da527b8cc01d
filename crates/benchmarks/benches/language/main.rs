//! Kernels in ordinary Rust: a path tracer against its peers, and abstractions against the loops that they stand for.

mod abstractions;
mod tracing;

use std::process::ExitCode;

use benchmarks::ours;
use testkit::Bench;

fn main() -> ExitCode {
    let mut bench = Bench::new("language");
    bench.group("language::path_tracer::cpu", tracing::on_cpu);
    bench.group("language::path_tracer::gpu", tracing::on_gpu);
    bench.group("language::abstractions::cpu", |group| abstractions::race(group, "CPU", Ok("cpu".into())));
    bench.group("language::abstractions::gpu", |group| abstractions::race(group, "GPU", ours::gpu()));
    bench.finish()
}
