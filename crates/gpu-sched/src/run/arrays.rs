//! A job's arrays, wherever the caller has them, and running its items on this thread.

use std::any::Any;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use gpu_kernel::runtime::{HostView, Memory, Operand, Partial, Task};
use gpu_mem::Api;
use parking_lot::Mutex;
use smallvec::SmallVec;

use crate::array::{Block, Store};
use crate::device::{Link, Meter, Trouble};
use crate::scheduler::Core;
use crate::{Error, Result};

/// One value per operand.
pub(crate) type PerOperand<T> = SmallVec<[T; 4]>;

/// Tables of bins are added up in this many parts, so that threads can do it side by side.
const STRIPES: usize = 16;

/// Where an operand's elements are found.
pub(super) enum Home {
    /// In host memory that the job borrows.
    Host(HostView),
    /// Wherever its store says.
    Stored(Arc<Store>),
}

pub(super) struct Arrays<'a> {
    pub task: &'a Task<'a>,
    pub homes: PerOperand<Home>,
    pub meter: Meter<'a>,
    /// The caller's gpu-mem buffers that the job writes, which must hold the results when it ends.
    buffers: Vec<(usize, Arc<Store>, Arc<Link>)>,
    stripes: [Mutex<()>; STRIPES],
    first_stripe: AtomicUsize,
}

/// The store of an operand that is an `Array`.
fn store_of(
    core: &Core,
    task: &Task<'_>,
    name: &str,
    memory: &Arc<dyn Any + Send + Sync>,
) -> Result<Arc<Store>> {
    let store = memory.clone().downcast::<Store>().ok().filter(|store| store.owner == core.id);
    store.ok_or_else(|| {
        Error::array(format!("`{name}` of `{}` is an `Array` of another scheduler", task.name()))
    })
}

impl<'a> Arrays<'a> {
    /// Buffers are matched with the devices that are open now.
    pub fn new(core: &'a Core, task: &'a Task<'a>) -> Result<Self> {
        let mut arrays = Self {
            task,
            homes: PerOperand::new(),
            meter: Meter::new(core.trace.as_deref()),
            buffers: Vec::new(),
            stripes: Default::default(),
            first_stripe: AtomicUsize::new(0),
        };
        for operand in task.operands() {
            let home = arrays.home(core, operand)?;
            arrays.homes.push(home);
        }
        // Bins are added up on the host.
        for (operand, home) in task.operands().iter().zip(&arrays.homes) {
            if let (true, Home::Stored(store)) = (operand.is_accumulated(), home) {
                store.bring_to_host(0..operand.len, true, true, &arrays.meter)?;
            }
        }
        Ok(arrays)
    }

    fn home(&mut self, core: &Core, operand: &Operand) -> Result<Home> {
        let span = match &operand.memory {
            &Memory::Host(ptr) => return Ok(Home::Host(HostView { ptr, first: 0 })),
            Memory::Resident(memory) => {
                return store_of(core, self.task, operand.name, memory).map(Home::Stored);
            }
            Memory::Device(span) => span,
        };
        if let Some(ptr) =
            span.host_ptr().filter(|_| span.device().info().api == Api::Cpu && !span.is_empty())
        {
            span.wait()?;
            return Ok(Home::Host(HostView { ptr, first: 0 }));
        }
        let mut links = core.fleet.stations().iter().filter_map(|station| Some(station.site()?.link.clone()));
        let link = links.find(|link| link.device == *span.device());
        let link = link.unwrap_or_else(|| Link::new(span.device().queue(), None, core.deadline));
        let store = Store::around(link.clone(), span.clone(), operand.len, operand.size, operand.align);
        if operand.writes {
            self.buffers.push((self.homes.len(), store.clone(), link));
        }
        Ok(Home::Stored(store))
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
        ranges.try_for_each(|range| store.bring_to_host(range, operand.reads, operand.writes, &self.meter))
    }

    /// Adds a private table to the caller's bins.
    ///
    /// # Safety
    ///
    /// The operand is a table of bins, and `table` is an aligned, initialised one of its length.
    pub unsafe fn add_bins(&self, at: usize, table: *const u8) -> Result<()> {
        unsafe fn add<T: Copy>(into: *mut u8, from: *const u8, bins: Range<usize>, add: fn(T, T) -> T) {
            for bin in bins {
                // SAFETY: the caller vouches for both tables.
                unsafe {
                    *into.cast::<T>().add(bin) = add(*into.cast::<T>().add(bin), *from.cast::<T>().add(bin))
                };
            }
        }
        let (&Operand { len, size, .. }, into) = (&self.task.operands()[at], self.host(at)?);
        let (first, width) = (self.first_stripe.fetch_add(1, Ordering::Relaxed), len.div_ceil(STRIPES));
        for stripe in (0..STRIPES).map(|step| (first + step) % STRIPES) {
            let (_alone, bins) = (self.stripes[stripe].lock(), stripe * width..len.min((stripe + 1) * width));
            // SAFETY: the job borrows the bins mutably, and while it is shared they are reached only here,
            // under the stripe's lock. Wrapping addition is the same for signed and unsigned integers.
            unsafe {
                if size == 4 {
                    add(into, table, bins, u32::wrapping_add)
                } else {
                    add(into, table, bins, u64::wrapping_add)
                }
            };
        }
        Ok(())
    }

    /// Sends to the caller's buffers whatever other workers wrote of them.
    pub fn fill_buffers(&self) -> Result<()> {
        for (at, store, link) in &self.buffers {
            let len = self.task.operands()[*at].len;
            store.bring_to_device(link, &(0..len), &self.meter).map_err(|trouble| match trouble {
                Trouble::Fatal(error) => error,
                trouble => Error::Lost { elements: 0..len, len, reason: trouble.to_string() },
            })?;
        }
        Ok(())
    }

    /// An error if any of what `items` wrote is now valid nowhere.
    pub fn check_outputs(&self, items: &Range<usize>) -> Result<()> {
        let mut written = self.stored().filter(|(_, operand, _)| operand.writes);
        written.try_for_each(|(at, operand, store)| {
            store.check(&self.task.footprint(at, items.clone()).ranges(operand.len)[0])
        })
    }
}

/// One thread's means of running items on the CPU.
pub(super) struct Hand<'a> {
    arrays: &'a Arrays<'a>,
    pub views: PerOperand<HostView>,
    /// Its own tables of bins, by operand.
    pub bins: Vec<(usize, Block)>,
    pub partial: Partial,
}

impl<'a> Hand<'a> {
    /// A hand that is `alone` adds straight to the caller's bins.
    pub fn new(arrays: &'a Arrays<'a>, alone: bool) -> Result<Self> {
        let mut hand =
            Self { arrays, views: PerOperand::new(), bins: Vec::new(), partial: Partial::default() };
        for (at, operand) in arrays.task.operands().iter().enumerate() {
            let mut ptr = arrays.host(at)?;
            if operand.is_accumulated() && !alone {
                let table = Block::zeroed(operand.len * operand.size, operand.align)?;
                ptr = table.start().as_ptr();
                hand.bins.push((at, table));
            }
            hand.views.push(HostView { ptr, first: 0 });
        }
        Ok(hand)
    }

    /// # Safety
    ///
    /// `items` lies within the task and starts on a granule, and nobody else is running any of them.
    /// If the hand is alone, nobody else is running any item at all.
    pub unsafe fn run(&mut self, items: Range<usize>) -> Result<()> {
        let task = self.arrays.task;
        // SAFETY: each view is a whole array or a private table, and `bring` made the footprints valid. What
        // different items write is disjoint, and no operand that is written overlaps another.
        let run = AssertUnwindSafe(|| unsafe { task.run_host(items, &self.views, &mut self.partial) });
        let outcome = catch_unwind(run).map_err(|panic| Error::panicked(task.name(), &*panic))?;
        Ok(outcome?)
    }

    /// Fetches what `items` read, and marks the devices' copies of what they write as stale.
    pub fn bring(&self, items: &Range<usize>) -> Result<()> {
        self.arrays.stored().try_for_each(|(at, ..)| self.arrays.bring_to_host(at, items))
    }

    /// Adds its bins to the caller's, and gives up its share of the reduction.
    pub fn finish(self) -> Result<Partial> {
        for (at, table) in &self.bins {
            // SAFETY: `new` made the table for that operand.
            unsafe { self.arrays.add_bins(*at, table.start().as_ptr()) }?;
        }
        Ok(self.partial)
    }
}
