//! Runs the random programs, the kernel math and the random numbers on every device.

mod functions;
mod programs;

use gpu_kernel::__private::Dialect;
use gpu_kernel::__private::lang::CpuLoop;
use gpu_kernel::{Job, Launcher, gpu_mem};
use testkit::{Device, Result, Suite};

fn launcher(device: &Device) -> Result<Launcher> {
    Ok(Launcher::new(&gpu_mem::Device::open(&device.name)?))
}

/// Runs `check` once for a device, or for the CPU once with each instruction set that it has.
fn in_every_way(device: &Device, check: impl Fn() -> Result) -> Result {
    if device.api != testkit::Api::Cpu {
        return check();
    }
    CpuLoop::available()
        .try_for_each(|way| Ok(way.during(&check).map_err(|why| format!("{way:?}: {why}"))?))
}

/// Needs NVRTC, but no GPU.
fn compiles_for_cuda(job: Job<'_>) -> Result {
    let source = job.into_task()?.program().source(Dialect::Cuda).ok_or("the kernel has no source")?;
    gpu_sys::nvrtc::compile(&source, &[], &["--fmad=false"], (9, 0))?;
    Ok(())
}

fn main() -> std::process::ExitCode {
    let mut suite = Suite::new();
    programs::register(&mut suite);
    functions::register(&mut suite);
    suite.run()
}
