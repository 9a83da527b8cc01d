//! An open device, and the taking of turns on it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use gpu_kernel::Launcher;
use gpu_mem::raw::Span;
use gpu_mem::{Device, DeviceKind, Queue};
use parking_lot::{FairMutex, FairMutexGuard};

use super::{DEPTH, Lane, Link, Trouble};

/// The size that a piece's arrays aim for: enough to reach the bus's full speed, and no more.
const PIECE_BYTES: usize = 32 << 20;
/// The pinned memory of all devices' slots together.
const STAGING_BYTES: usize = 384 << 20;

/// The builder's settings that bear on a device.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub memory: Option<u64>,
    pub deadline: Option<Duration>,
    /// How many devices share the staging memory.
    pub devices: usize,
}

#[derive(Debug)]
pub(crate) struct Site {
    pub link: Arc<Link>,
    pub launcher: Launcher,
    /// The bytes of device memory that may be used, and whether the user said so.
    pub budget: usize,
    pub(super) strict: bool,
    /// The seconds that it takes to queue a trifle and see it end.
    pub round_trip: f64,
    /// The bytes that a piece should have, and the most that it may have.
    pub piece_bytes: usize,
    pub most_piece_bytes: usize,
    /// The queue of the lane's first slot, on which batches run.
    pub first_queue: Queue,
    /// One job at a time queues work here, and only that job allocates or evicts.
    lane: FairMutex<Lane>,
    waiting: AtomicUsize,
}

impl Site {
    pub fn open(device: Device, worker: usize, limits: Limits) -> Result<Arc<Self>, Trouble> {
        let link = Link::new(device.new_queue()?, Some(worker), limits.deadline);
        // What others are using now may be free later, so that is left to the allocations to find out.
        let memory = device.memory_limit().unwrap_or(device.info().memory / 16 * 15);
        let budget = limits.memory.unwrap_or(u64::MAX).min(memory);
        let budget = usize::try_from(budget).unwrap_or(usize::MAX);
        let most_piece_bytes = (STAGING_BYTES / limits.devices.max(1)).min(budget) / DEPTH;
        let piece_bytes = PIECE_BYTES.min(most_piece_bytes).min(budget / (4 * DEPTH));
        let lane = Lane::new(&device)?;
        let site = Self {
            launcher: Launcher::new(&device),
            budget,
            strict: limits.memory.is_some(),
            round_trip: round_trip(&link)?,
            piece_bytes,
            most_piece_bytes,
            first_queue: lane.slots[0].queue.clone(),
            lane: FairMutex::new(lane),
            waiting: AtomicUsize::new(0),
            link,
        };
        if device.info().kind == DeviceKind::Gpu {
            // Pinning takes tens of milliseconds, which here hold up no job. If it fails, a job will say so.
            let _ = site
                .lane
                .lock()
                .slots
                .iter_mut()
                .try_for_each(|slot| slot.stage(&site, piece_bytes).map(drop));
        }
        Ok(Arc::new(site))
    }

    pub fn try_lane(&self) -> Option<FairMutexGuard<'_, Lane>> {
        self.lane.try_lock()
    }

    /// Takes the lane, unless it is still in use after `patience`.
    pub fn lane(&self, patience: Duration) -> Option<FairMutexGuard<'_, Lane>> {
        self.try_lane().or_else(|| {
            self.waiting.fetch_add(1, Ordering::Relaxed);
            let lane = self.lane.try_lock_for(patience);
            self.waiting.fetch_sub(1, Ordering::Relaxed);
            lane
        })
    }

    /// Whether another job is waiting for the lane.
    pub fn is_wanted(&self) -> bool {
        self.waiting.load(Ordering::Relaxed) > 0
    }
}

/// This is measured only once, so its cap is low: a busy moment must not keep the device from short jobs for
/// good. What a slower device takes beyond the cap is learned with its costs.
fn round_trip(link: &Link) -> Result<f64, Trouble> {
    let (queue, word) = (link.device.queue(), Span::allocate(&link.device, 4)?);
    let mut least = f64::INFINITY;
    for _ in 0..3 {
        let began = Instant::now();
        // SAFETY: nothing else knows of the span.
        link.wait(&unsafe { queue.fill_raw(&word, &[0]) }?)?;
        least = least.min(began.elapsed().as_secs_f64());
    }
    Ok(least.clamp(5e-6, 5e-5))
}
