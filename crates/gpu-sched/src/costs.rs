//! Learned costs, kept in memory and, for the next process, in the user's cache folder.
//!
//! Each history is one entry of a [`DiskCache`]. Whatever an entry says, it can only change how a job is split,
//! never its result.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use gpu_kernel::runtime::DiskCache;
use parking_lot::{Mutex, RwLock};

use crate::plan::History;

const FORMAT: &str = concat!("tandem costs ", env!("CARGO_PKG_VERSION"));
/// Room for about 4,000 histories.
const CACHE_BYTES: u64 = 16 << 20;
/// A process that ends without dropping its scheduler loses at most this much running time's lessons.
const SAVE_SECONDS: f64 = 2.0;
/// Less running time than this is not worth a file, or the time to write one at exit.
const WORTH_SECONDS: f64 = 0.01;

/// What is known about one kind of job.
#[derive(Debug, Default)]
pub(crate) struct Lessons {
    pub history: History,
    /// Whether it last took so little that the caller's thread should just run it.
    pub small: bool,
    /// The seconds that an item last took one CPU thread.
    pub pace: Option<f64>,
    /// Its running time in this process, and the part of that since it was saved.
    pub spent: f64,
    unsaved: f64,
}

#[derive(Debug)]
pub(crate) struct Costs {
    disk: Option<DiskCache>,
    known: RwLock<HashMap<u64, Arc<Mutex<Lessons>>>>,
}

impl Costs {
    pub fn new(dir: Option<PathBuf>) -> Self {
        Self { disk: dir.map(|dir| DiskCache::new(dir, CACHE_BYTES)), known: RwLock::default() }
    }

    /// Whether this kind of job has been seen to need more than one thread. It never reads the disk.
    pub fn is_large(&self, key: u64) -> bool {
        self.known.read().get(&key).is_some_and(|lessons| !lessons.lock().small)
    }

    pub fn get(&self, key: u64) -> Arc<Mutex<Lessons>> {
        if let Some(lessons) = self.known.read().get(&key) {
            return lessons.clone();
        }
        let history = self.load(key).unwrap_or_default();
        let lessons = Arc::new(Mutex::new(Lessons { history, ..Lessons::default() }));
        self.known.write().entry(key).or_insert(lessons).clone()
    }

    /// Counts a job's running time, and saves its history now and then.
    pub fn spend(&self, key: u64, lessons: &mut Lessons, seconds: f64) {
        lessons.spent += seconds;
        lessons.unsaved += seconds;
        if lessons.unsaved > SAVE_SECONDS {
            self.save(key, lessons);
        }
    }

    /// Counts a job that worker `id` ran alone, unplanned, in about `seconds`.
    pub fn count_repeat(&self, key: u64, id: u64, seconds: f64) {
        let lessons = self.get(key);
        let mut lessons = lessons.lock();
        lessons.history.repeat(id, seconds);
        self.spend(key, &mut lessons, seconds);
    }

    pub fn save_all(&self) {
        for (&key, lessons) in self.known.read().iter() {
            let mut lessons = lessons.lock();
            if lessons.unsaved > WORTH_SECONDS {
                self.save(key, &mut lessons);
            }
        }
    }

    fn load(&self, key: u64) -> Option<History> {
        let bytes = self.disk.as_ref()?.get(&[FORMAT, &key.to_string()])?;
        History::decode(bytes.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word)))
    }

    fn save(&self, key: u64, lessons: &mut Lessons) {
        lessons.unsaved = 0.0;
        let Some(disk) = &self.disk else { return };
        let bytes: Vec<u8> = lessons.history.encode().iter().flat_map(|word| word.to_le_bytes()).collect();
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
        let costs = Costs::new(Some(dir.to_owned()));
        let lessons = costs.get(7);
        lessons.lock().history = history(runs);
        costs.spend(7, &mut lessons.lock(), 1.0);
        costs.save_all();
    }

    fn recall(dir: &Path) -> History {
        Costs::new(Some(dir.to_owned())).get(7).lock().history.clone()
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
    fn a_folder_that_cannot_be_written_does_no_harm() {
        let file = tempfile::NamedTempFile::new().unwrap();
        teach(&file.path().join("costs"), 1);
        assert_eq!(recall(&file.path().join("costs")), History::default());
    }
}
