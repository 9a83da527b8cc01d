//! A scheduler's devices, which are found, opened and given kernels in the background.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use gpu_kernel::__runtime::{Memory, Operand, Program};

use super::entry::Entry;
use super::open::OpenDevice;
use super::selection;
use super::workspace::Limits;
use crate::Cancel;
use crate::threads::{DriverThreads, Signal};
use crate::tuning::{PINNING_MATTERS_FROM, POLL};

#[derive(Debug)]
pub(crate) struct Found {
    pub entries: Vec<Entry>,
    pub notes: &'static [&'static str],
}

pub(crate) struct Devices {
    pub threads: Arc<DriverThreads>,
    limits: Limits,
    found: OnceLock<Found>,
    searching: AtomicBool,
    /// Counts what a running job may want to act on: the end of the search, and each finished preparation.
    pub changes: Signal,
}

impl Devices {
    /// With no `entries`, the default ones are looked for when a job first needs them.
    pub fn new(entries: Option<Vec<Entry>>, limits: Limits) -> Arc<Self> {
        let found = entries.map(|entries| Found { entries, notes: &[] });
        Arc::new(Self {
            threads: Arc::default(),
            limits,
            searching: found.is_some().into(),
            found: found.map_or_else(OnceLock::new, OnceLock::from),
            changes: Signal::default(),
        })
    }

    /// `None` until the drivers have been started.
    pub fn found(&self) -> Option<&Found> {
        self.found.get()
    }

    pub fn entries(&self) -> &[Entry] {
        self.found().map_or(&[], |found| &found.entries)
    }

    pub fn is_searching(&self) -> bool {
        self.searching.load(Ordering::Relaxed)
    }

    pub fn entry(&self, worker: usize) -> &Entry {
        &self.entries()[worker - 1]
    }

    /// What a report should say of the drivers.
    pub fn notes(&self) -> &'static [&'static str] {
        match self.found() {
            Some(found) => found.notes,
            None if self.is_searching() => &["the drivers were still starting"],
            None => &["no driver was started: there has been too little work to need one"],
        }
    }

    /// The devices that are open now.
    pub fn open(&self) -> impl Iterator<Item = Arc<OpenDevice>> {
        self.entries().iter().filter_map(Entry::device)
    }

    /// Whether an operand is host memory that one of those copies directly, and is large enough for that to matter.
    pub fn is_pinned(&self, operand: &Operand) -> bool {
        let (&Memory::Host(start), bytes) = (&operand.memory, operand.len * operand.size) else {
            return false;
        };
        bytes >= PINNING_MATTERS_FROM && self.open().any(|open| open.context.device.is_pinned(start, bytes))
    }

    /// Starts the drivers, if that has not been done, and waits for them.
    pub fn search(&self) -> &Found {
        self.found.get_or_init(|| {
            // Reports borrow the notes, so they are kept once for the process.
            static NOTES: OnceLock<Vec<&str>> = OnceLock::new();
            let (devices, notes) = selection::default();
            let notes = NOTES.get_or_init(|| notes.into_iter().map(|note| &*note.leak()).collect());
            tracing::debug!(?notes, found = devices.len(), "started the drivers");
            Found { entries: devices.iter().map(|info| Entry::new(info, None)).collect(), notes }
        })
    }

    /// Has every device that is not ready for `program` start getting ready, and returns at once.
    /// With `insist`, that includes those that failed a moment ago.
    pub fn wake(self: &Arc<Self>, program: &Program, insist: bool) {
        let Some(found) = self.found() else {
            if !self.searching.swap(true, Ordering::Relaxed) {
                let (devices, program) = (self.clone(), program.clone());
                let sent = self.threads.spawn(move || {
                    devices.search();
                    devices.wake(&program, false);
                    devices.changes.raise();
                });
                self.searching.store(sent.is_ok(), Ordering::Relaxed);
            }
            return;
        };
        for (index, entry) in found.entries.iter().enumerate() {
            if !entry.begin(program, insist) {
                continue;
            }
            let (devices, wanted) = (self.clone(), program.clone());
            let task = move || {
                let entry = &devices.entries()[index];
                entry.prepare(&wanted, index + 1, devices.limits(), || devices.threads.is_closed());
                devices.changes.raise();
            };
            if let Err(error) = self.threads.spawn(task) {
                entry.give_up(program, format!("cannot start a thread for it: {error}"));
            }
        }
    }

    /// Waits until every device is ready for `program` or has said why not, or until cancelled.
    pub fn prepare(self: &Arc<Self>, program: &Program, insist: bool, cancel: Option<&Cancel>) {
        let entries = &self.search().entries;
        self.wake(program, insist);
        loop {
            let seen = self.changes.count();
            if cancel.is_some_and(Cancel::is_cancelled)
                || !entries.iter().any(|entry| entry.is_preparing(program))
            {
                return;
            }
            self.changes.wait(seen, POLL);
        }
    }

    /// Opens every device that can be opened, and waits for that.
    pub fn open_all(&self) -> Vec<gpu_mem::Device> {
        let entries = self.search().entries.iter().enumerate();
        let opened = entries.filter_map(|(index, entry)| entry.open(index + 1, self.limits()).ok());
        opened.map(|open| open.context.device.clone()).collect()
    }

    /// The most bytes that a piece may have on any device, as far as the settings say.
    pub fn largest_piece(&self) -> usize {
        self.limits().largest_piece(self.limits.memory.map_or(usize::MAX, |bytes| bytes as usize))
    }

    /// The most bytes of a table that leave each device as much for the rest, as far as is known.
    pub fn largest_table(&self) -> usize {
        let limit = self.limits.memory.map_or(usize::MAX, |bytes| bytes as usize / 2);
        self.open().map(|it| it.budget.largest.min(it.budget.total / 2)).fold(limit, usize::min)
    }

    fn limits(&self) -> Limits {
        Limits { devices: self.entries().len(), ..self.limits }
    }
}
