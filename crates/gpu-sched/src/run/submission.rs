//! Work that is on a device's queue, and what becomes of its arrays when it ends or fails.

use std::ops::Range;
use std::sync::Arc;

use gpu_kernel::__runtime::{DevicePiece, Partial};
use gpu_mem::__private::InPlace;
use smallvec::SmallVec;

use crate::Result;
use crate::device::OpenDevice;
use crate::memory::{Context, DeviceError, Store};

/// One piece or, in a batch, the pieces of a run of jobs.
#[derive(Default)]
pub(super) struct Submission {
    pub slot: usize,
    /// The latest piece, and those before it that have results to read.
    pub piece: DevicePiece,
    earlier: Vec<DevicePiece>,
    /// The host memory that its kernel uses where it is.
    pub lent: Vec<InPlace>,
    /// The resident elements that its kernels write, once they may have started.
    pub written: SmallVec<[Written; 2]>,
}

pub(super) struct Written {
    pub store: Arc<Store>,
    pub elements: Range<usize>,
    /// Whether the kernel leaves some of them alone and has no use for the others, and can be run again.
    pub has_gaps: bool,
}

impl Submission {
    /// Takes in one that was queued behind it, and copies nothing.
    pub fn append(&mut self, later: Self) {
        if later.piece.has_results() {
            self.earlier.push(std::mem::replace(&mut self.piece, later.piece));
        }
        for new in later.written {
            if !self
                .written
                .iter()
                .any(|it| Arc::ptr_eq(&it.store, &new.store) && it.elements == new.elements)
            {
                self.written.push(Written { has_gaps: false, ..new });
            }
        }
    }

    /// Makes the device's copy of what it writes the only valid one.
    pub fn publish(&self, context: &Arc<Context>) {
        self.written.iter().for_each(|it| it.store.written_on(context, &it.elements));
    }

    /// Waits for it. Gives the device's failure, or else what came of the items: the first error, or the latest
    /// piece's share of a reduction.
    pub fn retire(&mut self, device: &OpenDevice) -> Result<Result<Partial>, DeviceError> {
        let (context, mut outcome) = (&device.context, Ok(Partial::default()));
        let mut waited = context.finish(&device.queues[self.slot]).and_then(|()| context.check());
        for pages in self.lent.drain(..) {
            waited = waited.and_then(|()| {
                pages.give_back(&device.queues[self.slot]).map_err(|error| context.classify(error))
            });
        }
        for piece in self.earlier.iter_mut().chain([&mut self.piece]) {
            // SAFETY: the queue has been waited for.
            match waited.is_ok().then(|| unsafe { piece.retire() }) {
                Some(Err(gpu_kernel::Error::Device(error))) => waited = Err(context.classify(error)),
                Some(retired) => outcome = outcome.and(retired),
                None => break,
            }
        }
        waited.inspect_err(|error| self.abandon(context, error))?;
        Ok(outcome.map_err(Into::into))
    }

    /// Gives it up after the device has failed. Its kernels may or may not have run, so the device's copy of what they
    /// write is valid no more. That loses data only where the copy was the only one.
    pub fn abandon(&mut self, context: &Arc<Context>, error: &DeviceError) {
        self.written.iter().for_each(|it| it.store.spoiled_on(context, &it.elements, it.has_gaps, error));
        self.earlier
            .drain(..)
            .chain([std::mem::take(&mut self.piece)])
            .for_each(|piece| context.discard(piece));
    }
}
