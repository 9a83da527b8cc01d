//! A stage's arrays, wherever the caller has them.

use std::ops::Range;
use std::sync::Arc;

use gpu_kernel::__runtime::{HostView, Memory, Operand, Task};
use gpu_mem::Api;
use smallvec::SmallVec;

use super::tables::Tables;
use crate::memory::{Context, DeviceError, Section, Store, Traffic};
use crate::plan::{CPU, Layout};
use crate::shared::Shared;
use crate::tuning::LARGEST_STREAMED_BINS;
use crate::{Cancel, Error, Result};

/// One value per operand.
pub(super) type PerOperand<T> = SmallVec<[T; 4]>;

/// Where an operand's elements are found.
pub(super) enum Home {
    /// In host memory that the job borrows.
    Host(HostView),
    /// Wherever its store says.
    Stored(Arc<Section>),
}

pub(super) struct Operands<'a> {
    shared: &'a Shared,
    pub task: &'a Task<'a>,
    pub homes: PerOperand<Home>,
    pub traffic: Traffic<'a>,
    pub tables: Tables,
    /// The caller's gpu-mem buffers that the job writes, which must hold the results when it ends.
    buffers: Vec<(Arc<Store>, Arc<Context>)>,
}

impl<'a> Operands<'a> {
    pub fn new(shared: &'a Shared, task: &'a Task<'a>, cancel: Option<&Cancel>) -> Result<Self> {
        let mut operands = Self {
            shared,
            task,
            homes: PerOperand::new(),
            traffic: Traffic::new(shared.trace.as_deref()),
            tables: Tables::default(),
            buffers: Vec::new(),
        };
        for operand in task.operands() {
            let home = operands.home(operand, cancel)?;
            operands.homes.push(home);
        }
        Ok(operands)
    }

    fn home(&mut self, operand: &Operand, cancel: Option<&Cancel>) -> Result<Home> {
        let shared = self.shared;
        let span = match &operand.memory {
            &Memory::Host(ptr) => return Ok(Home::Host(HostView { ptr, first: 0 })),
            Memory::Resident(memory) => {
                let section =
                    memory.clone().downcast::<Section>().ok().filter(|it| it.store.owner == shared.id);
                let (name, kernel) = (operand.name, self.task.name());
                let foreign =
                    || Error::array(format!("`{name}` of `{kernel}` is an `Array` of another scheduler"));
                return section.map(Home::Stored).ok_or_else(foreign);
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
        Ok(Home::Stored(Section::whole(store)))
    }

    fn with_homes(&self) -> impl Iterator<Item = (usize, &Operand, &Home)> {
        self.task
            .operands()
            .iter()
            .zip(&self.homes)
            .enumerate()
            .map(|(at, (operand, home))| (at, operand, home))
    }

    /// The operands that items change in place, bins aside, with their homes.
    pub fn updated(&self) -> impl Iterator<Item = &Home> {
        self.with_homes().filter(|(_, it, _)| it.is_updated()).map(|(.., home)| home)
    }

    /// Whether bins can be kept, as `tables` describes. A device that fails takes its table with it, so not if that
    /// would fail a job which could otherwise go on, nor if each piece is to be verified.
    fn keeps_bins(&self) -> bool {
        !self.shared.verify && self.updated().all(|home| matches!(home, Home::Stored(_)))
    }

    /// Whether an operand is kept bins. A small table in the caller's memory costs less to send back with each piece.
    pub fn is_kept(&self, at: usize) -> bool {
        let operand = &self.task.operands()[at];
        let is_worth_it = || {
            matches!(self.homes[at], Home::Stored(_)) || operand.len * operand.size > LARGEST_STREAMED_BINS
        };
        operand.is_accumulated() && is_worth_it() && self.keeps_bins()
    }

    /// The table in which a worker adds to an operand, if it is kept bins. The CPU needs none for the caller's memory.
    pub fn table(&self, worker: usize, at: usize) -> Result<Option<Arc<Section>>> {
        let callers = match &self.homes[at] {
            _ if !self.is_kept(at) => return Ok(None),
            Home::Host(_) if worker == CPU => return Ok(None),
            Home::Host(_) => None,
            Home::Stored(section) => Some(section),
        };
        self.tables.of(worker, at, &self.task.operands()[at], callers, self.shared.id).map(Some)
    }

    /// An error if any array that is only read has been lost.
    pub fn check_inputs(&self) -> Result<()> {
        let mut inputs = self.resident().filter(|(_, operand, _)| !operand.writes);
        inputs.try_for_each(|(at, _, section)| {
            section.store.check(&self.in_store(at, section, &(0..self.task.items()))[0])
        })
    }

    /// Makes the bins that are not kept valid on the host alone, where they are added up. It comes before any piece.
    pub fn gather_bins(&self) -> Result<()> {
        let mut bins = self.with_homes().filter(|(at, it, _)| it.is_accumulated() && !self.is_kept(*at));
        bins.try_for_each(|(at, ..)| {
            self.host(at).and_then(|_| self.bring_to_host(at, &(0..self.task.items())))
        })
    }

    /// The operands that can stay on a device, with their indices and sections.
    pub fn resident(&self) -> impl Iterator<Item = (usize, &Operand, &Arc<Section>)> {
        self.with_homes().filter_map(|(at, operand, home)| match home {
            Home::Stored(section) if !operand.is_accumulated() || self.keeps_bins() => {
                Some((at, operand, section))
            }
            _ => None,
        })
    }

    /// Those of them that pieces use footprint by footprint: all but bins.
    pub fn stored(&self) -> impl Iterator<Item = (usize, &Operand, &Arc<Section>)> {
        self.resident().filter(|(_, operand, _)| !operand.is_accumulated())
    }

    /// Whether it costs a worker something not to have an operand. A stage that reads no array of its own size, such as
    /// a fill, is best run where its output already is.
    pub fn is_wanted(&self, operand: &Operand) -> bool {
        operand.reads || self.task.operands().iter().all(|other| !other.reads || other.is_table())
    }

    /// Whether the CPU could start without fetching anything.
    pub fn are_on_host(&self) -> bool {
        self.buffers.is_empty()
            && self.resident().all(|(_, operand, section)| !self.is_wanted(operand) || section.is_on_host())
    }

    /// Whether a device has them all, and could start without being sent anything.
    pub fn are_on(&self, context: &Arc<Context>) -> bool {
        let there = self.resident().filter(|(_, it, section)| section.held_on(context, it.reads).is_some());
        there.count() == self.homes.len()
    }

    /// The address of an operand's element 0 in host memory. For kept bins, that of the CPU's table.
    pub fn host(&self, at: usize) -> Result<*mut u8> {
        match (&self.homes[at], self.table(CPU, at)?) {
            (Home::Host(view), _) => Ok(view.ptr),
            (Home::Stored(section), None) => section.host(),
            (_, Some(table)) => {
                table.store.bring_to_host(table.elements.clone(), true, true, &self.traffic)?;
                table.host()
            }
        }
    }

    /// The footprint of `items` in a stored operand, as its store counts elements.
    pub fn in_store(&self, at: usize, section: &Section, items: &Range<usize>) -> [Range<usize>; 2] {
        let ranges = self.task.footprint(at, items.clone()).ranges(self.task.operands()[at].len);
        ranges.map(|range| section.in_store(range))
    }

    /// Makes the host's copy of an operand the one that `items` can use.
    pub fn bring_to_host(&self, at: usize, items: &Range<usize>) -> Result<()> {
        let (Home::Stored(section), &Operand { reads, writes, .. }) =
            (&self.homes[at], &self.task.operands()[at])
        else {
            return Ok(());
        };
        let mut ranges = self.in_store(at, section, items).into_iter().filter(|range| !range.is_empty());
        ranges.try_for_each(|range| section.store.bring_to_host(range, reads, writes, &self.traffic))
    }

    /// The same for every operand.
    pub fn bring_all_to_host(&self, items: &Range<usize>) -> Result<()> {
        self.stored().try_for_each(|(at, ..)| self.bring_to_host(at, items))
    }

    /// Adds a thread's or a piece's table to the one on the host.
    ///
    /// # Safety
    ///
    /// The operand is a table of bins, and `table` is an aligned, initialised one of its length.
    pub unsafe fn add_bins(&self, at: usize, table: *const u8) {
        let Ok(into) = self.host(at) else { unreachable!("`gather_bins` or the CPU's executor has made it") };
        // SAFETY: the job borrows the bins mutably, and the caller vouches for the table.
        unsafe { self.tables.merge(&self.task.operands()[at], table, into) };
    }

    /// Notes that a stage is about to use the stored arrays, with these regions if they are news.
    pub fn note_use(&self, layout: Option<&Layout>) {
        for (_, operand, section) in self.resident() {
            section.store.usage().used(layout.filter(|_| operand.is_split()));
        }
    }

    /// Whether they are all the scheduler's own, and so can be left to a device when the job's borrows end.
    pub fn outlive_the_job(&self) -> bool {
        self.homes.iter().all(|home| matches!(home, Home::Stored(section) if section.store.owner != 0))
    }

    /// Sends to the caller's buffers whatever other workers wrote of them. It is an error if any of what `items` wrote
    /// is now valid nowhere.
    pub fn deliver(&self, items: &Range<usize>) -> Result<()> {
        for (at, _, section) in self.stored().filter(|(_, operand, _)| operand.writes && operand.is_split()) {
            section.store.check(&self.in_store(at, section, items)[0])?;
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
