//! A point in an OpenCL queue.

use std::time::Duration;

use cl3::event::{CL_COMPLETE, CL_EVENT_COMMAND_EXECUTION_STATUS, CL_PROFILING_COMMAND_END};
use cl3::types::cl_event;

use super::Context;
use super::call::{check, owns_handle, value};
use crate::{Result, cl};

/// The event of a marker command.
#[derive(Debug)]
pub struct Event {
    pub(super) raw: cl_event,
    pub(super) context: Context,
}

owns_handle!(Event, cl_event, clReleaseEvent);

impl Event {
    /// The event's context. Only its queues can wait for the event.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// Whether the work before the event has ended.
    pub fn is_done(&self) -> Result<bool> {
        // SAFETY: the event is alive, and `value` passes room for as much as it says.
        let status: i32 = value(|n, to, len| unsafe {
            cl!(clGetEventInfo(self.raw, CL_EVENT_COMMAND_EXECUTION_STATUS, n, to, len))
        })?;
        check("clGetEventInfo", status.min(0))?;
        Ok(status == CL_COMPLETE)
    }

    /// Blocks until the work before the event has ended.
    pub fn wait(&self) -> Result<()> {
        // SAFETY: the list holds one live event.
        unsafe { cl!(clWaitForEvents(1, &self.raw)) }
    }

    /// The device's time from `earlier` to this event, or zero if it came first. Both must be done.
    pub fn elapsed_since(&self, earlier: &Self) -> Result<Duration> {
        Ok(Duration::from_nanos(self.timestamp()?.saturating_sub(earlier.timestamp()?)))
    }

    fn timestamp(&self) -> Result<u64> {
        // SAFETY: the event is alive, and `value` passes room for as much as it says.
        value(|n, to, len| unsafe {
            cl!(clGetEventProfilingInfo(self.raw, CL_PROFILING_COMMAND_END, n, to, len))
        })
    }
}
