//! What is known of each kind of stage: its learned costs, and the plan that holds until they change.
//!
//! The costs are also kept for the next process, each history as one entry of a [`DiskCache`]. Whatever an entry says,
//! it can only change how a job is split, never its result.

use std::borrow::Cow;
use std::hash::{BuildHasher, Hash, Hasher};
use std::path::PathBuf;
use std::sync::Arc;

use foldhash::HashMap;
use gpu_kernel::__runtime::{DiskCache, Memory, Task};
use parking_lot::{Mutex, RwLock};

use crate::Reason;
use crate::device::Devices;
use crate::plan::History;
use crate::tuning::{
    COST_CACHE_BYTES, PLAN_RUNS, PLAN_SECONDS, PLAN_SLACK, QUICKEST_DEVICE_SECONDS, SAVE_SECONDS,
    SMALL_SECONDS, WORTH_SAVING_SECONDS,
};

const FORMAT: &str = concat!("tandem costs ", env!("CARGO_PKG_VERSION"));

/// Names the stages that can learn from each other: one kernel, at one size to within a factor of two, with its
/// arrays in the same kinds of memory, on schedulers with the same settings.
pub(crate) type Key = u64;

/// Who runs a stage's pieces, and how they are cut.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Pieces {
    /// The caller's thread alone, in pieces that grow until the stage ends or proves large.
    Growing,
    /// The CPU threads, each starting on a stripe of its own. An item last took a thread `pace` seconds.
    Striped { pace: f64 },
    /// The device that holds the arrays, in one piece.
    Whole { worker: usize },
    /// Every worker with a region, in pieces that the planner cuts as rates show.
    Adaptive,
}

#[derive(Clone, Debug)]
pub(crate) struct Plan {
    pub pieces: Pieces,
    pub reason: Reason,
    /// How long it should take.
    pub seconds: f64,
    /// By worker: why it runs no items, should it run none. `None` for a stage that was not planned.
    pub excuses: Option<Arc<[Cow<'static, str>]>>,
    /// The devices' count of changes for as long as it holds, or `None` if it is for one run only.
    pub devices_seen: Option<usize>,
}

impl Plan {
    /// It wakes no thread, starts no driver and reads no file.
    pub const SMALL: Self = Self {
        pieces: Pieces::Growing,
        reason: Reason::Small,
        seconds: 0.0,
        excuses: None,
        devices_seen: None,
    };

    /// That of a stage which ran on the device that had its arrays, with no planning.
    pub const WHOLE: Self = Self { pieces: Pieces::Adaptive, reason: Reason::Resident, ..Self::SMALL };

    pub fn excuse(&self, worker: usize) -> Cow<'static, str> {
        let Some(excuses) = &self.excuses else {
            return Cow::Borrowed(match self.reason {
                Reason::Small => "the job was too small",
                Reason::Alone => "sharing the job would have taken a second pass",
                _ => "the arrays were elsewhere",
            });
        };
        excuses.get(worker).cloned().unwrap_or("it was still starting".into())
    }
}

/// What is known about one kind of stage.
#[derive(Debug, Default)]
pub(crate) struct Record {
    pub history: History,
    /// The seconds that an item last took one CPU thread.
    pub pace: Option<f64>,
    /// What the last plan of a whole stage expected of the fastest device alone, if one was ready. It is infinite if none had room.
    pub on_a_device: Option<f64>,
    /// Its running time in this process, and the part of that since it was saved.
    pub spent: f64,
    unsaved: f64,
    /// The plan, how many timed runs it has had, and how much work in all.
    plan: Option<Plan>,
    plan_runs: u32,
    plan_seconds: f64,
}

impl Record {
    pub fn set_plan(&mut self, plan: Option<Plan>) {
        (self.plan, self.plan_runs, self.plan_seconds) = (plan, 0, 0.0);
    }

    /// Whether a stage that takes one thread so long should stay on it. A device's time may be only a hopeful guess.
    pub fn is_small(&self, seconds: f64) -> bool {
        seconds
            < self.on_a_device.map_or(SMALL_SECONDS, |it| it.clamp(QUICKEST_DEVICE_SECONDS, SMALL_SECONDS))
    }

    /// Counts a run of the plan that took `seconds`, and drops the plan if its time is up.
    pub fn review_plan(&mut self, seconds: f64) {
        self.plan_runs += 1;
        if let Some(Plan { pieces: Pieces::Striped { pace }, .. }) = &mut self.plan {
            *pace = self.pace.unwrap_or(*pace);
        }
        self.plan.take_if(|plan| self.plan_runs > PLAN_RUNS || seconds > PLAN_SLACK * plan.seconds);
    }
}

#[derive(Debug)]
pub(crate) struct PlanCache {
    /// Tells apart settings under which the same stage costs differently.
    settings: u64,
    disk: Option<DiskCache>,
    records: RwLock<HashMap<Key, Arc<Mutex<Record>>>>,
}

impl PlanCache {
    pub fn new(settings: u64, folder: Option<PathBuf>) -> Self {
        Self {
            settings,
            disk: folder.map(|folder| DiskCache::new(folder, COST_CACHE_BYTES)),
            records: RwLock::default(),
        }
    }

    pub fn key(&self, task: &Task<'_>, items: usize, devices: &Devices) -> Key {
        let mut hash = foldhash::quality::FixedState::default().build_hasher();
        (self.settings, task.key(), task.runs_on_host(), items.max(1).ilog2()).hash(&mut hash);
        for operand in task.operands() {
            let bytes = operand.len * operand.size;
            let kind = match operand.memory {
                Memory::Host(_) => u8::from(devices.is_pinned(operand)),
                Memory::Device(_) => 2,
                Memory::Resident(_) => 3,
            };
            hash.write(&[kind, bytes.max(1).ilog2() as u8]);
        }
        hash.finish()
    }

    /// The plan for one more run. A kind that has not been seen is taken to be small. It never reads the disk.
    pub fn plan(&self, key: Key) -> Option<Plan> {
        let records = self.records.read();
        let Some(mut record) = records.get(&key).map(|record| record.lock()) else {
            return Some(Plan::SMALL);
        };
        record.plan_seconds += record.plan.as_ref()?.seconds;
        record.plan.clone().filter(|_| record.plan_seconds < PLAN_SECONDS)
    }

    pub fn record(&self, key: Key) -> Arc<Mutex<Record>> {
        if let Some(record) = self.records.read().get(&key) {
            return record.clone();
        }
        let record = Record { history: self.load(key).unwrap_or_default(), ..Record::default() };
        self.records.write().entry(key).or_insert(Arc::new(record.into())).clone()
    }

    /// Has `learn` fold in a run of `seconds`, and saves the history now and then.
    pub fn learn(&self, key: Key, seconds: f64, learn: impl FnOnce(&mut Record)) {
        let record = self.record(key);
        let record = &mut record.lock();
        learn(record);
        (record.spent, record.unsaved) = (record.spent + seconds, record.unsaved + seconds);
        self.save_after(SAVE_SECONDS, key, record);
    }

    pub fn save_all(&self) {
        self.records
            .read()
            .iter()
            .for_each(|(&key, record)| self.save_after(WORTH_SAVING_SECONDS, key, &mut record.lock()));
    }

    fn load(&self, key: Key) -> Option<History> {
        let bytes = self.disk.as_ref()?.get(&[FORMAT, &key.to_string()])?;
        History::decode(bytes.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word)))
    }

    fn save_after(&self, seconds: f64, key: Key, record: &mut Record) {
        let Some(disk) = self.disk.as_ref().filter(|_| record.unsaved > seconds) else { return };
        record.unsaved = 0.0;
        let bytes: Vec<u8> = record.history.encode().iter().flat_map(|word| word.to_le_bytes()).collect();
        disk.put(&[FORMAT, &key.to_string()], &bytes);
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    use super::*;

    fn history(runs: u64) -> History {
        History::decode([runs, 0, 2, 1.5f64.to_bits()].into_iter()).unwrap()
    }

    fn teach(dir: &Path, runs: u64) {
        let plans = PlanCache::new(0, Some(dir.to_owned()));
        plans.learn(7, 1.0, |record| record.history = history(runs));
        plans.save_all();
    }

    fn recall(dir: &Path) -> History {
        PlanCache::new(0, Some(dir.to_owned())).record(7).lock().history.clone()
    }

    #[test]
    fn the_next_process_starts_with_what_one_of_the_last_learned() {
        let root = tempfile::tempdir().unwrap();
        let dir = &root.path().join("costs");
        std::thread::scope(|scope| {
            for runs in [1, 2] {
                scope.spawn(move || (0..20).for_each(|_| teach(dir, runs)));
            }
        });
        assert!([history(1), history(2)].contains(&recall(dir)));
        assert_eq!(fs::read_dir(dir).unwrap().count(), 1);
    }

    #[test]
    fn a_cut_corrupt_or_foreign_file_is_ignored_and_the_history_saved_anew() {
        let root = tempfile::tempdir().unwrap();
        let dir = &root.path().join("costs");
        teach(dir, 3);
        let path = fs::read_dir(dir).unwrap().next().unwrap().unwrap().path();
        let good = fs::read(&path).unwrap();
        for bad in [&good[..good.len() - 6], b"\xff\0\xfe", b""] {
            fs::remove_dir_all(dir).unwrap();
            teach(dir, 3);
            fs::write(&path, bad).unwrap();
            assert_eq!(recall(dir), History::default());
            teach(dir, 3);
            assert_eq!((recall(dir), &*fs::read(&path).unwrap()), (history(3), bad));
        }
    }

    #[test]
    fn a_stage_is_small_only_if_no_device_is_faster() {
        let beside = |on_a_device| Record { on_a_device, ..Record::default() };
        for (device, expected) in [(None, true), (Some(2.0), true), (Some(0.8), false), (Some(0.1), false)] {
            let record = beside(device.map(|times| times * SMALL_SECONDS));
            assert_eq!(record.is_small(0.9 * SMALL_SECONDS), expected, "{device:?}");
            assert!(record.is_small(0.6 * SMALL_SECONDS) && !record.is_small(1.1 * SMALL_SECONDS));
        }
    }

    #[test]
    fn a_folder_that_cannot_be_written_does_no_harm() {
        let file = tempfile::NamedTempFile::new().unwrap();
        teach(&file.path().join("costs"), 1);
        assert_eq!(recall(&file.path().join("costs")), History::default());
    }
}
