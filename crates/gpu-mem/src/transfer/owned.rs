//! Transfers that own their pinned memory while they run.

use std::pin::Pin;

use bytemuck::Pod;

use super::check_lengths;
use crate::{Destination, Event, Pinned, Place, PlaceMut, Queue, Rejected, Result, Source};

/// A running copy to or from pinned memory, which it gives back when it is waited for or `.await`ed.
///
/// Dropping it waits for the copy. Forgetting it leaks the memory, which is safe.
///
/// ```
/// let device = gpu_mem::Device::open("cpu")?;
/// let (up, down) = (device.new_queue()?, device.new_queue()?);
/// let mut buffer = device.zeros::<u32>(1000)?;
/// let mut input = device.pinned(1000)?;
/// input.fill(7);
///
/// let upload = up.start_upload(input, &mut buffer)?;
/// let download = down.start_download(&buffer, device.pinned(1000)?)?; // follows the upload
/// assert_eq!(download.wait()?[..], upload.wait()?[..]);
/// # Ok::<(), gpu_mem::Error>(())
/// ```
///
/// The memory is out of reach meanwhile:
///
/// ```compile_fail,E0382
/// let device = gpu_mem::Device::open("cpu")?;
/// let (mut input, mut buffer) = (device.pinned::<u32>(4)?, device.zeros(4)?);
/// std::mem::forget(device.queue().start_upload(input, &mut buffer)?);
/// input[0] = 1;
/// # Ok::<(), gpu_mem::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "dropping a transfer waits for it"]
pub struct Transfer<T> {
    /// Dropped first.
    running: Running,
    memory: Pinned<T>,
}

#[derive(Debug)]
struct Running(Event);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.drain();
    }
}

impl<T: Pod> Transfer<T> {
    /// The end of the copy.
    pub fn event(&self) -> &Event {
        &self.running.0
    }

    /// Blocks until the copy has ended, and gives the memory back.
    pub fn wait(self) -> Result<Pinned<T>, Rejected<Pinned<T>>> {
        let outcome = self.event().wait();
        self.end(outcome)
    }

    fn end(self, outcome: Result<()>) -> Result<Pinned<T>, Rejected<Pinned<T>>> {
        let Self { running, memory } = self;
        drop(running);
        match outcome {
            Ok(()) => Ok(memory),
            Err(error) => Err(Rejected::new(memory, error)),
        }
    }

    fn start(memory: Pinned<T>, queued: Result<Event>) -> Result<Self, Rejected<Pinned<T>>> {
        match queued {
            Ok(event) => Ok(Self { running: Running(event), memory }),
            Err(error) => Err(Rejected::new(memory, error)),
        }
    }
}

impl<T: Pod + Send> IntoFuture for Transfer<T> {
    type Output = Result<Pinned<T>, Rejected<Pinned<T>>>;
    type IntoFuture = Pin<Box<dyn Future<Output = Self::Output> + Send>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async move {
            let outcome = self.event().clone().await;
            self.end(outcome)
        })
    }
}

impl Queue {
    /// Starts copying `src` to `dst`, which is on this queue's device.
    pub fn start_upload<T: Pod>(
        &self,
        src: Pinned<T>,
        dst: &mut (impl Destination<Item = T> + ?Sized),
    ) -> Result<Transfer<T>, Rejected<Pinned<T>>> {
        let queued = match dst.place_mut() {
            PlaceMut::Host(dst) => self.copy(&src, dst),
            PlaceMut::Device(dst) => {
                // SAFETY: the lengths match, `dst` is borrowed exclusively, and the transfer keeps `src` to the end.
                check_lengths(src.len(), dst.len())
                    .and_then(|()| unsafe { self.upload_raw(src.ptr(), &dst.span()) })
            }
        };
        Transfer::start(src, queued)
    }

    /// Starts copying `src`, which is on this queue's device, to `dst`.
    pub fn start_download<T: Pod>(
        &self,
        src: &(impl Source<Item = T> + ?Sized),
        mut dst: Pinned<T>,
    ) -> Result<Transfer<T>, Rejected<Pinned<T>>> {
        let queued = match src.__fetch() {
            Err(error) => Err(error),
            Ok(Place::Host(src)) => self.copy(src, &mut dst),
            Ok(Place::Device(src)) => {
                // SAFETY: the lengths match, `src` is borrowed, and the transfer keeps `dst` to the end.
                check_lengths(src.len(), dst.len())
                    .and_then(|()| unsafe { self.download_raw(&src.span(), dst.ptr()) })
            }
        };
        Transfer::start(dst, queued)
    }
}
