//! The numbering of one stream's work, and the driver events that stand for those numbers.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use gpu_sys::DeviceInfo;
use parking_lot::Mutex;

use crate::backend::{Marker, Stream};
use crate::error::check_not_forked;
use crate::{Error, Result};

/// Older markers are dropped: any later one can stand in for them.
const MOST_MARKERS: usize = 128;
const MOST_FOLLOWED: usize = 32;

pub(crate) struct Timeline {
    pub stream: Box<dyn Stream>,
    pub info: &'static DeviceInfo,
    id: u64,
    /// Work takes its number after it is queued, so a marker covers every number read before recording it.
    submitted: AtomicU64,
    completed: AtomicU64,
    /// Each with the highest number that it covers, in order.
    markers: Mutex<VecDeque<(u64, Arc<Marker>)>>,
    /// For other timelines, by id, the highest number that this stream already waits for.
    followed: Mutex<VecDeque<(u64, u64)>>,
}

impl Timeline {
    pub fn new(stream: Box<dyn Stream>, info: &'static DeviceInfo) -> Arc<Self> {
        static IDS: AtomicU64 = AtomicU64::new(0);
        Arc::new(Self {
            stream,
            info,
            id: IDS.fetch_add(1, Ordering::Relaxed),
            submitted: AtomicU64::new(0),
            completed: AtomicU64::new(0),
            markers: Mutex::default(),
            followed: Mutex::default(),
        })
    }

    pub fn failed(&self, cause: gpu_sys::Error) -> Error {
        Error::driver(self.info, cause)
    }

    /// Gives a number to everything queued so far.
    pub fn advance(&self) -> u64 {
        self.submitted.fetch_add(1, Ordering::AcqRel) + 1
    }

    /// Whether the host has already seen this work end.
    pub fn is_complete(&self, number: u64) -> bool {
        self.completed.load(Ordering::Acquire) >= number
    }

    /// Records a marker now.
    pub fn mark(&self, timed: bool) -> Result<(u64, Arc<Marker>)> {
        check_not_forked(self.info)?;
        let mut markers = self.markers.lock();
        let covers = self.submitted.load(Ordering::Acquire);
        let marker = Arc::new(self.stream.mark(timed).map_err(|cause| self.failed(cause))?);
        while markers.len() >= MOST_MARKERS
            || markers.front().is_some_and(|oldest| self.is_complete(oldest.0))
        {
            markers.pop_front();
        }
        markers.push_back((covers, marker.clone()));
        Ok((covers, marker))
    }

    fn earliest_marker(&self, number: u64) -> Option<(u64, Arc<Marker>)> {
        let markers = self.markers.lock();
        markers.get(markers.partition_point(|marker| marker.0 < number)).cloned()
    }

    fn marker_for(&self, number: u64) -> Result<(u64, Arc<Marker>)> {
        self.earliest_marker(number).map_or_else(|| self.mark(false), Ok)
    }

    pub fn poll(&self, number: u64) -> Result<bool> {
        check_not_forked(self.info)?;
        if self.is_complete(number) {
            return Ok(true);
        }
        let (covers, marker) = self.marker_for(number)?;
        let done = self.stream.poll(&marker).map_err(|cause| self.failed(cause))?;
        if done {
            self.completed.fetch_max(covers, Ordering::AcqRel);
        }
        Ok(done)
    }

    /// Blocks until the work has ended. Whatever the result, it touches no memory afterwards.
    pub fn wait(&self, number: u64) -> Result<()> {
        check_not_forked(self.info)?;
        if self.is_complete(number) {
            return Ok(());
        }
        let (covers, marker) = match self.earliest_marker(number) {
            Some((covers, marker)) => (covers, Some(marker)),
            None => (self.submitted.load(Ordering::Acquire), None),
        };
        // A wait can fail on a live device, and then only another one keeps the promise.
        self.stream
            .wait(marker.as_deref())
            .map_err(|cause| self.failed(cause))
            .inspect_err(|_| self.drain(number))?;
        self.completed.fetch_max(covers, Ordering::AcqRel);
        Ok(())
    }

    /// Waits on behalf of a destructor, which can report nothing and so meets no injected fault.
    pub fn drain(&self, number: u64) {
        let covers = self.submitted.load(Ordering::Acquire);
        if !self.is_complete(number) && self.stream.native().finish().is_ok() {
            self.completed.fetch_max(covers, Ordering::AcqRel);
        }
    }

    /// Makes this stream's later work wait for work of `other`.
    pub fn follow(&self, other: &Self, number: u64) -> Result<()> {
        check_not_forked(self.info).and_then(|()| check_not_forked(other.info))?;
        let follows = || self.followed.lock().iter().any(|&(id, upto)| id == other.id && upto >= number);
        if other.id == self.id || other.is_complete(number) || follows() {
            return Ok(());
        }
        let (covers, marker) = other.marker_for(number)?;
        if !self.stream.wait_for(&marker).map_err(|cause| self.failed(cause))? {
            return other.wait(number);
        }
        let mut followed = self.followed.lock();
        followed.retain(|&(id, _)| id != other.id);
        followed.truncate(MOST_FOLLOWED);
        followed.push_front((other.id, covers));
        Ok(())
    }
}

impl Drop for Timeline {
    fn drop(&mut self) {
        // PoCL crashes if the process exits while it still has work.
        self.drain(self.advance());
    }
}
