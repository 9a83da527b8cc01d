//! How an array has been used, which tells the planner what moving it would cost.
//!
//! An array is expected to stay put for as many more jobs as it already has. So a move is made once
//! the time that it would have saved so far equals its cost, which wastes at most that cost again.

use std::ops::Range;

use super::Store;
use crate::fleet::CPU;
use crate::plan::Layout;

/// What it costs to start a blocking copy.
const COPY_LATENCY: f64 = 2e-5;

#[derive(Debug, Default)]
pub(crate) struct Usage {
    /// The regions of the last job that used it.
    layout: Option<Layout>,
    /// The jobs since half of it last moved, or since the host last rewrote that much.
    age: u32,
    moved: usize,
    /// The jobs since the host last read half of it, if it ever did.
    since_read: Option<u32>,
}

impl Usage {
    pub(super) fn moved(&mut self, elements: usize, len: usize) {
        self.moved += elements;
        if self.moved > len / 2 {
            (self.age, self.moved) = (0, 0);
        }
    }
}

impl Store {
    /// Notes that the host is reading or writing some elements outside any job.
    pub(super) fn visited(&self, elements: usize, writes: bool) {
        let usage = &mut self.lock().usage;
        if writes {
            usage.moved(elements, self.len);
        } else if elements > self.len / 2 {
            usage.since_read = Some(0);
        }
    }

    /// Notes that a job is about to use it, with these regions if they are news.
    pub fn used(&self, layout: Option<&Layout>) {
        let usage = &mut self.lock().usage;
        usage.age = usage.age.saturating_add(1);
        usage.since_read = usage.since_read.map(|jobs| jobs.saturating_add(1));
        if layout.is_some() {
            usage.layout = layout.cloned();
        }
    }

    pub fn layout(&self) -> Option<Layout> {
        self.lock().usage.layout.clone()
    }

    /// The seconds per job that it would cost for `worker` to read or write `elements`.
    /// `seconds_per_byte` is that of the worker's own link, or 0 for the CPU.
    pub fn cost_on(
        &self,
        worker: usize,
        seconds_per_byte: f64,
        elements: &Range<usize>,
        reads: bool,
        writes: bool,
    ) -> f64 {
        let state = self.lock();
        let copying = |count: usize, seconds_per_byte: f64| match count {
            0 => 0.0,
            _ => COPY_LATENCY + (count * self.size) as f64 * seconds_per_byte,
        };
        let here = state.replicas.iter().find(|replica| replica.link.worker == Some(worker));
        let slowest =
            state.replicas.iter().map(|replica| replica.link.seconds_per_byte()).fold(0.0, f64::max);
        let mut cost = 0.0;
        if reads && !here.is_some_and(|here| here.valid.contains(elements)) {
            let missing = here.map_or_else(|| elements.clone().into(), |here| here.valid.gaps(elements));
            let fetched = missing.as_slice().iter().map(|gap| state.on_host.gaps(gap).count()).sum();
            let uploaded = if worker == CPU { 0 } else { missing.count() };
            cost += (copying(fetched, slowest) + copying(uploaded, seconds_per_byte))
                / (f64::from(state.usage.age) + 1.0);
        }
        if writes {
            let buffer = state.replicas.iter().find(|replica| replica.allocation.is_none());
            cost += match (buffer, state.usage.since_read) {
                (Some(buffer), _) if buffer.link.worker != Some(worker) => {
                    copying(elements.len(), slowest + seconds_per_byte)
                }
                (None, Some(jobs)) if worker != CPU => {
                    copying(elements.len(), seconds_per_byte) / (f64::from(jobs) + 1.0)
                }
                _ => 0.0,
            };
        }
        cost
    }
}
