//! Which parts of an array are valid where, and the copies that bring them where they are needed.
//!
//! Every element is valid on the host, on some devices, on both, or nowhere, which means lost. The
//! lock guards that record and the copies, not the elements. That is enough, because a copy writes only
//! elements that are invalid at its target, which nobody can be using there, and because the borrow of
//! an `Array` keeps whoever writes an element apart from everyone else who wants it.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use gpu_mem::raw::{PageLock, Span};
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};

use super::block::Block;
use super::context::{Allocation, Context, DeviceError};
use super::ranges::Ranges;
use super::traffic::{Direction, Traffic};
use super::usage::Usage;
use crate::plan::CPU;
use crate::tuning::{COPY_LATENCY, PAGED_FROM, PIN_AFTER};
use crate::{Error, Result};

/// A device's copy of the elements in `extent`.
#[derive(Debug)]
struct Replica {
    context: Arc<Context>,
    span: Span,
    /// `None` for a buffer of the caller's.
    allocation: Option<Allocation>,
    extent: Range<usize>,
    valid: Ranges,
    /// Even, not zero, and no other copy's.
    serial: u64,
}

impl Replica {
    fn new(context: Arc<Context>, span: Span, allocation: Option<Allocation>, extent: Range<usize>) -> Self {
        static SERIALS: AtomicU64 = AtomicU64::new(2);
        let serial = SERIALS.fetch_add(2, Ordering::Relaxed);
        Self { context, span, allocation, extent, valid: Ranges::default(), serial }
    }

    fn part(&self, elements: &Range<usize>, size: usize) -> gpu_mem::Result<Span> {
        self.span
            .slice((elements.start - self.extent.start) * size..(elements.end - self.extent.start) * size)
    }
}

#[derive(Debug, Default)]
struct State {
    on_host: Ranges,
    replicas: Vec<Replica>,
    usage: Usage,
    /// What last destroyed a valid copy.
    loss: Option<String>,
    /// The bytes that have been copied to or from the host copy.
    bytes_copied: usize,
    /// How often it has been written, since this was first asked.
    writes: u64,
    /// `Some` once pinning has been tried.
    pin: Option<Option<PageLock>>,
}

impl State {
    fn find(&self, context: &Arc<Context>) -> Option<usize> {
        self.replicas.iter().position(|replica| Arc::ptr_eq(&replica.context, context))
    }
}

/// The state drops first, and with it the pinning of the host copy.
#[derive(Debug)]
pub(crate) struct Store {
    /// The scheduler that it belongs to, or 0 for a caller's buffer.
    pub owner: u64,
    pub len: usize,
    pub size: usize,
    align: usize,
    state: Mutex<State>,
    host: OnceLock<Block>,
    /// Whether all of it is valid on the host and no device has a copy, so that the lock can be skipped.
    only_on_host: AtomicBool,
    /// The serial of a copy that is all valid, plus 1 if nothing is valid elsewhere. Taking the lock clears it.
    steady: AtomicU64,
    /// Whether nothing has written it, so that a new copy of zeros is valid. It is cleared under the lock.
    is_blank: AtomicBool,
    /// Whether it only passes between the stages of one job.
    is_scratch: AtomicBool,
    /// So many of its first elements are known to be offsets in order.
    pub sorted: AtomicUsize,
    /// The longest row that was found when any of them were checked as offsets.
    pub longest_row: AtomicUsize,
}

impl Store {
    /// Zeros, on the host, which gets memory for them when it first needs it. `len * size` must not overflow.
    pub fn zeroed(owner: u64, len: usize, size: usize, align: usize) -> Arc<Self> {
        let state = Mutex::new(State { on_host: (0..len).into(), ..State::default() });
        Arc::new(Self {
            owner,
            len,
            size,
            align,
            state,
            host: OnceLock::new(),
            only_on_host: true.into(),
            steady: 0.into(),
            is_blank: true.into(),
            is_scratch: false.into(),
            sorted: 0.into(),
            longest_row: 0.into(),
        })
    }

    /// A caller's buffer, for the length of one job. It gets a host copy only if others need one.
    pub fn around(context: Arc<Context>, span: Span, len: usize, size: usize, align: usize) -> Arc<Self> {
        let replica = Replica { valid: (0..len).into(), ..Replica::new(context, span, None, 0..len) };
        let state = Mutex::new(State { replicas: vec![replica], ..State::default() });
        Arc::new(Self {
            owner: 0,
            len,
            size,
            align,
            state,
            host: OnceLock::new(),
            only_on_host: false.into(),
            steady: 0.into(),
            is_blank: false.into(),
            is_scratch: false.into(),
            sorted: 0.into(),
            longest_row: 0.into(),
        })
    }

    pub fn mark_as_scratch(&self) {
        self.is_scratch.store(true, Ordering::Relaxed);
    }

    pub fn is_scratch(&self) -> bool {
        self.is_scratch.load(Ordering::Relaxed)
    }

    /// Whether it is still all zeros.
    pub fn is_blank(&self) -> bool {
        self.is_blank.load(Ordering::Acquire)
    }

    /// The address of element 0 of the host copy.
    pub fn host(&self) -> Result<*mut u8> {
        if let Some(block) = self.host.get() {
            return Ok(block.start().as_ptr());
        }
        let block = Block::zeroed(self.len * self.size, self.align)?;
        Ok(self.host.get_or_init(|| block).start().as_ptr())
    }

    /// The state, without the copies of devices that are gone.
    fn lock(&self) -> MutexGuard<'_, State> {
        let mut state = self.state.lock();
        self.steady.store(0, Ordering::Release);
        while let Some(at) = state.replicas.iter().position(|replica| !replica.context.is_up()) {
            state.loss = state.replicas.swap_remove(at).context.loss().map(str::to_owned);
        }
        state
    }

    pub fn usage(&self) -> MappedMutexGuard<'_, Usage> {
        MutexGuard::map(self.lock(), |state| &mut state.usage)
    }

    pub fn is_on_host(&self, elements: &Range<usize>) -> bool {
        self.only_on_host.load(Ordering::Acquire) || self.lock().on_host.contains(elements)
    }

    /// A number that changes whenever it is written from now on.
    pub fn version(&self) -> u64 {
        let state = self.lock();
        self.only_on_host.store(false, Ordering::Release);
        state.writes
    }

    /// What last destroyed a valid copy, if anything has.
    pub fn loss(&self) -> Option<String> {
        self.lock().loss.clone()
    }

    /// Makes `elements` valid on the host if they are to be read, and nowhere else if they are to be written.
    pub fn bring_to_host(
        &self,
        elements: Range<usize>,
        reads: bool,
        writes: bool,
        traffic: &Traffic<'_>,
    ) -> Result<()> {
        if !(writes && self.is_blank()) && self.only_on_host.load(Ordering::Acquire) {
            return Ok(());
        }
        let mut state = self.lock();
        if reads {
            self.fetch(&mut state, &elements, traffic)?;
        }
        if writes {
            self.note_write(&mut state);
            state.replicas.iter_mut().for_each(|replica| replica.valid.remove(&elements));
            state.on_host.insert(elements);
        }
        Ok(())
    }

    fn note_write(&self, state: &mut State) {
        self.is_blank.store(false, Ordering::Release);
        state.writes += 1;
    }

    fn fetch(&self, state: &mut State, elements: &Range<usize>, traffic: &Traffic<'_>) -> Result<()> {
        if state.on_host.contains(elements) {
            return Ok(());
        }
        for at in 0..state.replicas.len() {
            // A device that has failed once may still hold the only copy, so it is asked twice.
            let mut fetch = || self.fetch_from(state, at, elements, traffic);
            match fetch().or_else(|_| fetch()) {
                Ok(()) => {}
                Err(DeviceError::Fatal(error)) => return Err(error),
                Err(error) => state.loss = Some(error.to_string()),
            }
        }
        self.lost(state, &state.on_host.gaps(elements))
    }

    /// An error if any of `elements` is valid nowhere.
    pub fn check(&self, elements: &Range<usize>) -> Result<()> {
        let state = self.lock();
        if state
            .replicas
            .iter()
            .map(|replica| &replica.valid)
            .chain([&state.on_host])
            .any(|valid| valid.contains(elements))
        {
            return Ok(());
        }
        let mut missing = state.on_host.gaps(elements);
        for replica in &state.replicas {
            replica.valid.within(elements).iter().for_each(|held| missing.remove(held));
        }
        self.lost(&state, &missing)
    }

    fn lost(&self, state: &State, missing: &Ranges) -> Result<()> {
        match missing.iter().next() {
            None => Ok(()),
            Some(lost) => {
                let reason = state.loss.clone().unwrap_or_default();
                Err(Error::Lost { elements: lost.clone(), len: self.len, reason })
            }
        }
    }

    fn fetch_from(
        &self,
        state: &mut State,
        replica: usize,
        elements: &Range<usize>,
        traffic: &Traffic<'_>,
    ) -> Result<(), DeviceError> {
        for gap in state.on_host.gaps(elements).iter() {
            for part in state.replicas[replica].valid.within(gap).iter() {
                self.copy(state, replica, Direction::Down, part, traffic)?;
                state.on_host.insert(part.clone());
            }
        }
        Ok(())
    }

    /// Copies elements that are valid at the source and invalid at the target.
    fn copy(
        &self,
        state: &mut State,
        replica: usize,
        direction: Direction,
        elements: &Range<usize>,
        traffic: &Traffic<'_>,
    ) -> Result<(), DeviceError> {
        let context = state.replicas[replica].context.clone();
        let span = state.replicas[replica].part(elements, self.size)?;
        let host = self.host().map_err(DeviceError::Fatal)?.wrapping_add(elements.start * self.size);
        self.count_traffic(state, &context, span.len());
        // SAFETY: the host copy is initialised and holds `elements`. Nobody uses invalid elements, and
        // whoever is about to write valid ones first makes them invalid elsewhere, under the lock we hold.
        unsafe { context.copy(direction, host, &span, traffic) }?;
        state.usage.moved(elements.len(), self.len);
        Ok(())
    }

    /// Notes that `bytes` of the host copy are about to pass through `context`.
    pub fn streamed(&self, context: &Context, bytes: usize) {
        self.count_traffic(&mut self.lock(), context, bytes);
    }

    fn count_traffic(&self, state: &mut State, context: &Context, bytes: usize) {
        let whole = self.len * self.size;
        let worth_it =
            whole >= PAGED_FROM && state.bytes_copied / PIN_AFTER >= whole && context.deadline.is_none();
        if let Some(block) = self.host.get().filter(|_| worth_it && state.pin.is_none()) {
            // SAFETY: the block has its pages to itself and outlives the state. Transfers end before
            // the job or call that made them, which holds the store.
            state.pin = Some(unsafe { PageLock::new([&context.device], block.start(), whole) }.ok());
        }
        state.bytes_copied = state.bytes_copied.saturating_add(bytes);
    }

    /// The memory and extent of the copy on a device.
    pub fn copy_on(&self, context: &Arc<Context>) -> Option<(Span, Range<usize>)> {
        let state = self.lock();
        state.find(context).map(|at| (state.replicas[at].span.clone(), state.replicas[at].extent.clone()))
    }

    /// The memory of `elements` in the copy on a device, if it has room for them and, if that matters, they are `valid`.
    pub fn held_on(&self, context: &Arc<Context>, elements: &Range<usize>, valid: bool) -> Option<Span> {
        let state = self.lock();
        let replica = &state.replicas[state.find(context)?];
        if valid && !replica.valid.contains(elements) {
            return None;
        } else if replica.extent == *elements {
            return Some(replica.span.clone());
        }
        let has_room = replica.extent.start <= elements.start && elements.end <= replica.extent.end;
        has_room.then(|| replica.part(elements, self.size).ok()).flatten()
    }

    /// The serial of the copy on a device, if all of the array is valid there. See [`is_steady`](Self::is_steady).
    pub fn steady_on(&self, context: &Arc<Context>) -> Option<u64> {
        let state = self.lock();
        let here =
            Some(&state.replicas[state.find(context)?]).filter(|here| here.valid.contains(&(0..self.len)))?;
        let elsewhere =
            state.replicas.iter().filter(|other| other.serial != here.serial).map(|other| &other.valid);
        let is_only = elsewhere.chain([&state.on_host]).all(|valid| valid.span().is_none());
        self.steady.store(here.serial + u64::from(is_only), Ordering::Release);
        Some(here.serial)
    }

    /// Whether a kernel can use that copy, and perhaps write it, with nothing to move or to note.
    pub fn is_steady(&self, serial: u64, writes: bool) -> bool {
        let steady = self.steady.load(Ordering::Acquire);
        steady == serial + 1 || (steady == serial && !writes)
    }

    /// Whether this is a caller's buffer on that device, which costs its budget nothing.
    pub fn is_buffer_on(&self, context: &Arc<Context>) -> bool {
        self.owner == 0
            && self
                .lock()
                .replicas
                .iter()
                .any(|replica| replica.allocation.is_none() && Arc::ptr_eq(&replica.context, context))
    }

    /// Adds a device's copy, which may be all zeros.
    pub fn attach(
        &self,
        context: &Arc<Context>,
        allocation: Allocation,
        extent: Range<usize>,
        is_cleared: bool,
    ) {
        let mut replica =
            Replica::new(context.clone(), allocation.span.clone(), Some(allocation), extent.clone());
        let mut state = self.lock();
        if is_cleared && self.is_blank() {
            replica.valid.insert(extent);
        }
        self.only_on_host.store(false, Ordering::Release);
        state.replicas.push(replica);
    }

    /// Frees the copy on a device, after writing back what the host lacks.
    pub fn evict(&self, context: &Arc<Context>, traffic: &Traffic<'_>) -> Result<(), DeviceError> {
        let mut state = self.lock();
        if let Some(at) = state.find(context) {
            self.fetch_from(&mut state, at, &(0..self.len), traffic)?;
            state.replicas.swap_remove(at);
        }
        Ok(())
    }

    /// Makes `elements`, which lie within the extent of the copy on a device, valid there.
    pub fn bring_to_device(
        &self,
        context: &Arc<Context>,
        elements: &Range<usize>,
        traffic: &Traffic<'_>,
    ) -> Result<(), DeviceError> {
        let mut state = self.lock();
        let at = state
            .find(context)
            .ok_or_else(|| DeviceError::Failed(context.loss().unwrap_or_default().into()))?;
        if state.replicas[at].valid.contains(elements) {
            return Ok(());
        }
        for gap in state.replicas[at].valid.gaps(elements).iter() {
            self.fetch(&mut state, gap, traffic).map_err(DeviceError::Fatal)?;
            self.copy(&mut state, at, Direction::Up, gap, traffic)?;
            state.replicas[at].valid.insert(gap.clone());
        }
        Ok(())
    }

    /// A kernel has written `elements` on a device.
    pub fn written_on(&self, context: &Arc<Context>, elements: &Range<usize>) {
        let mut state = self.lock();
        self.note_write(&mut state);
        state.on_host.remove(elements);
        for replica in &mut state.replicas {
            if Arc::ptr_eq(&replica.context, context) {
                replica.valid.insert(elements.clone())
            } else {
                replica.valid.remove(elements)
            }
        }
    }

    /// A kernel may have written some of `elements` on a device, and then failed. If they have gaps, which it left alone,
    /// the device's copy stays valid where it is the only one.
    pub fn spoiled_on(
        &self,
        context: &Arc<Context>,
        elements: &Range<usize>,
        has_gaps: bool,
        failure: &DeviceError,
    ) {
        let state = &mut *self.lock();
        let Some(at) = state.find(context) else { return };
        let mut valid = std::mem::take(&mut state.replicas[at].valid);
        if has_gaps {
            let elsewhere = state.replicas.iter().map(|other| &other.valid).chain([&state.on_host]);
            elsewhere.for_each(|other| other.within(elements).iter().for_each(|part| valid.remove(part)));
        } else {
            valid.remove(elements);
        }
        (state.replicas[at].valid, state.loss) = (valid, Some(failure.to_string()));
    }

    /// The seconds per job that it would cost for `worker` to read or write `elements`.
    /// `seconds_per_byte` is that of the worker's own bus, or 0 for the CPU.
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
        let here = state.replicas.iter().find(|replica| replica.context.worker == Some(worker));
        let slowest =
            state.replicas.iter().map(|replica| replica.context.seconds_per_byte()).fold(0.0, f64::max);
        let mut cost = 0.0;
        if reads && !self.is_blank() && !here.is_some_and(|here| here.valid.contains(elements)) {
            let missing = here.map_or_else(|| elements.clone().into(), |here| here.valid.gaps(elements));
            let fetched = missing.iter().map(|gap| state.on_host.gaps(gap).count()).sum();
            let uploaded = if worker == CPU { 0 } else { missing.count() };
            cost += (copying(fetched, slowest) + copying(uploaded, seconds_per_byte))
                / state.usage.jobs_in_place();
        }
        if writes {
            let buffer = state.replicas.iter().find(|replica| replica.allocation.is_none());
            cost += match (buffer, state.usage.jobs_between_reads()) {
                (Some(buffer), _) if buffer.context.worker != Some(worker) => {
                    copying(elements.len(), slowest + seconds_per_byte)
                }
                (None, Some(jobs)) if worker != CPU => copying(elements.len(), seconds_per_byte) / jobs,
                _ => 0.0,
            };
        }
        cost
    }
}
