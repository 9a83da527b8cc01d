//! The cost of allocating, freeing and changing access flags.

use std::hint::black_box;
use std::time::{Duration, Instant};

use gpu_mem::Device;
use gpu_mem::gpu_sys::cuda::DeviceMemory;
use gpu_mem::raw::{NativeContext, Span};
use testkit::{Group, Result};

/// The mean time of a call too short to time alone.
pub fn mean(calls: u32, mut call: impl FnMut() -> Result) -> Result<Duration> {
    let start = Instant::now();
    (0..calls).try_for_each(|_| call())?;
    Ok(start.elapsed() / calls)
}

pub fn allocate_and_free(group: &mut Group, device: &Device) -> Result {
    const BYTES: usize = 16 << 20;
    let NativeContext::Cuda(context) = device.native() else { return Ok(()) };
    let name = format!("{} allocate and free 16 MiB", device.info().name());
    let times = group
        .race(&name, &mut ())
        .enter_timed("pool", |()| {
            mean(10_000, || Ok(Span::allocate(device, BYTES).map(black_box).map(drop)?))
        })
        .enter_timed("pool, zeroed", |()| {
            let queued = mean(100, || Ok(device.zeros::<u8>(BYTES).map(drop)?));
            device.queue().finish()?;
            queued
        })
        .enter_timed("cuMemAlloc", |()| mean(20, || Ok(DeviceMemory::new(context, BYTES).map(drop)?)))
        .run();
    group.at_least(&format!("{name}: pool / cuMemAlloc"), times.speedup("pool", "cuMemAlloc"), 50.0);
    group.note(
        &format!("{name}: pool, queueing the zeroing too"),
        times.speedup("pool, zeroed", "cuMemAlloc"),
        "x",
    );
    Ok(())
}

pub fn freeze(group: &mut Group, device: &Device) -> Result {
    // Each buffer is new from the driver, because a block keeps its read-only object for its next owner.
    let first_freeze = |bytes: usize| -> Result<Duration> {
        device.trim();
        let buffers = (0..8).map(|_| device.zeros::<u8>(bytes)).collect::<gpu_mem::Result<Vec<_>>>()?;
        device.queue().finish()?;
        let (mut frozen, mut buffers) = (Vec::with_capacity(8), buffers.into_iter());
        mean(8, || {
            frozen.push(buffers.next().ok_or("eight buffers")?.freeze()?);
            Ok(())
        })
    };
    let again = |bytes: usize| -> Result<Duration> {
        let mut held = Some(device.zeros::<u8>(bytes)?);
        mean(20_000, || {
            held = Some(held.take().ok_or("a buffer")?.freeze()?.thaw()?);
            Ok(())
        })
    };
    let name = format!("{} freeze", device.info().name());
    let times = group
        .race(&name, &mut ())
        .rounds(5)
        .enter_timed("first, 1 MiB", |()| first_freeze(1 << 20))
        .enter_timed("first, 1 GiB", |()| first_freeze(1 << 30))
        .enter_timed("and thaw, 1 MiB", |()| again(1 << 20))
        .enter_timed("and thaw, 1 GiB", |()| again(1 << 30))
        .run();
    group.at_most(
        &format!("{name} and thaw: 1 GiB / 1 MiB"),
        times.speedup("and thaw, 1 MiB", "and thaw, 1 GiB"),
        1.25,
    );
    group.note(
        &format!("{name}, first time: 1 GiB / 1 MiB"),
        times.speedup("first, 1 MiB", "first, 1 GiB"),
        "x",
    );
    device.trim();
    Ok(())
}
