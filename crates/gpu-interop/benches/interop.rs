//! The cost of handing a buffer between OpenCL and CUDA on one GPU, beside raw driver calls.

#[path = "../tests/hardware/kernels.rs"]
mod kernels;

use std::process::ExitCode;
use std::time::{Duration, Instant};

use gpu_interop::{Bridge, NoGl, Route, SharedBuffer};
use gpu_mem::Device;
use gpu_mem::raw::{NativeContext, NativeQueue};
use gpu_sys::sharing::opencl::{Turns, import};
use gpu_sys::sharing::{Exportable, Shape};
use gpu_sys::{cuda, opencl};
use kernels::{Kernel, stirred};
use testkit::{Api, Bench, Figure, Group, Result};

/// A round trip runs one small kernel in each API, so that the hand-offs are what is timed.
const TOUCHED: usize = 256;
const GIB: usize = 1 << 30;

/// One GPU through both APIs.
struct Gpu {
    opencl: Device,
    cuda: Device,
    kernels: [Kernel; 2],
}

impl Gpu {
    fn open() -> Result<Self> {
        let devices = || testkit::devices().iter();
        let cuda = devices().find(|device| device.api == Api::Cuda).ok_or("no CUDA device")?;
        let opencl = devices().find(|device| device.api == Api::OpenCl && device.uuid == cuda.uuid);
        let (opencl, cuda) =
            (Device::open(&opencl.ok_or("OpenCL does not reach the GPU")?.name)?, Device::open(&cuda.name)?);
        Ok(Self { kernels: [Kernel::build(&opencl, "stir")?, Kernel::build(&cuda, "stir")?], opencl, cuda })
    }

    fn shared(&self, route: Route, bytes: usize) -> Result<Ours> {
        let bridge = Bridge::builder().opencl(&self.opencl).cuda(&self.cuda).route(route).build()?;
        Ok(Ours { shared: bridge.buffer(bytes / 4)?, last: 0 })
    }
}

/// Checks the last touched element after one more round trip.
fn check(last: &mut u32, seen: u32) -> Result {
    *last = stirred(stirred(*last, TOUCHED - 1), TOUCHED - 1);
    if seen == *last { Ok(()) } else { Err(format!("a round trip gave {seen} and not {last}").into()) }
}

struct Ours {
    shared: SharedBuffer<u32, NoGl>,
    last: u32,
}

impl Ours {
    fn round_trip(&mut self, gpu: &mut Gpu) -> Result<Duration> {
        let start = Instant::now();
        gpu.kernels[0].stir(&gpu.opencl.queue(), &mut self.shared.opencl()?, TOUCHED)?;
        gpu.kernels[1].stir(&gpu.cuda.queue(), &mut self.shared.cuda()?, TOUCHED)?;
        gpu.cuda.queue().finish()?;
        let time = start.elapsed();
        check(&mut self.last, self.shared.cuda()?.slice(..TOUCHED)?.to_vec()?[TOUCHED - 1])?;
        Ok(time)
    }
}

/// The same round trip in bare driver calls: on one imported allocation, or on two with `host` between them.
struct Raw {
    mem: opencl::Mem,
    memory: Exportable,
    queue: opencl::Queue,
    stream: cuda::Stream,
    turns: Turns,
    host: Option<Vec<u8>>,
    last: u32,
}

impl Raw {
    fn new(gpu: &Gpu, bytes: usize, through_host: bool) -> Result<Self> {
        let (NativeContext::OpenCl(cl), NativeContext::Cuda(cu)) = (gpu.opencl.native(), gpu.cuda.native())
        else {
            return Err("the devices are of other APIs".into());
        };
        let (memory, stream) = (Exportable::new(cu, bytes)?, cuda::Stream::new(cu)?);
        // SAFETY: the allocation has these bytes, is on the OpenCL device's GPU, and is not yet in use.
        let mem = unsafe {
            stream.fill(memory.ptr(), bytes, &[0])?;
            stream.finish()?;
            if through_host {
                opencl::Mem::new(cl, gpu_sys::cl3::memory::CL_MEM_READ_WRITE, bytes)?
            } else {
                import(cl, memory.export()?, Shape::Buffer(bytes))?
            }
        };
        let (queue, turns, host) =
            (opencl::Queue::new(cl)?, Turns::imported(cl)?, through_host.then(|| vec![1; bytes]));
        Ok(Self { mem, memory, queue, stream, turns, host, last: 0 })
    }

    fn round_trip(&mut self, gpu: &mut Gpu) -> Result<Duration> {
        let Self { mem, memory, queue, stream, turns, host, last } = self;
        let (start, mut seen) = (Instant::now(), [0u32; TOUCHED]);
        // SAFETY: every range is within its allocation, and each API's work ends before the other's starts.
        let time = unsafe {
            match host {
                Some(host) => {
                    stream.download(memory.ptr(), host.as_mut_ptr(), host.len())?;
                    stream.finish()?;
                    queue.upload(host.as_ptr(), (mem.raw(), 0), host.len())?;
                }
                None => turns.enqueue(queue, mem, true)?,
            }
            gpu.kernels[0].stir_raw(NativeQueue::OpenCl(queue), mem.raw() as usize, TOUCHED as u32)?;
            match host {
                Some(host) => queue.download((mem.raw(), 0), host.as_mut_ptr(), host.len())?,
                None => turns.enqueue(queue, mem, false)?,
            }
            queue.finish()?;
            if let Some(host) = host {
                stream.upload(host.as_ptr(), memory.ptr(), host.len())?;
            }
            gpu.kernels[1].stir_raw(NativeQueue::Cuda(stream), memory.ptr() as usize, TOUCHED as u32)?;
            stream.finish()?;
            let time = start.elapsed();
            stream.download(memory.ptr(), seen.as_mut_ptr().cast(), size_of_val(&seen))?;
            stream.finish()?;
            time
        };
        check(last, seen[TOUCHED - 1])?;
        Ok(time)
    }
}

/// Races the bridge against the driver at one size, and returns the bridge's time.
fn zero_copy(group: &mut Group, gpu: &mut Gpu, bytes: usize) -> Figure {
    let name = format!("round trip, {} MiB", bytes >> 20);
    let (ours, raw) = (gpu.shared(Route::ExternalMemory, bytes), Raw::new(gpu, bytes, false));
    let race = group.race(&name, gpu).warm_ups(5).rounds(201);
    let times = race
        .enter_with("bridge", ours, Ours::round_trip)
        .enter_with("raw driver", raw, Raw::round_trip)
        .run();
    group.at_most(&format!("{name}: bridge / raw driver"), times.speedup("raw driver", "bridge"), 1.1);
    times.seconds("bridge")
}

fn round_trips(group: &mut Group) -> Result {
    let mut gpu = match Gpu::open() {
        Ok(gpu) => gpu,
        Err(why) => {
            group.not_run("round trips between OpenCL and CUDA", why);
            return Ok(());
        }
    };
    let [small, _, one_gib, large] =
        [2 << 20, 64 << 20, GIB, 2 * GIB].map(|bytes| zero_copy(group, &mut gpu, bytes));
    group.at_most("zero-copy round trip: 2 GiB / 2 MiB", large.zip(small, |large, small| large / small), 1.1);

    let (staged, pageable) = (gpu.shared(Route::HostStaged, GIB), Raw::new(&gpu, GIB, true));
    let race = group.race("round trip through the host, 1024 MiB", &mut gpu).warm_ups(2).rounds(5);
    let times = race
        .enter_with("staged", staged, Ours::round_trip)
        .enter_with("pageable", pageable, Raw::round_trip)
        .run();
    let against_zero_copy = times.seconds("pageable").zip(one_gib, |pageable, ours| pageable / ours);
    group.at_least("1 GiB: zero-copy against pageable", against_zero_copy, 500.0);
    group.at_least("1 GiB: staged against pageable", times.speedup("staged", "pageable"), 5.0);
    Ok(())
}

fn main() -> ExitCode {
    let mut bench = Bench::new("interop");
    bench.group("round-trips", round_trips);
    bench.finish()
}
