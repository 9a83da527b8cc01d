//! Which parts of an array are valid where, and the copies that bring them where they are needed.
//!
//! Every element is valid on the host, on some devices, on both, or nowhere, which means lost. The
//! lock guards that record and the copies, not the elements. That is enough, because a copy writes only
//! elements that are invalid at its target, which nobody can be using there, and because the borrow of
//! an `Array` keeps whoever writes an element apart from everyone else who wants it.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use gpu_kernel::runtime::{Memory, Operand};
use gpu_mem::raw::{PageLock, Span};
use parking_lot::{Mutex, MutexGuard};

use super::block::PAGED_FROM;
use super::{Block, Ranges, Usage};
use crate::device::{Allocation, Direction, Link, Meter, Trouble};
use crate::{Error, Result};

/// The host copy is pinned once this many times its size has crossed a bus, which pays for pinning.
const PIN_AFTER: usize = 3;

/// A device's copy of the elements in `extent`.
#[derive(Debug)]
pub(super) struct Replica {
    pub link: Arc<Link>,
    span: Span,
    /// `None` for a buffer of the caller's.
    pub allocation: Option<Allocation>,
    extent: Range<usize>,
    pub valid: Ranges,
}

impl Replica {
    fn new(link: Arc<Link>, span: Span, allocation: Option<Allocation>, extent: Range<usize>) -> Self {
        Self { link, span, allocation, extent, valid: Ranges::default() }
    }

    fn part(&self, elements: &Range<usize>, size: usize) -> gpu_mem::Result<Span> {
        self.span
            .slice((elements.start - self.extent.start) * size..(elements.end - self.extent.start) * size)
    }
}

#[derive(Debug, Default)]
pub(super) struct State {
    pub on_host: Ranges,
    pub replicas: Vec<Replica>,
    pub usage: Usage,
    /// What last destroyed a valid copy.
    loss: Option<String>,
    /// The bytes that have been copied to or from the host copy.
    traffic: usize,
    /// `Some` once pinning has been tried.
    pin: Option<Option<PageLock>>,
}

impl State {
    fn find(&self, link: &Arc<Link>) -> Option<usize> {
        self.replicas.iter().position(|replica| Arc::ptr_eq(&replica.link, link))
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
}

impl Store {
    /// Zeros, on the host. `len * size` must not overflow.
    pub fn zeroed(owner: u64, len: usize, size: usize, align: usize) -> Result<Arc<Self>> {
        let state = Mutex::new(State { on_host: (0..len).into(), ..State::default() });
        let host = Block::zeroed(len * size, align)?.into();
        Ok(Arc::new(Self { owner, len, size, align, state, host, only_on_host: true.into() }))
    }

    /// The store behind an operand that is an `Array`.
    pub fn of(operand: &Operand) -> Option<&Self> {
        if let Memory::Resident(memory) = &operand.memory { memory.downcast_ref() } else { None }
    }

    /// A caller's buffer, for the length of one job. It gets a host copy only if others need one.
    pub fn around(link: Arc<Link>, span: Span, len: usize, size: usize, align: usize) -> Arc<Self> {
        let replica = Replica { valid: (0..len).into(), ..Replica::new(link, span, None, 0..len) };
        let state = Mutex::new(State { replicas: vec![replica], ..State::default() });
        Arc::new(Self {
            owner: 0,
            len,
            size,
            align,
            state,
            host: OnceLock::new(),
            only_on_host: false.into(),
        })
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
    pub(super) fn lock(&self) -> MutexGuard<'_, State> {
        let mut state = self.state.lock();
        while let Some(at) = state.replicas.iter().position(|replica| !replica.link.is_up()) {
            state.loss = state.replicas.swap_remove(at).link.loss().map(str::to_owned);
        }
        state
    }

    pub fn is_all_on_host(&self) -> bool {
        self.only_on_host.load(Ordering::Acquire) || self.lock().on_host.contains(&(0..self.len))
    }

    /// Makes `elements` valid on the host if they are to be read, and nowhere else if they are to be written.
    pub fn bring_to_host(
        &self,
        elements: Range<usize>,
        reads: bool,
        writes: bool,
        meter: &Meter<'_>,
    ) -> Result<()> {
        if self.only_on_host.load(Ordering::Acquire) {
            return Ok(());
        }
        let mut state = self.lock();
        if reads {
            self.fetch(&mut state, &elements, meter)?;
        }
        if writes {
            state.replicas.iter_mut().for_each(|replica| replica.valid.remove(&elements));
            state.on_host.insert(elements);
        }
        Ok(())
    }

    fn fetch(&self, state: &mut State, elements: &Range<usize>, meter: &Meter<'_>) -> Result<()> {
        if state.on_host.contains(elements) {
            return Ok(());
        }
        for at in 0..state.replicas.len() {
            // A device that has failed once may still hold the only copy, so it is asked twice.
            let mut fetch = || self.fetch_from(state, at, elements, meter);
            match fetch().or_else(|_| fetch()) {
                Ok(()) => {}
                Err(Trouble::Fatal(error)) => return Err(error),
                Err(trouble) => state.loss = Some(trouble.to_string()),
            }
        }
        self.lost(state, &state.on_host.gaps(elements))
    }

    /// An error if any of `elements` is valid nowhere.
    pub fn check(&self, elements: &Range<usize>) -> Result<()> {
        let state = self.lock();
        let mut missing = state.on_host.gaps(elements);
        state
            .replicas
            .iter()
            .flat_map(|replica| replica.valid.as_slice())
            .for_each(|held| missing.remove(held));
        self.lost(&state, &missing)
    }

    fn lost(&self, state: &State, missing: &Ranges) -> Result<()> {
        match missing.as_slice().first() {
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
        meter: &Meter<'_>,
    ) -> Result<(), Trouble> {
        for gap in state.on_host.gaps(elements).as_slice() {
            for part in state.replicas[replica].valid.within(gap).as_slice() {
                self.copy(state, replica, Direction::Down, part, meter)?;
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
        meter: &Meter<'_>,
    ) -> Result<(), Trouble> {
        let link = state.replicas[replica].link.clone();
        let span = state.replicas[replica].part(elements, self.size)?;
        let host = self.host().map_err(Trouble::Fatal)?.wrapping_add(elements.start * self.size);
        self.count_traffic(state, &link, span.len());
        // SAFETY: the host copy is initialised and holds `elements`. Nobody uses invalid elements, and
        // whoever is about to write valid ones first makes them invalid elsewhere, under the lock we hold.
        unsafe { link.copy(direction, host, &span, meter) }?;
        state.usage.moved(elements.len(), self.len);
        Ok(())
    }

    /// Notes that `bytes` of the host copy are about to pass through `link`.
    pub fn streamed(&self, link: &Link, bytes: usize) {
        self.count_traffic(&mut self.lock(), link, bytes);
    }

    fn count_traffic(&self, state: &mut State, link: &Link, bytes: usize) {
        let whole = self.len * self.size;
        let worth_it = whole >= PAGED_FROM && state.traffic / PIN_AFTER >= whole && link.deadline.is_none();
        if let Some(block) = self.host.get().filter(|_| worth_it && state.pin.is_none()) {
            // SAFETY: the block has its pages to itself and outlives the state. Transfers end before
            // the job or call that made them, which holds the store.
            state.pin = Some(unsafe { PageLock::new([&link.device], block.start(), whole) }.ok());
        }
        state.traffic = state.traffic.saturating_add(bytes);
    }

    /// The memory and extent of the copy on a device.
    pub fn copy_on(&self, link: &Arc<Link>) -> Option<(Span, Range<usize>)> {
        let state = self.lock();
        state.find(link).map(|at| (state.replicas[at].span.clone(), state.replicas[at].extent.clone()))
    }

    /// The memory of the copy on a device, if it has room for the whole array and, if that matters, is `valid`.
    pub fn all_on(&self, link: &Arc<Link>, valid: bool) -> Option<Span> {
        let (state, all) = (self.lock(), 0..self.len);
        let replica = &state.replicas[state.find(link)?];
        (replica.extent == all && (!valid || replica.valid.contains(&all))).then(|| replica.span.clone())
    }

    /// Whether this is a caller's buffer on that device, which costs its budget nothing.
    pub fn is_buffer_on(&self, link: &Arc<Link>) -> bool {
        self.owner == 0
            && self
                .lock()
                .replicas
                .iter()
                .any(|replica| replica.allocation.is_none() && Arc::ptr_eq(&replica.link, link))
    }

    /// Adds a device's copy, with nothing valid in it yet.
    pub fn attach(&self, link: &Arc<Link>, allocation: Allocation, extent: Range<usize>) {
        let replica = Replica::new(link.clone(), allocation.span.clone(), Some(allocation), extent);
        let mut state = self.lock();
        self.only_on_host.store(false, Ordering::Release);
        state.replicas.push(replica);
    }

    /// Frees the copy on a device, after writing back what the host lacks.
    pub fn evict(&self, link: &Arc<Link>, meter: &Meter<'_>) -> Result<(), Trouble> {
        let mut state = self.lock();
        if let Some(at) = state.find(link) {
            self.fetch_from(&mut state, at, &(0..self.len), meter)?;
            state.replicas.swap_remove(at);
        }
        Ok(())
    }

    /// Makes `elements`, which lie within the extent of the copy on a device, valid there.
    pub fn bring_to_device(
        &self,
        link: &Arc<Link>,
        elements: &Range<usize>,
        meter: &Meter<'_>,
    ) -> Result<(), Trouble> {
        let mut state = self.lock();
        let at = state.find(link).ok_or_else(|| Trouble::Failed(link.loss().unwrap_or_default().into()))?;
        if state.replicas[at].valid.contains(elements) {
            return Ok(());
        }
        for gap in state.replicas[at].valid.gaps(elements).as_slice() {
            self.fetch(&mut state, gap, meter).map_err(Trouble::Fatal)?;
            self.copy(&mut state, at, Direction::Up, gap, meter)?;
            state.replicas[at].valid.insert(gap.clone());
        }
        Ok(())
    }

    /// A kernel has written `elements` on a device.
    pub fn written_on(&self, link: &Arc<Link>, elements: &Range<usize>) {
        let mut state = self.lock();
        state.on_host.remove(elements);
        for replica in &mut state.replicas {
            if Arc::ptr_eq(&replica.link, link) {
                replica.valid.insert(elements.clone())
            } else {
                replica.valid.remove(elements)
            }
        }
    }

    /// A kernel may have written some of `elements` on a device, and then failed.
    pub fn spoiled_on(&self, link: &Arc<Link>, elements: &Range<usize>, failure: &Trouble) {
        let mut state = self.lock();
        if let Some(at) = state.find(link) {
            state.replicas[at].valid.remove(elements);
            state.loss = Some(failure.to_string());
        }
    }
}
