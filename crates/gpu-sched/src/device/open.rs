//! An open device, and the taking of turns on it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use gpu_kernel::Launcher;
use gpu_mem::raw::Span;
use gpu_mem::{Device, Queue};
use parking_lot::{FairMutex, FairMutexGuard};

use super::workspace::{Budget, Limits, Workspace};
use crate::memory::{Context, DeviceError};
use crate::tuning::DEPTH;

#[derive(Debug)]
pub(crate) struct OpenDevice {
    pub context: Arc<Context>,
    pub worker: usize,
    /// Keeps its compiled kernels.
    pub launcher: Launcher,
    pub budget: Budget,
    /// The seconds that it takes to queue a trifle and see it end.
    pub round_trip: f64,
    /// One for each of the workspace's slots.
    pub queues: Vec<Queue>,
    /// One job at a time queues work here, and only that job allocates or evicts.
    workspace: FairMutex<Workspace>,
    waiting: AtomicUsize,
}

impl OpenDevice {
    /// One that falls silent meanwhile is given with its context down, since dropping it would leak its memory.
    pub fn new(device: Device, worker: usize, limits: Limits) -> Result<Arc<Self>, DeviceError> {
        let context = Context::new(device.new_queue()?, Some(worker), limits.deadline);
        let budget = Budget::new(&device, limits);
        Ok(Arc::new(Self {
            worker,
            launcher: Launcher::new(&device),
            budget,
            queues: (0..DEPTH).map(|_| device.new_queue()).collect::<gpu_mem::Result<_>>()?,
            workspace: FairMutex::new(Workspace::new(context.clone(), budget)),
            round_trip: match round_trip(&context) {
                Err(_) if context.is_silent() => f64::INFINITY,
                measured => measured?,
            },
            waiting: AtomicUsize::new(0),
            context,
        }))
    }

    /// Takes a turn, if no other job has or wants one.
    pub fn free_turn(&self) -> Option<FairMutexGuard<'_, Workspace>> {
        self.workspace.try_lock().filter(|_| !self.is_wanted())
    }

    /// Takes a turn, unless another job still has one after `patience`.
    pub fn turn(&self, patience: Duration) -> Option<FairMutexGuard<'_, Workspace>> {
        self.workspace.try_lock().or_else(|| {
            self.waiting.fetch_add(1, Ordering::Relaxed);
            let workspace = self.workspace.try_lock_for(patience);
            self.waiting.fetch_sub(1, Ordering::Relaxed);
            workspace
        })
    }

    /// Whether another job is waiting for a turn.
    pub fn is_wanted(&self) -> bool {
        self.waiting.load(Ordering::Relaxed) > 0
    }
}

/// This is measured only once, so its cap is low: a busy moment must not keep the device from short jobs for
/// good. What a slower device takes beyond the cap is learned with its costs.
fn round_trip(context: &Context) -> Result<f64, DeviceError> {
    let (queue, word) = (context.device.queue(), Span::allocate(&context.device, 4)?);
    let mut least = f64::INFINITY;
    for _ in 0..3 {
        let began = Instant::now();
        // SAFETY: nothing else knows of the span.
        context.wait(&unsafe { queue.fill_raw(&word, &[0]) }?)?;
        least = least.min(began.elapsed().as_secs_f64());
    }
    Ok(least.clamp(5e-6, 5e-5))
}
