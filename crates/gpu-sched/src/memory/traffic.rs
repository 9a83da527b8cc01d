//! Counts the bytes that one job moves to and from each device.

use std::time::Instant;

use gpu_mem::Device;
use parking_lot::Mutex;

use crate::plan::PerWorker;
use crate::trace::{Trace, Track};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    /// To the device.
    Up,
    /// From the device.
    Down,
}

#[derive(Default)]
pub(crate) struct Traffic<'a> {
    trace: Option<&'a Trace>,
    /// Bytes up and down, by worker.
    bytes: Mutex<PerWorker<[u64; 2]>>,
}

impl<'a> Traffic<'a> {
    pub fn new(trace: Option<&'a Trace>) -> Self {
        Self { trace, bytes: Mutex::default() }
    }

    pub fn count(&self, worker: usize, direction: Direction, bytes: usize) {
        let mut all = self.bytes.lock();
        if all.len() <= worker {
            all.resize(worker + 1, [0; 2]);
        }
        all[worker][direction as usize] += bytes as u64;
    }

    /// Counts and traces a blocking copy that has just ended.
    pub(super) fn copied(
        &self,
        device: &Device,
        worker: Option<usize>,
        direction: Direction,
        bytes: usize,
        began: Instant,
    ) {
        worker.into_iter().for_each(|worker| self.count(worker, direction, bytes));
        if let Some(trace) = self.trace {
            let name = if direction == Direction::Up { "upload" } else { "download" };
            trace.span(Track::Arrays(device), name, began..Instant::now(), ("bytes", bytes));
        }
    }

    pub fn bytes(&self, worker: usize) -> [u64; 2] {
        self.bytes.lock().get(worker).copied().unwrap_or_default()
    }
}
