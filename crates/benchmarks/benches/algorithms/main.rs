//! Scans, filters, sorts, sums of segments and bins: on a GPU beside CUB, from host memory, and on the CPU beside rayon.

mod bins;
mod data;
mod on_host;
mod resident;

use std::process::ExitCode;

use testkit::Bench;

fn main() -> ExitCode {
    let mut bench = Bench::new("algorithms");
    bench.group("algorithms::gpu::cub", resident::beside_cub);
    bench.group("algorithms::gpu::segments", resident::segments);
    bench.group("algorithms::gpu::bins", bins::race);
    bench.group("algorithms::gpu::scaling", resident::scaling);
    bench.group("algorithms::pinned", on_host::pinned);
    bench.group("algorithms::cpu::scans", on_host::scans);
    bench.group("algorithms::cpu::sort", on_host::sort);
    bench.group("algorithms::cpu::neighbours", on_host::neighbours);
    bench.finish()
}
