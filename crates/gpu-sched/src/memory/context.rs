//! One period of a device's health: its allocations, waits within the deadline, and blocking copies.
//!
//! A device that misses the deadline may still carry out what it was given, at any later time. So with
//! a deadline it is never given an address that the caller owns: every copy passes through memory of
//! ours, which is kept for as long as the device is silent.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use gpu_kernel::__runtime::DevicePiece;
use gpu_mem::__private::copy_parallel;
use gpu_mem::raw::Span;
use gpu_mem::{Device, Event, Pinned, Queue};
use parking_lot::Mutex;

use super::traffic::{Direction, Traffic};
use crate::Error;
use crate::tuning::{BOUNCE_BYTES, FIRST_SECONDS_PER_BYTE, TIMED_FROM_BYTES};

/// Why a device could not do a step.
#[derive(Debug, thiserror::Error)]
pub(crate) enum DeviceError {
    /// There is too little memory. A smaller piece may fit.
    #[error("{0}")]
    NoRoom(String),
    /// The device failed. The others can do its work.
    #[error("{0}")]
    Failed(String),
    /// The job cannot go on, wherever it runs.
    #[error(transparent)]
    Fatal(Error),
}

impl From<gpu_mem::Error> for DeviceError {
    fn from(error: gpu_mem::Error) -> Self {
        if error.is_out_of_memory() {
            Self::NoRoom(error.to_string())
        } else {
            Self::Failed(error.to_string())
        }
    }
}

/// Device memory that counts against the budget until it is dropped.
#[derive(Debug)]
pub(crate) struct Allocation {
    pub span: Span,
    context: Arc<Context>,
}

impl Drop for Allocation {
    fn drop(&mut self) {
        self.context.used.fetch_sub(self.span.len(), Ordering::Relaxed);
        // Freeing it could wait for a silent device.
        if self.context.is_silent() {
            self.context.overdue.lock().1.push(self.span.clone());
        }
    }
}

/// A device that is lost and opened again gets a new context, and
/// whatever was stored through the old one is gone.
#[derive(Debug)]
pub(crate) struct Context {
    pub device: Device,
    /// `None` for a device outside the scheduler that holds one of a job's buffers.
    pub worker: Option<usize>,
    pub deadline: Option<Duration>,
    /// The bytes of the budget that are in use.
    used: AtomicUsize,
    queue: Queue,
    seconds_per_byte: AtomicU64,
    bounce: Mutex<Option<Pinned<u8>>>,
    /// Why the context is down.
    loss: OnceLock<String>,
    /// Work that missed the deadline, and memory that it may yet touch.
    overdue: Mutex<(Vec<Event>, Vec<Span>, Vec<DevicePiece>)>,
}

impl Context {
    pub fn new(queue: Queue, worker: Option<usize>, deadline: Option<Duration>) -> Arc<Self> {
        Arc::new(Self {
            device: queue.device().clone(),
            worker,
            deadline,
            used: AtomicUsize::new(0),
            queue,
            seconds_per_byte: FIRST_SECONDS_PER_BYTE.to_bits().into(),
            bounce: Mutex::new(None),
            loss: OnceLock::new(),
            overdue: Mutex::default(),
        })
    }

    pub fn is_up(&self) -> bool {
        self.loss.get().is_none()
    }

    /// Why the context is down, if it is.
    pub fn loss(&self) -> Option<&str> {
        self.loss.get().map(String::as_str)
    }

    /// An error if the context is down.
    pub fn check(&self) -> Result<(), DeviceError> {
        self.loss().map_or(Ok(()), |loss| Err(DeviceError::Failed(loss.into())))
    }

    /// Whether work that missed the deadline has still not ended.
    pub fn is_silent(&self) -> bool {
        !self.is_up() && self.overdue.lock().0.iter().any(|event| matches!(event.is_done(), Ok(false)))
    }

    pub fn seconds_per_byte(&self) -> f64 {
        f64::from_bits(self.seconds_per_byte.load(Ordering::Relaxed))
    }

    /// Classifies an error of this device, and takes the context down if the device is lost.
    pub fn classify(&self, error: gpu_mem::Error) -> DeviceError {
        if error.is_device_lost() {
            self.loss.get_or_init(|| error.to_string());
        }
        error.into()
    }

    /// As [`classify`](Self::classify), for a launch.
    pub fn classify_launch(&self, error: gpu_kernel::Error) -> DeviceError {
        match error {
            gpu_kernel::Error::Device(error) => self.classify(error),
            error => DeviceError::Failed(error.to_string()),
        }
    }

    /// Waits for `event`. Afterwards its work touches no memory, unless the context has gone silent.
    pub fn wait(&self, event: &Event) -> Result<(), DeviceError> {
        let Some(deadline) = self.deadline else { return event.wait().map_err(|error| self.classify(error)) };
        // Once one wait has run out, the others do not each take as long again.
        let patience = if self.overdue.lock().0.is_empty() { deadline } else { Duration::ZERO };
        let first = event.wait_timeout(patience);
        // A failed poll does not show that the work has ended, so it gets a second one.
        let ended =
            first.as_ref().map_or_else(|_| event.wait_timeout(patience).unwrap_or(true), |&ended| ended);
        if !ended {
            self.overdue.lock().0.push(event.clone());
            let loss =
                self.loss.get_or_init(|| format!("{} gave no answer within {deadline:?}", self.device));
            return Err(DeviceError::Failed(loss.clone()));
        }
        first.map(drop).map_err(|error| self.classify(error))
    }

    /// Waits for all that is on `queue`, as [`wait`](Self::wait) does.
    pub fn finish(&self, queue: &Queue) -> Result<(), DeviceError> {
        if self.deadline.is_none() {
            return queue.finish().map_err(|error| self.classify(error));
        }
        // With no event there is no telling when the queue's work ends, so its memory cannot be used again.
        let event = queue
            .record()
            .map_err(|error| DeviceError::Failed(self.loss.get_or_init(|| error.to_string()).clone()))?;
        self.wait(&event)
    }

    /// Takes a piece that is no longer wanted. Dropping it could wait for a silent device.
    pub fn discard(&self, piece: DevicePiece) {
        if self.is_silent() {
            self.overdue.lock().2.push(piece);
        }
    }

    /// The bytes of its allocations.
    pub fn used(&self) -> usize {
        self.used.load(Ordering::Relaxed)
    }

    pub fn allocate(self: &Arc<Self>, bytes: usize) -> Result<Allocation, DeviceError> {
        let span = Span::allocate(&self.device, bytes).map_err(|error| self.classify(error))?;
        self.used.fetch_add(bytes, Ordering::Relaxed);
        Ok(Allocation { span, context: self.clone() })
    }

    /// Zeroes a new allocation. A job that fails leaves its outputs unspecified, but not with another array's bytes.
    pub fn clear(&self, memory: &mut Allocation) -> Result<(), DeviceError> {
        // SAFETY: no other thread knows of the span.
        unsafe { self.queue.fill_raw(&memory.span, &[0]) }.map(drop).map_err(|error| self.classify(error))
    }

    /// Copies between `span` and the same number of bytes at `host`, and waits for that.
    ///
    /// # Safety
    ///
    /// The bytes at `host` are initialised. During the call nothing else writes the source or uses the target.
    pub unsafe fn copy(
        &self,
        direction: Direction,
        host: *mut u8,
        span: &Span,
        traffic: &Traffic<'_>,
    ) -> Result<(), DeviceError> {
        self.check()?;
        let began = Instant::now();
        // SAFETY: the caller's promise is passed on.
        unsafe {
            if self.deadline.is_some() {
                self.bounce(direction, host, span)
            } else {
                self.transfer(direction, host, span)
            }
        }?;
        if span.len() >= TIMED_FROM_BYTES {
            let measured = began.elapsed().as_secs_f64() / span.len() as f64;
            let (old, new) = (self.seconds_per_byte(), measured.min(4.0 * self.seconds_per_byte()));
            self.seconds_per_byte.store(old.midpoint(new).to_bits(), Ordering::Relaxed);
        }
        traffic.copied(&self.device, self.worker, direction, span.len(), began);
        Ok(())
    }

    /// # Safety
    ///
    /// As for [`copy`](Self::copy), and with a deadline `host` must outlive the context's silence.
    unsafe fn transfer(&self, direction: Direction, host: *mut u8, span: &Span) -> Result<(), DeviceError> {
        // SAFETY: the caller vouches for both sides, and the copy is waited for on every path.
        let queued = unsafe {
            match direction {
                Direction::Up => self.queue.upload_raw(host, span),
                Direction::Down => self.queue.download_raw(span, host),
            }
        };
        match queued {
            Ok(event) => self.wait(&event),
            Err(error) => self.finish(&self.queue).and(Err(self.classify(error))),
        }
    }

    /// # Safety
    ///
    /// As for [`copy`](Self::copy).
    unsafe fn bounce(&self, direction: Direction, host: *mut u8, span: &Span) -> Result<(), DeviceError> {
        let mut bounce = self.bounce.lock();
        self.check()?;
        let needed = span.len().min(BOUNCE_BYTES);
        let bounce = match bounce.take().filter(|bounce| bounce.len() >= needed) {
            Some(old) => bounce.insert(old),
            None => bounce.insert(
                self.device.pinned(needed.next_power_of_two()).map_err(|error| self.classify(error))?,
            ),
        };
        for start in (0..span.len()).step_by(BOUNCE_BYTES) {
            let part = span.slice(start..span.len().min(start + BOUNCE_BYTES))?;
            let bounce = &mut bounce[..part.len()];
            // SAFETY: the caller vouches for `host`. The bounce buffer is ours, and a context that has gone
            // silent neither uses nor frees it.
            unsafe {
                if direction == Direction::Up {
                    copy_parallel(std::slice::from_raw_parts(host.add(start), part.len()), bounce)?;
                }
                self.transfer(direction, bounce.as_mut_ptr(), &part)?;
                if direction == Direction::Down {
                    copy_parallel(bounce, std::slice::from_raw_parts_mut(host.add(start), part.len()))?;
                }
            }
        }
        Ok(())
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        if self.is_silent() {
            std::mem::forget((
                self.queue.clone(),
                self.bounce.get_mut().take(),
                std::mem::take(self.overdue.get_mut()),
            ));
        }
    }
}
