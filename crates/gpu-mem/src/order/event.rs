//! A point in a queue's work, which can be waited for and timed.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Timeline;
use crate::backend::Marker;
use crate::{Error, Result};

/// The end of some queued work. It costs nothing until somebody waits for it, and it can be `.await`ed.
///
/// ```
/// let device = gpu_mem::Device::open("cpu")?;
/// let (queue, mut buffer) = (device.queue(), device.zeros::<u32>(1 << 20)?);
/// let start = queue.record()?;
/// queue.fill(&mut buffer, 7)?;
/// let end = queue.record()?;
/// println!("the fill took {:?}", end.elapsed_since(&start)?);
/// assert!(end.is_done()?);
/// # Ok::<(), gpu_mem::Error>(())
/// ```
#[derive(Clone)]
pub struct Event {
    pub(crate) timeline: Arc<Timeline>,
    pub(crate) number: u64,
    pub(crate) timestamp: Option<Arc<Marker>>,
}

impl Event {
    /// Blocks until the work has ended.
    pub fn wait(&self) -> Result<()> {
        self.timeline.wait(self.number)
    }

    /// Whether the work has ended.
    pub fn is_done(&self) -> Result<bool> {
        self.timeline.poll(self.number)
    }

    /// Blocks until the work has ended or `timeout` has passed, and says whether it has ended.
    ///
    /// Drivers have no such call, so this polls: eagerly at first, then with naps of a small share of the time
    /// waited. Unlike [`Event::wait`] on CUDA, it leaves the core to others during a long wait.
    pub fn wait_timeout(&self, timeout: Duration) -> Result<bool> {
        const EAGER: Duration = Duration::from_micros(250);
        const LONGEST_NAP: Duration = Duration::from_millis(1);
        let start = Instant::now();
        while !self.is_done()? {
            match start.elapsed() {
                waited if waited >= timeout => return Ok(false),
                waited if waited < EAGER => std::hint::spin_loop(),
                waited => std::thread::sleep((waited / 32).min(LONGEST_NAP).min(timeout - waited)),
            }
        }
        Ok(true)
    }

    /// Waits for both events, and gives the time between them by the device's own clock, or zero if `earlier`
    /// came later. Both must come from [`Queue::record`](crate::Queue::record) on one device.
    pub fn elapsed_since(&self, earlier: &Self) -> Result<Duration> {
        let refused =
            || Error::Invalid("only two events from `Queue::record` on one device can be timed".into());
        let (Some(end), Some(start)) = (&self.timestamp, &earlier.timestamp) else { return Err(refused()) };
        if !std::ptr::eq(self.timeline.info, earlier.timeline.info) {
            return Err(refused());
        }
        for (event, marker) in [(earlier, start), (self, end)] {
            // The work can be known to have ended a moment before its marker has a timestamp.
            event.wait()?;
            marker.wait().map_err(|cause| event.timeline.failed(cause))?;
        }
        end.elapsed_since(start).ok_or_else(refused)?.map_err(|cause| self.timeline.failed(cause))
    }

    /// Records the driver's event now, so that a wait for this work does not include what is queued later.
    pub(crate) fn marked(self) -> Self {
        // If this fails, waiting falls back to the whole queue and reports what is wrong with it.
        let _ = self.timeline.mark(false);
        self
    }

    /// Waits on behalf of a destructor.
    pub(crate) fn drain(&self) {
        self.timeline.drain(self.number);
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Event")
            .field("device", &self.timeline.info.name())
            .field("number", &self.number)
            .finish()
    }
}
