//! A scheduler's devices, which are found, opened and given kernels in the background.

pub(crate) mod selection;
mod station;

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use gpu_kernel::runtime::Program;
use gpu_mem::DeviceInfo;
use parking_lot::{Condvar, Mutex};

pub(crate) use self::station::{Ready, Standing, Station};
use crate::Cancel;
use crate::device::Limits;
use crate::threads::Feeders;

/// How often a wait for drivers looks at its cancellation token.
const GLANCE: Duration = Duration::from_millis(10);

/// The CPU threads are worker 0, and station `i` is worker `i + 1`.
pub(crate) const CPU: usize = 0;

#[derive(Debug)]
pub(crate) struct Roster {
    pub stations: Vec<Station>,
    pub notes: &'static [&'static str],
}

pub(crate) struct Fleet {
    pub feeders: Arc<Feeders>,
    limits: Limits,
    roster: OnceLock<Roster>,
    searching: AtomicBool,
    /// Counts what a running job may want to act on: the roster's arrival, and each finished preparation.
    changes: AtomicUsize,
    waiting: Mutex<()>,
    changed: Condvar,
}

impl Fleet {
    /// With no `stations`, the default ones are looked for when a job first needs them.
    pub fn new(stations: Option<Vec<Station>>, limits: Limits) -> Arc<Self> {
        let roster = stations.map(|stations| Roster { stations, notes: &[] });
        Arc::new(Self {
            feeders: Arc::default(),
            limits,
            searching: roster.is_some().into(),
            roster: roster.map_or_else(OnceLock::new, OnceLock::from),
            changes: AtomicUsize::new(0),
            waiting: Mutex::new(()),
            changed: Condvar::new(),
        })
    }

    /// `None` until the drivers have been started.
    pub fn roster(&self) -> Option<&Roster> {
        self.roster.get()
    }

    pub fn stations(&self) -> &[Station] {
        self.roster().map_or(&[], |roster| &roster.stations)
    }

    pub fn is_searching(&self) -> bool {
        self.searching.load(Ordering::Relaxed)
    }

    pub fn changes(&self) -> usize {
        self.changes.load(Ordering::Acquire)
    }

    fn announce(&self) {
        self.changes.fetch_add(1, Ordering::Release);
        drop(self.waiting.lock());
        self.changed.notify_all();
    }

    /// Starts the drivers, if that has not been done, and waits for them.
    pub fn search(&self) -> &Roster {
        self.roster.get_or_init(|| {
            static FOUND: OnceLock<(Vec<&DeviceInfo>, Vec<&str>)> = OnceLock::new();
            let (devices, notes) = FOUND.get_or_init(|| {
                let (devices, notes) = selection::default();
                (devices, notes.into_iter().map(|note| &*note.leak()).collect())
            });
            tracing::debug!(?notes, found = devices.len(), "started the drivers");
            Roster { stations: devices.iter().map(|info| Station::new(info, None)).collect(), notes }
        })
    }

    /// Has every device that is not ready for `program` start getting ready, and returns at once.
    /// With `insist`, that includes those that failed a moment ago.
    pub fn wake(self: &Arc<Self>, program: &Program, insist: bool) {
        let Some(roster) = self.roster() else {
            if !self.searching.swap(true, Ordering::Relaxed) {
                let (fleet, program) = (self.clone(), program.clone());
                let sent = self.feeders.send(move || {
                    fleet.search();
                    fleet.wake(&program, false);
                    fleet.announce();
                });
                self.searching.store(sent.is_ok(), Ordering::Relaxed);
            }
            return;
        };
        for (index, station) in roster.stations.iter().enumerate() {
            if !station.begin(program, insist) {
                continue;
            }
            let (fleet, wanted) = (self.clone(), program.clone());
            let errand = move || {
                let station = &fleet.stations()[index];
                station.prepare(&wanted, index + 1, fleet.limits(), || fleet.feeders.is_closed());
                fleet.announce();
            };
            if let Err(error) = self.feeders.send(errand) {
                station.give_up(program, format!("cannot start a thread for it: {error}"));
            }
        }
    }

    /// Waits until every device is ready for `program` or has said why not, or until cancelled.
    pub fn prepare(self: &Arc<Self>, program: &Program, insist: bool, cancel: Option<&Cancel>) {
        let stations = &self.search().stations;
        self.wake(program, insist);
        let mut waiting = self.waiting.lock();
        while stations.iter().any(|station| station.is_preparing(program))
            && !cancel.is_some_and(Cancel::is_cancelled)
        {
            self.changed.wait_for(&mut waiting, GLANCE);
        }
    }

    /// Opens every device that can be opened, and waits for that.
    pub fn open_all(&self) -> Vec<gpu_mem::Device> {
        let stations = self.search().stations.iter().enumerate();
        let sites = stations.filter_map(|(index, station)| station.open(index + 1, self.limits()).ok());
        sites.map(|site| site.link.device.clone()).collect()
    }

    fn limits(&self) -> Limits {
        Limits { devices: self.stations().len(), ..self.limits }
    }
}
