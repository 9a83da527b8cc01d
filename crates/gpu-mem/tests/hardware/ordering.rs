//! Queues that share memory, and events.

use std::time::Duration;

use gpu_mem::raw::Span;
use gpu_mem::{Buffer, Device, Queue};
use testkit::{On, Result, Suite};

use crate::kernel::{Step, slow_rounds, step};
use crate::{assert_same, each};

pub fn register(suite: &mut Suite) {
    each(suite, On::All, "ordering::read_follows_write", read_follows_write);
    each(suite, On::All, "ordering::write_follows_read", write_follows_read);
    each(suite, On::All, "ordering::reuse_follows_the_last_owner", reuse_follows_the_last_owner);
    each(suite, On::All, "ordering::many_ranges", many_ranges);
    each(suite, On::All, "ordering::transfers_own_their_memory", transfers_own_their_memory);
    each(suite, On::All, "ordering::events", events);
    each(suite, On::All, "ordering::panics_free_buffers", panics_free_buffers);
}

/// A queue that is busy writing `out`, and what each element will be.
pub struct Busy {
    pub queue: Queue,
    pub out: Buffer<u32>,
    pub result: u32,
    kernel: Step,
}

impl Busy {
    pub fn start(device: &Device) -> Result<Self> {
        let (queue, mut kernel, result) = (device.new_queue()?, Step::new(device)?, step(5, slow_rounds()));
        let (input, mut out) = (device.upload(&[5; 4])?, device.zeros(4)?);
        kernel.launch(&queue, input.as_slice(), out.as_slice_mut(), slow_rounds())?;
        Ok(Self { queue, out, result, kernel })
    }
}

fn read_follows_write(device: &Device) -> Result {
    let (other, mut copy) = (device.new_queue()?, device.zeros(3)?);
    let busy = Busy::start(device)?;
    other.copy(&busy.out.slice(1..)?, &mut copy)?;
    assert_eq!(copy.to_vec()?, [busy.result; 3]);
    Ok(())
}

fn write_follows_read(device: &Device) -> Result {
    let (other, mut shared, mut copy) = (device.new_queue()?, device.upload(&[1; 4])?, device.zeros(4)?);
    let mut busy = Busy::start(device)?;
    busy.kernel.launch(&busy.queue, shared.as_slice(), copy.as_slice_mut(), 0)?;
    other.fill(&mut shared, 2)?;
    assert_eq!((shared.to_vec()?, copy.to_vec()?), (vec![2; 4], vec![1; 4]));
    Ok(())
}

fn reuse_follows_the_last_owner(device: &Device) -> Result {
    let Busy { queue, out, kernel: _kernel, .. } = Busy::start(device)?;
    drop(out);
    let before = device.stats().hits;
    let reused = [device.zeros::<u32>(4)?, device.zeros::<u32>(4)?];
    assert_eq!(device.stats().hits, before + 2, "the kernel's input and output are both reused");
    queue.finish()?;
    assert_eq!([reused[0].to_vec()?, reused[1].to_vec()?], [[0; 4]; 2]);
    Ok(())
}

fn many_ranges(device: &Device) -> Result {
    let (mut all, second) = (device.zeros::<u32>(200)?, device.new_queue()?);
    let busy = Busy::start(device)?;
    for at in (0..200).step_by(2) {
        busy.queue.fill(&mut all.slice_mut(at..=at)?, 1)?;
    }
    second.fill(&mut all.slice_mut(..100)?, 2)?;
    assert_same(&all.to_vec()?, &[[2, 2].repeat(50), [1, 0].repeat(50)].concat());
    Ok(())
}

fn transfers_own_their_memory(device: &Device) -> Result {
    let (mut sevens, mut buffer, landing) = (device.pinned::<u32>(4)?, device.zeros(4)?, device.pinned(4)?);
    sevens.fill(7);
    let busy = Busy::start(device)?;
    let download = device.queue().start_download(&busy.out, landing)?;
    // Were the memory back in the pool before the copy ends, zeroing the next owner's would change the upload.
    drop(busy.queue.start_upload(sevens, &mut buffer)?);
    assert_eq!(device.pinned::<u32>(4)?[..], [0; 4]);
    assert_eq!(buffer.to_vec()?, [7; 4]);
    let arrived = pollster::block_on(download.into_future())?;
    assert_eq!(arrived[..], [busy.result; 4]);
    if !testkit::checked() {
        std::mem::forget(busy.queue.start_upload(arrived, &mut buffer)?);
        assert_eq!(buffer.to_vec()?, [busy.result; 4]);
    }
    Ok(())
}

fn events(device: &Device) -> Result {
    let mut busy = Busy::start(device)?;
    let mut out = device.zeros(4)?;
    let start = busy.queue.record()?;
    let launch = busy.kernel.launch(&busy.queue, busy.out.as_slice(), out.as_slice_mut(), slow_rounds())?;
    let end = busy.queue.record()?;
    drop(end.clone().into_future());
    pollster::block_on(end.clone().into_future())?;
    assert!(launch.is_done()? && launch.wait_timeout(Duration::MAX)?);
    assert!(end.elapsed_since(&start)? > Duration::ZERO);
    assert_eq!(start.elapsed_since(&end)?, Duration::ZERO);
    assert!(launch.elapsed_since(&start).is_err(), "only recorded events have timestamps");
    Ok(())
}

fn panics_free_buffers(device: &Device) -> Result {
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        let span = Span::allocate(device, 64).unwrap();
        // SAFETY: the closure queues nothing.
        unsafe { device.queue().submit([], [&span], |_| std::panic::resume_unwind(Box::new(()))) }
    }));
    assert!(outcome.is_err());
    assert_eq!((device.stats().live, device.stats().cached), (0, 64));
    assert_eq!(device.zeros::<u8>(64)?.to_vec()?, [0; 64]);
    Ok(())
}
