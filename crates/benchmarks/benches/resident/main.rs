//! Arrays that stay on the devices between jobs, with the default scheduler, against CUDA by hand.
//!
//! Reading an array back would move it, so each contestant has an output of its own, which is poisoned
//! before the race and checked after it.

mod maps;
mod stencil;
mod stream;

use std::process::ExitCode;

use benchmarks::arrays::Arrays;
use benchmarks::ours::{self, DEFAULT};
use benchmarks::peers::cuda::Gpu;
use benchmarks::size;
use benchmarks::work::Work;
use gpu_sched::Scheduler;
use testkit::{Bench, Figure, Group, Result};

/// The hand-written kernels come in two forms, and the faster counts.
const BY_HAND: [&str; 2] = ["CUDA by hand, an item a thread", "CUDA by hand, 16-byte loads"];

/// The jobs after which resident arrays have moved to where they are best used.
const SETTLING_JOBS: u32 = 40;

fn main() -> ExitCode {
    let mut bench = Bench::new("resident");
    bench.group("resident::babelstream", stream::race);
    bench.group("resident::stencil::large", stencil::large);
    bench.group("resident::stencil::batch", stencil::batch);
    for work in [Work::Triad, Work::BlackScholes] {
        bench.group(&format!("resident::{}", work.name()), |group| maps::race(group, work));
    }
    bench.group("budget", budget);
    bench.finish()
}

/// The GPU for the peers, or why they cannot run.
fn open_gpu() -> Result<Gpu, String> {
    Gpu::open().map_err(|error| error.to_string())
}

/// A job eight times the size of the memory that it may use.
fn budget(group: &mut Group) -> Result {
    const LIMITED: &str = "Tandem, an eighth of the memory";
    let items = size(28);
    let title = format!("{}, pinned", Work::Triad.title(items));
    let target = format!("{title}: in an eighth of the device memory, over no limit");
    if let Err(why) = ours::gpu() {
        group.at_least(&target, Figure::NotRun(why), 0.9);
        return Ok(());
    }
    let free = Scheduler::new()?;
    let limited = Scheduler::builder().memory_limit((3 * items * size_of::<f32>() / 8) as u64).build()?;
    let mut arrays = Arrays::new(Work::Triad, || Ok(free.pinned(items)?))?;
    let times = arrays
        .race(group, &title)
        .enter_timed(DEFAULT, ours::contestant(&free, ours::ONCE))
        .enter_timed(LIMITED, ours::contestant(&limited, ours::ONCE))
        .run();
    group.at_least(&target, times.speedup(LIMITED, DEFAULT), 0.9);
    println!("{}\n", limited.run(arrays.job())?.report);
    Ok(())
}
