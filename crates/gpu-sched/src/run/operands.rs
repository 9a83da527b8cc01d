//! A stage's arrays, wherever the caller has them.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use gpu_kernel::__runtime::{HostView, Memory, Operand, Task};
use gpu_mem::Api;
use parking_lot::Mutex;
use smallvec::SmallVec;

use crate::memory::{Context, DeviceError, Store, Traffic};
use crate::plan::Layout;
use crate::shared::Shared;
use crate::tuning::BIN_LOCKS;
use crate::{Cancel, Error, Result};

/// One value per operand.
pub(super) type PerOperand<T> = SmallVec<[T; 4]>;

/// Where an operand's elements are found.
pub(super) enum Home {
    /// In host memory that the job borrows.
    Host(HostView),
    /// Wherever its store says.
    Stored(Arc<Store>),
}

pub(super) struct Operands<'a> {
    pub task: &'a Task<'a>,
    pub homes: PerOperand<Home>,
    pub traffic: Traffic<'a>,
    /// The caller's gpu-mem buffers that the job writes, which must hold the results when it ends.
    buffers: Vec<(Arc<Store>, Arc<Context>)>,
    bin_locks: [Mutex<()>; BIN_LOCKS],
    next_lock: AtomicUsize,
}

impl<'a> Operands<'a> {
    pub fn new(shared: &'a Shared, task: &'a Task<'a>, cancel: Option<&Cancel>) -> Result<Self> {
        let mut operands = Self {
            task,
            homes: PerOperand::new(),
            traffic: Traffic::new(shared.trace.as_deref()),
            buffers: Vec::new(),
            bin_locks: Default::default(),
            next_lock: AtomicUsize::new(0),
        };
        for operand in task.operands() {
            let home = operands.home(shared, operand, cancel)?;
            operands.homes.push(home);
        }
        Ok(operands)
    }

    fn home(&mut self, shared: &Shared, operand: &Operand, cancel: Option<&Cancel>) -> Result<Home> {
        let span = match &operand.memory {
            &Memory::Host(ptr) => return Ok(Home::Host(HostView { ptr, first: 0 })),
            Memory::Resident(memory) => {
                let store = memory.clone().downcast::<Store>().ok().filter(|store| store.owner == shared.id);
                let (name, kernel) = (operand.name, self.task.name());
                let foreign =
                    || Error::array(format!("`{name}` of `{kernel}` is an `Array` of another scheduler"));
                return store.map(Home::Stored).ok_or_else(foreign);
            }
            Memory::Device(span) => span,
        };
        if span.device().info().api != Api::Cpu {
            // The buffer's device may be one of ours that is not open yet.
            shared.devices.prepare(&self.task.program(), false, cancel);
        } else if let Some(ptr) = span.host_ptr().filter(|_| !span.is_empty()) {
            span.wait()?;
            return Ok(Home::Host(HostView { ptr, first: 0 }));
        }
        let context =
            shared.devices.open().map(|open| open.context.clone()).find(|it| it.device == *span.device());
        let context = context.unwrap_or_else(|| Context::new(span.device().queue(), None, shared.deadline));
        let store = Store::around(context.clone(), span.clone(), operand.len, operand.size, operand.align);
        if operand.writes {
            self.buffers.push((store.clone(), context));
        }
        Ok(Home::Stored(store))
    }

    /// Makes the tables of bins valid on the host alone, where they are added up. It comes before any piece.
    pub fn gather_bins(&self) -> Result<()> {
        let mut bins =
            self.task.operands().iter().enumerate().filter(|(_, operand)| operand.is_accumulated());
        bins.try_for_each(|(at, _)| {
            self.host(at).and_then(|_| self.bring_to_host(at, &(0..self.task.items())))
        })
    }

    /// The operands that can stay on a device, with their indices and stores.
    pub fn stored(&self) -> impl Iterator<Item = (usize, &Operand, &Arc<Store>)> {
        self.task.operands().iter().zip(&self.homes).enumerate().filter_map(
            |(at, (operand, home))| match home {
                Home::Stored(store) if !operand.is_accumulated() => Some((at, operand, store)),
                _ => None,
            },
        )
    }

    /// Whether the CPU could start without fetching anything.
    pub fn are_on_host(&self) -> bool {
        self.buffers.is_empty()
            && self.stored().all(|(_, operand, store)| !operand.reads || store.is_all_on_host())
    }

    /// Whether a device has them all, and could start without being sent anything.
    pub fn are_on(&self, context: &Arc<Context>) -> bool {
        let there =
            self.stored().filter(|(_, operand, store)| store.all_on(context, operand.reads).is_some());
        there.count() == self.homes.len()
    }

    /// The address of an operand's element 0 in host memory.
    pub fn host(&self, operand: usize) -> Result<*mut u8> {
        match &self.homes[operand] {
            Home::Host(view) => Ok(view.ptr),
            Home::Stored(store) => store.host(),
        }
    }

    /// Makes the host's copy of an operand the one that `items` can use.
    pub fn bring_to_host(&self, at: usize, items: &Range<usize>) -> Result<()> {
        let (Home::Stored(store), operand) = (&self.homes[at], &self.task.operands()[at]) else {
            return Ok(());
        };
        let ranges = self.task.footprint(at, items.clone()).ranges(operand.len);
        let mut ranges = ranges.into_iter().filter(|range| !range.is_empty());
        ranges.try_for_each(|range| store.bring_to_host(range, operand.reads, operand.writes, &self.traffic))
    }

    /// The same for every operand.
    pub fn bring_all_to_host(&self, items: &Range<usize>) -> Result<()> {
        self.stored().try_for_each(|(at, ..)| self.bring_to_host(at, items))
    }

    /// Adds a private table to the caller's bins.
    ///
    /// # Safety
    ///
    /// The operand is a table of bins, and `table` is an aligned, initialised one of its length.
    pub unsafe fn add_bins(&self, at: usize, table: *const u8) {
        unsafe fn add<T: Copy>(into: *mut u8, from: *const u8, bins: Range<usize>, add: fn(T, T) -> T) {
            for bin in bins {
                // SAFETY: the caller vouches for both tables.
                unsafe {
                    *into.cast::<T>().add(bin) = add(*into.cast::<T>().add(bin), *from.cast::<T>().add(bin))
                };
            }
        }
        let (&Operand { len, size, .. }, Ok(into)) = (&self.task.operands()[at], self.host(at)) else {
            unreachable!("`gather_bins` has made the host's copy")
        };
        let (first, width) = (self.next_lock.fetch_add(1, Ordering::Relaxed), len.div_ceil(BIN_LOCKS));
        for part in (0..BIN_LOCKS).map(|step| (first + step) % BIN_LOCKS) {
            let (_alone, bins) = (self.bin_locks[part].lock(), part * width..len.min((part + 1) * width));
            // SAFETY: the job borrows the bins mutably, and while it is shared they are reached only here,
            // under the part's lock. Wrapping addition is the same for signed and unsigned integers.
            unsafe {
                if size == 4 {
                    add(into, table, bins, u32::wrapping_add)
                } else {
                    add(into, table, bins, u64::wrapping_add)
                }
            };
        }
    }

    /// Notes that a stage is about to use the stored arrays, with these regions if they are news.
    pub fn note_use(&self, layout: Option<&Layout>) {
        self.stored()
            .for_each(|(_, operand, store)| store.usage().used(layout.filter(|_| !operand.is_table())));
    }

    /// Whether they are all the scheduler's own, and so can be left to a device when the job's borrows end.
    pub fn outlive_the_job(&self) -> bool {
        self.homes.iter().all(|home| matches!(home, Home::Stored(store) if store.owner != 0))
    }

    /// Sends to the caller's buffers whatever other workers wrote of them. It is an error if any of what `items` wrote
    /// is now valid nowhere.
    pub fn deliver(&self, items: &Range<usize>) -> Result<()> {
        for (at, operand, store) in self.stored().filter(|(_, operand, _)| operand.writes) {
            store.check(&self.task.footprint(at, items.clone()).ranges(operand.len)[0])?;
        }
        for (store, context) in &self.buffers {
            store.bring_to_device(context, &(0..store.len), &self.traffic).map_err(|error| match error {
                DeviceError::Fatal(error) => error,
                error => Error::Lost { elements: 0..store.len, len: store.len, reason: error.to_string() },
            })?;
        }
        Ok(())
    }
}
