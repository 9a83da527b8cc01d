//! Copies between two devices that have no path to each other.

use std::collections::VecDeque;

use super::{chunk_size, chunks};
use crate::raw::Span;
use crate::{Event, Pinned, Queue, Result};

/// Two chunks on their way down and two on their way up keep both directions of the bus busy.
const SLOTS: usize = 4;

/// Copies `src`, on the device of `from`, to `dst`, on that of `to`, and waits for the end.
///
/// # Safety
/// As for [`Queue::copy_raw`], with spans of one length that are not empty.
pub(super) unsafe fn copy(from: &Queue, src: &Span, to: &Queue, dst: &Span) -> Result<Event> {
    // SAFETY: a host span's own queue runs nothing in the background, and each transfer is waited for.
    let event = unsafe {
        match (src.host_ptr(), dst.host_ptr()) {
            (Some(host), _) => to.upload_raw(host, dst)?,
            (_, Some(host)) => from.download_raw(src, host)?,
            _ => return relay(from, src, to, dst),
        }
    };
    event.wait()?;
    Ok(event)
}

/// Pinned memory, and the transfers that must end before it goes back to its pool.
struct Relay {
    slots: Pinned<u8>,
    downloads: VecDeque<Event>,
    uploads: VecDeque<Event>,
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.downloads.iter().chain(&self.uploads).for_each(Event::drain);
    }
}

/// Sends each chunk down into memory that is pinned for both devices, and up again, with no copy by the CPU.
///
/// # Safety
/// As for [`copy`].
unsafe fn relay(from: &Queue, src: &Span, to: &Queue, dst: &Span) -> Result<Event> {
    let (size, chunks) = (chunk_size(src.len()), chunks(src.len()).collect::<Vec<_>>());
    let bytes = src.len().next_power_of_two().min(SLOTS * size);
    // SAFETY: the memory is used only through its pointer.
    let slots = unsafe { Pinned::uninit(&[from.device(), to.device()], bytes, false) }?;
    let mut relay = Relay { slots, downloads: VecDeque::new(), uploads: VecDeque::new() };
    let base = relay.slots.ptr();
    let slot = |index: usize| base.wrapping_add(index % SLOTS * size);
    let wait_for_oldest =
        |events: &mut VecDeque<Event>| events.pop_front().map_or(Ok(()), |event| event.wait());
    let ahead = SLOTS / 2;
    for step in 0..chunks.len() + ahead {
        if let Some(index) = step.checked_sub(ahead) {
            wait_for_oldest(&mut relay.downloads)?;
            // SAFETY: the chunk has arrived in its slot, which stays as it is until this upload has ended.
            relay.uploads.push_back(unsafe { to.upload_raw(slot(index), &dst.part(chunks[index].clone())) }?);
        }
        if let Some(chunk) = chunks.get(step) {
            if step >= SLOTS {
                wait_for_oldest(&mut relay.uploads)?;
            }
            // SAFETY: the slot's last upload has ended, and the slot is large enough for any chunk.
            relay.downloads.push_back(unsafe { from.download_raw(&src.part(chunk.clone()), slot(step)) }?);
        }
    }
    let event = to.now();
    event.wait()?;
    Ok(event)
}
