//! Reductions on the CPU against rayon, and `argmin`, views and `scatter` on a GPU.

mod on_gpu;
mod reductions;

use std::process::ExitCode;

use testkit::Bench;

fn main() -> ExitCode {
    let mut bench = Bench::new("arrays");
    bench.group("arrays::reductions::cpu", reductions::race);
    bench.group("arrays::argmin::gpu", on_gpu::argmin);
    bench.group("arrays::views::gpu", on_gpu::views);
    bench.group("arrays::scatter::gpu", on_gpu::scatter);
    bench.finish()
}
