//! Kernels over rows, and with loops that threads share: on a GPU beside PyTorch, cuSPARSE and CUDA by hand, and on the CPU
//! beside rayon.

mod bodies;
#[path = "../algorithms/data.rs"]
#[allow(dead_code, reason = "the other benchmark uses the rest")]
mod data;
mod dense;
mod lattice;
mod plain;
mod sparse;

use std::process::ExitCode;

use testkit::Bench;

/// The calls in a turn against another process. The first few after the GPU has changed hands are slower.
const CALLS_IN_A_LONG_TURN: u32 = 30;

fn main() -> ExitCode {
    let mut bench = Bench::new("rows");
    bench.group("rows::gpu::dense", dense::on_a_gpu);
    bench.group("rows::gpu::sparse", sparse::race);
    bench.group("rows::gpu::bodies", bodies::race);
    bench.group("rows::gpu::lattice", lattice::race);
    bench.group("rows::cpu::softmax", dense::on_the_cpu);
    bench.group("rows::cpu::plain", plain::race);
    bench.finish()
}
