//! Copies of spans, to and from host pointers and between each other.

use super::check_lengths;
use crate::backend::{Command, NativeContext};
use crate::raw::Span;
use crate::{Event, Queue, Result};

/// From this size a transfer gets its driver event at once. That costs little beside the transfer, and saves
/// whoever waits for it from also waiting for the transfers queued after it.
const MARKED_FROM: usize = 64 << 10;

impl Queue {
    /// Copies `dst.len()` bytes from the host.
    ///
    /// [Pinned](crate::Device::is_pinned) memory is read until the event. Other memory goes through the
    /// staging ring, and has been read when this returns.
    ///
    /// # Safety
    /// `src` must be valid and unchanged for that time. No other thread may be queueing a use of `dst`.
    pub unsafe fn upload_raw(&self, src: *const u8, dst: &Span) -> Result<Event> {
        // SAFETY: the caller's promise is passed on.
        Ok(unsafe { self.upload_by_route(src, dst) }?.0)
    }

    /// Also says whether `src` is read until the event. Asking apart from the upload would race with another
    /// thread that pins the memory.
    ///
    /// # Safety
    /// As for [`Queue::upload_raw`].
    pub(super) unsafe fn upload_by_route(&self, src: *const u8, dst: &Span) -> Result<(Event, bool)> {
        self.check_owns(dst)?;
        let direct = self.copies_directly(src, dst.len());
        // SAFETY: the caller's promise is passed on.
        let event = unsafe {
            if direct { self.upload_direct(src, dst) } else { self.device.0.staging.upload(self, src, dst) }
        };
        Ok((event?, direct))
    }

    /// Copies `src.len()` bytes to the host.
    ///
    /// [Pinned](crate::Device::is_pinned) memory is written until the event. Other memory goes through the
    /// staging ring, and has been written when this returns.
    ///
    /// # Safety
    /// `dst` must be valid and otherwise unused for that time. No other thread may be queueing a write to `src`.
    pub unsafe fn download_raw(&self, src: &Span, dst: *mut u8) -> Result<Event> {
        self.check_owns(src)?;
        // SAFETY: the caller's promise is passed on.
        unsafe {
            if self.copies_directly(dst, src.len()) {
                self.download_direct(src, dst)
            } else {
                self.device.0.staging.download(self, src, dst)
            }
        }
    }

    /// Copies between two spans of one length. One must be on this queue's device, and the other may be on any.
    /// If the driver has no path between the two, the copy goes through the host and this call blocks.
    ///
    /// # Safety
    /// The spans must not overlap. No other thread may be queueing a write to `src` or a use of `dst`.
    pub unsafe fn copy_raw(&self, src: &Span, dst: &Span) -> Result<Event> {
        check_lengths(src.len(), dst.len())?;
        if *src.device() != self.device {
            self.check_owns(dst)?;
        }
        if src.is_empty() {
            return Ok(self.now());
        }
        let (from, to) = (self.for_device_of(src), self.for_device_of(dst));
        if !to.device.native().reaches(from.device.native()) {
            // SAFETY: the caller's promise is passed on.
            return unsafe { super::between::copy(&from, src, &to, dst) };
        }
        let command = Command::Copy {
            from: from.device.native(),
            src: src.address(),
            dst: dst.address(),
            bytes: src.len(),
        };
        // SAFETY: the command touches exactly these spans, and the caller vouches for the rest.
        unsafe { to.run(&[(src, false), (dst, true)], command) }
    }

    /// This queue if the span is on its device, or else the default queue of the span's device.
    pub(super) fn for_device_of(&self, span: &Span) -> Self {
        if *span.device() == self.device { self.clone() } else { span.device().queue() }
    }

    fn copies_directly(&self, host: *const u8, bytes: usize) -> bool {
        bytes == 0 || *self.device.native() == NativeContext::Host || self.device.is_pinned(host, bytes)
    }

    /// # Safety
    /// As for [`Queue::upload_raw`] from pinned memory, and `dst` must be on this queue's device.
    pub(super) unsafe fn upload_direct(&self, src: *const u8, dst: &Span) -> Result<Event> {
        // SAFETY: the caller's promise is passed on.
        unsafe { self.transfer((dst, true), Command::Upload { src, dst: dst.address(), bytes: dst.len() }) }
    }

    /// # Safety
    /// As for [`Queue::download_raw`] to pinned memory, and `src` must be on this queue's device.
    pub(super) unsafe fn download_direct(&self, src: &Span, dst: *mut u8) -> Result<Event> {
        // SAFETY: the caller's promise is passed on.
        unsafe {
            self.transfer((src, false), Command::Download { src: src.address(), dst, bytes: src.len() })
        }
    }

    /// # Safety
    /// As for [`Queue::run`].
    unsafe fn transfer(&self, (span, write): (&Span, bool), command: Command<'_>) -> Result<Event> {
        if span.is_empty() {
            return Ok(self.now());
        }
        // SAFETY: the caller's promise is passed on.
        let event = unsafe { self.run(&[(span, write)], command) }?;
        Ok(if span.len() >= MARKED_FROM { event.marked() } else { event })
    }
}
