//! gpu-mem beside the driver calls that it stands on, on every GPU.

mod allocation;
mod copies;
mod driver;
mod kernels;

use std::process::ExitCode;

use gpu_mem::Device;
use testkit::{Bench, Group, Result};

type Measure = fn(&mut Group, &Device) -> Result;

fn main() -> ExitCode {
    let mut bench = Bench::new("memory");
    let gpus = testkit::accelerators().into_iter().filter(|found| found.is_gpu);
    // Opened once and kept, so that no group pays for a context.
    let gpus: Vec<_> = gpus.map(|found| Device::open(&found.name)).collect();
    let groups: [(&str, Measure); 5] = [
        ("copies", copies::host_and_device),
        ("allocation", allocation::allocate_and_free),
        ("freeze", allocation::freeze),
        ("launches", kernels::launches),
        ("read-only", kernels::read_only),
    ];
    for (name, measure) in groups {
        bench.group(name, |group| {
            if gpus.is_empty() {
                group.not_run(name, "no GPU");
            }
            gpus.iter().try_for_each(|device| measure(group, &device.clone()?))
        });
    }
    bench.group("between", |group| match &gpus[..] {
        [first, second, ..] => copies::between(group, &first.clone()?, &second.clone()?),
        _ => {
            group.not_run("between", "fewer than two GPU devices");
            Ok(())
        }
    });
    bench.finish()
}
