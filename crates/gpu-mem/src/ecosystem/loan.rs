//! Lending a span to code that queues its own work for as long as a borrow lasts.

use bytemuck::Pod;

use crate::error::check_not_forked;
use crate::raw::Span;
use crate::{Error, Place, PlaceMut, Queue, Result};

/// While it lives, all work put on the queue counts as a use of the span.
#[derive(Debug)]
pub(super) struct Loan {
    pub span: Span,
    pub queue: Queue,
    #[cfg_attr(not(feature = "cudarc"), expect(dead_code, reason = "only cudarc asks for the length"))]
    pub len: usize,
    id: u64,
}

impl Loan {
    pub fn shared<T: Pod>(queue: &Queue, place: Place<'_, T>) -> Result<Self> {
        let Place::Device(slice) = place else { return Err(not_on_device(queue)) };
        Self::new(queue, slice.span(), slice.len(), false)
    }

    pub fn exclusive<T: Pod>(queue: &Queue, place: PlaceMut<'_, T>) -> Result<Self> {
        let PlaceMut::Device(slice) = place else { return Err(not_on_device(queue)) };
        Self::new(queue, slice.span(), slice.len(), true)
    }

    fn new(queue: &Queue, span: Span, len: usize, write: bool) -> Result<Self> {
        queue.check_owns(&span)?;
        let claimed = span.claimed();
        let spans = [&span].into_iter().chain(&claimed);
        spans.clone().try_for_each(|span| queue.follow_conflicts(&[(span, write)]))?;
        let id = span.tracker().lend(spans.map(|span| span.request(write)), &queue.timeline);
        Ok(Self { span, queue: queue.clone(), len, id })
    }

    pub fn not_for(&self, api: &str) -> Error {
        Error::Invalid(format!("{} is not a device of {api}", self.queue.device()))
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        if check_not_forked(self.queue.device().info()).is_ok() {
            self.span.tracker().end_loan(self.id);
        }
    }
}

fn not_on_device(queue: &Queue) -> Error {
    Error::Invalid(format!(
        "a kernel on {} cannot use plain host memory; upload it or map it",
        queue.device()
    ))
}
