//! A device's memory budget, spent on slots for pieces and on resident copies of arrays.

use std::ops::Range;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

use gpu_mem::raw::Span;
use gpu_mem::{Device, Pinned, Queue};

use super::{Link, Meter, Site, Trouble};
use crate::array::Store;

/// How many pieces are in flight at once: one uploading, one running, one downloading, and one that
/// keeps the bus busy while the host commits the oldest and queues the next.
pub(crate) const DEPTH: usize = 4;

/// Device memory that counts against the budget until it is dropped.
#[derive(Debug)]
pub(crate) struct Allocation {
    pub span: Span,
    link: Arc<Link>,
}

impl Drop for Allocation {
    fn drop(&mut self) {
        self.link.used.fetch_sub(self.span.len(), Ordering::Relaxed);
        self.link.release(self.span.clone());
    }
}

/// What one piece in flight has to itself.
#[derive(Debug)]
pub(crate) struct Slot {
    pub queue: Queue,
    memory: Option<Allocation>,
    staging: Option<Pinned<u8>>,
    /// Whether a piece is using it.
    pub busy: bool,
}

impl Slot {
    /// The address of at least `bytes` of pinned memory. The slot's last piece must have ended.
    pub fn stage(&mut self, site: &Site, bytes: usize) -> Result<*mut u8, Trouble> {
        let staging = match self.staging.take().filter(|staging| staging.len() >= bytes) {
            Some(staging) => staging,
            None => site.link.device.pinned(rounded(site, bytes)).map_err(|error| site.link.blame(error))?,
        };
        Ok(self.staging.insert(staging).as_mut_ptr())
    }
}

/// Slots grow in steps, so that they soon stop growing.
fn rounded(site: &Site, bytes: usize) -> usize {
    let most = if bytes <= site.piece_bytes { site.piece_bytes } else { site.most_piece_bytes };
    bytes.next_power_of_two().min(most).max(bytes)
}

#[derive(Debug)]
pub(crate) struct Lane {
    pub slots: Vec<Slot>,
    /// The arrays that have a copy here, least recently used first.
    residents: Vec<Weak<Store>>,
}

impl Lane {
    pub(super) fn new(device: &Device) -> gpu_mem::Result<Self> {
        let slot = |_| Ok(Slot { queue: device.new_queue()?, memory: None, staging: None, busy: false });
        Ok(Self { slots: (0..DEPTH).map(slot).collect::<gpu_mem::Result<_>>()?, residents: Vec::new() })
    }

    /// Allocates within the budget, making room if need be. Arrays for which `keep` holds stay.
    pub fn allocate(
        &mut self,
        site: &Site,
        bytes: usize,
        keep: &dyn Fn(&Arc<Store>) -> bool,
        meter: &Meter<'_>,
    ) -> Result<Allocation, Trouble> {
        loop {
            match charge(site, bytes) {
                Err(Trouble::NoRoom(_)) if bytes <= site.budget && self.make_room(site, keep, meter)? => {}
                outcome => return outcome,
            }
        }
    }

    /// Evicts the least recently used array, or failing that frees an idle slot. False if there is neither.
    fn make_room(
        &mut self,
        site: &Site,
        keep: &dyn Fn(&Arc<Store>) -> bool,
        meter: &Meter<'_>,
    ) -> Result<bool, Trouble> {
        self.residents.retain(|store| store.strong_count() > 0);
        let stores = self.residents.iter().enumerate().filter_map(|(at, store)| Some((at, store.upgrade()?)));
        if let Some((at, store)) = stores.into_iter().find(|(_, store)| !keep(store)) {
            store.evict(&site.link, meter)?;
            self.residents.remove(at);
            return Ok(true);
        }
        Ok(self.slots.iter_mut().any(|slot| !slot.busy && slot.memory.take().is_some()))
    }

    /// At least `bytes` of device memory for a slot whose last piece has ended.
    pub fn slot_memory(
        &mut self,
        site: &Site,
        slot: usize,
        bytes: usize,
        keep: &dyn Fn(&Arc<Store>) -> bool,
        meter: &Meter<'_>,
    ) -> Result<Span, Trouble> {
        let old = self.slots[slot].memory.take().filter(|memory| memory.span.len() >= bytes);
        let memory = old.map_or_else(|| self.allocate(site, rounded(site, bytes), keep, meter), Ok)?;
        Ok(self.slots[slot].memory.insert(memory).span.clone())
    }

    /// Makes sure that `store` has a copy here with room for `extent`, and gives its memory and true extent.
    pub fn reside(
        &mut self,
        site: &Site,
        store: &Arc<Store>,
        extent: Range<usize>,
        keep: &dyn Fn(&Arc<Store>) -> bool,
        meter: &Meter<'_>,
    ) -> Result<(Span, Range<usize>), Trouble> {
        let covers = |(_, held): &(Span, Range<usize>)| held.start <= extent.start && extent.end <= held.end;
        if let Some(copy) = store.copy_on(&site.link).filter(covers) {
            self.touch(store);
            return Ok(copy);
        }
        store.evict(&site.link, meter)?;
        let memory = self.allocate(site, extent.len() * store.size, keep, meter)?;
        // A job that fails leaves its outputs unspecified, but they must not show another array's bytes.
        // SAFETY: nothing else knows of the span.
        unsafe { self.slots[0].queue.fill_raw(&memory.span, &[0]) }
            .map_err(|error| site.link.blame(error))?;
        let span = memory.span.clone();
        store.attach(&site.link, memory, extent.clone());
        self.residents.retain(|store| store.strong_count() > 0);
        self.residents.retain(|other| other.as_ptr() != Arc::as_ptr(store));
        self.residents.push(Arc::downgrade(store));
        Ok((span, extent))
    }

    fn touch(&mut self, store: &Arc<Store>) {
        if let Some(at) = self.residents.iter().rposition(|other| other.as_ptr() == Arc::as_ptr(store)) {
            self.residents[at..].rotate_left(1);
        }
    }
}

fn charge(site: &Site, bytes: usize) -> Result<Allocation, Trouble> {
    let Site { link, budget, .. } = site;
    let free = budget.saturating_sub(link.used.load(Ordering::Relaxed));
    if bytes > free {
        return Err(Trouble::NoRoom(format!(
            "it needs {bytes} bytes, and {free} of its budget of {budget} are free"
        )));
    }
    if site.strict && link.device.stats().cached > (free - bytes) as u64 {
        link.device.trim();
    }
    let span = Span::allocate(&link.device, bytes).map_err(|error| link.blame(error))?;
    link.used.fetch_add(bytes, Ordering::Relaxed);
    Ok(Allocation { span, link: link.clone() })
}
