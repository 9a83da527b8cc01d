//! A point in a CUDA stream.

use std::time::Duration;

use cudarc::driver::sys::{CUevent, CUevent_flags};

use super::call::NOT_READY;
use super::{Context, Stream};
use crate::{Error, Result, cu};

/// A recorded CUDA event.
#[derive(Debug)]
pub struct Event {
    raw: CUevent,
    context: Context,
}

// SAFETY: the driver's event calls are thread-safe, and each binds the context first.
unsafe impl Send for Event {}
// SAFETY: as for `Send`.
unsafe impl Sync for Event {}

impl Event {
    /// Marks the end of the work now in `stream`. Only a `timed` event takes a timestamp.
    pub fn record(stream: &Stream, timed: bool) -> Result<Self> {
        let flags =
            if timed { CUevent_flags::CU_EVENT_DEFAULT } else { CUevent_flags::CU_EVENT_DISABLE_TIMING };
        let mut raw = std::ptr::null_mut();
        stream.context().bind()?;
        // SAFETY: the call stores one handle.
        unsafe { cu!(cuEventCreate(&mut raw, flags as u32)) }?;
        let event = Self { raw, context: stream.context().clone() };
        // SAFETY: the event and the stream are alive and of one context.
        unsafe { cu!(cuEventRecord(raw, stream.raw())) }?;
        Ok(event)
    }

    /// The driver's handle.
    pub fn raw(&self) -> CUevent {
        self.raw
    }

    /// Whether the work before the event has ended.
    pub fn is_done(&self) -> Result<bool> {
        // SAFETY: the event is alive.
        match self.context.despite_captures(|| unsafe { cu!(cuEventQuery(self.raw)) }) {
            Ok(()) => Ok(true),
            Err(Error::Call { code: NOT_READY, .. }) => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// Blocks until the work before the event has ended.
    pub fn wait(&self) -> Result<()> {
        // SAFETY: the event is alive.
        self.context.despite_captures(|| unsafe { cu!(cuEventSynchronize(self.raw)) })
    }

    /// The device's time from `earlier` to this event, or zero if it came first. Both must be timed and done.
    pub fn elapsed_since(&self, earlier: &Self) -> Result<Duration> {
        let mut ms = 0.0f32;
        self.context.bind()?;
        // SAFETY: both events are alive, and the call stores one float.
        unsafe {
            cu!(extern cuEventElapsedTime(&mut ms => *mut f32, earlier.raw => CUevent, self.raw => CUevent))
        }?;
        Ok(Duration::try_from_secs_f64(f64::from(ms) / 1e3).unwrap_or_default())
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the event is ours; the driver defers the destruction of one that is pending.
        self.context.release(|| unsafe { cu!(cuEventDestroy_v2(self.raw)) });
    }
}

impl Stream {
    /// Makes later work wait for `event`, which may be of another context.
    pub fn wait_for(&self, event: &Event) -> Result<()> {
        self.context().bind()?;
        // SAFETY: the stream and the event are alive.
        unsafe { cu!(cuStreamWaitEvent(self.raw(), event.raw(), 0)) }
    }
}
