//! A device's memory budget, spent on slots for pieces and on resident copies of arrays.

use std::ops::Range;
use std::sync::{Arc, Weak};
use std::time::Duration;

use gpu_mem::raw::Span;
use gpu_mem::{Device, DeviceKind, Pinned};

use crate::memory::{Allocation, Context, DeviceError, Store, Traffic};
use crate::tuning::{DEPTH, PIECE_BYTES, STAGING_BYTES};

/// The builder's settings that bear on a device.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub memory: Option<u64>,
    pub deadline: Option<Duration>,
    /// How many devices share the staging memory.
    pub devices: usize,
}

impl Limits {
    /// On a device with this budget.
    pub(super) fn largest_piece(self, total: usize) -> usize {
        (STAGING_BYTES / self.devices.max(1)).min(total) / DEPTH
    }
}

/// The bytes of a device's memory that may be used.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Budget {
    pub total: usize,
    /// Whether the user set the total, which then covers what gpu-mem's pool keeps too.
    strict: bool,
    /// The most in one allocation.
    pub largest: usize,
    /// What a piece should have, and the most that it may have.
    pub piece: usize,
    pub largest_piece: usize,
}

impl Budget {
    pub(super) fn new(device: &Device, limits: Limits) -> Self {
        let bytes = |bytes: u64| usize::try_from(bytes).unwrap_or(usize::MAX);
        // What others are using now may be free later, so that is left to the allocations to find out.
        // The host needs room too, for its copies of the same arrays.
        let host = gpu_mem::__private::find("cpu").ok().filter(|_| device.info().shares_host_memory);
        let usable = (device.info().memory / 16 * 15).min(host.map_or(u64::MAX, |host| host.memory / 2));
        let memory = device.memory_limit().unwrap_or(usable);
        let total = bytes(limits.memory.unwrap_or(u64::MAX).min(memory));
        let largest = bytes(device.info().max_allocation).min(total);
        let largest_piece = limits.largest_piece(total).min(largest);
        let piece = PIECE_BYTES.min(largest_piece).min(total / (4 * DEPTH));
        Self { total, strict: limits.memory.is_some(), largest, piece, largest_piece }
    }

    /// Slots grow in steps, so that they soon stop growing.
    fn slot_for(&self, bytes: usize) -> usize {
        let most = if bytes <= self.piece { self.piece } else { self.largest_piece };
        bytes.next_power_of_two().min(most).max(bytes)
    }
}

/// What one piece in flight has to itself.
#[derive(Debug, Default)]
struct Slot {
    memory: Option<Allocation>,
    staging: Option<Pinned<u8>>,
}

/// Says which arrays must not be evicted.
pub(crate) type Keep<'a> = &'a dyn Fn(&Arc<Store>) -> bool;

#[derive(Debug)]
pub(crate) struct Workspace {
    context: Arc<Context>,
    budget: Budget,
    slots: [Slot; DEPTH],
    /// Which slots have a piece in flight.
    pub busy: [bool; DEPTH],
    /// The arrays that have a copy here, least recently used first.
    residents: Vec<Weak<Store>>,
}

impl Workspace {
    pub(super) fn new(context: Arc<Context>, budget: Budget) -> Self {
        let is_gpu = context.device.info().kind == DeviceKind::Gpu;
        let mut workspace =
            Self { context, budget, slots: Default::default(), busy: [false; DEPTH], residents: Vec::new() };
        if is_gpu {
            // Pinning takes tens of milliseconds, which here hold up no job. If it fails, a job will say so.
            let _ = (0..DEPTH).try_for_each(|slot| workspace.staging(slot, budget.piece).map(drop));
        }
        workspace
    }

    /// The address of at least `bytes` of pinned memory for a slot whose last piece has ended.
    pub fn staging(&mut self, slot: usize, bytes: usize) -> Result<*mut u8, DeviceError> {
        let sizes = bytes..=bytes.max(self.budget.largest_piece);
        let old = self.slots[slot].staging.take().filter(|staging| sizes.contains(&staging.len()));
        let staging = old.map_or_else(|| self.context.device.pinned(self.budget.slot_for(bytes)), Ok);
        Ok(self.slots[slot]
            .staging
            .insert(staging.map_err(|error| self.context.classify(error))?)
            .as_mut_ptr())
    }

    /// At least `bytes` of device memory for such a slot.
    pub fn slot(
        &mut self,
        slot: usize,
        bytes: usize,
        keep: Keep<'_>,
        traffic: &Traffic<'_>,
    ) -> Result<Span, DeviceError> {
        let old = self.slots[slot].memory.take().filter(|memory| memory.span.len() >= bytes);
        let memory = old.map_or_else(|| self.allocate(self.budget.slot_for(bytes), keep, traffic), Ok)?;
        Ok(self.slots[slot].memory.insert(memory).span.clone())
    }

    /// Allocates within the budget. It makes room if need be, but only if that can be enough.
    pub fn allocate(
        &mut self,
        bytes: usize,
        keep: Keep<'_>,
        traffic: &Traffic<'_>,
    ) -> Result<Allocation, DeviceError> {
        let Budget { total, strict, largest, .. } = self.budget;
        loop {
            let free = total.saturating_sub(self.context.used());
            let most = largest.min(if bytes > free { free + self.reclaimable(keep) } else { free });
            let refused =
                format_args!("it needs {bytes} bytes, and has room for {most} of its budget of {total}");
            if bytes > most {
                return Err(DeviceError::NoRoom(refused.to_string()));
            }
            let outcome = if bytes > free {
                Err(DeviceError::NoRoom(refused.to_string()))
            } else {
                if strict && self.context.device.stats().cached > (free - bytes) as u64 {
                    self.context.device.trim();
                }
                self.context.allocate(bytes)
            };
            if !matches!(outcome, Err(DeviceError::NoRoom(_))) || !self.make_room(keep, traffic)? {
                return outcome;
            }
        }
    }

    fn evictable(&self, keep: Keep<'_>) -> impl Iterator<Item = Arc<Store>> {
        self.residents.iter().filter_map(Weak::upgrade).filter(move |store| !keep(store))
    }

    fn reclaimable(&self, keep: Keep<'_>) -> usize {
        let copies = self.evictable(keep).filter_map(|store| Some(store.copy_on(&self.context)?.0.len()));
        let idle = self
            .slots
            .iter()
            .zip(self.busy)
            .filter_map(|(slot, busy)| slot.memory.as_ref().filter(|_| !busy));
        copies.chain(idle.map(|memory| memory.span.len())).sum()
    }

    /// Evicts the least recently used array, or failing that frees an idle slot. False if there is neither.
    fn make_room(&mut self, keep: Keep<'_>, traffic: &Traffic<'_>) -> Result<bool, DeviceError> {
        let Some(store) = self.evictable(keep).next() else {
            return Ok(self
                .slots
                .iter_mut()
                .zip(self.busy)
                .any(|(slot, busy)| !busy && slot.memory.take().is_some()));
        };
        self.evict(&store, traffic).map(|()| true)
    }

    fn evict(&mut self, store: &Arc<Store>, traffic: &Traffic<'_>) -> Result<(), DeviceError> {
        store.evict(&self.context, traffic)?;
        self.residents.retain(|other| other.strong_count() > 0 && other.as_ptr() != Arc::as_ptr(store));
        Ok(())
    }

    /// Makes sure that `store` has a copy here with room for `extent`, and gives its memory and true extent.
    pub fn reside(
        &mut self,
        store: &Arc<Store>,
        extent: Range<usize>,
        is_read: bool,
        keep: Keep<'_>,
        traffic: &Traffic<'_>,
    ) -> Result<(Span, Range<usize>), DeviceError> {
        let covers = |(_, held): &(Span, Range<usize>)| held.start <= extent.start && extent.end <= held.end;
        if let Some(copy) = store.copy_on(&self.context).filter(covers) {
            self.touch(store);
            return Ok(copy);
        }
        self.evict(store, traffic)?;
        let mut memory = self.allocate(extent.len() * store.size, keep, traffic)?;
        // No user sees scratch, and no stage reads it after one that wrote it has failed.
        let is_cleared = is_read || !store.is_scratch();
        if is_cleared {
            self.context.clear(&mut memory)?;
        }
        let span = memory.span.clone();
        store.attach(&self.context, memory, extent.clone(), is_cleared);
        self.residents.push(Arc::downgrade(store));
        Ok((span, extent))
    }

    /// Makes `store` the last to be evicted.
    pub fn touch(&mut self, store: &Arc<Store>) {
        if let Some(at) = self.residents.iter().rposition(|other| other.as_ptr() == Arc::as_ptr(store)) {
            self.residents[at..].rotate_left(1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_is_evicted_for_an_allocation_that_cannot_fit() {
        let context = Context::new(Device::open("cpu").unwrap().queue(), Some(1), None);
        let budget = Budget { total: 1000, strict: false, largest: 700, piece: 0, largest_piece: 0 };
        let (mut workspace, traffic) = (Workspace::new(context.clone(), budget), Traffic::default());
        let [kept, idle] = [400, 200].map(|len| Store::zeroed(1, len, 1, 1));
        for store in [&kept, &idle] {
            workspace.reside(store, 0..store.len, true, &|_| false, &traffic).unwrap();
        }
        let mut fits =
            |bytes, keep: Keep<'_>| (workspace.allocate(bytes, keep, &traffic).is_ok(), context.used());
        assert_eq!(fits(701, &|_| false), (false, 600), "above the largest allocation");
        assert_eq!(
            fits(601, &|store| Arc::ptr_eq(store, &kept)),
            (false, 600),
            "above all that can be freed"
        );
        assert!(fits(600, &|store| Arc::ptr_eq(store, &kept)).0);
        assert!(kept.copy_on(&context).is_some() && idle.copy_on(&context).is_none());
    }
}
